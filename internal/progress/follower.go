package progress

import (
	"context"
	"sync/atomic"
	"time"

	"heaviside/binlog"
	"heaviside/internal/kafka"
)

// reuseOffsetsFor is how long the offsets of one report also serve for later ones that have the same position.
const reuseOffsetsFor = 5 * time.Second

// Follower is a [Watcher] of one table, which adds the change topic's end offsets to each report.
//
// Set the exported fields, and then call [Follower.Open]. After an error, close the
// follower and open it again; it keeps its latest report meanwhile. Any goroutine
// may call [Follower.Latest] and [Follower.Awaited], but only one may call the other methods.
type Follower struct {
	Kafka         kafka.Config
	PositionTopic string
	ChangeTopic   string
	Table         binlog.TableName

	watcher Watcher
	feed    *Feed
	// published is the state of feed from which latest was made.
	published Feed
	// lookedUpAt is when the offsets in latest were looked up.
	lookedUpAt time.Time
	latest     atomic.Pointer[TailerReport]
}

// Open creates the position topic if it is missing, and reads the reports that it has.
func (f *Follower) Open(ctx context.Context, client *kafka.Client) error {
	f.watcher.Kafka = f.Kafka
	f.watcher.PositionTopic = f.PositionTopic
	f.feed = f.watcher.Follow(f.Table, f.ChangeTopic)
	if err := f.watcher.Open(ctx, client); err != nil {
		return err
	}
	if err := f.publish(ctx); err != nil {
		f.Close()
		return err
	}
	return nil
}

// Close releases the consumer that Open started.
func (f *Follower) Close() { f.watcher.Close() }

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
	if _, err := f.watcher.Poll(ctx); err != nil {
		return err
	}
	if err := f.watcher.CheckFormat(ctx, f.ChangeTopic); err != nil {
		return err
	}
	return f.publish(ctx)
}

// publish makes the feed's report the latest one. A report describes only what was committed
// before it was written, so all of that lies below the end offsets which the change topic has now.
func (f *Follower) publish(ctx context.Context) error {
	if f.feed.Report == nil || *f.feed == f.published {
		return nil
	}
	report := *f.feed.Report
	report.Snapshots = map[string]SnapshotState{f.Table.String(): f.feed.Snapshot}
	if report.Offsets == nil && f.coversNothingNew(&report) {
		report.Offsets = f.Latest().Offsets
	}
	if report.Offsets == nil {
		ends, err := f.watcher.client.AllEndOffsets(ctx, f.ChangeTopic)
		if err != nil {
			return err
		}
		report.Offsets = map[string][]int64{f.ChangeTopic: ends}
		f.lookedUpAt = time.Now()
	}
	f.published = *f.feed
	f.latest.Store(&report)
	return nil
}

// coversNothingNew reports whether a report differs from the latest only in its time, as those of an idle tailer do.
func (f *Follower) coversNothingNew(report *TailerReport) bool {
	earlier := f.published.Report
	if earlier == nil || time.Since(f.lookedUpAt) > reuseOffsetsFor || f.published.Snapshot != f.feed.Snapshot {
		return false
	}
	return earlier.ClientID == report.ClientID && earlier.Since == report.Since && earlier.Position == report.Position
}

// ReadToEnd reads every record that is on the position topic at the time of the call.
func (f *Follower) ReadToEnd(ctx context.Context) error {
	if err := f.watcher.ReadToEnd(ctx); err != nil {
		return err
	}
	return f.publish(ctx)
}
