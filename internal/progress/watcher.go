package progress

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"heaviside/binlog"
	"heaviside/internal/kafka"
	"heaviside/internal/topicname"
	"heaviside/internal/topics"
)

// Watcher reads the position topic. For each table that it follows, it keeps the latest report of the tailer that sends that table.
//
// Set the exported fields, and then call [Watcher.Open]. After an error, close the watcher and open it again.
// It is not safe for concurrent use.
type Watcher struct {
	Kafka         kafka.Config
	PositionTopic string

	client   *kafka.Client
	consumer *kafka.Consumer
	// readAt is when the latest record was read, by the wall clock, which also runs while the machine sleeps.
	readAt time.Time
	// openedAt and hasChanges are for [Watcher.CheckFormat]. hasChanges is set once the change topic is known to have records.
	openedAt   time.Time
	hasChanges bool
	// tailers has what each tailer has said, by client id.
	tailers map[string]*tailerRecords
	// feeds has the followed tables, by "database.table".
	feeds map[string]*Feed
}

// Feed is what a [Watcher] knows of one table on one change topic.
type Feed struct {
	// Report is the latest report of the tailer that sends the table there, or nil. It must not be modified.
	Report *TailerReport
	// Snapshot is the state of the table's snapshot, according to that tailer.
	Snapshot SnapshotState

	table       binlog.TableName
	name, topic string
	// template is the latest that topic was compared with, and isFromTemplate the result.
	template       string
	isFromTemplate bool
}

// tailerRecords has the latest of one tailer's records.
type tailerRecords struct {
	report       *TailerReport
	reportOffset int64
	// tables is keyed by "database.table".
	tables map[string]tableRecord
}

type tableRecord struct {
	TableReport
	offset int64
}

// Open creates the position topic if it is missing, and reads the reports that it has.
func (w *Watcher) Open(ctx context.Context, client *kafka.Client) error {
	if _, err := client.EnsureTopic(ctx, topics.PositionsSpec(w.PositionTopic)); err != nil {
		return err
	}
	// Reports are sent outside Kafka transactions. Reading uncommitted records keeps
	// them from being delayed by a transaction that a dead tailer has left open.
	consumer, err := kafka.NewUncommittedConsumer(w.Kafka, w.PositionTopic, kafka.FromStart(1))
	if err != nil {
		return err
	}
	w.client = client
	w.consumer = consumer
	w.tailers = nil
	w.openedAt = time.Now()
	w.readAt = time.Now().Round(0)
	// Compaction may have left a report without the table's record of its time. The record that replaced that one comes later.
	if err := w.ReadToEnd(ctx); err != nil {
		w.Close()
		return err
	}
	return nil
}

// Close releases the consumer that Open started.
func (w *Watcher) Close() { w.consumer.Close() }

// Follow returns a table's feed, which the watcher keeps current from then on.
func (w *Watcher) Follow(table binlog.TableName, changeTopic string) *Feed {
	name := table.String()
	if feed := w.feeds[name]; feed != nil {
		return feed
	}
	if w.feeds == nil {
		w.feeds = map[string]*Feed{}
	}
	feed := &Feed{table: table, name: name, topic: changeTopic}
	w.feeds[name] = feed
	byAge := func(a, b *tailerRecords) int { return cmp.Compare(a.reportOffset, b.reportOffset) }
	for _, tailer := range slices.SortedFunc(maps.Values(w.tailers), byAge) {
		feed.consider(tailer)
	}
	return feed
}

// Snapshotted yields each table of which a tailer reports a snapshot, with the topic that gets its rows.
func (w *Watcher) Snapshotted() iter.Seq2[binlog.TableName, string] {
	return func(yield func(binlog.TableName, string) bool) {
		for _, tailer := range w.tailers {
			if tailer.sendsDebezium() {
				continue
			}
			for name := range tailer.tables {
				record := tailer.tableReport(name)
				table, err := binlog.ParseTableName(name)
				if err == nil && record.Topic != "" && !yield(table, record.Topic) {
					return
				}
			}
		}
	}
}

// Poll waits up to [kafka.IdleWait] for a record, and then reads all that have arrived. It reports whether there were any.
func (w *Watcher) Poll(ctx context.Context) (hasRead bool, err error) {
	wait := kafka.IdleWait
	for {
		record, ok, err := w.consumer.PollContext(ctx, wait)
		if !ok {
			return hasRead, err
		}
		if !hasRead && w.mayHaveMissedTombstones() {
			return true, w.readAgain(ctx)
		}
		if err := w.handle(record); err != nil {
			return hasRead, err
		}
		hasRead = true
		wait = 0
	}
}

