package cache

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"heaviside/internal/kafka"
	"heaviside/internal/topics"
)

const (
	// maxUnpublished is the most records that are applied between two views, unless a group of records is still open.
	// Without a limit, a topic that is written to without a pause would never get a new view.
	maxUnpublished = 4096
	// quietWait is how long a load may wait for the topic's writer before that is logged.
	quietWait = 10 * time.Second
)

// target is the map that a follower fills.
type target interface {
	// reset sends later writes to a new, empty map. Readers keep the old one until the next publish.
	reset()
	// apply decodes a record and writes it to the map. An error concerns only the record's key.
	apply(record *kafka.Record) error
	// publish shows a step to readers.
	publish(step)
	// setWaiting says why the map is not loaded or not advancing, or takes "" if all is well.
	setWaiting(reason string)
}

// step is how far a follower has come.
type step struct {
	// hasWrites says to show the writes so far. Without it, readers keep their view, and only the fields below may be new.
	hasWrites bool
	// The view has every record below offsets. The target must not keep the map.
	topicID string
	offsets map[int32]int64
	// progress is set if isMirror is.
	isMirror bool
	progress Progress
}

// follower is one attempt to build the map from the start of the topic, and then to keep it current.
// After any error a new follower starts. Readers keep the old view until the new follower has caught up.
//
// Polling Kafka occupies a whole core during a load, so the subscriber does that on a goroutine of its own.
type follower struct {
	*topic
	topicID string
	started time.Time
	records *kafka.Subscription
	// reports is nil unless the topic is a mirror's.
	reports *reports
	lag     *lagMonitor
	// checkErr is the result of the last check of the topic.
	checkErr error

	// offsets has the next offset to read on each partition, or a negative number while that is unknown.
	offsets map[int32]int64
	// lastRecordOffset and lastRecordTime are those of the latest record. A mirror's topic has only one partition.
	lastRecordOffset int64
	lastRecordTime   time.Time
	groups           openGroups
	undecodable      undecodable
	// unpublished counts the records since the last view. overdue is set if an open group has held them back.
	unpublished int
	overdue     bool
	// publishedOffsets is what offsets was at the last view.
	publishedOffsets map[int32]int64

	// loadEnds holds the end offsets that the topic had when the follower started. No view is published before those.
	loadEnds []int64
	// loaded is true once this follower has published its first view.
	loaded bool
	// loggedWait is the last reason for waiting that was logged.
	loggedWait string
}

// follow runs one follower until it fails or ctx ends.
func (t *topic) follow(ctx context.Context) error {
	f := &follower{topic: t, started: wallClock(), groups: openGroups{}, publishedOffsets: map[int32]int64{}}
	ids, err := t.waitToExist(ctx)
	if err != nil {
		return err
	}
	if ids.reports != (kafka.TopicInfo{}) {
		t.mirror = RequireMirror
	}
	defer f.close()
	if err := f.open(ctx, ids); err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer stop()
	checks := make(chan error)
	watcher.Go(func() { t.watch(ctx, ids, f.lag, checks) })
	return f.run(ctx, checks)
}

// open checks the topic, reads its mirror's reports and packed copy, and subscribes to the rest of its records.
func (f *follower) open(ctx context.Context, ids topicIDs) error {
	f.topicID = ids.records.ID
	if err := f.client.CheckTopic(ctx, kafka.Topic{Name: f.name, Compacted: true}, ids.records); err != nil {
		return err
	}
	settings, err := f.client.TopicSettings(ctx, f.name)
	if err != nil {
		return err
	}
	f.lag = newLagMonitor(settings, f.started)
	f.offsets = kafka.FromStart(ids.records.Partitions)
	f.target.setWaiting(stillReading)
	f.target.reset()
	if f.mirror == RequireMirror {
		f.reports, err = f.openReports(ctx, f.topicID)
		if err != nil {
			return err
		}
	}
	// The ends are looked up after the reports, so that they are beyond everything that those describe.
	f.loadEnds, err = f.client.EndOffsets(ctx, f.name, ids.records.Partitions)
	if err != nil {
		return err
	}
	if f.reports != nil {
		f.loadCopy(ctx, settings)
	}
	f.records, err = f.subscriber.Subscribe(f.name, f.offsets)
	return err
}

func (f *follower) close() {
	if f.records != nil {
		f.records.Close()
	}
	if f.reports != nil {
		f.reports.subscription.Close()
	}
}

func (f *follower) run(ctx context.Context, checks <-chan error) error {
	for {
		err := f.settle()
		if err != nil {
			return err
		}
		select {
		case batch, ok := <-f.records.Batches():
			err = f.take(batch, ok)
		case batch, ok := <-f.reports.batches():
			err = f.reports.take(batch, ok)
		case f.checkErr = <-checks:
			if errors.Is(f.checkErr, errReplaced) {
				err = f.checkErr
			}
		case <-ctx.Done():
			err = ctx.Err()
		}
		if err != nil {
			return err
		}
	}
}

