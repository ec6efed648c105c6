package direct_test

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"
	"time"

	"heaviside/cache/direct"
	"heaviside/cache/live"
	"heaviside/test/testenv"
)

// TestStockServer runs the cases that can share a server.
func TestStockServer(t *testing.T) {
	cases := map[string]func(*testing.T, *testenv.Server){
		"changes":                           testChanges,
		"age":                               testAge,
		"close":                             testClose,
		"time zones":                        testTimeZones,
		"shared DSN":                        testSharedDSN,
		"mistakes":                          testMistakes,
		"row that won't fit":                testRowThatDoesNotFit,
		"DDL":                               testDDL,
		"harmless DDL":                      testHarmlessDDL,
		"dropped table":                     testDroppedTable,
		"locked table":                      testLockedTable,
		"MyISAM":                            testMyISAM,
		"system versioning":                 testSystemVersioning,
		"partial images":                    testPartialImages,
		"changed default":                   testChangedDefault,
		"virtual column":                    testVirtualColumn,
		"REPLACE with a trigger":            testReplaceWithTrigger,
		"unlogged row":                      testUnloggedRow,
		"changes as a load begins":          testChangesAsLoadBegins,
		"key reused as a load begins":       testKeyReusedAsLoadBegins,
		"swap as a load begins":             testSwapAsLoadBegins,
		"fault within a transaction":        testFaultWithinTransaction,
		"cascades":                          testCascades,
		"cascades during an outage":         testCascadesDuringOutage,
		"locked keys":                       testLockedKeys,
		"large transaction":                 testLargeTransaction,
		"limit on connections":              testConnectionLimit,
		"new foreign key":                   testNewForeignKey,
		"dropped connections":               testDroppedConnections,
		"statement format":                  testStatementFormat,
		"XA":                                testXA,
		"revoked grant":                     testRevokedGrant,
		"DDL under a revoked grant":         testDDLUnderRevokedGrant,
		"partial JSON in a parent":          testPartialJSONInParent,
		"reset binlog":                      testResetBinlog,
		"cause for a load during each load": testReloadDuringEachLoad,
		"mistake beside a locked table":     testMistakeBesideLockedTable,
		"purged binlog":                     testPurgedBinlog,
	}
	eachFlavor(t, func(t *testing.T, server *testenv.Server) {
		for name, test := range cases {
			t.Run(name, func(t *testing.T) { test(t, server) })
		}
	})
}

func testChanges(t *testing.T, server *testenv.Server) {
	f := newFixture(t, server, "CREATE TABLE item "+itemColumns+"; CREATE TABLE other "+itemColumns+
		"; INSERT INTO item VALUES (1, 'one'), (2, 'two'), (3, 'drei 🍐')")
	items := f.items("item")
	f.start()
	if got, _ := items.Get(3); got.Name != "drei 🍐" || items.Len() != 3 {
		t.Fatalf("after the load, row 3 of %d is %v", items.Len(), got)
	}
	for _, statements := range []string{
		"INSERT INTO item VALUES (4, 'four')",
		"UPDATE item SET name = 'uno' WHERE id = 1",
		"UPDATE item SET id = id + 10",
		"BEGIN; DELETE FROM item WHERE id = 12; SAVEPOINT s; DELETE FROM item; ROLLBACK TO s; COMMIT",
		"INSERT INTO other VALUES (1, 'a token for this write is reached too')",
		"FLUSH BINARY LOGS",
	} {
		f.exec(statements)
		f.expect(items, "item")
	}
	f.expectNoReload()
}

func testAge(t *testing.T, server *testenv.Server) {
	f := newFixture(t, server, "CREATE TABLE item "+itemColumns)
	items := f.items("item")
	f.start()
	f.catchUp()
	idleSince := time.Now()
	testenv.Eventually(t, func() error {
		if idleFor, status := time.Since(idleSince), items.Status(); status.Age >= idleFor || !status.Complete {
			return fmt.Errorf("after %v with no write, the status is %+v", idleFor, status)
		}
		return nil
	})
}

func testSharedDSN(t *testing.T, server *testenv.Server) {
	f := newFixture(t, server, "CREATE TABLE item "+itemColumns)
	followers := map[*live.DB]*live.Map[int64, item]{}
	for range 3 {
		f.db = f.newDB()
		followers[f.db] = f.items("item")
		f.start()
	}
	f.exec("INSERT INTO item VALUES (1, 'one')")
	for db, items := range followers {
		f.db = db
		f.expect(items, "item")
	}
	if log := f.log.String(); log != "" {
		t.Fatal("a stream was disturbed")
	}
}

