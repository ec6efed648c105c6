package updater

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"heaviside/internal/web"
	"heaviside/test/testenv"
)

// testUpdater is a running service and its router.
type testUpdater struct {
	*Service
	handler http.Handler
	// runErr receives the result of Run, and is then closed.
	runErr chan error
}

func start(t *testing.T, dsn string) testUpdater {
	t.Helper()
	return startWith(t, Config{DSN: dsn})
}

func startWith(t *testing.T, cfg Config) testUpdater {
	t.Helper()
	log := slog.New(slog.NewTextHandler(t.Output(), nil))
	cfg.Log = log
	service, err := New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	updater := testUpdater{Service: service, handler: web.Handler(web.Config{Log: log}, service), runErr: make(chan error, 1)}
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		updater.runErr <- service.Run(ctx)
		close(updater.runErr)
	}()
	t.Cleanup(func() {
		cancel()
		if err := <-updater.runErr; err != nil {
			t.Errorf("Run: %v", err)
		}
	})
	return updater
}

func startReady(t *testing.T, dsn string) testUpdater {
	t.Helper()
	updater := start(t, dsn)
	testenv.Eventually(t, updater.Ready)
	return updater
}

func (u testUpdater) post(path string) (int, string) { return u.send(http.MethodPost, path, "") }

func (u testUpdater) send(method, path, body string) (int, string) {
	w := httptest.NewRecorder()
	u.handler.ServeHTTP(w, httptest.NewRequest(method, "http://localhost"+path, strings.NewReader(body)))
	return w.Code, w.Body.String()
}

func (u testUpdater) expectPost(t *testing.T, path string, status int, text string) {
	t.Helper()
	if code, body := u.post(path); code != status || !strings.Contains(body, text) {
		t.Errorf("POST %s: got %d %s, want %d with %q", path, code, body, status, text)
	}
}

func expectRows(t *testing.T, db *testenv.Server, database, want string) {
	t.Helper()
	var got string
	err := db.DB.QueryRow("SELECT COALESCE(GROUP_CONCAT(symbol, '=', rate ORDER BY symbol), '') FROM " + database + ".currency").Scan(&got)
	if err != nil || got != want {
		t.Errorf("the table holds %q (%v), want %q", got, err, want)
	}
}

func createTable(t *testing.T, db *testenv.Server, definition string) (database string) {
	t.Helper()
	database = testenv.Name("old")
	db.Exec(t, fmt.Sprintf("CREATE DATABASE %[1]s; CREATE TABLE %[1]s.currency %[2]s", database, definition))
	return database
}

func TestUpdater(t *testing.T) {
	for _, flavor := range testenv.Flavors() {
		t.Run(flavor.String(), func(t *testing.T) {
			t.Parallel()
			// With no SQL mode, the server would truncate values without an error, unless the updater sets its own mode.
			db := testenv.StartMySQL(t, flavor, "--sql-mode=")
			for name, test := range map[string]func(*testing.T, *testenv.Server){
				"writes": testWrites, "existing columns": testExistingColumns, "unusable setups": testUnusableSetups, "table grants": testTableGrants,
				"concurrent updaters": testConcurrentUpdaters, "dropped table": testDroppedTable, "outage": testOutage,
				"put": testPut, "tokens": testTokens, "overlapping sets": testOverlappingSets, "table": testTable,
				"preconditions": testPreconditions, "guards": testGuards, "origins": testOrigins,
				"imports": testImports, "journal is bounded": testJournalIsBounded, "user's own detail column": testUsersOwnDetailColumn,
				"released table as root": testReleasedTableAsRoot, "released grants": testReleasedGrants, "compose grants": testComposeGrants,
			} {
				t.Run(name, func(t *testing.T) { test(t, db) })
			}
		})
	}
}

func testWrites(t *testing.T, db *testenv.Server) {
	updater := startReady(t, db.DSN(""))
	updater.expectPost(t, "/update/eur/8000", 200, `{"symbol":"EUR","thousandths":8000,"token":"`)
	updater.expectPost(t, "/update/EUR/803", 200, `803`)
	updater.expectPost(t, "/update/EUR/803", 200, `803`)
	updater.expectPost(t, "/update/GBP/870.580000000000", 200, `"thousandths":870.58,`)
	updater.expectPost(t, "/update/IRR/0.000000001", 200, `0.000000001`)
	updater.expectPost(t, "/delete/irr", 200, `{"symbol":"IRR","deleted":true,"token":"`)
	updater.expectPost(t, "/delete/IRR", 404, "IRR")
	for path, cause := range map[string]string{
		"/update/EUR/0": "positive", "/update/EUR/-1": "positive", "/update/EUR/1e3": "not a decimal", "/update/EUR/": "not a decimal",
		"/update/E/1": "2 to 12", "/update/E'R/1": "letters", "/update/E%20R/1": "letters", "/delete/%25": "letters",
		"/update": "/update/EUR/803", "/update/EUR": "/update/EUR/803", "/update/EUR/1/2": "/update/EUR/803",
		"/delete/EUR/1":                           "/delete/EUR",
		"/update/EUR/1.0000000001":                "round",
		"/update/EUR/1" + strings.Repeat("0", 21): "at most 21 digits before the point and 9 after it",
		"/update/EUR/" + strings.Repeat("9", 32): "its rate column, in thousandths, " +
			"holds at most 21 digits before the point and 9 after it, which is not enough for EUR",
		"/update/EUR/" + strings.Repeat("9", 300):         "at most 21 digits",
		"/update/EUR/1." + strings.Repeat("0", 200) + "1": "cannot take",
	} {
		updater.expectPost(t, path, 400, cause)
	}
	db.Exec(t, "UPDATE cdc.currency SET rate = 804 WHERE symbol = 'eur'")
	expectRows(t, db, "cdc", "EUR=804.000000000,GBP=870.580000000")
}

