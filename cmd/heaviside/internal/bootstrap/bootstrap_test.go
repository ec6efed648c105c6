package bootstrap

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"heaviside/test/testenv"
)

// oldestBootstrapTable is Maxwell's first bootstrap table, without any of the columns that were added later.
const oldestBootstrapTable = `CREATE TABLE %s.bootstrap (
	id INT UNSIGNED AUTO_INCREMENT PRIMARY KEY, database_name VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL,
	is_complete TINYINT(1) UNSIGNED NOT NULL DEFAULT 0, inserted_rows INT UNSIGNED NOT NULL DEFAULT 0,
	created_at DATETIME, started_at DATETIME, completed_at DATETIME, binlog_file VARCHAR(255), binlog_position INT UNSIGNED DEFAULT 0)`

// hostileDefaults returns SQL for global settings that would lose a request, or truncate or alter a snapshot,
// if a session inherited them.
func hostileDefaults(flavor testenv.Flavor) string {
	settings := "SET GLOBAL autocommit = 0, GLOBAL completion_type = CHAIN, GLOBAL sql_select_limit = 1, GLOBAL max_join_size = 100, " +
		"GLOBAL sql_buffer_result = 1, GLOBAL time_zone = '+05:30', GLOBAL init_connect = 'SET NAMES latin1, autocommit = 0'"
	if flavor == testenv.MariaDB {
		return settings + ", GLOBAL max_statement_time = 0.5, GLOBAL tx_isolation = 'SERIALIZABLE', " +
			"GLOBAL sql_mode = 'ANSI,TRADITIONAL,PAD_CHAR_TO_FULL_LENGTH,NO_BACKSLASH_ESCAPES,EMPTY_STRING_IS_NULL'"
	}
	return settings + ", GLOBAL max_execution_time = 500, GLOBAL transaction_isolation = 'SERIALIZABLE', " +
		"GLOBAL sql_mode = 'ANSI,TRADITIONAL,PAD_CHAR_TO_FULL_LENGTH,NO_BACKSLASH_ESCAPES'"
}

// bootstrapFixture runs tail and bootstrap with one schema_database, under an account that has only the documented grants.
type bootstrapFixture struct {
	*testing.T
	login []string
}

func newBootstrapFixture(t *testing.T, db *testenv.Server, schema string) bootstrapFixture {
	db.Exec(t, fmt.Sprintf("CREATE DATABASE %[1]s; GRANT CREATE, SELECT, INSERT, UPDATE, DELETE ON %[1]s.* TO plain@'127.0.0.1'", schema))
	login := []string{"--host", db.Host, "--port", strconv.Itoa(db.Port), "--user", "plain", "--password", "p", "--schema_database", schema}
	return bootstrapFixture{T: t, login: login}
}

func (fixture bootstrapFixture) tail(args ...string) *testenv.Process {
	positionFile := filepath.Join(fixture.TempDir(), "position")
	process := testenv.Start(fixture, slices.Concat([]string{"tail", "--position_file", positionFile}, fixture.login, args)...)
	process.WaitLog(fixture, "streaming from")
	return process
}

// bootstrap runs the command until it exits, and checks that its output contains want.
func (fixture bootstrapFixture) bootstrap(want, table string, args ...string) {
	fixture.Helper()
	process := testenv.Start(fixture, slices.Concat([]string{"bootstrap", "--database", "shop", "--table", table}, fixture.login, args)...)
	if err := process.Wait(); !strings.Contains(process.Stdout()+process.Stderr(), want) {
		fixture.Fatalf("want %q, got %v: %s%s", want, err, process.Stdout(), process.Stderr())
	}
}

