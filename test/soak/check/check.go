// Package check judges a run of the fault harness. It compares what MySQL
// acknowledged to the writers with what came out at the other end, and imports
// nothing from the product, so the two cannot share a mistake.
package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// The table that readers serve, and the row in it that every transaction raises
// by one just before it commits. That row's lock puts the commits in order, and
// its value says which of them a reader claims to show.
const (
	Table = "currency"
	Clock = "CLOCK"
)

// The types of a [Change].
const (
	Insert = "insert"
	Update = "update"
	Delete = "delete"
	// Copy is a row of a snapshot.
	Copy = "bootstrap-insert"
)

// Row is a key and its value.
type Row struct {
	Key   string
	Value int64
}

// Change is one row's change. The writers never make the same one twice.
type Change struct {
	Table, Type string
	// Row is the row as it became, or as it was deleted. Old is set for an update.
	Row, Old Row
}

// Commit is a transaction that MySQL committed.
type Commit struct {
	Clock   int64
	Changes []Change
	// Replace, when not nil, is the whole of [Table] after a step that logs no rows.
	Replace State
}

// State is the content of [Table].
type State map[string]int64

// Run is the record of a run.
type Run struct {
	// Commits may come in any order. The one with clock 0 gives the first state.
	Commits []Commit
	// Partitions has what a read_committed consumer got from each, in order. A table belongs to one of them.
	Partitions [][]Change
	// Table is what MySQL held at the end.
	Table State
	// Readers has each reader's answers in order, across its restarts.
	Readers map[string][]Sight
}

// Kind is a broken promise.
type Kind string

// The ways in which a run can fail.
const (
	Lost        Kind = "lost"
	Repeated    Kind = "repeated"
	Reordered   Kind = "out of order"
	Uncommitted Kind = "never committed"
	Torn        Kind = "half a transaction"
	Backwards   Kind = "went backwards"
	Unequal     Kind = "differs from the table"
	// Unsound means that the writers' record does not add up, so it proves nothing.
	Unsound Kind = "the record is unsound"
)

// Finding counts the failures of one kind.
type Finding struct {
	Count int
	First string
}

// Findings is empty for a run that kept every promise.
type Findings map[Kind]Finding

func (f Findings) add(kind Kind, format string, args ...any) {
	found := f[kind]
	if found.Count++; found.Count == 1 {
		found.First = fmt.Sprintf(format, args...)
	}
	f[kind] = found
}

// Check judges a run.
func Check(run Run) Findings {
	f := Findings{}
	commits := slices.SortedFunc(slices.Values(run.Commits), func(a, b Commit) int { return cmp.Compare(a.Clock, b.Clock) })
	states := f.replay(commits, run.Table)
	f.checkTopic(commits, run.Partitions)
	f.checkPartitioning(run.Partitions)
	for name, sights := range run.Readers {
		f.checkReader(name, sights, states, See(run.Table))
	}
	return f
}

// replay returns the table's state after each commit. The last must be MySQL's own.
func (f Findings) replay(commits []Commit, table State) map[Sight]bool {
	state, states := State{}, map[Sight]bool{}
	for i, commit := range commits {
		if commit.Replace != nil {
			state = maps.Clone(commit.Replace)
		}
		for _, c := range commit.Changes {
			switch {
			case c.Table != Table:
			case c.Type == Delete:
				delete(state, c.Row.Key)
			default:
				delete(state, c.Old.Key)
				state[c.Row.Key] = c.Row.Value
			}
		}
		if commit.Clock != int64(i) || state[Clock] != commit.Clock {
			f.add(Unsound, "commit %d has clock %d, and leaves it at %d", i, commit.Clock, state[Clock])
		}
		states[See(state)] = true
	}
	if !maps.Equal(state, table) {
		f.add(Unsound, "the commits add up to %v, but MySQL has %v", state, table)
	}
	return states
}

func (f Findings) checkTopic(commits []Commit, partitions [][]Change) {
	var want []Change
	place, existed := map[Change]int{}, map[Row]bool{}
	for _, commit := range commits {
		for key, value := range commit.Replace {
			existed[Row{key, value}] = true
		}
		for _, c := range commit.Changes {
			if _, twice := place[c]; twice {
				f.add(Unsound, "%v was made twice", c)
			}
			place[c], want = len(want), append(want, c)
			if c.Table == Table {
				existed[c.Row] = true
			}
		}
	}
	seen := make([]bool, len(want))
	for p, partition := range partitions {
		latest := -1
		for n, c := range partition {
			i, committed := place[c]
			switch {
			case c.Type == Copy && c.Table == Table && existed[c.Row]:
			case !committed:
				f.add(Uncommitted, "message %d of partition %d, %v", n, p, c)
			case seen[i]:
				f.add(Repeated, "message %d of partition %d, %v", n, p, c)
			default:
				if i < latest {
					f.add(Reordered, "message %d of partition %d, %v, follows %v", n, p, c, want[latest])
				}
				seen[i], latest = true, max(latest, i)
			}
		}
	}
	for i, c := range want {
		if !seen[i] {
			f.add(Lost, "change %d, %v", i, c)
		}
	}
}

// checkPartitioning finds a table on two partitions, between which Kafka keeps no order.
func (f Findings) checkPartitioning(partitions [][]Change) {
	home := map[string]int{}
	for p, partition := range partitions {
		for _, c := range partition {
			if other, known := home[c.Table]; known && other != p {
				f.add(Reordered, "table %s is on partitions %d and %d", c.Table, other, p)
			}
			home[c.Table] = p
		}
	}
}

func (f Findings) checkReader(name string, sights []Sight, states map[Sight]bool, table Sight) {
	var last Sight
	for _, sight := range sights {
		if !states[sight] {
			f.add(Torn, "%s showed %d rows at clock %d, which the table never held", name, sight.Rows, sight.Clock)
		}
		if sight.Clock < last.Clock {
			f.add(Backwards, "%s showed clock %d after %d", name, sight.Clock, last.Clock)
		}
		last = sight
	}
	if last != table {
		f.add(Unequal, "%s ended with %d rows at clock %d, and the table with %d at %d", name, last.Rows, last.Clock, table.Rows, table.Clock)
	}
}
