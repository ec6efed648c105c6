package cache

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"

	"heaviside/cache/internal/feed"
	"heaviside/internal/kafka"
	"heaviside/internal/topicname"
)

// Mirrors is the source for package heaviside/cache/live that reads the topics of `heaviside mirror`. Only Brokers is required.
//
// Each map moves from one committed state of its table to the next. The tables
// have a topic each, so one map may be a little ahead of another.
//
// Until a table is loaded, wrong credentials, a missing ACL or an unsuitable topic is a permanent
// error. Afterwards only a row that does not fit its Go types is. The source retries everything else.
type Mirrors struct {
	// Brokers is a comma-separated list of host:port addresses.
	Brokers string
	// Settings are passed to the Kafka client, librdkafka, under its own names. Use them for TLS and SASL, for example.
	Settings map[string]string
	// Topic names each table's topic, as the mirror's --topic does. It defaults to "%{database}.%{table}".
	Topic string
	// AllowIncomplete counts a table as loaded even if its mirror says that rows may be missing. A mirror
	// says that when the tailer has no --snapshot for the table, when Maxwell feeds it, and after it has lost changes.
	AllowIncomplete bool
	// Log receives warnings about retries and long waits. It defaults to [slog.Default].
	Log *slog.Logger
}

// Run is for package live, which calls it in DB.Start.
func (m Mirrors) Run(ctx context.Context, sink feed.Sink) error {
	template := cmp.Or(m.Topic, topicname.PerTable)
	if err := topicname.CheckForTables(template); err != nil {
		return fmt.Errorf("cache: Mirrors.Topic: %w", err)
	}
	var topics []*topic
	tableOf := map[string]feed.Table{}
	for _, table := range sink.Tables() {
		name := topicname.ForTable(template, table.Name().Database, table.Name().Table)
		if other := tableOf[name]; other != nil {
			return fmt.Errorf("cache: Mirrors.Topic %q gives the topic %s for both %s and %s; each table needs its own",
				template, name, other.Name(), table.Name())
		}
		tableOf[name] = table
		log := cmp.Or(m.Log, slog.Default()).With("topic", name)
		topics = append(topics, &topic{
			name: name, mirror: RequireMirror, allowIncomplete: m.AllowIncomplete, outlastsRefusals: true,
			target: &tableTarget{sink: sink, table: table, log: log}, log: log,
		})
	}
	return followAll(ctx, kafka.Config{Brokers: m.Brokers, Settings: m.Settings}, topics...)
}

// tableTarget is the [target] that fills a table of package live.
type tableTarget struct {
	sink         feed.Sink
	table        feed.Table
	log          *slog.Logger
	hasPublished bool
	// warnedFields lists the fields that have been logged as having no column.
	warnedFields []string
}

func (t *tableTarget) reset()                   { t.table.Reset() }
func (t *tableTarget) setWaiting(reason string) { t.table.Waiting(reason) }

func (t *tableTarget) apply(record *kafka.Record) error {
	return t.table.ApplyJSON(record.Key, record.Value)
}

func (t *tableTarget) publish(s step) {
	progress := feed.Progress{Point: s.progress.Position, Time: s.progress.Time, Incomplete: s.progress.Incomplete}
	if !t.hasPublished {
		t.hasPublished = true
		t.table.Report(progress)
	}
	t.warnOfUnmatchedFields()
	if s.hasWrites {
		t.sink.Publish(t.table)
	}
	t.table.Report(progress)
}

func (t *tableTarget) warnOfUnmatchedFields() {
	for _, field := range t.table.UnmatchedFields() {
		if !slices.Contains(t.warnedFields, field) {
			t.warnedFields = append(t.warnedFields, field)
			t.log.Warn("a row has no column for a field, so the field is NULL; check its name, unless the tailer has output_nulls=false", "field", field)
		}
	}
}
