package kafka

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"heaviside/internal/retry"
)

const (
	// transactionTimeout is how long a dead producer's open transaction can
	// hold up readers when no successor fences it.
	transactionTimeout = 20 * time.Second
	// commitTimeout bounds a commit, the delivery of its last records included.
	commitTimeout = 15 * time.Second
	// closeTimeout bounds each step of aborting a transaction on Close.
	closeTimeout = time.Second
)

// Producer sends records in transactions. One goroutine uses it.
//
// It keeps the producer id that it starts with, sends each EndTxn once, and is
// spent after its first error. So it never begins a transaction under an epoch
// that a late request could still end, with or without KIP-890. See [guard].
//
// After an error from Commit the outcome is in doubt. Close the producer and
// make a new one, which settles the transaction and bumps the epoch.
type Producer struct {
	settings *franzSettings
	protocol protocol
	client   *kgo.Client
	guard    *guard
	buffer   *sendBuffer
	txn      transactor
	// open is set from a transaction's first record until its EndTxn is attempted.
	open bool
	// spent ends with the first error, which is its cause.
	spent context.Context
	spend context.CancelCauseFunc
}

// NewProducer fences every earlier producer with this id. When it returns,
// their last transaction is committed or aborted on all its partitions.
func NewProducer(ctx context.Context, cfg Config, id string) (*Producer, error) {
	settings, err := cfg.franz()
	if err != nil {
		return nil, err
	}
	p := &Producer{settings: settings, guard: newGuard(), txn: transactor{id: id}}
	p.spent, p.spend = context.WithCancelCause(context.Background())
	p.buffer = newSendBuffer(settings.bufferBytes, func(r *kgo.Record, err error) { _ = p.fail("send to "+r.Topic, err) })

	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	step := "take over transactional id " + id
	if p.protocol, err = negotiate(ctx, settings); err != nil {
		return nil, p.fail(step, err)
	}
	p.client, err = settings.newClient(slices.Concat(settings.producer, p.protocol.options(), p.guard.options(settings.dial),
		[]kgo.Opt{kgo.TransactionalID(id)})...)
	if err != nil {
		return nil, err
	}
	p.guard.permit(kmsg.InitProducerID, unlimited)
	_, _, err = p.client.ProducerID(ctx)
	p.guard.permit(kmsg.InitProducerID, 0)
	if err != nil {
		err = p.fail(step, err)
		p.Close()
		return nil, err
	}
	return p, nil
}

// fail spends the producer, and returns the first error that did so.
func (p *Producer) fail(step string, err error) error {
	if p.spent.Err() == nil {
		if _, answered := errors.AsType[*kerr.Error](err); !answered {
			err = cmp.Or(context.Cause(p.guard.ctx), p.settings.withConnectionFault(err))
		}
		p.spend(explain(step, err))
	}
	return context.Cause(p.spent)
}

// bounded returns a context that also ends after a time-out, and when the producer is spent.
func (p *Producer) bounded(ctx context.Context, timeout time.Duration) (context.Context, func()) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	stop := context.AfterFunc(p.spent, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// Send adds a copy of r to the transaction, which it opens if need be. A record over the
// client's limit gets [ErrTooLarge] and leaves the transaction good. Any other error may be an earlier record's.
func (p *Producer) Send(ctx context.Context, partition int32, r *Record) error {
	if p.spent.Err() != nil {
		return context.Cause(p.spent)
	}
	size := r.size()
	if size+batchOverhead > p.settings.largest {
		return retry.Stopf("send to %s: %w (the limit is %d bytes)", r.Topic, ErrTooLarge, p.settings.largest)
	}
	if !p.open {
		if err := p.begin(ctx); err != nil {
			return p.fail("begin a Kafka transaction", err)
		}
	}
	if !p.buffer.fits(size) {
		if err := p.makeRoom(ctx, size); err != nil {
			return p.fail("send to "+r.Topic, err)
		}
	}
	slab := p.buffer.current
	p.client.Produce(context.Background(), slab.add(partition, r, size), slab.promise)
	return nil
}

func (p *Producer) makeRoom(ctx context.Context, size int) error {
	ctx, cancel := p.bounded(ctx, p.settings.transactionTimeout)
	defer cancel()
	return p.buffer.next(ctx, size, p.client.Flush)
}

func (p *Producer) begin(ctx context.Context) (err error) {
	ctx, cancel := p.bounded(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	p.awaitMarkers(ctx, &p.txn)
	if err := p.client.BeginTransaction(); err != nil {
		return err
	}
	p.txn.producerID, p.txn.epoch, err = p.client.ProducerID(ctx)
	p.open = err == nil
	return err
}

// Commit makes everything sent since the last commit visible, or none of it.
// It is not cut short when ctx ends, so that a service can stop cleanly.
func (p *Producer) Commit(ctx context.Context) error {
	if !p.open {
		return context.Cause(p.spent)
	}
	ctx, cancel := p.bounded(context.WithoutCancel(ctx), commitTimeout)
	defer cancel()
	if err := p.flush(ctx); err != nil {
		return err
	}
	return p.end(ctx)
}

// flush returns nil once Kafka has acknowledged every record.
func (p *Producer) flush(ctx context.Context) error {
	if err := p.client.Flush(ctx); err != nil {
		return p.fail("send to Kafka", err)
	}
	return context.Cause(p.spent) // every promise has run
}

func (p *Producer) end(ctx context.Context) error {
	p.open = false
	p.guard.permit(kmsg.EndTxn, 1)
	if err := p.client.EndTransaction(ctx, kgo.TryCommit); err != nil {
		return p.fail("commit a Kafka transaction", err)
	}
	p.txn.endedAt = time.Now()
	return nil
}

// Close aborts an open transaction, if that is safe and Kafka answers soon, and releases the producer.
func (p *Producer) Close() {
	if p.open {
		ctx, cancel := context.WithTimeout(p.guard.ctx, closeTimeout)
		defer cancel()
		_ = p.client.Flush(ctx) // what counts is whether every request was answered
	}
	p.spend(errors.New("the Kafka producer is closed"))
	p.guard.stop(nil)
	p.client.Close()
	// Without KIP-890 an abort keeps the epoch, so a late write could follow it and become part of a
	// successor's transaction. A successor or the time-out aborts with a new epoch, which shuts such a write out.
	if p.open && p.guard.allAnswered() {
		p.abort()
	}
	p.open = false
}

// abort uses a client of its own, since the producer's may be in any state.
func (p *Producer) abort() {
	client, err := p.settings.newClient(p.protocol.options()...)
	if err != nil {
		return
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	_ = p.txn.end(ctx, client, false) // else a successor or the time-out ends it
}
