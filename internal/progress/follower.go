package progress

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	"heaviside/binlog"
	"heaviside/internal/kafka"
	"heaviside/internal/topics"
)

// Follower reads the position topic, and keeps the latest report of the tailer
// that writes one table's changes to one change topic.
//
// Set the exported fields, and then call [Follower.Open]. After an error, close the
// follower and open it again; it keeps its latest report meanwhile. Any goroutine
// may call [Follower.Latest], but only one may call the other methods.
type Follower struct {
	Kafka         kafka.Config
	PositionTopic string
	ChangeTopic   string
	Table         binlog.TableName

	consumer *kafka.Consumer
	latest   atomic.Pointer[TailerReport]
}

// Open creates the position topic if it is missing, and begins to read it from its start.
func (f *Follower) Open(ctx context.Context, client *kafka.Client) error {
	if _, err := client.EnsureTopic(ctx, topics.PositionsSpec(f.PositionTopic)); err != nil {
		return err
	}
	// Reports are sent outside Kafka transactions. Reading uncommitted records keeps
	// them from being delayed by a transaction that a dead tailer has left open.
	consumer, err := kafka.NewUncommittedConsumer(f.Kafka, f.PositionTopic, kafka.FromStart(1))
	if err != nil {
		return err
	}
	f.consumer = consumer
	return nil
}

// Close releases the consumer that Open started.
func (f *Follower) Close() { f.consumer.Close() }

// Latest returns the latest report, or nil if none has been read. Each report
// has a pointer of its own, and must not be modified.
func (f *Follower) Latest() *TailerReport { return f.latest.Load() }

// Poll waits up to [kafka.PollInterval] for a record, and then reads all that have arrived.
func (f *Follower) Poll() error {
	wait := kafka.PollInterval
	for {
		record, ok, err := f.consumer.Poll(wait)
		if err != nil || !ok {
			return err
		}
		if err := f.handle(record); err != nil {
			return err
		}
		wait = 0
	}
}

// ReadToEnd reads every record that is on the position topic at the time of the call.
func (f *Follower) ReadToEnd(ctx context.Context, client *kafka.Client) error {
	ends, err := client.EndOffsets(ctx, f.PositionTopic, 1)
	if err != nil {
		return err
	}
	return f.consumer.ReadTo(ctx, ends, f.handle)
}

// handle ignores the topic's other records: checkpoints, table definitions and tombstones.
func (f *Follower) handle(record kafka.Record) error {
	_, afterClientID, _ := strings.Cut(string(record.Key), "/")
	if "/"+afterClientID != TailerKeySuffix || record.Value == nil {
		return nil
	}
	report, err := Decode[TailerReport](record.Value)
	if err != nil {
		return fmt.Errorf("offset %d of %s: %w", record.Offset, record.Topic, err)
	}
	if f.follows(&report) {
		f.latest.Store(&report)
	}
	return nil
}

// follows reports whether a report should replace the latest one.
func (f *Follower) follows(report *TailerReport) bool {
	if _, writesTopic := report.Offsets[f.ChangeTopic]; !writesTopic {
		return false
	}
	latest := f.Latest()
	if latest == nil || latest.ClientID == report.ClientID {
		return true
	}
	// When several tailers share a topic, follow the one that snapshots this table.
	table := f.Table.String()
	return report.Snapshots[table] != NoSnapshot || latest.Snapshots[table] == NoSnapshot
}
