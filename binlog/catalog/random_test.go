package catalog

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"

	"heaviside/binlog/catalog/schema"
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
// a TABLE_MAP as full metadata does. It also checks that no statement changes
// rows unless its Impact says so.
func testRandomDDL(t *testing.T, db *testenv.Server) {
	statements, unread, shapes := 0, 0, 0
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			name := fmt.Sprint("random", seed)
			f := newFollower(t, db, func(database, _ string) bool { return database == name })
			f.startDeclaring()
			g := randomddl.New(t, db, name, seed)
			var before contents
			g.WillRun = func() { before = f.readContents(name) }
			g.Ran = func(statement string) {
				statements++
				f.checkImpact(name, statement, before)
				if got, want := f.differences(name); len(got)+len(want)+len(f.corrected) > 0 {
					t.Fatalf("after %s\n got %+v\nwant %+v\ncorrected %q", statement, got, want, f.corrected)
				}
				if len(f.fallbacks) > 0 {
					t.Logf("%s\n%s", statement, f.fallbacks)
					unread++
					f.fallbacks = nil
				}
			}
			for i := range *changes {
				table := g.Change()
				shapes += compareWithFullMetadata(f, g, table)
				f.checkDeclarations(schema.Name{Database: name, Table: table})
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

// compareWithFullMetadata writes to a table without and with full metadata, and checks that the two TABLE_MAPs end up
// the same. It returns 1 if the table accepted the writes, and otherwise 0.
func compareWithFullMetadata(f *follower, g *randomddl.Generator, table string) (compared int) {
	check(f.t, f.catchUp())
	f.nameless, f.named = nil, nil
	before := maps.Clone(f.tables)
	hasFull := f.db.Flavor != testenv.MySQL57
	f.logMetadata(defaultMetadata)
	g.Write(table)
	if hasFull {
		f.logMetadata(fullMetadata)
	}
	g.Write(table)
	f.logMetadata(defaultMetadata)
	check(f.t, f.catchUp())
	if !maps.Equal(before, f.tables) {
		f.t.Fatalf("a TABLE_MAP of %s did not fit the catalogue: %+v", table, f.nameless[0])
	}
	for _, logged := range slices.Concat(f.nameless, f.named) {
		if slices.ContainsFunc(logged.Columns, func(c row.Column) bool { return !c.Hidden && c.Declared.Estimated }) {
			f.t.Fatalf("a TABLE_MAP of %s did not get its declarations: %+v", table, logged)
		}
	}
	if !hasFull {
		return min(len(f.nameless), 1)
	}
	if len(f.nameless) == 0 || len(f.named) == 0 {
		return 0
	}
	got, want := decodedPart(f.nameless[0]), decodedPart(f.named[0])
	if got.PrimaryKey == nil {
		want.PrimaryKey = nil // full metadata lets a UNIQUE NOT NULL index stand in
	}
	equal(f.t, got, want)
	return 1
}

// decodedPart returns a TABLE_MAP without the fields that no decoder reads.
func decodedPart(t *row.Table) row.Table {
	e := *t
	e.Columns = slices.Clone(t.Columns)
	for i, c := range e.Columns {
		switch typ := columnOf(&c).Type; {
		case c.Hidden:
			e.Columns[i] = row.Column{Type: c.Type, Meta: c.Meta, Hidden: true}
		case !isNumeric(typ) && !hasCharset(typ):
			e.Columns[i].Unsigned, e.Columns[i].Charset = false, ""
		}
	}
	return e
}
