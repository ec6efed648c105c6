package kafkasink

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	"heaviside/binlog/format"
	"heaviside/internal/kafka"
	"heaviside/internal/marks"
	"heaviside/internal/progress"
	"heaviside/services/tailer/sink"
)

// writer is one transactional producer. It lasts from an Open to the next fault.
type writer struct {
	destination *Destination
	producer    *kafka.Producer
	// uncommitted is set while the producer has messages that wait for their checkpoint.
	uncommitted bool

	// order is nil unless Config.Ordered is set.
	order *orderCounter

	// reporter is nil under Config.Replay.
	reporter *reporter
	// unreported has the snapshot states that have changed since their tables' records were written.
	unreported map[string]progress.SnapshotState

	// lastTopic and lastCount repeat the partition count that was used last. Most messages then need no look-up.
	lastTopic string
	lastCount int
	// record and headers are reused for every message, so that sending does not allocate.
	record  kafka.Record
	headers [8]kafka.Header
	// timestamp is that of record, or 0.
	timestamp int64
}

func (w *writer) Send(ctx context.Context, message *format.Message) error {
	if message.Topic != w.lastTopic || w.lastCount == 0 {
		count, err := w.destination.partitions.of(ctx, message.Topic)
		if err != nil {
			return err
		}
		w.lastTopic, w.lastCount = message.Topic, count
	}
	count := w.lastCount
	record := &w.record
	record.Topic = message.Topic
	record.Key = message.Key
	record.Value = message.Value
	w.timestamp = message.Timestamp
	record.Headers = w.headers[:0]
	for _, header := range message.Headers {
		record.Headers = append(record.Headers, kafka.Header{Key: header.Name, Value: header.Value})
	}
	if message.Mark != nil {
		record.Headers = append(record.Headers, kafka.Header{Key: marks.Header, Value: message.Mark})
	}
	switch {
	case message.AllPartitions:
		return w.sendToAll(ctx, count, message.EndsTable)
	case message.PartitionByKey:
		return w.sendTo(ctx, kafka.ByKey, message.EndsTable)
	default:
		return w.sendTo(ctx, message.Partition(count), message.EndsTable)
	}
}

// sendToAll sends w.record to each of a topic's partitions.
func (w *writer) sendToAll(ctx context.Context, partitions int, endsTable bool) error {
	if partitions > 1 {
		spread := marks.Spread{Partitions: partitions, By: w.destination.cfg.PartitionBy}
		w.record.Headers = append(w.record.Headers, kafka.Header{Key: marks.SpreadHeader, Value: spread.Text()})
	}
	for partition := range int32(partitions) {
		isLastCopy := int(partition) == partitions-1
		if err := w.sendTo(ctx, partition, endsTable && isLastCopy); err != nil {
			return err
		}
	}
	return nil
}

// sendTo sends w.record to one partition.
func (w *writer) sendTo(ctx context.Context, partition int32, endsTable bool) error {
	sharedHeaders := w.record.Headers
	if w.order != nil {
		w.record.Headers = append(w.record.Headers, kafka.Header{Key: marks.OrderHeader, Value: w.order.next(endsTable)})
	}
	err := w.producer.SendAsOf(ctx, partition, &w.record, w.timestamp)
	w.record.Headers = sharedHeaders
	if err != nil && errors.Is(err, kafka.ErrTooLarge) {
		return tooLargeError{err}
	}
	w.uncommitted = true
	return err
}

// tooLargeError keeps the text of the producer's error, and also matches [sink.ErrTooLarge].
type tooLargeError struct{ error }

func (e tooLargeError) Unwrap() []error { return []error{e.error, sink.ErrTooLarge} }

func (w *writer) Commit(ctx context.Context, changes sink.State) error {
	d := w.destination
	if !d.cfg.Replay {
		if err := w.sendPosition(ctx, changes); err != nil {
			return fmt.Errorf("store the position: %w", err)
		}
	}
	if err := w.producer.Commit(ctx); err != nil {
		return err
	}
	if d.cfg.Replay {
		d.replayState.Apply(changes)
	}
	w.uncommitted = false
	d.partitions.expire()
	w.lastCount = 0
	return nil
}

// sendPosition adds the tailer's changes to the open transaction, and the writer's own.
func (w *writer) sendPosition(ctx context.Context, changes sink.State) error {
	if err := w.sendState(ctx, changes); err != nil || w.order == nil {
		return err
	}
	return w.sendState(ctx, w.order.takeChanges())
}

// sendState adds the changes to the open transaction. A nil value becomes a tombstone.
func (w *writer) sendState(ctx context.Context, changes sink.State) error {
	cfg := &w.destination.cfg
	ctx = context.WithoutCancel(ctx) // a tailer that is shutting down makes one last commit
	for key, value := range changes {
		record := kafka.Record{Topic: cfg.PositionTopic, Key: []byte(cfg.ClientID + key), Value: value}
		if err := w.producer.Send(ctx, 0, &record); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) Report(ctx context.Context, report progress.TailerReport) error {
	if w.reporter == nil {
		return nil
	}
	maps.Copy(w.unreported, report.Snapshots)
	if len(w.unreported) > 0 {
		if w.uncommitted {
			return nil // Committing now would store messages without their checkpoint. The next report has the changes.
		}
		if err := w.reportTables(ctx); err != nil {
			return fmt.Errorf("report the snapshots' states: %w", err)
		}
	}
	report.Snapshots = nil
	return w.reporter.report(ctx, report)
}

// reportTables writes the record of each table whose snapshot state has changed. A record stays in force
// until the next, so it goes in a transaction: a leader that has been replaced cannot overwrite its successor's.
func (w *writer) reportTables(ctx context.Context) error {
	cfg := &w.destination.cfg
	records := make(sink.State, len(w.unreported))
	for name, state := range w.unreported {
		key := progress.TableKeyInfix + name
		if state == progress.NoSnapshot {
			records[key] = nil
			continue
		}
		report := progress.TableReport{Version: progress.Version, Snapshot: state, Topic: cfg.Topic}
		if format.IsTemplate(cfg.Topic) {
			database, table, _ := strings.Cut(name, ".")
			report.Topic = cfg.TopicOf(database, table)
		}
		value, err := json.Marshal(report)
		if err != nil {
			return err
		}
		records[key] = value
	}
	if err := w.sendState(ctx, records); err != nil {
		return err
	}
	w.unreported = map[string]progress.SnapshotState{}
	return w.producer.Commit(ctx)
}

func (w *writer) Close() {
	if w.reporter != nil {
		w.reporter.stop()
	}
	w.producer.Close()
}
