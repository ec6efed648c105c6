package check

import (
	"hash/maphash"
	"slices"
)

// ShopDatabase has the tables that programs hold in live maps. Foreign keys cascade from
// a customer to its accounts, and from an account to its lines and notes.
const ShopDatabase = "shop"

// The indexes of a [Shop]'s tables.
const (
	Customers = iota
	Accounts
	Lines
	Notes
)

// ShopTables has the tables' names, by index.
var ShopTables = [...]string{Customers: "customer", Accounts: "account", Lines: "line", Notes: "note"}

// ShopRow is a row of any of those tables, with the key under which it was found. A NULL or a missing column is 0.
type ShopRow struct {
	Key                      [2]int64
	Customer, Account, Value int64
}

// Shop is the content of all the tables at one moment.
type Shop [len(ShopTables)][]ShopRow

// ShopState is a small, comparable summary of a [Shop].
type ShopState struct {
	Tables [len(ShopTables)]TableState
	// Orphans counts the rows whose parent is missing.
	Orphans int
}

// TableState is the summary of one table. Its digest does not depend on the order of the rows.
type TableState struct {
	Rows   int
	digest uint64
}

// State summarises the shop.
func (s Shop) State() ShopState {
	var state ShopState
	// A customer is the parent with account 0. The customer 0 stands for NULL, which needs no parent.
	parents := map[[2]int64]bool{{0, 0}: true}
	for table, rows := range s {
		for _, row := range rows {
			state.Tables[table].Rows++
			state.Tables[table].digest += maphash.Comparable(digestSeed, row)
			parent := [2]int64{row.Customer, row.Account}
			if table == Customers || table == Accounts {
				parents[parent] = true
				parent[1] = 0
			}
			if !parents[parent] {
				state.Orphans++
			}
		}
	}
	return state
}

// ShopRun is all that was recorded about the shop.
type ShopRun struct {
	// History has each state that the shop had, in order. They were read from MySQL, so InnoDB itself has done the cascades.
	History []ShopState
	// Final is what MySQL held at the end.
	Final    ShopState
	Programs []Program
}

// Program is what one program's maps showed, in order, across its restarts.
type Program struct {
	Name string
	// AcrossTables is set if the program's source promises one state of all the tables, and not just a state of each.
	AcrossTables bool
	Seen         []ShopState
}

// checkShop requires each program to show only states that the shop had, to never go back, and to end at the final state.
func (f Findings) checkShop(run ShopRun) {
	if len(run.History) == 0 && len(run.Programs) == 0 {
		return
	}
	if len(run.History) == 0 || run.History[len(run.History)-1] != run.Final {
		f.add(InconsistentRecord, "the shop's history does not end with the state that MySQL has")
	}
	for _, state := range run.History {
		if state.Orphans > 0 {
			f.add(InconsistentRecord, "MySQL had %d orphans", state.Orphans)
		}
	}
	for _, program := range run.Programs {
		for i, table := range ShopTables {
			ofTable := func(state ShopState) TableState { return state.Tables[i] }
			checkSequence(f, program.Name+", table "+table, run, program.Seen, ofTable, PartialTransaction)
		}
		if !program.AcrossTables {
			continue
		}
		checkSequence(f, program.Name+", all tables", run, program.Seen, func(state ShopState) ShopState { return state }, MixedStates)
		for n, state := range program.Seen {
			if state.Orphans > 0 {
				f.add(Orphan, "%s showed %d rows without their parents, in its state %d", program.Name, state.Orphans, n)
			}
		}
	}
}

// checkSequence requires one part of the states that were seen to be a subsequence of that part of the history.
// A state may recur, so each is matched with its earliest place that is not before the previous one's.
func checkSequence[Part comparable](f Findings, name string, run ShopRun, seen []ShopState, part func(ShopState) Part, neverHad Kind) {
	places := map[Part][]int{}
	for place, state := range run.History {
		places[part(state)] = append(places[part(state)], place)
	}
	current := 0
	for n, state := range seen {
		if n > 0 && part(state) == part(seen[n-1]) {
			continue
		}
		candidates := places[part(state)]
		next, _ := slices.BinarySearch(candidates, current)
		switch {
		case len(candidates) == 0:
			f.add(neverHad, "%s: its state %d, %+v, after commit %d, is none that MySQL had", name, n, part(state), current)
		case next == len(candidates):
			f.add(Backwards, "%s: its state %d is that of commit %d, after commit %d", name, n, candidates[next-1], current)
			current = candidates[next-1]
		default:
			current = candidates[next]
		}
	}
	if len(seen) == 0 || part(seen[len(seen)-1]) != part(run.Final) {
		f.add(FinalMismatch, "%s: it ended near commit %d of %d, and not with MySQL's rows", name, current, len(run.History)-1)
	}
}