func testMistakes(t *testing.T, server *testenv.Server) {
	const tables = "CREATE TABLE item " + itemColumns + "; "
	for _, c := range []struct{ setup, table, want string }{
		{"DO 0", "itme", `table \w+\.itme does not exist`},
		{"CREATE VIEW v AS SELECT * FROM item", "v", `\.v cannot be followed: it is a view`},
		{"CREATE TABLE heap (id BIGINT, name TEXT)", "heap", `heap.* primary key`},
		{"CREATE TABLE short (id BIGINT PRIMARY KEY)", "short", `short.*Name`},
		{"REVOKE SELECT ON $.* FROM $", "item", "GRANT SELECT ON"},
		{"REVOKE REPLICATION SLAVE ON *.* FROM $", "item", "GRANT REPLICATION SLAVE"},
		{"REVOKE REPLICATION CLIENT ON *.* FROM $", "item", "GRANT REPLICATION CLIENT"},
		{"ALTER USER $ IDENTIFIED BY 'other'", "item", "Access denied"},
		{`CREATE TABLE child (id BIGINT PRIMARY KEY, name TEXT, FOREIGN KEY (id) REFERENCES item (id) ON DELETE CASCADE);
			REVOKE SELECT ON $.* FROM $; GRANT SELECT ON $.child TO $`, "child", "GRANT SELECT ON"},
		{`CREATE TABLE child (id BIGINT PRIMARY KEY, name TEXT, FOREIGN KEY (id) REFERENCES item (id) ON DELETE CASCADE);
			REVOKE SELECT ON $.* FROM $; GRANT SELECT ON $.child TO $; GRANT SELECT (id, name) ON $.item TO $`, "child", `GRANT SELECT ON \S+item`},
	} {
		f := newFixture(t, server, tables+c.setup)
		f.items(c.table)
		ctx := f.context()
		err := f.db.Start(ctx)
		t.Log(err)
		if err == nil || ctx.Err() != nil || !regexp.MustCompile(c.want).MatchString(err.Error()) {
			t.Errorf("after %s, Start gave %v; want %s", c.setup, err, c.want)
		}
	}
}

func testRowThatDoesNotFit(t *testing.T, server *testenv.Server) {
	const table = "CREATE TABLE item (id BIGINT PRIMARY KEY, name TEXT); INSERT INTO item VALUES (1, 'one')"
	for _, mistake := range []string{"INSERT INTO item VALUES (2, NULL)", "ALTER TABLE item DROP name"} {
		f := newFixture(t, server, table)
		items := f.items("item")
		f.start()
		f.exec(mistake)
		f.awaitFailure("Name")
		if items.Len() != 1 {
			t.Errorf("after %s the map has %d rows", mistake, items.Len())
		}

		f.db = f.newDB()
		f.items("item")
		if err := f.db.Start(f.context()); err == nil || !strings.Contains(err.Error(), "Name") {
			t.Errorf("after %s, Start gave %v", mistake, err)
		}
	}
}

func TestServerWithoutBinlog(t *testing.T) {
	t.Parallel()
	server := startOneServer(t, "--skip-log-bin")
	f := newFixture(t, server, "CREATE TABLE item "+itemColumns)
	f.items("item")
	if err := f.db.Start(f.context()); err == nil || !strings.Contains(err.Error(), "log_bin is OFF") {
		t.Fatalf("Start gave %v", err)
	}
}

func TestBadSource(t *testing.T) {
	for want, source := range map[string]direct.Source{
		"DSN must have the form": {DSN: "mysql://app:secret@127.0.0.1"},
		"SpillDir":               {DSN: "app@tcp(" + testenv.FreeAddr(t) + ")/", SpillDir: t.TempDir() + "/missing"},
	} {
		db := live.New(source)
		live.Table[int64, item](db, "shop.item")
		if err := db.Start(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Start gave %v, want %s", err, want)
		}
	}
}

func TestNeedsNeitherKafkaNorCgo(t *testing.T) {
	t.Parallel()
	const format = "{{if not .Standard}}{{.ImportPath}} {{if .CgoFiles}}cgo{{end}}{{end}}"
	deps, err := exec.Command("go", "list", "-deps", "-f", format, ".", "../live").Output()
	if err != nil || !strings.Contains(string(deps), "heaviside/binlog") {
		t.Fatalf("go list: %v\n%s", err, deps)
	}
	if found := regexp.MustCompile(`(?m)^.*(kafka|franz| cgo).*$`).FindAll(deps, -1); found != nil {
		t.Fatalf("the direct source depends on %s", found)
	}
}

