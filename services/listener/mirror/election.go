package mirror

import (
	"context"
	"errors"
	"time"

	"heaviside/internal/kafka"
	"heaviside/internal/topics"
)

// election runs a session whenever this instance leads its group.
type election struct {
	*Service
	// term ends when the leadership does. It is nil until the first. A failed session
	// keeps it, since a standby would have to restore the same state.
	term context.Context
}

func (s *Service) newElection() *election { return &election{Service: s} }

// lead waits for the leadership, and runs one session.
func (e *election) lead(ctx context.Context) error {
	err := e.awaitTerm(ctx)
	if err != nil {
		e.leaveGroup()
		e.term = nil
	} else {
		err = e.runSession(ctx)
	}
	e.setNotReady(err)
	return err
}

func (e *election) awaitTerm(ctx context.Context) error {
	if e.lease.Load() == nil {
		if err := e.joinGroup(ctx); err != nil {
			return err
		}
	}
	lease := e.lease.Load()
	for e.term == nil || e.term.Err() != nil {
		waiting, cancel := context.WithTimeout(ctx, kafka.IdleWait)
		term, err := lease.Wait(waiting)
		cancel()
		if err != nil && (ctx.Err() != nil || !errors.Is(err, context.DeadlineExceeded)) {
			return err
		}
		if lease.IsStandby() {
			e.metrics.SetHandledUpTo(time.Now()) // A standby has no input to be behind.
		}
		e.term = term
	}
	// A leader that was frozen may not know yet that its term has ended. Its session then fences that of its successor,
	// which starts again. That loses nothing, whereas [kafka.Lease.Confirm] would show as lag in the group's offsets.
	return nil
}

func (e *election) joinGroup(ctx context.Context) error {
	// The group needs a topic that has one partition, and reads nothing from it.
	if _, err := e.client.EnsureTopic(ctx, topics.PositionsSpec(e.cfg.PositionTopic)); err != nil {
		return err
	}
	lease, err := kafka.NewLease(e.cfg.Kafka, e.group, e.cfg.PositionTopic)
	e.lease.Store(lease)
	return err
}

func (e *election) runSession(ctx context.Context) error {
	e.setNotReady(errors.New("restoring the state"))
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	term := e.term
	defer context.AfterFunc(term, func() { cancel(context.Cause(term)) })()
	err := e.newSession().run(ctx)
	if errors.Is(err, context.Canceled) {
		return context.Cause(ctx)
	}
	return err
}

func (s *Service) leaveGroup() {
	if lease := s.lease.Swap(nil); lease != nil {
		lease.Close()
	}
}
