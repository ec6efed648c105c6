// Package batch groups the tailer's messages into commits.
//
// A batch is the messages sent since the last commit. With Kafka it is one Kafka transaction.
// The [Batcher] answers two questions:
//
//   - May the batch be committed now? Only if the checkpoint describes exactly what has been sent. See guard.go.
//   - Should it be? Soon for low latency, and seldom for throughput. See pacing.go and window.go.
package batch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"heaviside/binlog"
	"heaviside/binlog/format"
	"heaviside/services/tailer/sink"
)

// Source is the stream of changes whose messages are batched.
type Source interface {
	// Checkpoint returns the checkpoint that covers every message sent so far.
	Checkpoint() (Checkpoint, error)
	// Committed is called once that checkpoint is stored, with what the batch held.
	Committed(Counts)
	// CurrentAt returns the time up to which the binlog has been read.
	CurrentAt() time.Time
	// Snapshotting reports whether a snapshot is under way.
	Snapshotting() bool
}

// Checkpoint is what a commit stores.
type Checkpoint struct {
	// Changes are the changes to the stored state.
	Changes sink.State
	// Point is how far the binlog has been sent. It is used only in errors.
	Point binlog.Point
}

// Counts says what a batch holds.
type Counts struct {
	// Messages includes the DeadLetters.
	Messages, DeadLetters uint64
	// Transactions counts the MySQL transactions that had a row sent.
	Transactions uint64
}

// Batcher sends messages to a writer and commits them. It lasts as long as that writer, and one goroutine uses it.
type Batcher struct {
	writer sink.Writer
	source Source
	guard  commitGuard
	window window

	// counts, bytes and firstSentAt describe the open batch.
	counts      Counts
	bytes       int
	firstSentAt time.Time
	// firstTransactionAt is when the batch's first MySQL transaction ended.
	firstTransactionAt time.Time

	committedAt time.Time
}

// New returns a batcher with an empty batch.
func New(writer sink.Writer, source Source) *Batcher {
	return &Batcher{writer: writer, source: source}
}

// Send adds a message to the batch.
func (b *Batcher) Send(ctx context.Context, message *format.Message) error {
	if err := b.writer.Send(ctx, message); err != nil {
		// A message that is too large was certainly not sent. After any other error that is unknown.
		if !errors.Is(err, sink.ErrTooLarge) {
			b.guard.fail()
		}
		return err
	}
	if b.counts.Messages == 0 {
		b.firstSentAt = time.Now()
	}
	b.counts.Messages++
	b.bytes += len(message.Key) + len(message.Value)
	return nil
}

// CountDeadLetter notes that the last message was a dead letter.
func (b *Batcher) CountDeadLetter() { b.counts.DeadLetters++ }

// CountTransaction notes that the last message ended a MySQL transaction.
func (b *Batcher) CountTransaction() {
	if b.counts.Transactions == 0 {
		b.firstTransactionAt = time.Now()
	}
	b.counts.Transactions++
}

// Empty reports whether no message has been sent since the last commit.
func (b *Batcher) Empty() bool { return b.counts.Messages == 0 }

// CanCommit is false during an atomic step, and after the batch has been abandoned.
func (b *Batcher) CanCommit() bool { return b.guard.safe() }

// CommittedAt returns the time of the last commit.
func (b *Batcher) CommittedAt() time.Time { return b.committedAt }

// Atomically runs a step that sends messages and updates the checkpoint to match. No commit can happen
// during the step. If the step fails, none can happen afterwards either, so all of the batch is abandoned.
func (b *Batcher) Atomically(step func() error) error { return b.guard.during(step) }

// Abandon forbids every later commit. It is for a caller that has sent messages which no checkpoint can describe.
func (b *Batcher) Abandon() { b.guard.fail() }

// Commit commits the batch with its checkpoint. An empty batch commits the checkpoint alone.
func (b *Batcher) Commit(ctx context.Context) error {
	if !b.guard.safe() {
		return errUnsafeCommit
	}
	checkpoint, err := b.source.Checkpoint()
	if err == nil {
		err = b.writer.Commit(ctx, checkpoint.Changes)
	}
	if err != nil {
		b.guard.fail()
		return fmt.Errorf("commit up to %s: %w", checkpoint.Point, err)
	}
	b.committedAt = time.Now()
	if !b.Empty() {
		b.window.adjust(b.bytes, b.committedAt.Sub(b.firstSentAt))
	}
	b.source.Committed(b.counts)
	b.counts = Counts{}
	b.bytes = 0
	return nil
}

// CommitBeforeWait commits any messages before slow work, which an open Kafka transaction might not outlast.
// During an atomic step it does nothing, so call it before such a step if that step may have to wait.
func (b *Batcher) CommitBeforeWait(ctx context.Context) error {
	if b.Empty() || !b.guard.safe() {
		return nil
	}
	return b.Commit(ctx)
}

// CommitIfSafe is the last commit before a session ends, even on an error. It keeps the work
// that came before the error, so that the next session starts right at the cause.
func (b *Batcher) CommitIfSafe(ctx context.Context) error {
	if !b.guard.safe() {
		return nil
	}
	return b.Commit(ctx)
}
