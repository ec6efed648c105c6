package catalog

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"

	"heaviside/binlog/row"
	"heaviside/test/testenv"
	"heaviside/test/testenv/randomddl"
)

var (
	seeds   = flag.Int("ddl.seeds", 1, "how many random histories to run")
	changes = flag.Int("ddl.changes", 120, "how many changes a random history has")
)

// testRandomDDL checks after each statement that the catalogue, moved by the
// statement alone, equals the server, and after each change that it completes
// a TABLE_MAP as full metadata does.
func testRandomDDL(t *testing.T, db *testenv.Server) {
	statements, unread, shapes := 0, 0, 0
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			name := fmt.Sprint("random", seed)
			f := newFollower(t, db, func(database, _ string) bool { return database == name })
			f.start(Load)
			g := randomddl.New(t, db, name, seed)
			g.Ran = func(statement string) {
				statements++
				check(t, f.catchUp())
				if got, want := f.differences(name); len(got)+len(want)+len(f.corrected) > 0 {
					t.Fatalf("after %s\n got %+v\nwant %+v\ncorrected %q", statement, got, want, f.corrected)
				}
				if len(f.asked) > 0 {
					t.Logf("%s\n%s", statement, f.asked)
					unread, f.asked = unread+1, nil
				}
			}
			for i := range *changes {
				shapes += compareWithFullMetadata(f, g, g.Change())
				if i%10 == 0 {
					f.start(Load)
				}
			}
		})
	}
	t.Logf("%d of %d statements could not be followed; %d shapes compared", unread, statements, shapes)
	if unread*100 > statements || shapes < *seeds**changes/2 {
		t.Error("at most 1 statement in 100 may fall back on the server, and most changes must leave a table that takes rows")
	}
}

func compareWithFullMetadata(f *follower, g *randomddl.Generator, table string) (compared int) {
	check(f.t, f.catchUp())
	f.shapes, f.full = nil, nil
	before := maps.Clone(f.tables)
	hasFull := f.db.Flavor != testenv.MySQL57
	for _, full := range []bool{false, hasFull} {
		f.logMetadata(full)
		g.Write(table)
	}
	f.logMetadata(false)
	check(f.t, f.catchUp())
	if !maps.Equal(before, f.tables) {
		f.t.Fatalf("a TABLE_MAP of %s did not fit the catalogue: %+v", table, f.shapes[0])
	}
	if !hasFull {
		return min(len(f.shapes), 1)
	}
	if len(f.shapes) == 0 || len(f.full) == 0 {
		return 0
	}
	got, want := essence(f.shapes[0]), essence(f.full[0])
	if got.PrimaryKey == nil {
		want.PrimaryKey = nil // full metadata lets a UNIQUE NOT NULL index stand in
	}
	equal(f.t, got, want)
	return 1
}

// essence leaves out what no decoder reads.
func essence(t *row.Table) row.Table {
	e := *t
	e.Columns = slices.Clone(t.Columns)
	for i, c := range e.Columns {
		switch typ := columnOf(&c).Type; {
		case c.Hidden:
			e.Columns[i] = row.Column{Type: c.Type, Meta: c.Meta, Hidden: true}
		case !isNumber(typ) && !hasCharset(typ):
			e.Columns[i].Unsigned, e.Columns[i].Charset = false, ""
		}
	}
	return e
}