// take handles the result of a receive from the topic's subscription.
func (f *follower) take(batch []kafka.Event, ok bool) error {
	if !ok {
		return f.records.Err()
	}
	defer f.records.Recycle(batch)
	for i := range batch {
		event := &batch[i]
		if f.mustPublishBefore(event) {
			if err := f.publish(); err != nil {
				return err
			}
		}
		f.groups.track(event)
		f.offsets[event.Partition] = event.Position()
		if event.Kind == kafka.RecordEvent {
			f.lastRecordOffset, f.lastRecordTime = event.Offset, event.Time
			f.apply(&event.Record)
		}
	}
	return nil
}

func (f *follower) apply(record *kafka.Record) {
	f.undecodable.note(record, f.target.apply(record))
	f.unpublished++
}

// mustPublishBefore reports whether the records so far have waited long enough, or would have to wait for a large group.
func (f *follower) mustPublishBefore(next *kafka.Event) bool {
	if !f.loaded || len(f.groups) > 0 {
		return false
	}
	return f.overdue || f.unpublished >= maxUnpublished || string(next.Header(GroupHeader)) == Part
}

// settle publishes what may be published after a batch, a report or a check, and says what the map is waiting for.
func (f *follower) settle() error {
	if f.groupHasLostItsEnd() {
		clear(f.groups)
	}
	if !f.loaded {
		if reason := f.whyNotLoaded(); reason != "" {
			f.lag.observeOffsets(f.offsets)
			f.wait(reason)
			return nil
		}
		f.target.setWaiting("")
	} else if len(f.records.Batches()) > 0 {
		return nil // One view will do for the next batch too.
	}
	if err := f.publish(); err != nil {
		return err
	}
	switch {
	case f.checkErr != nil:
		f.target.setWaiting(f.checkErr.Error())
	case f.groups.spanTransactions():
		f.target.setWaiting(largeGroupIsOpen)
	default:
		f.target.setWaiting("")
	}
	return nil
}

// groupHasLostItsEnd reports whether a large group is complete although its last record has not come.
// Kafka removes that record in the end, if it is a tombstone.
//
// A report's offset is the topic's end at some moment, which may lie among the records of an open transaction.
// So a report counts only if it leaves room, after the latest record, for the removed one and for its commit marker.
// Aborted records leave such room too, and a replaced mirror may send one late report. But Kafka removes no recent record.
func (f *follower) groupHasLostItsEnd() bool {
	const removedRecordAndMarker = 2
	return f.reports != nil && f.groups.spanTransactions() && time.Since(f.lastRecordTime) > topics.OutputCompactionLag &&
		f.reports.HasReportBetween(f.lastRecordOffset+removedRecordAndMarker, f.offsets[0])
}

const (
	stillReading     = "the topic is being read"
	largeGroupIsOpen = "the topic's writer has sent only part of a large change, such as a snapshot"
)

// whyNotLoaded returns the reason why the first view may not be published yet, or "" if it may.
func (f *follower) whyNotLoaded() string {
	switch {
	case !kafka.Reached(f.offsets, f.loadEnds):
		return stillReading
	case f.groups.spanTransactions():
		return largeGroupIsOpen
	case len(f.groups) > 0:
		return stillReading
	case f.reports == nil:
		return ""
	}
	f.reports.Advance(max(f.offsets[0], 0))
	if reason := f.reports.Unloaded(); reason != "" {
		return reason
	}
	// A map that readers already have is better refreshed from the same topic than left as it is.
	if reason := f.reports.Incomplete(); reason != "" && !f.allowIncomplete && f.loadedID != f.topicID {
		return "the table is incomplete, and AllowIncomplete is not set: " + reason
	}
	return ""
}

// wait passes on why the map is not loaded, and logs each reason that lasts.
func (f *follower) wait(reason string) {
	if f.checkErr != nil {
		reason = f.checkErr.Error()
	}
	f.target.setWaiting(reason)
	if reason != stillReading && reason != f.loggedWait && time.Since(f.started) > quietWait {
		f.loggedWait = reason
		f.log.Warn("the map is not loaded yet", "cause", reason)
	}
}

// publish makes the map's current state visible to readers. In the middle of a group it passes on only the mirror's reports.
func (f *follower) publish() error {
	// The load is exempt, because failing it for being slow would only start another that is as slow.
	if f.loaded {
		if err := f.lag.check(); err != nil {
			return err
		}
	}
	f.lag.observeOffsets(f.offsets)

	s := step{topicID: f.topicID, offsets: f.publishedOffsets, isMirror: f.reports != nil}
	f.overdue = len(f.groups) > 0
	if !f.overdue {
		if err := f.undecodable.err(f.name); err != nil {
			return err
		}
		s.hasWrites = f.unpublished > 0 || !f.loaded
		f.unpublished = 0
		maps.Copy(f.publishedOffsets, f.offsets)
	}
	if s.isMirror {
		f.reports.Advance(max(f.publishedOffsets[0], 0))
		s.progress = f.reports.progress()
	}
	f.target.publish(s)
	f.loaded = true
	f.loadedID = f.topicID
	return nil
}
