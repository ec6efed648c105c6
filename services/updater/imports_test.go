package updater

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"heaviside/internal/rate"
	"heaviside/test/testenv"
)

// releasedTable is the currency table as release 6884c48 created it.
const releasedTable = `(symbol VARCHAR(12) CHARACTER SET ascii COLLATE ascii_general_ci NOT NULL,
	rate DECIMAL(30, 9) NOT NULL COMMENT 'in thousandths', PRIMARY KEY (symbol)) ENGINE = InnoDB`

func (u testUpdater) runImport(t *testing.T, id string, request rate.Import, want rate.Verdict) (result rate.ImportResult) {
	t.Helper()
	request.ID, request.File = id, id+".csv"
	response := u.expect(t, "POST /imports", jsonText(request), 200, `"verdict":"`+string(want))
	if err := json.Unmarshal([]byte(response), &result); err != nil {
		t.Fatal(err)
	}
	return result
}

// queryText returns the one value that a query gives.
func queryText(t *testing.T, db *testenv.Server, query string) (text string) {
	t.Helper()
	if err := db.DB.QueryRow(query).Scan(&text); err != nil {
		t.Fatal(err)
	}
	return text
}

func expectText(t *testing.T, db *testenv.Server, query, want string) {
	t.Helper()
	if got := queryText(t, db, query); !strings.Contains(got, want) {
		t.Errorf("%s: got %s, want %s", query, got, want)
	}
}

