package check

import (
	"maps"
	"slices"
	"testing"
)

func clockUpdate(n int64) Change {
	return Change{Table, Update, Row{ClockKey, n}, Row{ClockKey, n - 1}}
}

// cleanRun returns a run without violations. It has a key change, a second table, a snapshot and a table swap.
func cleanRun() Run {
	commits := []Commit{
		{Clock: 0, Replace: State{ClockKey: 0, "EUR": 10}},
		{Clock: 1, Changes: []Change{{Table, Insert, Row{"GBP", 11}, Row{}}, {Table, Update, Row{"EUR", 12}, Row{"EUR", 10}}, clockUpdate(1)}},
		{Clock: 2, Changes: []Change{{"entry", Insert, Row{"A", 1}, Row{}}, {Table, Update, Row{"DEM", 12}, Row{"EUR", 12}}, clockUpdate(2)}},
		{Clock: 3, Replace: State{ClockKey: 3, "DEM": 12, "JPY": 13}},
		{Clock: 4, Changes: []Change{{Table, Delete, Row{"DEM", 12}, Row{}}, clockUpdate(4)}},
	}
	snapshot := []Change{{Table, SnapshotRow, Row{"EUR", 10}, Row{}}}
	run := Run{
		Partitions: [][]Change{slices.Concat(snapshot, commits[1].Changes, commits[2].Changes, commits[4].Changes)},
		FinalTable: State{ClockKey: 4, "JPY": 13},
	}
	run.Readers = map[string][]Observation{"reader": {
		Observe(commits[0].Replace), Observe(State{ClockKey: 2, "GBP": 11, "DEM": 12}), Observe(commits[3].Replace), Observe(run.FinalTable),
	}}
	slices.Reverse(commits)
	run.Commits = commits
	return run
}

func TestPlantedFaultsAreCaught(t *testing.T) {
	insertObservation := func(at int, state State) func(*Run) {
		return func(r *Run) { r.Readers["reader"] = slices.Insert(r.Readers["reader"], at, Observe(state)) }
	}
	moveToNewPartition := func(at int) func(*Run) {
		return func(r *Run) {
			r.Partitions = append(r.Partitions, []Change{r.Partitions[0][at]})
			r.Partitions[0] = slices.Delete(r.Partitions[0], at, at+1)
		}
	}
	for name, c := range map[string]struct {
		plant func(*Run)
		want  []Kind
	}{
		"nothing":             {func(*Run) {}, nil},
		"a loss":              {func(r *Run) { r.Partitions[0] = slices.Delete(r.Partitions[0], 4, 5) }, []Kind{Lost}},
		"a lost last message": {func(r *Run) { r.Partitions[0] = r.Partitions[0][:len(r.Partitions[0])-1] }, []Kind{Lost}},
		"a repeat":            {func(r *Run) { r.Partitions[0] = slices.Insert(r.Partitions[0], 2, r.Partitions[0][1]) }, []Kind{Repeated}},
		"a repeat for a loss": {func(r *Run) { r.Partitions[0][2] = r.Partitions[0][1] }, []Kind{Lost, Repeated}},
		"rows swapped": {func(r *Run) {
			r.Partitions[0][1], r.Partitions[0][2] = r.Partitions[0][2], r.Partitions[0][1]
		}, []Kind{Reordered}},
		"commits swapped": {func(r *Run) {
			r.Partitions[0] = slices.Concat(r.Partitions[0][4:], r.Partitions[0][:4])
		}, []Kind{Reordered}},
		"a table on its own partition": {moveToNewPartition(4), nil},
		"a table on two partitions":    {moveToNewPartition(5), []Kind{Reordered}},
		"an uncommitted row": {func(r *Run) {
			r.Partitions[0] = append(r.Partitions[0], Change{"draft", Insert, Row{"B", 1}, Row{}})
		}, []Kind{Uncommitted}},
		"an uncommitted snapshot row": {func(r *Run) { r.Partitions[0][0].Row.Value = 99 }, []Kind{Uncommitted}},
		"a wrong old value":           {func(r *Run) { r.Partitions[0][2].Old.Value = 99 }, []Kind{Lost, Uncommitted}},
		"only a transaction's start":  {insertObservation(1, State{ClockKey: 0, "EUR": 10, "GBP": 11}), []Kind{PartialTransaction}},
		"only a transaction's end":    {insertObservation(1, State{ClockKey: 1, "EUR": 12}), []Kind{PartialTransaction}},
		"values exchanged":            {insertObservation(1, State{ClockKey: 1, "EUR": 11, "GBP": 12}), []Kind{PartialTransaction}},
		"a step backwards":            {insertObservation(2, State{ClockKey: 1, "EUR": 12, "GBP": 11}), []Kind{Backwards}},
		"a stale reader":              {func(r *Run) { r.Readers["reader"] = r.Readers["reader"][:3] }, []Kind{FinalMismatch}},
		"a silent reader":             {func(r *Run) { r.Readers["other"] = nil }, []Kind{FinalMismatch}},
		"an unrecorded commit": {func(r *Run) {
			r.Commits = r.Commits[:4]
			r.Partitions[0] = r.Partitions[0][1:]
			r.Readers = nil
		}, []Kind{InconsistentRecord}},
		"an unrecorded row": {func(r *Run) {
			r.FinalTable["CHF"] = 1
			r.Readers = nil
		}, []Kind{InconsistentRecord}},
	} {
		t.Run(name, func(t *testing.T) {
			run := cleanRun()
			c.plant(&run)
			if found := Check(run); !slices.Equal(slices.Sorted(maps.Keys(found)), c.want) {
				t.Errorf("found %v, want %v", found, c.want)
			}
		})
	}
}

func TestParsing(t *testing.T) {
	const message = `{"table":"currency","type":"update","data":{"rate":12.000000000,"symbol":"DEM"},"old":{"symbol":"EUR"}}`
	got, ok, err := ParseMessage([]byte(message))
	if want := (Change{Table, Update, Row{"DEM", 12}, Row{"EUR", 12}}); got != want || !ok || err != nil {
		t.Errorf("read %v, %v, %v; want %v", got, ok, err, want)
	}
	if state, err := ParseRates([]byte(`{"EUR":0.803,"JPY":150}`)); err != nil || !maps.Equal(state, State{"EUR": 803, "JPY": 150000}) {
		t.Errorf("read %v, %v", state, err)
	}
	if _, err := ParseRates([]byte(`{"EUR":0.8031}`)); err == nil {
		t.Error("a rate that no writer wrote was rounded")
	}
}
