package mirror

import (
	"errors"
	"sync/atomic"

	"heaviside/binlog"
	"heaviside/internal/changes"
	"heaviside/internal/kafka"
	"heaviside/internal/marks"
	"heaviside/internal/rowlog"
)

// table applies one table's messages to its store, and decides when the store is in a state that the table really had.
// It does no I/O. publish.go sends what is due, and state.go saves the rest.
type table struct {
	name binlog.TableName
	// input and output are the table's topics. outputID is Kafka's id for the latter.
	input, output, outputID string
	// mapping is nil for a mirror of whole rows, which uses rows.
	mapping Mapping
	rows    rowMapper

	// minCommits is the constant of that name, except in tests.
	minCommits int64

	store store
	meta  metadata

	// due says what must be published before the next message is handled.
	due dueWrites
	// isContentDue is set when consumers must be told whether the output topic is complete.
	isContentDue bool
	// isUnsaved is set while the table is in [transaction.tables].
	isUnsaved bool
	// record and headers are reused for each row that is published.
	record  kafka.Record
	headers []kafka.Header

	// The session's reporter uses these fields too. splitGroups counts the starts and the ends of groups that span
	// Kafka transactions. reports counts the progress reports since the content was last sent.
	splitGroups, reports atomic.Int64
	// isRefilling is [metadata.Refilling], as committed.
	isRefilling atomic.Bool
}

type dueWrites int

const (
	nothingDue dueWrites = iota
	// latestDue is the writes of the latest message.
	latestDue
	// allDue is all the pending writes.
	allDue
)

// errUnfinished means that a message changes more rows than one Kafka transaction should.
// The caller must commit, with the message unread, and then pass it again.
var errUnfinished = errors.New("the message has more rows to change")

// handle applies one message. An error other than errUnfinished sends the message to the dead-letter topic.
func (t *table) handle(message *changes.Message, partition int32) error {
	t.meta.Version = stateVersion
	latest := t.meta.latestOn(partition)
	if message.Mark.Repeats(*latest) {
		return nil
	}
	// A row that cannot be read may still have writes, and may still end a transaction.
	rejection := t.write(message)
	if errors.Is(rejection, errUnfinished) {
		return rejection
	}
	if err := t.checkOrder(message, partition); err != nil {
		rejection = errors.Join(rejection, err)
	}
	if t.isCopyOfStart(message) {
		t.meta.MissingStarts--
		return rejection
	}

	mark := message.Mark
	if message.Order.N != 0 && message.Kind() == marks.Row {
		mark.End = message.Order.End
	}
	tracker := marks.Tracker{Latest: *latest, Snapshot: t.meta.Snapshot}
	event := tracker.Observe(message.Kind(), mark)
	*latest, t.meta.Snapshot = tracker.Latest, tracker.Snapshot
	t.follow(event, message)
	return rejection
}

// write makes a row message's writes.
func (t *table) write(message *changes.Message) (err error) {
	t.store.written = emptied(t.store.written)
	switch {
	case message.Kind() != marks.Row:
		return nil
	case message.Type == changes.CascadeDelete || message.Type == changes.CascadeUpdate:
		return t.writeCascade(message)
	case t.mapping != nil:
		return t.mapping(message, &t.store)
	}
	err = t.rows.apply(message, &t.store)
	t.meta.KeyProblem = ""
	if errors.Is(err, errNoKey) {
		t.meta.KeyProblem = err.Error()
		t.loseTrack()
	}
	return err
}

func (t *table) writeCascade(message *changes.Message) (err error) {
	if t.mapping == nil {
		err = t.rows.applyCascade(message, &t.store)
	} else {
		err = t.mapping(message, &t.store)
	}
	if err != nil && !errors.Is(err, errUnfinished) {
		t.loseTrack()
	}
	return err
}

// follow acts on what a message means for the table.
func (t *table) follow(event marks.Event, message *changes.Message) {
	switch event {
	case marks.UnmarkedRow:
		t.due = max(t.due, latestDue)
	case marks.LastRow, marks.SnapshotAbandoned:
		t.due = allDue
	case marks.SnapshotStarted:
		t.store.record(rowlog.BeginSnapshot, nil)
		t.meta.MissingStarts = max(message.Spread.Partitions-1, 0)
	case marks.SnapshotCompleted:
		t.due = allDue
		// A partition whose start was never seen may have lost rows too, as when Kafka has deleted its oldest messages.
		if t.meta.MissingStarts <= 0 {
			t.store.record(rowlog.DeleteStale, nil)
			t.meta.Complete = true
			t.isContentDue = true
		}
	}
	if t.meta.Scattered {
		t.loseTrack()
	}
}

// isCopyOfStart reports whether a message is another partition's copy of the running snapshot's start.
func (t *table) isCopyOfStart(message *changes.Message) bool {
	return message.Order.N != 0 && message.Kind() == marks.SnapshotStart && message.Mark == t.meta.Snapshot
}

// loseTrack is called when messages were lost, or cannot be applied. They may have ended the pending transaction
// or snapshot, so the table stops waiting for that. The output is incomplete until the next snapshot.
func (t *table) loseTrack() {
	t.meta.Snapshot = marks.Mark{}
	t.due = allDue
	if t.meta.Complete {
		t.meta.Complete = false
		t.isContentDue = true
	}
}
