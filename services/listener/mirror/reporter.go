package mirror

import (
	"context"
	"errors"
	"slices"
	"time"

	"heaviside/binlog"
	"heaviside/internal/kafka"
	"heaviside/internal/progress"
	"heaviside/internal/retry"
	"heaviside/internal/topics"
)

const (
	// topicCheckInterval is how often the reporter describes the topics, and looks for new tables.
	topicCheckInterval = 2 * time.Second
	// pausePerTable keeps the reports of many tables from taking more than a small share of the time.
	pausePerTable = 500 * time.Microsecond
)

var errOutputDeleted = errors.New("an output topic was deleted, so its records are being sent again")

// reporter turns the tailer's progress reports into the mirror's. It takes the latest reports, and looks up where the change
// topics end. Once the main loop has got there, it reports the same progress with the end offset of each output topic.
type reporter struct {
	*Service
	shared  *shared
	watcher progress.Watcher

	// checkedAt is when the output topics were last described. The main loop has handled all that came before caughtUpAt.
	checkedAt, caughtUpAt time.Time
	// offered has the tables that the main loop has been told of.
	offered map[binlog.TableName]bool
	// relayed has each table's feed as of its latest report.
	relayed map[*table]relayed
}

type relayed struct {
	feed progress.Feed
	at   time.Time
}

// claim is a report that is true once the main loop has handled all that the table's change topic had when the claim was made.
type claim struct {
	table *table
	feed  progress.Feed
}

// open reads the position topic, and finds the tables that match. The caller must then call run.
func (r *reporter) open(ctx context.Context) error {
	r.offered = map[binlog.TableName]bool{}
	r.relayed = map[*table]relayed{}
	if err := r.watcher.Open(ctx, r.client); err != nil {
		return err
	}
	r.findTables()
	return nil
}

// run reports until ctx ends. It outlasts passing errors, since the main loop would have to restore its state after one.
func (r *reporter) run(ctx context.Context) error {
	isOpen := true
	var fatal error
	err := retry.Do(ctx, r.cfg.Log, func(ctx context.Context) error {
		if !isOpen {
			if err := r.watcher.Open(ctx, r.client); err != nil {
				return err
			}
		}
		isOpen = false
		defer r.watcher.Close()
		err := r.relayAll(ctx)
		if errors.Is(err, errOutputDeleted) {
			fatal = err
			return nil
		}
		return err
	})
	return errors.Join(err, fatal)
}

