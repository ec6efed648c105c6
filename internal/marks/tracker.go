package marks

// Kind is the part that a message plays in the stream of one table.
type Kind int

// The kinds of message.
const (
	// Row is an insert, update or delete, or a row of a snapshot (bootstrap-insert).
	Row Kind = iota
	// SnapshotStart is a bootstrap-start message.
	SnapshotStart
	// SnapshotEnd is a bootstrap-complete message.
	SnapshotEnd
)

// Event tells a consumer what a message means for its copy of the table.
type Event int

// The events that [Tracker.Observe] returns.
const (
	// Repeat is a row change that was seen before. The consumer must drop it.
	Repeat Event = iota
	// UnmarkedRow is a row without a mark, such as one from Maxwell. Nothing will
	// say where its transaction ends, so the consumer applies it on its own.
	UnmarkedRow
	// PendingRow is a row of a transaction or a snapshot that has not ended. With
	// this row applied, the copy may be in a state that the table never had.
	PendingRow
	// LastRow ends a transaction while no snapshot is running. With this row and
	// all pending rows applied, the copy is in a state that the table had.
	LastRow
	// UnmarkedBootstrap is the start or end of a bootstrap without a mark. Maxwell
	// does not say whether a bootstrap covered the whole table, so the consumer ignores it.
	UnmarkedBootstrap
	// SnapshotStarted begins a new generation. It replaces any running snapshot.
	SnapshotStarted
	// SnapshotCompleted ends a snapshot of the whole table, which the consumer has
	// seen from its start. The consumer must delete the keys for which [Tracker.Stale] is true.
	SnapshotCompleted
	// SnapshotAbandoned ends a snapshot that had a WHERE clause, was cut short, or
	// was not seen from its start. Its rows are valid, but it proves no key absent.
	SnapshotAbandoned
)

// Tracker is the state machine that follows one table's messages on one partition
// of the change topic. The zero Tracker has seen no message.
//
// Snapshots repair changes that have no row events, such as a TRUNCATE, by mark
// and sweep. Each snapshot begins a generation, and the consumer stamps every key
// that it writes with the current [Tracker.Generation]. When a snapshot completes,
// a key with an older stamp was neither in the snapshot nor written since the
// snapshot began, so the table no longer has it.
//
// The fields are the tracker's whole state. A consumer must store them in the
// same transaction as its output and its offsets.
type Tracker struct {
	// Latest is the mark of the latest row change.
	Latest Mark
	// Snapshot has the epoch and id of the running snapshot. It is zero if none is running.
	Snapshot Mark
	// Generation counts the snapshots that have started.
	Generation uint64
}

// Observe advances the tracker by one message, and returns what the message means.
func (t *Tracker) Observe(kind Kind, mark Mark) Event {
	switch {
	case mark.Repeats(t.Latest):
		return Repeat
	case kind == Row:
		return t.observeRow(mark)
	case mark.Snapshot == 0:
		return UnmarkedBootstrap
	case kind == SnapshotStart:
		t.Snapshot = snapshotOf(mark)
		t.Generation++
		return SnapshotStarted
	default:
		return t.observeSnapshotEnd(mark)
	}
}

func (t *Tracker) observeRow(mark Mark) Event {
	if mark.Epoch == 0 {
		return UnmarkedRow
	}
	if mark.Snapshot != 0 {
		return PendingRow
	}
	t.Latest = mark
	if t.Snapshot.Epoch != mark.Epoch {
		// The tailer that began the snapshot was reset, and will never finish it.
		t.AbandonSnapshot()
	}
	snapshotRunning := t.Snapshot != Mark{}
	if mark.End && !snapshotRunning {
		return LastRow
	}
	return PendingRow
}

func (t *Tracker) observeSnapshotEnd(mark Mark) Event {
	seenFromStart := t.Snapshot == snapshotOf(mark)
	t.Snapshot = Mark{}
	if mark.End && seenFromStart {
		return SnapshotCompleted
	}
	return SnapshotAbandoned
}

// AbandonSnapshot forgets the running snapshot, so that its end deletes no keys.
// A consumer must call it after losing messages, which may have been rows of that snapshot.
func (t *Tracker) AbandonSnapshot() { t.Snapshot = Mark{} }

// Stale reports whether a key that was last written in the given generation is
// gone from the table. The answer is valid only right after [SnapshotCompleted].
func (t *Tracker) Stale(generation uint64) bool { return generation != t.Generation }

// snapshotOf returns the part of a mark that all messages of one snapshot share.
func snapshotOf(mark Mark) Mark { return Mark{Epoch: mark.Epoch, Snapshot: mark.Snapshot} }
