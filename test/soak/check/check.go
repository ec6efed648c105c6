// Package check decides whether a run of the soak kept Heaviside's guarantees. It compares the
// transactions that MySQL acknowledged to the writers with the messages in Kafka and the readers'
// responses. It imports nothing from the product, so that the two cannot share a mistake.
//
// [Check] takes three steps. It replays the writers' commits and confirms that they produce MySQL's final
// table. It then looks for each change on the topic, once and in order. Last, it confirms that every
// response of a reader equals the table after some commit, and that no reader went back in time.
//
// shop.go does the last of those for the live maps of programs, whose tables are joined by cascading foreign keys.
package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// Table is the table that readers serve. ClockKey is the key of a row in it that every transaction
// increments just before it commits. The lock on that row puts the commits in a total order, and the
// row's value, the clock, says which commit a reader's response reflects.
const (
	Table    = "currency"
	ClockKey = "CLOCK"
)

// The types of a [Change].
const (
	Insert = "insert"
	Update = "update"
	Delete = "delete"
	// SnapshotRow is a row that a snapshot sent.
	SnapshotRow = "bootstrap-insert"
)

// Row is a key and its value.
type Row struct {
	Key   string
	Value int64
}

// Change is one row's change. The writers never make the same change twice, so a Change identifies its message.
type Change struct {
	Table, Type string
	// Row is the new row, or the deleted row. Old is the previous row, and is set only for an update.
	Row, Old Row
}

// Commit is a transaction that MySQL committed.
type Commit struct {
	Clock   int64
	Changes []Change
	// Replace, when not nil, is the whole content of [Table] after a step that writes no row events, such as a table swap.
	Replace State
}

// State is the content of [Table].
type State map[string]int64

// Run is all that was recorded during a soak run.
type Run struct {
	// Commits may come in any order. The one with clock 0 gives the first state.
	Commits []Commit
	// Partitions has the changes that a read_committed consumer got from each partition, in order.
	Partitions [][]Change
	// FinalTable is what MySQL held at the end.
	FinalTable State
	// Readers has each reader's responses in order, across its restarts.
	Readers map[string][]Observation
	Shop    ShopRun
}

// Kind is a kind of violated guarantee.
type Kind string

// The ways in which a run can fail.
const (
	Lost               Kind = "lost"
	Repeated           Kind = "repeated"
	Reordered          Kind = "out of order"
	Uncommitted        Kind = "never committed"
	PartialTransaction Kind = "half a transaction"
	Backwards          Kind = "went backwards"
	FinalMismatch      Kind = "differs from the table"
	MixedStates        Kind = "tables of different moments"
	Orphan             Kind = "a child without its parent"
	// InconsistentRecord means that the writers' own record contradicts itself or MySQL, so the run proves nothing.
	InconsistentRecord Kind = "the record is unsound"
)

// Finding counts the failures of one kind.
type Finding struct {
	Count int
	First string // describes the first failure
}

// Findings is empty for a run that kept every guarantee.
type Findings map[Kind]Finding

func (f Findings) add(kind Kind, format string, args ...any) {
	found := f[kind]
	found.Count++
	if found.Count == 1 {
		found.First = fmt.Sprintf(format, args...)
	}
	f[kind] = found
}

// Check returns the guarantees that a run violated.
func Check(run Run) Findings {
	findings := Findings{}
	commits := slices.SortedFunc(slices.Values(run.Commits), func(a, b Commit) int { return cmp.Compare(a.Clock, b.Clock) })
	committedStates := findings.replay(commits, run.FinalTable)
	findings.checkTopic(commits, run.Partitions)
	findings.checkPartitioning(run.Partitions)
	for name, observations := range run.Readers {
		findings.checkReader(name, observations, committedStates, Observe(run.FinalTable))
	}
	findings.checkShop(run.Shop)
	return findings
}

