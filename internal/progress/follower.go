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
// may call [Follower.Latest] and [Follower.Awaited], but only one may call the other methods.
type Follower struct {
	Kafka         kafka.Config
	PositionTopic string
	ChangeTopic   string
	Table         binlog.TableName

	client   *kafka.Client
	consumer *kafka.Consumer
	// tailers has what each tailer has said, by client id.
	tailers map[string]*tailerRecords
	// chosen is the latest report of the tailer that is followed. It becomes latest once it has Offsets.
	chosen *TailerReport
	latest atomic.Pointer[TailerReport]
}

// tailerRecords has the latest of one tailer's records that concern the follower.
type tailerRecords struct {
	report *TailerReport
	table  TableReport
	// tableOffset is where table is on the position topic.
	tableOffset int64
}

// Open creates the position topic if it is missing, and reads the reports that it has.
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
	f.client = client
	f.consumer = consumer
	f.tailers = nil
	// Compaction may have left a report without the table's record of its time. The record that replaced that one comes later.
	if err := f.ReadToEnd(ctx); err != nil {
		f.Close()
		return err
	}
	return nil
}

// Close releases the consumer that Open started.
func (f *Follower) Close() { f.consumer.Close() }

// Latest returns the latest report, or nil if none has been read. Each report
// has a pointer of its own, and must not be modified.
func (f *Follower) Latest() *TailerReport { return f.latest.Load() }

// Awaited returns the report that a consumer should wait for, given the one that it has been waiting for, which may be nil.
//
// That stays the same while newer reports arrive, or a consumer that is always somewhat behind would never reach one.
// But it gives way to the latest if the change topic no longer has its offsets, as when the topic was created again.
func (f *Follower) Awaited(previous *TailerReport) *TailerReport {
	latest := f.Latest()
	if previous == nil || latest == nil {
		return latest
	}
	ends := latest.Offsets[f.ChangeTopic]
	for partition, offset := range previous.Offsets[f.ChangeTopic] {
		if partition >= len(ends) || offset > ends[partition] {
			return latest
		}
	}
	return previous
}

// Poll waits up to [kafka.IdleWait] for a record, and then reads all that have arrived.
func (f *Follower) Poll(ctx context.Context) error {
	wait := kafka.IdleWait
	for {
		record, ok, err := f.consumer.PollContext(ctx, wait)
		if err != nil {
			return err
		}
		if !ok {
			return f.publishChosen(ctx)
		}
		if err := f.handle(record); err != nil {
			return err
		}
		wait = 0
	}
}

// ReadToEnd reads every record that is on the position topic at the time of the call.
func (f *Follower) ReadToEnd(ctx context.Context) error {
	ends, err := f.client.EndOffsets(ctx, f.PositionTopic, 1)
	if err != nil {
		return err
	}
	if err := f.consumer.ReadTo(ctx, ends, f.handle); err != nil {
		return err
	}
	return f.publishChosen(ctx)
}

// publishChosen makes the chosen report the latest one. A report describes only what was committed
// before it was written, so all of that lies below the end offsets which the change topic has now.
func (f *Follower) publishChosen(ctx context.Context) error {
	if f.chosen != nil && f.chosen.Offsets == nil {
		ends, err := f.client.AllEndOffsets(ctx, f.ChangeTopic)
		if err != nil {
			return err
		}
		f.chosen.Offsets = map[string][]int64{f.ChangeTopic: ends}
	}
	f.latest.Store(f.chosen)
	return nil
}

// handle ignores the topic's other records, such as checkpoints, table definitions and the reports of other tables.
func (f *Follower) handle(record kafka.Record) error {
	clientID, _, _ := strings.Cut(string(record.Key), "/")
	suffix := string(record.Key[len(clientID):])
	isReport := suffix == TailerKeySuffix && record.Value != nil
	if !isReport && suffix != TableKeyInfix+f.Table.String() {
		return nil
	}
	tailer := f.recordsOf(clientID)
	var err error
	switch {
	case isReport:
		tailer.report = new(TailerReport)
		*tailer.report, err = Decode[TailerReport](record.Value)
	case record.Value == nil:
		// The tailer's last report may be from while the snapshot ran, so only its next one is considered.
		tailer.table = TableReport{}
		return nil
	default:
		tailer.table, err = Decode[TableReport](record.Value)
		tailer.tableOffset = record.Offset
	}
	if err != nil {
		return fmt.Errorf("offset %d of %s: %w", record.Offset, record.Topic, err)
	}
	f.consider(tailer)
	return nil
}

func (f *Follower) recordsOf(clientID string) *tailerRecords {
	if f.tailers == nil {
		f.tailers = map[string]*tailerRecords{}
	}
	if f.tailers[clientID] == nil {
		f.tailers[clientID] = new(tailerRecords)
	}
	return f.tailers[clientID]
}

// consider chooses a tailer's report, if the tailer writes the change topic and is the one to follow.
func (f *Follower) consider(tailer *tailerRecords) {
	if tailer.report == nil {
		return
	}
	report, writesTopic := f.merge(tailer)
	if writesTopic && f.prefers(&report) {
		f.chosen = &report
	}
}

// merge adds the table's snapshot state to a tailer's report.
func (f *Follower) merge(tailer *tailerRecords) (report TailerReport, writesTopic bool) {
	report = *tailer.report
	if report.Offsets != nil { // an earlier release wrote it, with all that a follower needs
		_, writesTopic = report.Offsets[f.ChangeTopic]
		return report, writesTopic
	}
	var table TableReport
	if tailer.tableOffset >= report.Since {
		table = tailer.table
	}
	report.Snapshots = map[string]SnapshotState{f.Table.String(): table.Snapshot}
	// Under a template, only the table's record names its topic. The record goes when a snapshot
	// is cancelled or outdated, but the rows keep their topic for as long as the template stays.
	keepsTopic := f.chosen != nil && f.chosen.ClientID == report.ClientID && f.chosen.Topic == report.Topic
	return report, report.Topic == f.ChangeTopic || table.Topic == f.ChangeTopic || keepsTopic
}

// prefers reports whether a report should replace the chosen one.
func (f *Follower) prefers(report *TailerReport) bool {
	if f.chosen == nil || f.chosen.ClientID == report.ClientID {
		return true
	}
	// When several tailers share a topic, follow the one that snapshots this table.
	table := f.Table.String()
	return report.Snapshots[table] != NoSnapshot || f.chosen.Snapshots[table] == NoSnapshot
}
