package marks

import (
	"maps"
	"math/rand/v2"
	"testing"
)

func TestTrackerEvents(t *testing.T) {
	type step struct {
		kind Kind
		mark string // empty for a message without the header
		want Event
	}
	for name, steps := range map[string][]step{
		"a transaction ends at its last row": {
			{Row, "c 1 1 1", PendingRow}, {Row, "c 1 1 2 end", LastRow},
		},
		"changes up to the latest one are repeats": {
			{Row, "c 1 5 2", PendingRow},
			{Row, "c 1 4 9 end", Repeat}, {Row, "c 1 5 1", Repeat}, {Row, "c 1 5 2", Repeat},
			{Row, "c 1 5 3 end", LastRow},
		},
		"a new epoch counts from the start again": {
			{Row, "c 1 5 1 end", LastRow}, {Row, "c 2 1 1 end", LastRow},
		},
		"unmarked messages are never repeats and bracket nothing": {
			{SnapshotStart, "", UnmarkedBootstrap}, {Row, "", UnmarkedRow}, {Row, "", UnmarkedRow},
			{Row, "c 1 1 1 end", LastRow}, {SnapshotEnd, "", UnmarkedBootstrap},
		},
		"a transaction stays pending while a snapshot runs": {
			{SnapshotStart, "s 1 1", SnapshotStarted}, {Row, "s 1 1", PendingRow}, {Row, "s 1 1", PendingRow},
			{Row, "c 1 1 1 end", PendingRow}, {SnapshotEnd, "", UnmarkedBootstrap},
			{SnapshotEnd, "s 1 1 end", SnapshotCompleted}, {Row, "c 1 2 1 end", LastRow},
		},
		"a snapshot of part of the table does not complete": {
			{SnapshotStart, "s 1 1", SnapshotStarted}, {SnapshotEnd, "s 1 1", SnapshotAbandoned}, {Row, "c 1 1 1 end", LastRow},
		},
		"a snapshot whose start was missed does not complete": {
			{SnapshotEnd, "s 1 1 end", SnapshotAbandoned},
			{SnapshotStart, "s 1 2", SnapshotStarted}, {SnapshotEnd, "s 1 3 end", SnapshotAbandoned},
			{SnapshotStart, "s 1 4", SnapshotStarted}, {SnapshotEnd, "s 2 4 end", SnapshotAbandoned},
		},
		"a snapshot replaces the running one": {
			{SnapshotStart, "s 1 1", SnapshotStarted}, {SnapshotStart, "s 1 2", SnapshotStarted},
			{SnapshotEnd, "s 1 2 end", SnapshotCompleted},
		},
		"a change from a new epoch ends the running snapshot": {
			{SnapshotStart, "s 1 1", SnapshotStarted}, {Row, "c 2 1 1 end", LastRow}, {SnapshotEnd, "s 1 1 end", SnapshotAbandoned},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var tracker Tracker
			for i, step := range steps {
				var header []byte
				if step.mark != "" {
					header = []byte(step.mark)
				}
				mark, err := Parse(header)
				if err != nil {
					t.Fatal(err)
				}
				if got := tracker.Observe(step.kind, mark); got != step.want {
					t.Fatalf("step %d (%q) gives event %d; want %d", i, step.mark, got, step.want)
				}
			}
		})
	}
}

func TestSnapshotWithLostMessagesDoesNotComplete(t *testing.T) {
	var tracker Tracker
	tracker.Observe(SnapshotStart, Mark{Epoch: 1, Snapshot: 1})
	tracker.AbandonSnapshot()
	if got := tracker.Observe(SnapshotEnd, Mark{Epoch: 1, Snapshot: 1, End: true}); got != SnapshotAbandoned {
		t.Errorf("got event %d; want %d", got, SnapshotAbandoned)
	}
}

// TestCopyEqualsTheTable plays random transactions, replays, snapshots, unlogged
// changes and tailer resets to a consumer that obeys the tracker. The consumer's
// copy must equal the table at every LastRow and every SnapshotCompleted.
func TestCopyEqualsTheTable(t *testing.T) {
	for seed := range uint64(500) {
		sim := &simulation{
			t: t, seed: seed, random: rand.New(rand.NewPCG(seed, 0)), epoch: 1,
			table: map[int]uint64{}, copied: map[int]uint64{}, generations: map[int]uint64{},
		}
		actions := []func(){
			sim.commitTransaction, sim.commitTransaction, sim.replayChanges, sim.changeWithoutRowEvents, sim.resetTailer,
			sim.continueSnapshot, sim.continueSnapshot, sim.continueSnapshot, sim.continueSnapshot, sim.continueSnapshot,
		}
		for range 100 {
			actions[sim.random.IntN(len(actions))]()
		}
		for sim.snapshotRunning {
			sim.continueSnapshot()
		}
		sim.checkCopy()
	}
}

