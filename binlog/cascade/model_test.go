package cascade

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"heaviside/binlog"
	"heaviside/binlog/row"
)

// offlineGraph returns the tables a, b and c, which need no server. Each has the columns id and up.
// b refers to a, and c to b, with the given rule for both deletes and updates. b and c have indexes.
func offlineGraph(t rapid.TB, rule binlog.Rule) []*table {
	definitions := newDefinitions(Config{Server: new(binlog.Server), Rows: true, Followed: func(binlog.TableName) bool { return true }})
	var parent binlog.TableName
	for _, name := range []binlog.TableName{{Table: "a"}, {Table: "b"}, {Table: "c"}} {
		const typeBigint = 8
		id, up := row.Column{Name: "id", Type: typeBigint}, row.Column{Name: "up", Type: typeBigint}
		def := &definition{
			shape:   &row.Table{Name: name.Table, Columns: []row.Column{id, up}},
			columns: []column{{Column: id, identifies: true}, {Column: up, position: 1}},
		}
		if parent.Table != "" {
			def.keys = []binlog.ForeignKey{{
				Child: name, Parent: parent, Columns: []string{"up"}, ParentColumns: []string{"id"}, OnDelete: rule, OnUpdate: rule,
			}}
		}
		definitions.tables[name], definitions.children[name], parent = def, true, name
	}
	g, err := buildGraph(context.Background(), definitions)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return g.sorted()
}

func numbers(values ...int) (r record) {
	for _, number := range values {
		r = appendValue(r, strconv.AppendInt(nil, int64(number), 10))
	}
	return r
}

func indexesOf(tables []*table) map[*table]*index {
	return map[*table]*index{tables[1]: newIndex(tables[1]), tables[2]: newIndex(tables[2])}
}

func contents(x *index) (records []string) {
	for s, link := range x.chains[identityChain].links {
		if link.hash != unlinked {
			records = append(records, string(x.record(slot(s))))
		}
	}
	slices.Sort(records)
	return records
}

// drawChange returns a change that is possible for the rows in indexes, or false.
func drawChange(t *rapid.T, tables []*table, indexes map[*table]*index) (change, bool) {
	small := rapid.IntRange(0, 2)
	c := change{table: tables[small.Draw(t, "table")], cascades: true}
	x := indexes[c.table]
	if x == nil {
		c.before = numbers(small.Draw(t, "id"))
		if rapid.Bool().Draw(t, "update") {
			c.after = numbers(small.Draw(t, "new id"))
		}
		return c, true
	}
	c.after = numbers(small.Draw(t, "id"), small.Draw(t, "up"))
	s := x.find(numbers(small.Draw(t, "old id"), 0))
	if s == noSlot {
		c.cascades = false
		return c, x.find(c.after) == noSlot
	}
	c.before = x.record(s)
	if taken := x.find(c.after); taken != noSlot && taken != s {
		c.after = nil
	}
	if rapid.IntRange(0, 5).Draw(t, "partial") == 0 {
		c.before = slices.Concat(record(c.before.at(0)), record(absent))
		if c.after != nil && rapid.Bool().Draw(t, "same parent") {
			c.after = slices.Concat(record(c.after.at(0)), record(absent))
		}
	}
	return c, true
}

// TestReplay checks that a journal which can be replayed gives the right rows, wherever in it the view is.
func TestReplay(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ctx := context.Background()
		tables := offlineGraph(t, rapid.SampledFrom([]binlog.Rule{binlog.Cascade, binlog.SetNull}).Draw(t, "rule"))
		all := map[*table]bool{tables[0]: true, tables[1]: true, tables[2]: true}
		truth := propagator{indexes: indexesOf(tables)}
		var history []change
		for range 150 {
			if c, ok := drawChange(t, tables, truth.indexes); ok && truth.apply(ctx, c) == nil {
				history = append(history, c)
			}
		}
		const window = 3
		state := propagator{indexes: indexesOf(tables)}
		for start := 0; start+window <= len(history); start++ {
			var j journal
			for i, c := range history[start : start+window] {
				j.add(binlog.Point{Offset: uint64(i)}, c, all)
			}
			if j.canReplay(binlog.Point{Offset: window}) {
				checkReplay(t, &j, state.indexes, history[start:start+window])
			}
			_ = state.apply(ctx, history[start])
		}
	})
}

func checkReplay(t *rapid.T, j *journal, start map[*table]*index, changes []change) {
	ctx := context.Background()
	after := func(count int) map[*table]*index {
		p := propagator{indexes: map[*table]*index{}}
		for table, x := range start {
			p.indexes[table] = newIndex(table)
			for _, r := range contents(x) {
				_ = p.indexes[table].add(ctx, record(r))
			}
		}
		for _, c := range changes[:count] {
			_ = p.apply(ctx, c)
		}
		return p.indexes
	}
	want := after(len(changes))
	for included := range len(changes) + 1 {
		view := after(included)
		if err := j.replay(ctx, view); err != nil {
			t.Fatalf("%v", err)
		}
		for table, x := range view {
			if !slices.Equal(contents(x), contents(want[table])) {
				t.Fatalf("from a view with %d changes, %s has %q, want %q", included, table.name, contents(x), contents(want[table]))
			}
		}
	}
}

// filledIndex returns an index of rows with ten to a parent.
func filledIndex(t testing.TB, table *table, rows int) *index {
	x := newIndex(table)
	for id := range rows {
		check(t, x.add(t.Context(), numbers(id, id/10)))
	}
	return x
}

// TestIndexUnderChurn replaces every row many times.
func TestIndexUnderChurn(t *testing.T) {
	const rows = 1000
	b := offlineGraph(t, binlog.Cascade)[1]
	x := filledIndex(t, b, rows)
	size := len(x.data)
	for i := range 20 * rows {
		check(t, x.put(t.Context(), numbers(i%rows, i%97)))
	}
	if len(x.data) > 3*size || len(x.offsets) > rows+1 {
		t.Errorf("the index grew from %d to %d bytes, and to %d slots", size, len(x.data), len(x.offsets))
	}
	found := 0
	for parent := range 97 {
		slots, err := x.appendMatches(t.Context(), nil, b.keys[0], numbers(0, parent))
		check(t, err)
		found += len(slots)
	}
	if found != rows {
		t.Errorf("the parents have %d children, want %d", found, rows)
	}
}

// BenchmarkCascade deletes every parent, each with ten children and a hundred grandchildren.
func BenchmarkCascade(b *testing.B) {
	for _, rows := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			tables := offlineGraph(b, binlog.Cascade)
			var effects int
			for b.Loop() {
				b.StopTimer()
				before := heapBytes()
				leaves := filledIndex(b, tables[2], rows)
				b.ReportMetric(float64(heapBytes()-before)/float64(rows), "index-B/row")
				p := propagator{rows: true, indexes: map[*table]*index{tables[1]: filledIndex(b, tables[1], rows/10), tables[2]: leaves}}
				p.use = func(*Effect) error {
					effects++
					return nil
				}
				b.StartTimer()
				for id := range rows / 100 {
					check(b, p.apply(b.Context(), change{table: tables[0], before: numbers(id), cascades: true}))
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(effects), "ns/effect")
		})
	}
}

func heapBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