// addDetailOn57 does what a user of MySQL 5.7 is told to do. Other servers get the column from the migrations.
func addDetailOn57(t *testing.T, db *testenv.Server, updater testUpdater) {
	t.Helper()
	if strings.HasPrefix(queryText(t, db, "SELECT VERSION()"), "5.7") {
		runAdvisedAlter(t, db, updater.advise(*updater.schema.Load()))
		if err := updater.refreshSchema(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
}

func runAdvisedAlter(t *testing.T, db *testenv.Server, notes []string) {
	t.Helper()
	_, statement, found := strings.Cut(notes[len(notes)-1], "run ALTER")
	if !found {
		t.Fatalf("no ALTER in %q", notes)
	}
	db.Exec(t, "ALTER"+statement)
}

// checkImportsAndUndo runs the same imports whether the details are in the table, or only in the journal.
func checkImportsAndUndo(t *testing.T, db *testenv.Server, updater testUpdater, database string) {
	t.Helper()
	const allRates = "SELECT GROUP_CONCAT(symbol, '=', rate ORDER BY symbol) FROM %s.currency"
	db.Exec(t, "REPLACE INTO "+database+".currency (symbol, rate) VALUES ('gbp', 800), ('JPY', 0)")
	first, second := newImport(t, "EUR", "2025-04-14", lastYear), newImport(t, "EUR", "2026-04-13", thisYear)
	dry := first
	dry.DryRun = true
	updater.runImport(t, "first", dry, rate.Applied)
	expectRows(t, db, database, "gbp=800.000000000,JPY=0.000000000")
	updater.runImport(t, "first", first, rate.Applied)
	afterFirst := queryText(t, db, fmt.Sprintf(allRates, database))
	for range 2 {
		if result := updater.runImport(t, "second", second, rate.Applied); len(result.Differences) != 7 || result.Token == "" {
			t.Errorf("got %+v", result)
		}
	}
	afterSecond := queryText(t, db, fmt.Sprintf(allRates, database))
	updater.runImport(t, "old", first, rate.Older)
	updater.runImport(t, "same", second, rate.Unchanged)
	updater.runImport(t, "wild", newImport(t, "EUR", "2026-04-14", "GBP=87"), rate.Implausible)
	second.Date = "2026-04-14"
	second.ID = "second"
	updater.expect(t, "POST /imports", jsonText(second), 409, "belongs to another import")
	if list := updater.expect(t, "GET /imports", "", 200, `{"imports":[{"id":"same","file":"same.csv","date":"2026-04-13"`); strings.Count(list, `"id"`) != 4 {
		t.Errorf("got %s", list)
	}

	updater.expect(t, "POST /imports/first/undo", "", 409, "since the import: CHF, EUR,")
	updater.expect(t, "POST /imports/wild/undo", "", 404, "no import")
	updater.expect(t, "POST /imports/second/undo", `{"dry_run":true}`, 200, `{"symbol":"BGN","new":1.778}`)
	expectRows(t, db, database, afterSecond)
	updater.expect(t, "POST /imports/second/undo", `{}`, 200, `"applied"`)
	expectRows(t, db, database, afterFirst)
	updater.expect(t, "POST /imports/second/undo", "", 200, "already undone")
	updater.expect(t, "POST /imports", jsonText(second), 409, "was undone")
	updater.expect(t, "GET /imports", "", 200, `"changed":7,"undone":true`)
	updater.expect(t, "PUT /currencies/SEK", `{"rate":9}`, 200, "")
	updater.expect(t, "POST /imports/first/undo", "", 409, "since the import: SEK;")
	updater.expect(t, "POST /imports/first/undo?force=true&reason=oops", "", 200, `"applied"`)
	expectRows(t, db, database, "GBP=800.000000000,JPY=0.000000000")
	expectText(t, db, "SELECT GROUP_CONCAT(rate, origin ORDER BY id) FROM "+database+".heaviside_deletions WHERE symbol = 'BGN'",
		`1.778{"via":"import","import":"second","file":"second.csv"},1.778{"via":"undo","import":"first","file":"first.csv","reason":"oops"}`)
}

func testImports(t *testing.T, db *testenv.Server) {
	updater := startReady(t, db.DSN("imports"))
	addDetailOn57(t, db, updater)
	checkImportsAndUndo(t, db, updater, "imports")
	updater.runImport(t, "third", newImport(t, "CZK", "2026-04-14", "USD=1/20 JPY=100/12.5"), rate.Applied)
	expectText(t, db, "SELECT detail FROM imports.currency WHERE symbol = 'JPY'",
		`"date":"2026-04-14","base":"CZK","quote":{"units":100,"per":12.5},"anchor":{"units":1,"per":20},"via":"import","import":"third","file":"third.csv","list_size":2}`)

	// Writing back unchanged rates keeps their details, and a repeated import keeps corrections.
	updater.expect(t, "PUT /currencies", `{"JPY":160,"CZK":20,"USD":1}`, 200, "")
	expectText(t, db, "SELECT CONCAT('=', COUNT(*)) FROM imports.currency WHERE detail LIKE '%third.csv%'", "=3")
	db.Exec(t, "UPDATE imports.currency SET rate = 161000 WHERE symbol = 'JPY'")
	updater.expect(t, "DELETE /currencies/CZK", "", 200, "")
	result := updater.runImport(t, "fourth", newImport(t, "CZK", "2026-04-14", "USD=1/20 JPY=100/12.5 NOK=1/2"), rate.Applied)
	expectNote(t, result, "after this day was imported: CZK, JPY.")
	expectRows(t, db, "imports", "GBP=800.000000000,JPY=161000.000000000,NOK=10000.000000000,USD=1000.000000000")

	const quotes = `"quotes":{"GBP":{"units":0.8,"per":1}}}`
	for body, cause := range map[string]string{
		`{` + quotes: "id must be", `{"id":"a","date":"2026-02-30",` + quotes: "date must be", `{"id":"a","date":"2999-01-01",` + quotes: "tomorrow",
		`{"id":"a","base":"GBP",` + quotes: "for one GBP, but", `{"id":"a","file":"\u001b[2J",` + quotes: "control", `{"id":"a"}`: "has 0 quotes",
		`{"id":"a","quotes":{"GBP":{"units":1}}}`: "both units and per", `{"id":"a","quotes":{"USD":{"units":2,"per":1}}}`: "name their own base",
		`{"id":"a","presumed_date":"soon",` + quotes:                        "presumed_date must be",
		`{"id":"a","dry_run":true,"quotes":{"BIG":{"units":1e20,"per":1}}}`: "18 digits before the point and 12 after it, which is not enough for BIG",
	} {
		updater.expect(t, "POST /imports", body, 400, cause)
	}
}

func testJournalIsBounded(t *testing.T, db *testenv.Server) {
	updater := startReady(t, db.DSN("bounded"))
	request := newImport(t, "", "", "GBP=0.8")
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() { updater.runImport(t, "oldest", request, rate.Applied) })
	}
	wg.Wait()
	for i := range keptImports - 2 {
		db.Exec(t, "INSERT INTO bounded.heaviside_imports (id, record, result, request_hash) VALUES (?, '{}', '{}', '')", fmt.Sprint(i))
	}
	const counts = "SELECT CONCAT(COUNT(*), ' ', MAX(id = 'oldest'), ' ', (SELECT COUNT(*) FROM bounded.heaviside_import_rows)) FROM bounded.heaviside_imports"
	updater.runImport(t, "newer", newImport(t, "", "", "GBP=0.81"), rate.Applied)
	expectText(t, db, counts, "100 1 2")
	updater.runImport(t, "newest", newImport(t, "", "", "GBP=0.82"), rate.Applied)
	expectText(t, db, counts, "100 0 2")

	db.Exec(t, "INSERT INTO bounded.heaviside_deletions VALUES (1, 'A', 1, 0, 0, ''), (2, 'B', 1, 0, 0, ''), (?, 'C', 1, 0, 0, '')", keptDeletions+1)
	if err := updater.pruneDeletions(t.Context()); err != nil {
		t.Fatal(err)
	}
	expectText(t, db, "SELECT CONCAT('[', GROUP_CONCAT(symbol ORDER BY id), ']') FROM bounded.heaviside_deletions", "[B,C]")
}