func TestLowerCaseNames(t *testing.T) {
	t.Parallel()
	f := newFixture(t, startOneServer(t, "--lower-case-table-names=1"), "CREATE TABLE Parent (id BIGINT PRIMARY KEY); "+
		`CREATE TABLE Item (id BIGINT PRIMARY KEY, name TEXT, FOREIGN KEY (id) REFERENCES PARENT (id) ON DELETE CASCADE)`)
	items := f.items("ITEM")
	f.start()
	f.exec("INSERT INTO parent VALUES (1), (2); INSERT INTO Item VALUES (1, 'one'), (2, 'two'); DELETE FROM parent WHERE id = 1")
	f.expect(items, "item")
	f.expectNoReload()

	f.db = f.newDB()
	f.items("ITEM")
	f.items("item")
	if err := f.db.Start(f.context()); err == nil || !strings.Contains(err.Error(), "are the same table") {
		t.Fatalf("Start gave %v", err)
	}
}

// Close comes in the middle of each kind of work. The goroutines of the source are told from others by a label.
func testClose(t *testing.T, server *testenv.Server) {
	const schema = `CREATE TABLE parent (id BIGINT PRIMARY KEY); INSERT INTO parent VALUES (1);
		CREATE TABLE item (id BIGINT PRIMARY KEY, name TEXT, FOREIGN KEY (id) REFERENCES parent (id) ON DELETE CASCADE);
		INSERT INTO item VALUES (1, 'one')`
	for _, queries := range [][]string{nil, {"SHOW CREATE TABLE"}, {openingRead}, {readingRows}, {readingRows, readingRows}} {
		f := newFixture(t, server, schema)
		ctx, interrupt := context.WithCancel(f.context())
		f.newTripwire().set(func() {
			interrupt()
			<-f.db.Done()
		}, queries...)
		f.items("item")
		pprof.Do(ctx, pprof.Labels("source", f.name), func(ctx context.Context) {
			if err := f.db.Start(ctx); (err == nil) != (queries == nil) {
				t.Errorf("interrupted at %q, Start gave %v", queries, err)
			}
		})
		f.db.Close()
		interrupt()
		testenv.Eventually(t, func() error {
			var goroutines strings.Builder
			f.must(pprof.Lookup("goroutine").WriteTo(&goroutines, 1))
			if strings.Contains(goroutines.String(), f.name) {
				return fmt.Errorf("after %q, goroutines of %s are left:\n%s", queries, f.name, &goroutines)
			}
			f.exec("UPDATE item SET name = RAND()") // the server notices that a replica has gone when it has something to send
			if ids := f.sessions(); len(ids) > 0 {
				return fmt.Errorf("after %q, the sessions %v are left", queries, ids)
			}
			return nil
		})
	}
}

// The server's zone and the writer's differ from each other and from UTC.
func testTimeZones(t *testing.T, server *testenv.Server) {
	server.Exec(t, "SET GLOBAL time_zone = '+09:00'")
	defer server.Exec(t, "SET GLOBAL time_zone = DEFAULT")
	const noon = "'2024-03-31 12:00:00'"
	f := newFixture(t, server, `CREATE TABLE item (id BIGINT PRIMARY KEY, stamp TIMESTAMP, wall DATETIME);
		SET time_zone = '-03:00'; INSERT INTO item VALUES (1, `+noon+", "+noon+")")
	rows := live.Table[int64, struct{ Stamp, Wall time.Time }](f.db, f.name+".item")
	f.start()
	f.exec("INSERT INTO item VALUES (2, " + noon + ", " + noon + ")")
	f.catchUp()
	wall := time.Date(2024, 3, 31, 12, 0, 0, 0, time.UTC)
	for _, id := range []int64{1, 2} {
		if got, _ := rows.Get(id); !got.Wall.Equal(wall) || !got.Stamp.Equal(wall.Add(3*time.Hour)) {
			t.Errorf("row %d is %v", id, got)
		}
	}
}

// The transaction is too large for the stream's memory, and is still shown all at once.
func testLargeTransaction(t *testing.T, server *testenv.Server) {
	f := newFixture(t, server, "CREATE TABLE item (id BIGINT PRIMARY KEY, name TEXT, unread MEDIUMBLOB)")
	items := f.items("item")
	var batches []int
	items.OnChange(func(changes []live.Change[int64, item]) {
		if len(changes) > 0 {
			batches = append(batches, len(changes))
		}
	})
	f.start()
	const rows = 12
	f.exec("BEGIN")
	for id := range rows {
		f.exec(fmt.Sprintf("INSERT INTO item VALUES (%d, 'large', REPEAT('x', 1 << 20))", id))
	}
	f.exec("COMMIT")
	f.expect(items, "item")
	f.db.Close()
	if !slices.Equal(batches, []int{rows}) {
		t.Fatalf("the rows came in batches of %v", batches)
	}
}
