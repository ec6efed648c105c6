package tailer

import (
	"context"
	"errors"

	"heaviside/binlog/format"
	"heaviside/internal/marks"
)

// prepareFormat has the format do its slow work, if it has any, with no Kafka transaction open.
func (r *rowSender) prepareFormat(ctx context.Context) error {
	if r.preparer == nil || !r.preparer.Unprepared() {
		return nil
	}
	if !r.batch.Empty() && !r.batch.CanCommit() {
		// An atomic step is half done. The next session prepares the format before it sends anything, and does the step again.
		r.batch.Abandon()
		return errNewSession
	}
	if err := r.batch.CommitBeforeWait(ctx); err != nil {
		return err
	}
	return r.preparer.Prepare(ctx)
}

// showToFormat lets the format note the work that a row needs, and sends nothing. It is for use after prepareFormat has abandoned the batch.
func (r *rowSender) showToFormat(ctx context.Context, plan *tablePlan, change *format.Change) error {
	err := r.discarding(func() error { return r.send(ctx, plan, change, marks.Mark{}) })
	if errors.Is(err, errNewSession) {
		return nil
	}
	return err
}

// prepareAndRetry takes over when an encoder has returned format.ErrUnprepared.
func (r *rowSender) prepareAndRetry(ctx context.Context, send func() error) error {
	if r.preparer == nil || !r.preparer.Unprepared() {
		return errors.New("an encoder waits for work that its format does not have")
	}
	if err := r.prepareFormat(ctx); err != nil {
		return err
	}
	return send()
}