// createReleasedDatabase returns a database with a currency table that the released updater has migrated.
func createReleasedDatabase(t *testing.T, db *testenv.Server) string {
	t.Helper()
	database := createTable(t, db, releasedTable)
	db.Exec(t, fmt.Sprintf(`INSERT INTO %[1]s.currency VALUES ('GBP', 870.58), ('JPY', 150000);
		CREATE TABLE %[1]s.heaviside_migrations (id SERIAL PRIMARY KEY, version_id BIGINT NOT NULL, is_applied BOOL NOT NULL, tstamp TIMESTAMP NULL DEFAULT NOW());
		INSERT INTO %[1]s.heaviside_migrations (version_id, is_applied) VALUES (0, 1), (1, 1)`, database))
	return database
}

func testReleasedTableAsRoot(t *testing.T, db *testenv.Server) {
	database := createReleasedDatabase(t, db)
	updater := startReady(t, db.DSN(database))
	db.Exec(t, "INSERT INTO "+database+".currency VALUES ('EUR', 803)")
	expectRows(t, db, database, "EUR=803.000000000,GBP=870.580000000,JPY=150000.000000000")
	addDetailOn57(t, db, updater)
	db.Exec(t, "INSERT INTO "+database+".heaviside_published VALUES ('2026-04-13', 'GBP', '0.87', 'EUR')")
	expectNote(t, updater.runImport(t, "old", newImport(t, "EUR", "2025-04-14", lastYear), rate.Older), "rates of 2026-04-13")
	updater.runImport(t, "gold", newImport(t, "USD", "2026-04-14", "XAU=0.00025"), rate.Applied)
	updater.runImport(t, "still-old", newImport(t, "EUR", "2025-04-14", lastYear), rate.Older)
	updater.expect(t, "POST /imports/gold/undo", "", 200, "")
	sameDay := newImport(t, "EUR", "2026-04-13", thisYear)
	sameDay.DryRun = true
	updater.runImport(t, "same", sameDay, rate.Applied)

	// The lev has the rate of its last published day. The kuna has a rate of the user's own.
	db.Exec(t, fmt.Sprintf(`INSERT INTO %[1]s.currency (symbol, rate) VALUES ('BGN', 1564.64), ('HRK', 7000); INSERT INTO %[1]s.heaviside_published
		VALUES ('2025-12-31', 'USD', '1.25', 'EUR'), ('2025-12-31', 'BGN', '1.9558', 'EUR'), ('2025-12-31', 'HRK', '7.5', 'EUR')`, database))
	partial := newImport(t, "EUR", "2026-04-13", "USD=1.20")
	partial.DryRun = true
	if result := updater.runImport(t, "partial", partial, rate.Applied); result.Retired != nil {
		t.Errorf("a partial day retired %v", result.Retired)
	}
	if result := updater.runImport(t, "full", newImport(t, "EUR", "2026-04-13", thisYear), rate.Applied); fmt.Sprint(result.Retired) != "[BGN]" {
		t.Errorf("a full day retired %v", result.Retired)
	}
	updater.runImport(t, "again", newImport(t, "EUR", "2026-04-13", thisYear), rate.Unchanged)
	updater.expect(t, "PUT /currencies/USD", `{"rate":1}`, 200, "")
	updater.expect(t, "PUT /currencies", `{"USD":1}`, 200, "")
	expectText(t, db, "SELECT detail FROM "+database+".currency WHERE symbol = 'USD'", `"quote":{"units":1.2,`)
	levDetail := "SELECT detail FROM " + database + ".currency WHERE symbol = 'BGN'"
	updater.expect(t, "PUT /currencies", `{"USD":1,"BGN":1.56464}`, 200, "")
	expectText(t, db, levDetail, `"retired":true`)
	updater.expect(t, "PUT /currencies/BGN", `{"rate":1.56464}`, 200, "")
	expectText(t, db, levDetail, `","via":"api"}`)
	updater.expect(t, "POST /imports/full/undo", `{"force":true}`, 200, "")
	db.Exec(t, "DELETE FROM "+database+".currency WHERE symbol IN ('BGN', 'HRK')")

	updater.expect(t, "PUT /currencies/GBP", `{"rate":0.87058}`, 200, "")
	expectText(t, db, "SELECT detail FROM "+database+".currency WHERE symbol = 'GBP'", `"via":"api"`)

	db.Exec(t, "ALTER TABLE "+database+".currency DROP detail; DROP TABLE "+database+".heaviside_deletions")
	updater.expect(t, "DELETE /currencies/EUR", "", 200, "")
	updater.expect(t, "PUT /currencies/JPY", `{"rate":151}`, 200, "")
	expectRows(t, db, database, "GBP=870.580000000,JPY=151000.000000000")
}

