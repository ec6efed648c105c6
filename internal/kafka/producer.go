package kafka

import (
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
	// defaultTransactionTimeout is how long a dead producer's open transaction
	// can block consumers, if no new producer takes over its transactional id.
	defaultTransactionTimeout = 20 * time.Second
	// commitTimeout bounds a commit, including the delivery of the transaction's last records.
	commitTimeout = 15 * time.Second
	// closeTimeout bounds each step with which Close aborts a transaction.
	closeTimeout = time.Second
)

// Producer sends records in transactions. It is not safe for concurrent use.
//
// The first Send opens a transaction, and Commit ends it. A transaction is committed whole or not at all,
// with or without KIP-890: [guard] explains why.
//
// A Producer does not recover from errors. After its first failure, every Send and Commit returns the same error.
// To continue, do this, in order:
//
//  1. Close the producer.
//  2. Call [NewProducer] with the same id, which ends the old transaction and raises the epoch.
//  3. Read the checkpoint or offsets that are committed, and resume from there.
//     This is needed because a transaction may have been committed even though Commit returned an error.
type Producer struct {
	config   *franzConfig
	protocol transactionProtocol
	client   *kgo.Client
	guard    *guard
	buffer   *sendBuffer
	identity producerIdentity
	// inTransaction is true from a transaction's first record until just before its EndTxn is sent.
	inTransaction bool
	// failed ends at the first failure, with that error as its cause. It is a context because
	// franz-go's goroutines report failed records, and because a failure must interrupt any wait.
	failed    context.Context
	setFailed context.CancelCauseFunc
}

// NewProducer takes over a transactional id, which fences every earlier producer that has the same id.
// When it returns, their last transaction has been committed or aborted on all its partitions.
func NewProducer(ctx context.Context, cfg Config, id string) (*Producer, error) {
	config, err := newFranzConfig(cfg)
	if err != nil {
		return nil, err
	}
	p := &Producer{config: config, guard: newGuard(), identity: producerIdentity{transactionalID: id}}
	p.failed, p.setFailed = context.WithCancelCause(context.Background())
	p.buffer = newSendBuffer(config.sendBufferBytes, func(record *kgo.Record, err error) {
		_ = p.fail("send to "+record.Topic, err) // The next Send or Commit returns the error.
	})

	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	step := "take over transactional id " + id
	p.protocol, err = detectTransactionProtocol(ctx, config)
	if err != nil {
		return nil, p.fail(step, err)
	}
	p.client, err = config.newClient(slices.Concat(
		config.producerOptions,
		p.protocol.clientOptions(),
		p.guard.clientOptions(config.dial),
		[]kgo.Opt{kgo.TransactionalID(id)},
	)...)
	if err != nil {
		return nil, err
	}

	// The first call to ProducerID sends InitProducerId. This is the only time that franz-go may do so.
	p.guard.allowUnlimited(kmsg.InitProducerID)
	_, _, err = p.client.ProducerID(ctx)
	p.guard.forbid(kmsg.InitProducerID)
	if err != nil {
		err = p.fail(step, err)
		p.Close()
		return nil, err
	}
	return p, nil
}

// Send adds a copy of record to the transaction, and opens a transaction if there is none. partition is a
// partition number, or [ByKey]. Send does not wait for Kafka to acknowledge the record, but blocks while the send buffer is full.
//
// A record over the client's size limit is refused with [ErrTooLarge], and the transaction can continue without it.
// Any other error fails the producer, and may belong to an earlier record.
func (p *Producer) Send(ctx context.Context, partition int32, record *Record) error {
	return p.SendAsOf(ctx, partition, record, 0)
}

// SendAsOf is [Producer.Send] for a record with a timestamp of its own, in Unix milliseconds. 0 stands for now.
func (p *Producer) SendAsOf(ctx context.Context, partition int32, record *Record, timestamp int64) error {
	if p.failed.Err() != nil {
		return context.Cause(p.failed)
	}
	size := record.Size()
	if size+batchOverhead > p.config.maxBatchBytes {
		return retry.Stopf("send to %s: %w (the limit is %d bytes)", record.Topic, ErrTooLarge, p.config.maxBatchBytes)
	}
	if !p.inTransaction {
		if err := p.begin(ctx); err != nil {
			return p.fail("begin a Kafka transaction", err)
		}
	}
	if !p.buffer.currentSlabFits(size) {
		if err := p.startSlab(ctx, size); err != nil {
			return p.fail("send to "+record.Topic, err)
		}
	}
	slab := p.buffer.current
	copied := slab.add(partition, record, size)
	if timestamp != 0 {
		copied.Timestamp = time.UnixMilli(timestamp)
	}
	p.client.Produce(context.Background(), copied, slab.promise)
	return nil
}