// simulatedKeys is small, so that changes and snapshot rows often meet on one key.
const simulatedKeys = 4

// simulatedRow is a message about one key. The value 0 deletes the key.
type simulatedRow struct {
	mark  Mark
	key   int
	value uint64
}

// simulation has a table, a tailer that sends its changes, and a consumer that copies it.
type simulation struct {
	t      *testing.T
	seed   uint64
	random *rand.Rand

	// The table and the tailer.
	table               map[int]uint64
	epoch, tx, snapshot uint64
	sentInEpoch         []simulatedRow
	snapshotRunning     bool
	nextSnapshotKey     int

	// The consumer.
	tracker             Tracker
	copied, generations map[int]uint64
}

func (s *simulation) commitTransaction() {
	s.tx++
	rows := 1 + s.random.Uint64N(3)
	for i := range rows {
		mark := Mark{Epoch: s.epoch, Tx: s.tx, Row: i, End: i == rows-1}
		row := simulatedRow{mark: mark, key: s.random.IntN(simulatedKeys), value: s.random.Uint64N(4)}
		setOrDelete(s.table, row.key, row.value)
		s.sentInEpoch = append(s.sentInEpoch, row)
		want := PendingRow
		if mark.End && !s.snapshotRunning {
			want = LastRow
		}
		s.consume(Row, row, want)
	}
}

func (s *simulation) replayChanges() {
	for _, row := range s.sentInEpoch[s.random.IntN(len(s.sentInEpoch)+1):] {
		s.consume(Row, row, Repeat)
	}
}

// changeWithoutRowEvents acts like DDL, after which the tailer starts a snapshot.
func (s *simulation) changeWithoutRowEvents() {
	for key := range simulatedKeys {
		setOrDelete(s.table, key, s.random.Uint64N(2))
	}
	s.snapshot++
	s.snapshotRunning = true
	s.nextSnapshotKey = 0
	s.consume(SnapshotStart, simulatedRow{mark: Mark{Epoch: s.epoch, Snapshot: s.snapshot}}, SnapshotStarted)
}

// resetTailer starts a new epoch, whose counters use the numbers of the old one again.
func (s *simulation) resetTailer() {
	s.epoch++
	s.tx = 0
	s.snapshot = 0
	s.sentInEpoch = nil
	s.changeWithoutRowEvents()
}

func (s *simulation) continueSnapshot() {
	if !s.snapshotRunning {
		return
	}
	mark := Mark{Epoch: s.epoch, Snapshot: s.snapshot}
	if s.nextSnapshotKey == simulatedKeys {
		s.snapshotRunning = false
		mark.End = true
		s.consume(SnapshotEnd, simulatedRow{mark: mark}, SnapshotCompleted)
		return
	}
	if value, ok := s.table[s.nextSnapshotKey]; ok {
		s.consume(Row, simulatedRow{mark: mark, key: s.nextSnapshotKey, value: value}, PendingRow)
	}
	s.nextSnapshotKey++
}

func (s *simulation) consume(kind Kind, row simulatedRow, want Event) {
	event := s.tracker.Observe(kind, row.mark)
	if event != want {
		s.t.Fatalf("seed %d: %q gives event %d; want %d", s.seed, new(Writer).Text(row.mark), event, want)
	}
	if event == PendingRow || event == LastRow {
		setOrDelete(s.copied, row.key, row.value)
		s.generations[row.key] = s.tracker.Generation
	}
	if event == SnapshotCompleted {
		maps.DeleteFunc(s.copied, func(key int, _ uint64) bool { return s.tracker.Stale(s.generations[key]) })
	}
	if event == LastRow || event == SnapshotCompleted {
		s.checkCopy()
	}
}

func (s *simulation) checkCopy() {
	if !maps.Equal(s.copied, s.table) {
		s.t.Fatalf("seed %d: the copy has %v and the table has %v", s.seed, s.copied, s.table)
	}
}

func setOrDelete(rows map[int]uint64, key int, value uint64) {
	if value == 0 {
		delete(rows, key)
	} else {
		rows[key] = value
	}
}