func testReleasedGrants(t *testing.T, db *testenv.Server) {
	database := createReleasedDatabase(t, db)
	db.Exec(t, "CREATE USER released IDENTIFIED BY 'pw'; GRANT REPLICATION CLIENT ON *.* TO released;"+
		"GRANT CREATE, DROP, SELECT, INSERT, UPDATE, DELETE ON "+database+".* TO released")
	updater := startReady(t, "released:pw@tcp("+db.Addr()+")/"+database)
	expectRows(t, db, database, "GBP=870.580000000,JPY=150000.000000000")
	checkImportsAndUndo(t, db, updater, database)

	request := newImport(t, "EUR", "2026-04-13", thisYear)
	runAdvisedAlter(t, db, updater.runImport(t, "before", request, rate.Applied).Notes)
	if result := updater.runImport(t, "after", request, rate.Applied); strings.Contains(jsonText(result), "ALTER") {
		t.Errorf("got %+v", result)
	}
	expectText(t, db, "SELECT detail FROM "+database+".currency WHERE symbol = 'GBP'", `"quote":{"units":0.87,"per":1}`)
}

// testComposeGrants uses the released compose file's grants, which can create the updater's own tables, but not use them.
func testComposeGrants(t *testing.T, db *testenv.Server) {
	database := createReleasedDatabase(t, db)
	db.Exec(t, fmt.Sprintf(`CREATE USER compose IDENTIFIED BY 'pw'; GRANT CREATE ON %[1]s.* TO compose;
		GRANT CREATE, DROP, SELECT, INSERT ON %[1]s.heaviside_migrations TO compose;
		GRANT CREATE, SELECT, INSERT, UPDATE, DELETE ON %[1]s.currency TO compose`, database))
	updater := startReady(t, "compose:pw@tcp("+db.Addr()+")/"+database)
	request := newImport(t, "EUR", "2026-04-13", "USD=1.25 GBP=1")
	expectNote(t, updater.runImport(t, "one", request, rate.Applied), "cannot be listed or undone")
	updater.runImport(t, "two", request, rate.Unchanged)
	older := newImport(t, "EUR", "2025-04-14", "USD=1.1 GBP=0.9")
	older.PresumedDate = request.Date
	updater.runImport(t, "older", older, rate.Older)
	updater.expect(t, "GET /imports", "", 409, "run GRANT")
	updater.expect(t, "POST /imports/one/undo", "", 409, "run GRANT")
	updater.expect(t, "DELETE /currencies/JPY?reason=unused", "", 200, "")
	expectRows(t, db, database, "EUR=800.000000000,GBP=800.000000000,USD=1000.000000000")
}

func testUsersOwnDetailColumn(t *testing.T, db *testenv.Server) {
	database := createTable(t, db, "(symbol CHAR(3) PRIMARY KEY, rate DOUBLE, detail TEXT)")
	db.Exec(t, "INSERT INTO "+database+".currency VALUES ('GBP', NULL, 'the pound')")
	updater := startReady(t, db.DSN(database))
	updater.runImport(t, "one", newImport(t, "EUR", "2026-04-13", thisYear), rate.Applied)
	updater.expect(t, "POST /imports/one/undo", "", 200, `"applied"`)
	expectText(t, db, "SELECT GROUP_CONCAT(symbol, rate IS NULL, detail) FROM "+database+".currency", "GBP1the pound")
}