func testExistingColumns(t *testing.T, db *testenv.Server) {
	for _, test := range []struct{ column, fits, rounds, overflows, limit string }{
		{"INT", "803", "870.58", "2147483648", "at most 2147483647,"},
		{"SMALLINT(3) ZEROFILL", "80", "0.4", "65536", "at most 65535,"},
		{"DECIMAL(5, 1)", "870.5", "870.58", "10000", "4 digits before the point and 1 after"},
		{"FLOAT", "870.58", "16777217", "1" + strings.Repeat("0", 39), "3.4e38"},
	} {
		database := createTable(t, db, "(symbol CHAR(3) PRIMARY KEY, rate "+test.column+")")
		updater := startReady(t, db.DSN(database))
		updater.expectPost(t, "/update/EUR/"+test.fits, 200, test.fits)
		for _, path := range []string{"EUR/" + test.rounds, "GBP/" + test.rounds, "EUR/" + test.overflows, "EURO/1"} {
			updater.expectPost(t, "/update/"+path, 400, "cannot take")
		}
		updater.expectPost(t, "/update/EUR/"+test.overflows, 400, test.limit)
		updater.expectPost(t, "/update/EURO/1", 400, "its symbol column holds at most 3 characters, which is not enough for EURO")
		expectRows(t, db, database, fmt.Sprintf("EUR=%03s", test.fits))
	}
}

func testUnusableSetups(t *testing.T, db *testenv.Server) {
	db.Exec(t, "CREATE USER weak IDENTIFIED BY 'hunter2'")
	for remedy, dsn := range map[string]string{
		"user and password": "weak:hunter22@tcp(" + db.Addr() + ")/cdc",
		"GRANT CREATE":      "weak:hunter2@tcp(" + db.Addr() + ")/elsewhere",
		"ADD UNIQUE":        db.DSN(createTable(t, db, "(symbol CHAR(3), rate INT, PRIMARY KEY (symbol, rate))")),
		"ENGINE = InnoDB":   db.DSN(createTable(t, db, "(symbol CHAR(3) PRIMARY KEY, rate INT) ENGINE = MyISAM")),
		"symbol and rate":   db.DSN(createTable(t, db, "(symbol CHAR(3) PRIMARY KEY, price INT)")),
	} {
		if err := <-start(t, dsn).runErr; err == nil || !strings.Contains(err.Error(), remedy) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, remedy)
		}
	}
}

func testTableGrants(t *testing.T, db *testenv.Server) {
	database := createTable(t, db, "(symbol CHAR(3) PRIMARY KEY, rate INT)")
	db.Exec(t, "CREATE USER table_only IDENTIFIED BY 'pw'; GRANT SELECT, INSERT, UPDATE, DELETE ON "+database+".currency TO table_only")
	startReady(t, "table_only:pw@tcp("+db.Addr()+")/"+database).expectPost(t, "/update/EUR/803", 200, "803")
}

func testConcurrentUpdaters(t *testing.T, db *testenv.Server) {
	var all []testUpdater
	for range 6 {
		all = append(all, start(t, db.DSN("concurrent")))
	}
	var wg sync.WaitGroup
	for _, updater := range all {
		testenv.Eventually(t, updater.Ready)
		wg.Go(func() {
			for i := range 30 {
				updater.expectPost(t, fmt.Sprint("/update/EUR/", i+1), 200, "EUR")
				if code, body := updater.post("/delete/EUR"); code != 200 && code != 404 {
					t.Errorf("delete: got %d %s", code, body)
				}
			}
		})
	}
	wg.Wait()
	expectRows(t, db, "concurrent", "")
	var applied int
	err := db.DB.QueryRow("SELECT COUNT(*) FROM concurrent.heaviside_migrations WHERE version_id = 1").Scan(&applied)
	if err != nil || applied != 1 {
		t.Errorf("the first migration ran %d times (%v)", applied, err)
	}
}

func testDroppedTable(t *testing.T, db *testenv.Server) {
	updater := startReady(t, db.DSN("dropped"))
	db.Exec(t, "DROP TABLE dropped.currency")
	updater.expectPost(t, "/update/EUR/803", 503, "doesn't exist")
	startReady(t, db.DSN("dropped")).expectPost(t, "/update/EUR/803", 200, "803")
}

func testOutage(t *testing.T, db *testenv.Server) {
	early := startReady(t, db.DSN("outage"))
	db.Kill()
	late := start(t, db.DSN("outage"))
	for _, updater := range []testUpdater{early, late} {
		updater.expectPost(t, "/update/EUR/803", 503, "MySQL")
		updater.expectPost(t, "/update/EUR/x", 400, "not a decimal")
		if updater.Ready() == nil {
			t.Error("ready while MySQL is unreachable")
		}
	}
	db.Start(t)
	for _, updater := range []testUpdater{early, late} {
		testenv.Eventually(t, updater.Ready)
		updater.expectPost(t, "/update/EUR/803", 200, "803")
	}
}