func (r *reporter) relayAll(ctx context.Context) error {
	r.shared.awaitStart(ctx)
	for ctx.Err() == nil {
		tables, inputs := r.shared.open()
		if time.Since(r.checkedAt) > topicCheckInterval {
			r.findTables()
			if err := r.checkOutputs(ctx, tables); err != nil {
				return err
			}
		}
		claims := r.newClaims(tables)
		if err := r.watcher.CheckFormat(ctx, r.cfg.ChangeTopic); err != nil {
			return err
		}
		if err := r.relay(ctx, claims, inputs); err != nil {
			return err
		}
		if len(claims) > 1 {
			retry.Sleep(ctx, time.Duration(len(claims))*pausePerTable)
		}
		if _, err := r.watcher.Poll(ctx); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// findTables tells the main loop of the matching tables that a tailer snapshots.
func (r *reporter) findTables() {
	var found []binlog.TableName
	elsewhere := map[binlog.TableName]string{}
	for name, topic := range r.watcher.Snapshotted() {
		switch {
		case r.offered[name] || !r.cfg.takes(name):
		case topic == r.cfg.inputOf(name):
			r.offered[name] = true
			found = append(found, name)
		default:
			elsewhere[name] = topic
		}
	}
	r.shared.setFound(found, elsewhere)
}

// checkOutputs returns [errOutputDeleted] if an output topic is missing or has been replaced, or its progress topic is missing.
func (r *reporter) checkOutputs(ctx context.Context, tables []*table) error {
	var names []string
	for _, t := range tables {
		names = append(names, t.output, topics.ProgressOf(t.output))
	}
	infos, err := r.client.DescribeAll(ctx, names)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(tables, func(t *table) bool {
		return infos[t.output].ID != t.outputID || infos[topics.ProgressOf(t.output)].Partitions == 0
	}) {
		return errOutputDeleted
	}
	r.checkedAt = time.Now()
	return nil
}

// newClaims returns a claim for each table whose feed has changed since its last report.
func (r *reporter) newClaims(tables []*table) []claim {
	var claims []claim
	for _, t := range tables {
		feed := *r.watcher.Follow(t.name, t.input)
		last := r.relayed[t]
		// Maxwell sends no reports, so its tables are reported at intervals.
		isNew := feed != last.feed || (feed.Report == nil && time.Since(last.at) > time.Second)
		// All writes are pending while a snapshot runs, so the output topic makes no progress.
		if isNew && feed.Snapshot != progress.SnapshotRunning {
			claims = append(claims, claim{table: t, feed: feed})
		}
	}
	return claims
}

// relay waits until the claims are true, and sends them.
func (r *reporter) relay(ctx context.Context, claims []claim, inputs []string) error {
	lookedUpAt := time.Now()
	if len(claims) == 0 && lookedUpAt.Sub(r.caughtUpAt) < topicCheckInterval {
		return nil
	}
	ends, err := r.inputEnds(ctx, inputs)
	if err != nil {
		return err
	}
	claims, err = r.dropEarlyClaims(ctx, claims, ends)
	if err != nil {
		return err
	}
	if err := r.awaitSettled(ctx, ends); err != nil {
		return err
	}
	r.caughtUpAt = lookedUpAt
	r.metrics.SetHandledUpTo(lookedUpAt)
	return r.send(ctx, claims)
}

// inputEnds also tells the main loop of any partitions that the change topics have gained.
func (r *reporter) inputEnds(ctx context.Context, inputs []string) (kafka.Offsets, error) {
	infos, err := r.client.DescribeAll(ctx, inputs)
	if err != nil {
		return nil, err
	}
	r.shared.setInfos(infos)
	var partitions []kafka.Partition
	for topic, info := range infos {
		partitions = append(partitions, info.PartitionsOf(topic)...)
	}
	return r.client.EndsOf(ctx, partitions)
}

// dropEarlyClaims keeps a claim that has no tailer's report only if the table's topic is written by Maxwell. Consumers need
// a report to become ready. Heaviside's tailer reports before it sends its first message. So if there are messages,
// and afterwards still no report, the messages are Maxwell's.
func (r *reporter) dropEarlyClaims(ctx context.Context, claims []claim, ends kafka.Offsets) ([]claim, error) {
	if !slices.ContainsFunc(claims, func(c claim) bool { return c.feed.Report == nil }) {
		return claims, nil
	}
	hasMessages := map[string]bool{}
	for partition, end := range ends {
		hasMessages[partition.Topic] = hasMessages[partition.Topic] || end > 0
	}
	err := r.watcher.ReadToEnd(ctx)
	return slices.DeleteFunc(claims, func(c claim) bool {
		t := c.table
		return c.feed.Report == nil && (!hasMessages[t.input] || r.watcher.Follow(t.name, t.input).Report != nil)
	}), err
}

// awaitSettled waits for the main loop. It stays with the same offsets, or a mirror that is always somewhat behind would never report.
func (r *reporter) awaitSettled(ctx context.Context, ends kafka.Offsets) error {
	for ctx.Err() == nil {
		waiting, cancel := context.WithTimeout(ctx, topicCheckInterval)
		hasSettled := r.shared.awaitSettled(waiting, ends)
		cancel()
		if hasSettled {
			return nil
		}
		tables, _ := r.shared.open()
		if err := r.checkOutputs(ctx, tables); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// send writes each claim as a report, which says that every change that it covers is below the output topic's present end.
func (r *reporter) send(ctx context.Context, claims []claim) error {
	outputs := make([]kafka.Partition, len(claims))
	splitGroups := make([]int64, len(claims))
	for i, c := range claims {
		outputs[i] = kafka.Partition{Topic: c.table.output}
		splitGroups[i] = c.table.splitGroups.Load()
	}
	ends, err := r.client.EndsOf(ctx, outputs)
	if err != nil {
		return err
	}
	var records []kafka.Record
	for i, c := range claims {
		t := c.table
		// A cache takes a report's offset for the end of any large group before it.
		isInGroup := splitGroups[i]%2 == 1 || splitGroups[i] != t.splitGroups.Load()
		if !isInGroup && !t.isRefilling.Load() {
			records = append(records, r.report(c, ends[outputs[i]]))
		}
	}
	if len(records) == 0 {
		return nil
	}
	if err := r.client.Send(ctx, records...); err != nil {
		clear(r.relayed)
		return err
	}
	r.updateLag()
	return nil
}

// report returns a claim's record, and notes it as relayed.
func (r *reporter) report(c claim, outputEnd int64) kafka.Record {
	t := c.table
	report := progress.MirrorReport{Report: progress.Report{Version: progress.Version}, TopicID: t.outputID, Offset: outputEnd}
	if c.feed.Report != nil {
		report.Report = c.feed.Report.Report
		report.Snapshot = c.feed.Snapshot
	}
	r.relayed[t] = relayed{feed: c.feed, at: time.Now()}
	t.reports.Add(1)
	return kafka.Record{Topic: topics.ProgressOf(t.output), Key: []byte(progress.MirrorKey), Value: mustJSON(report)}
}

// updateLag takes the time of the table that is furthest behind.
func (r *reporter) updateLag() {
	var oldest int64
	for _, last := range r.relayed {
		if report := last.feed.Report; report != nil && report.Time != 0 && (oldest == 0 || report.Time < oldest) {
			oldest = report.Time
		}
	}
	if oldest != 0 {
		r.currentAt.Store(oldest)
	}
}