func TestBootstrapOnUnusualServers(t *testing.T) {
	for _, flavor := range testenv.Flavors() {
		t.Run(flavor.String(), func(t *testing.T) {
			t.Parallel()
			db := testenv.StartMySQL(t, flavor)
			db.Exec(t, `CREATE DATABASE shop; USE shop; SET time_zone = '+00:00';
				CREATE TABLE item (id INT PRIMARY KEY, code CHAR(9) CHARACTER SET utf8mb4, at TIMESTAMP NULL);
				INSERT INTO item VALUES (1, 'é', '2024-01-02 03:04:05'), (2, '', NULL), (3, '', NULL);
				CREATE TABLE keyless SELECT * FROM item; CREATE VIEW seen AS SELECT * FROM item;
				CREATE USER plain@'127.0.0.1' IDENTIFIED BY 'p'; GRANT SELECT ON shop.* TO plain@'127.0.0.1';
				GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO plain@'127.0.0.1'`)
			t.Run("older table", func(t *testing.T) { testOlderTable(newBootstrapFixture(t, db, "older"), db) })
			t.Run("autocommit off", func(t *testing.T) { testAutocommitOff(newBootstrapFixture(t, db, "uncommitted"), db) })
			t.Run("global defaults", func(t *testing.T) { testGlobalDefaults(newBootstrapFixture(t, db, "defaults"), db) })
		})
	}
}

func testOlderTable(fixture bootstrapFixture, db *testenv.Server) {
	db.Exec(fixture, fmt.Sprintf(oldestBootstrapTable, "older"))
	db.Exec(fixture, "INSERT INTO older.bootstrap (database_name, table_name) VALUES ('shop', 'keyless')")
	tail := fixture.tail()
	tail.WaitLog(fixture, `"table":"keyless","type":"bootstrap-complete"`)
	fixture.bootstrap("added without its comment", "item", "--comment", "why")
	fixture.bootstrap("ADD COLUMN where_clause", "item", "--where", "id > 1")
	fixture.bootstrap("is a view", "seen")

	db.Exec(fixture, "GRANT ALTER ON older.* TO plain@'127.0.0.1'")
	fixture.bootstrap("complete: 2 rows were sent", "item", "--where", "id > 1", "--comment", "because")
	tail.WaitLog(fixture, `"comment":"because","data":{"id":3,`)
}

func testAutocommitOff(fixture bootstrapFixture, db *testenv.Server) {
	db.Exec(fixture, "SET GLOBAL autocommit = 0")
	defer db.Exec(fixture, "SET GLOBAL autocommit = 1")
	tail := fixture.tail()
	db.Exec(fixture, "INSERT INTO uncommitted.bootstrap (database_name, table_name) VALUES ('shop', 'item'); COMMIT")
	tail.WaitLog(fixture, `"table":"item","type":"bootstrap-complete"`)
	// If the first request were still open, it would be served again before this one.
	fixture.bootstrap("complete: 3 rows were sent", "keyless")
	if err := tail.Stop(); err != nil {
		fixture.Error(err)
	}
	for _, table := range []string{"item", "keyless"} {
		for kind, want := range map[string]int{"start": 1, "insert": 3, "complete": 1} {
			text := fmt.Sprintf(`"table":%q,"type":"bootstrap-%s"`, table, kind)
			if got := strings.Count(tail.Stdout(), text); got != want {
				fixture.Errorf("%s came %d times, want %d", text, got, want)
			}
		}
	}
	var complete int
	err := db.DB.QueryRow("SELECT COUNT(*) FROM uncommitted.bootstrap WHERE is_complete").Scan(&complete)
	if err != nil || complete != 2 {
		fixture.Errorf("%d requests are stored as complete, want 2: %v", complete, err)
	}
}

func testGlobalDefaults(fixture bootstrapFixture, db *testenv.Server) {
	db.Exec(fixture, hostileDefaults(db.Flavor))
	tail := fixture.tail("--snapshot", "shop.item,shop.keyless")
	tail.WaitLog(fixture, `"table":"item","type":"bootstrap-complete"`)
	// The condition takes longer than the server's limit on a query's time.
	fixture.bootstrap("complete: 3 rows were sent", "keyless", "--where", "id > 1 OR SLEEP(0.6) = 0")
	db.Exec(fixture, "INSERT INTO defaults.bootstrap (database_name, table_name) VALUES ('shop', 'item'); COMMIT AND NO CHAIN")
	fixture.bootstrap("complete: 3 rows were sent", "item", "--monitor", "2")
	if err := tail.Stop(); err != nil {
		fixture.Error(err)
	}
	for text, want := range map[string]int{
		"bootstrap-start": 4, "bootstrap-insert": 12, `{"id":1,"code":"é","at":"2024-01-02 03:04:05"}`: 4,
	} {
		if got := strings.Count(tail.Stdout(), text); got != want {
			fixture.Errorf("%s came %d times, want %d:\n%s", text, got, want, tail.Stdout())
		}
	}
}