// mayHaveMissedTombstones is called when a record arrives. It reports whether the silence before it was too long to be safe.
func (w *Watcher) mayHaveMissedTombstones() bool {
	previous := w.readAt
	w.readAt = time.Now().Round(0)
	return w.readAt.Sub(previous) > kafka.StateRetention/2
}

// readAgain forgets what the tailers have said, and reads the topic from its start.
func (w *Watcher) readAgain(ctx context.Context) error {
	w.Close()
	return w.Open(ctx, w.client)
}

// ReadToEnd reads every record that is on the position topic at the time of the call.
func (w *Watcher) ReadToEnd(ctx context.Context) error {
	ends, err := w.client.EndOffsets(ctx, w.PositionTopic, 1)
	if err != nil {
		return err
	}
	return w.consumer.ReadTo(ctx, ends, w.handle)
}

// handle ignores the topic's other records, such as checkpoints and table definitions.
func (w *Watcher) handle(record kafka.Record) (err error) {
	clientID, _, _ := strings.Cut(string(record.Key), "/")
	suffix := string(record.Key[len(clientID):])
	table, isAboutTable := strings.CutPrefix(suffix, TableKeyInfix)
	switch {
	case isAboutTable:
		err = w.handleTableReport(w.recordsOf(clientID), table, &record)
	case suffix == TailerKeySuffix && record.Value != nil:
		err = w.handleReport(w.recordsOf(clientID), &record)
	}
	if err != nil {
		return fmt.Errorf("offset %d of %s: %w", record.Offset, record.Topic, err)
	}
	return nil
}

func (w *Watcher) handleReport(tailer *tailerRecords, record *kafka.Record) error {
	report, err := Decode[TailerReport](record.Value)
	if err != nil {
		return err
	}
	tailer.report = &report
	tailer.reportOffset = record.Offset
	for _, feed := range w.feeds {
		feed.consider(tailer)
	}
	return nil
}

func (w *Watcher) handleTableReport(tailer *tailerRecords, table string, record *kafka.Record) error {
	if record.Value == nil {
		// The tailer's last report may be from while the snapshot ran, so only its next one is considered.
		delete(tailer.tables, table)
		return nil
	}
	report, err := Decode[TableReport](record.Value)
	if err != nil {
		return err
	}
	tailer.tables[table] = tableRecord{TableReport: report, offset: record.Offset}
	if feed := w.feeds[table]; feed != nil {
		feed.consider(tailer)
	}
	return nil
}

func (w *Watcher) recordsOf(clientID string) *tailerRecords {
	if w.tailers == nil {
		w.tailers = map[string]*tailerRecords{}
	}
	if w.tailers[clientID] == nil {
		w.tailers[clientID] = &tailerRecords{tables: map[string]tableRecord{}}
	}
	return w.tailers[clientID]
}

// tableReport returns what the tailer's latest session has said of a table.
func (t *tailerRecords) tableReport(name string) TableReport {
	record := t.tables[name]
	if t.report != nil && record.offset < t.report.Since {
		return TableReport{}
	}
	return record.TableReport
}

// consider takes a tailer's report, if the tailer sends the table to the feed's topic and is the one to follow.
func (f *Feed) consider(tailer *tailerRecords) {
	if tailer.report == nil || tailer.sendsDebezium() {
		return
	}
	snapshot, writesTopic := f.viewOf(tailer)
	isFollowed := f.Report == nil || f.Report.ClientID == tailer.report.ClientID
	// When several tailers share a topic, follow the one that snapshots this table.
	if writesTopic && (isFollowed || snapshot != NoSnapshot || f.Snapshot == NoSnapshot) {
		f.Report = tailer.report
		f.Snapshot = snapshot
	}
}

// viewOf returns the state of the table's snapshot in a tailer, and whether that tailer sends the table to the feed's topic.
func (f *Feed) viewOf(tailer *tailerRecords) (snapshot SnapshotState, writesTopic bool) {
	report := tailer.report
	if report.Offsets != nil { // an earlier release wrote it, with all that a follower needs
		_, writesTopic = report.Offsets[f.topic]
		return report.Snapshots[f.name], writesTopic
	}
	if report.Topic != f.template {
		f.template = report.Topic
		f.isFromTemplate = topicname.ForTable(report.Topic, f.table.Database, f.table.Table) == f.topic
	}
	table := tailer.tableReport(f.name)
	return table.Snapshot, f.isFromTemplate || table.Topic == f.topic
}