// replay returns the set of states that the table had after a commit. The last state must equal MySQL's final table.
func (f Findings) replay(commits []Commit, finalTable State) map[Observation]bool {
	state := State{}
	committedStates := map[Observation]bool{}
	for i, commit := range commits {
		if commit.Replace != nil {
			state = maps.Clone(commit.Replace)
		}
		for _, change := range commit.Changes {
			if change.Table == Table {
				state.apply(change)
			}
		}
		if commit.Clock != int64(i) || state[ClockKey] != commit.Clock {
			f.add(InconsistentRecord, "commit %d has clock %d, and leaves it at %d", i, commit.Clock, state[ClockKey])
		}
		committedStates[Observe(state)] = true
	}
	if !maps.Equal(state, finalTable) {
		f.add(InconsistentRecord, "the commits add up to %v, but MySQL has %v", state, finalTable)
	}
	return committedStates
}

func (s State) apply(change Change) {
	if change.Type == Delete {
		delete(s, change.Row.Key)
		return
	}
	delete(s, change.Old.Key) // an update can change the key
	s[change.Row.Key] = change.Row.Value
}

// history is every committed change, in commit order.
type history struct {
	changes []Change
	indexOf map[Change]int
	// existed has every row that [Table] ever held. A snapshot may send any of them.
	existed map[Row]bool
}

func (f Findings) buildHistory(commits []Commit) history {
	committed := history{indexOf: map[Change]int{}, existed: map[Row]bool{}}
	for _, commit := range commits {
		for key, value := range commit.Replace {
			committed.existed[Row{key, value}] = true
		}
		for _, change := range commit.Changes {
			if _, twice := committed.indexOf[change]; twice {
				f.add(InconsistentRecord, "%v was made twice", change)
			}
			committed.indexOf[change] = len(committed.changes)
			committed.changes = append(committed.changes, change)
			if change.Table == Table {
				committed.existed[change.Row] = true
			}
		}
	}
	return committed
}

// checkTopic requires each committed change exactly once, in commit order within its partition.
// The only other messages that it allows are snapshot rows that the table once held.
func (f Findings) checkTopic(commits []Commit, partitions [][]Change) {
	committed := f.buildHistory(commits)
	seen := make([]bool, len(committed.changes))
	for partition, messages := range partitions {
		latest := -1
		for n, change := range messages {
			if change.Type == SnapshotRow && change.Table == Table && committed.existed[change.Row] {
				continue
			}
			i, wasCommitted := committed.indexOf[change]
			switch {
			case !wasCommitted:
				f.add(Uncommitted, "message %d of partition %d, %v", n, partition, change)
			case seen[i]:
				f.add(Repeated, "message %d of partition %d, %v", n, partition, change)
			default:
				if i < latest {
					f.add(Reordered, "message %d of partition %d, %v, follows %v", n, partition, change, committed.changes[latest])
				}
				seen[i] = true
				latest = max(latest, i)
			}
		}
	}
	for i, change := range committed.changes {
		if !seen[i] {
			f.add(Lost, "change %d, %v", i, change)
		}
	}
}

// checkPartitioning requires each table to stay on one partition, because Kafka keeps no order between partitions.
func (f Findings) checkPartitioning(partitions [][]Change) {
	partitionOf := map[string]int{}
	for partition, messages := range partitions {
		for _, change := range messages {
			if other, known := partitionOf[change.Table]; known && other != partition {
				f.add(Reordered, "table %s is on partitions %d and %d", change.Table, other, partition)
			}
			partitionOf[change.Table] = partition
		}
	}
}

// checkReader requires a reader to show only committed states, to never go back, and to end at the final table.
func (f Findings) checkReader(name string, observations []Observation, committedStates map[Observation]bool, final Observation) {
	var last Observation
	for _, observed := range observations {
		if !committedStates[observed] {
			f.add(PartialTransaction, "%s showed %d rows at clock %d, which the table never held", name, observed.Rows, observed.Clock)
		}
		if observed.Clock < last.Clock {
			f.add(Backwards, "%s showed clock %d after %d", name, observed.Clock, last.Clock)
		}
		last = observed
	}
	if last != final {
		f.add(FinalMismatch, "%s ended with %d rows at clock %d, and the table with %d at %d",
			name, last.Rows, last.Clock, final.Rows, final.Clock)
	}
}