// begin opens a transaction. Like Commit, it is not interrupted when ctx ends.
func (p *Producer) begin(ctx context.Context) error {
	ctx, cancel := p.withTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	p.waitForCommitMarkers(ctx, &p.identity)
	if err := p.client.BeginTransaction(); err != nil {
		return err
	}
	// Under KIP-890 each commit changes the epoch. The requests that we build ourselves need the current one.
	producerID, epoch, err := p.client.ProducerID(ctx)
	if err != nil {
		return err
	}
	p.identity.producerID = producerID
	p.identity.epoch = epoch
	p.inTransaction = true
	return nil
}

// startSlab waits for room in the send buffer. After the transaction timeout the broker
// aborts the transaction, so there is no reason to wait longer.
func (p *Producer) startSlab(ctx context.Context, recordSize int) error {
	ctx, cancel := p.withTimeout(ctx, p.config.transactionTimeout)
	defer cancel()
	return p.buffer.startSlab(ctx, recordSize, p.client.Flush)
}

// Commit makes all the records sent since the last commit visible to consumers, or none of them.
// After an error it is unknown which of the two happened: see [Producer].
// Commit is not interrupted when ctx ends, so that a service can commit its last work as it stops.
func (p *Producer) Commit(ctx context.Context) error {
	if !p.inTransaction {
		return context.Cause(p.failed)
	}
	ctx, cancel := p.withTimeout(context.WithoutCancel(ctx), commitTimeout)
	defer cancel()
	if err := p.flush(ctx); err != nil {
		return err
	}
	return p.sendCommit(ctx)
}

// flush returns nil only when Kafka has acknowledged every record.
func (p *Producer) flush(ctx context.Context) error {
	if err := p.client.Flush(ctx); err != nil {
		return p.fail("send to Kafka", err)
	}
	// Flush succeeds even if records have failed. But every promise has now run, and a failed record has failed the producer.
	return context.Cause(p.failed)
}

// sendCommit sends the transaction's one EndTxn. The caller must have flushed the records.
func (p *Producer) sendCommit(ctx context.Context) error {
	// Clearing the flag first keeps Close from sending an abort after a commit that got no response.
	p.inTransaction = false
	p.guard.allowOnce(kmsg.EndTxn)
	if err := p.client.EndTransaction(ctx, kgo.TryCommit); err != nil {
		return p.fail("commit a Kafka transaction", err)
	}
	p.identity.lastEndTime = time.Now()
	return nil
}

// Close releases the producer. It aborts an open transaction if that is safe and Kafka responds quickly.
// Otherwise the transaction stays open until the next [NewProducer] or the transaction timeout aborts it.
func (p *Producer) Close() {
	if p.inTransaction {
		// Give the requests in flight a moment to be answered. The guard knows whether they were.
		ctx, cancel := context.WithTimeout(p.guard.clientCtx, closeTimeout)
		defer cancel()
		_ = p.client.Flush(ctx)
	}
	p.setFailed(errors.New("the Kafka producer is closed"))
	p.guard.stopClient(nil)
	p.client.Close()
	// Without KIP-890 our own abort keeps the epoch. A write that is still in flight could then arrive after the
	// abort, and become part of the next producer's transaction. An abort by the next producer or by the
	// timeout raises the epoch, so the broker refuses such a write.
	if p.inTransaction && !p.guard.hasRequestsInFlight() {
		p.abort()
	}
	p.inTransaction = false
}

// abort tries to abort the open transaction. It uses a new client, because the producer's client may be in any state.
// Errors are ignored, since the next producer or the transaction timeout aborts the transaction anyway.
func (p *Producer) abort() {
	client, err := p.config.newClient(p.protocol.clientOptions()...)
	if err != nil {
		return
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	_ = p.identity.sendEndTxn(ctx, client, kgo.TryAbort)
}

// fail makes the producer unusable, and returns the error of its first failure. Any goroutine may call it.
func (p *Producer) fail(step string, err error) error {
	if p.failed.Err() == nil {
		p.setFailed(wrapError(step, p.rootCause(err)))
	}
	return context.Cause(p.failed)
}

// rootCause returns the most informative error for a failure. When the guard stops the client,
// or a broker is unreachable, franz-go only reports that a context has ended.
func (p *Producer) rootCause(err error) error {
	if _, fromBroker := errors.AsType[*kerr.Error](err); fromBroker {
		return err
	}
	if guardErr := context.Cause(p.guard.clientCtx); guardErr != nil {
		return guardErr
	}
	return p.config.addConnectionError(err)
}

// withTimeout is like [context.WithTimeout], and the context also ends when the producer fails.
func (p *Producer) withTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	stopWatching := context.AfterFunc(p.failed, cancel)
	return ctx, func() {
		stopWatching()
		cancel()
	}
}
