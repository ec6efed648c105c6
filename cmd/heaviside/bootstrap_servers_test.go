package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"heaviside/test/testenv"
)

// oldestBootstrapTable lacks each column that Maxwell added later.
const oldestBootstrapTable = `CREATE TABLE %s.bootstrap (
	id INT UNSIGNED AUTO_INCREMENT PRIMARY KEY, database_name VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL,
	is_complete TINYINT(1) UNSIGNED NOT NULL DEFAULT 0, inserted_rows INT UNSIGNED NOT NULL DEFAULT 0,
	created_at DATETIME, started_at DATETIME, completed_at DATETIME, binlog_file VARCHAR(255), binlog_position INT UNSIGNED DEFAULT 0)`

// awkwardDefaults are global settings that would lose a request, or cut short or change a snapshot.
func awkwardDefaults(flavor testenv.Flavor) string {
	settings := "SET GLOBAL autocommit = 0, GLOBAL completion_type = CHAIN, GLOBAL sql_select_limit = 1, GLOBAL max_join_size = 100, " +
		"GLOBAL sql_buffer_result = 1, GLOBAL time_zone = '+05:30', GLOBAL init_connect = 'SET NAMES latin1, autocommit = 0'"
	if flavor == testenv.MariaDB {
		return settings + ", GLOBAL max_statement_time = 0.5, GLOBAL tx_isolation = 'SERIALIZABLE', " +
			"GLOBAL sql_mode = 'ANSI,TRADITIONAL,PAD_CHAR_TO_FULL_LENGTH,NO_BACKSLASH_ESCAPES,EMPTY_STRING_IS_NULL'"
	}
	return settings + ", GLOBAL max_execution_time = 500, GLOBAL transaction_isolation = 'SERIALIZABLE', " +
		"GLOBAL sql_mode = 'ANSI,TRADITIONAL,PAD_CHAR_TO_FULL_LENGTH,NO_BACKSLASH_ESCAPES'"
}

// requestRig runs tail and bootstrap with one schema_database, under an account that has only the documented grants.
type requestRig struct {
	*testing.T
	login []string
}

func newRequestRig(t *testing.T, db *testenv.Server, schema string) requestRig {
	db.Exec(t, fmt.Sprintf("CREATE DATABASE %[1]s; GRANT CREATE, SELECT, INSERT, UPDATE, DELETE ON %[1]s.* TO plain@'127.0.0.1'", schema))
	return requestRig{t, []string{"--host", db.Host, "--port", strconv.Itoa(db.Port), "--user", "plain", "--password", "p", "--schema_database", schema}}
}

func (r requestRig) tail(args ...string) *testenv.Process {
	p := testenv.Start(r, slices.Concat([]string{"tail", "--position_file", filepath.Join(r.TempDir(), "position")}, r.login, args)...)
	p.WaitLog(r, "streaming from")
	return p
}

// bootstrap runs the command to its end, and checks that it prints the text.
func (r requestRig) bootstrap(want, table string, args ...string) {
	r.Helper()
	p := testenv.Start(r, slices.Concat([]string{"bootstrap", "--database", "shop", "--table", table}, r.login, args)...)
	if err := p.Wait(); !strings.Contains(p.Stdout()+p.Stderr(), want) {
		r.Fatalf("want %q, got %v: %s%s", want, err, p.Stdout(), p.Stderr())
	}
}

func TestBootstrapOnAwkwardServers(t *testing.T) {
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
			t.Run("older table", func(t *testing.T) { testOlderTable(newRequestRig(t, db, "older"), db) })
			t.Run("autocommit off", func(t *testing.T) { testAutocommitOff(newRequestRig(t, db, "uncommitted"), db) })
			t.Run("global defaults", func(t *testing.T) { testGlobalDefaults(newRequestRig(t, db, "defaults"), db) })
		})
	}
}

func testOlderTable(r requestRig, db *testenv.Server) {
	db.Exec(r, fmt.Sprintf(oldestBootstrapTable, "older")+"; INSERT INTO older.bootstrap (database_name, table_name) VALUES ('shop', 'keyless')")
	tail := r.tail()
	tail.WaitLog(r, `"table":"keyless","type":"bootstrap-complete"`)
	r.bootstrap("filed without its comment", "item", "--comment", "why")
	r.bootstrap("ADD COLUMN where_clause", "item", "--where", "id > 1")
	r.bootstrap("is a view", "seen")

	db.Exec(r, "GRANT ALTER ON older.* TO plain@'127.0.0.1'")
	r.bootstrap("complete: 2 rows were sent", "item", "--where", "id > 1", "--comment", "because")
	tail.WaitLog(r, `"comment":"because","data":{"id":3,`)
}

func testAutocommitOff(r requestRig, db *testenv.Server) {
	db.Exec(r, "SET GLOBAL autocommit = 0")
	defer db.Exec(r, "SET GLOBAL autocommit = 1")
	tail := r.tail()
	db.Exec(r, "INSERT INTO uncommitted.bootstrap (database_name, table_name) VALUES ('shop', 'item'); COMMIT")
	tail.WaitLog(r, `"table":"item","type":"bootstrap-complete"`)
	// If the first request were still open, it would be served again before this one.
	r.bootstrap("complete: 3 rows were sent", "keyless")
	if err := tail.Stop(); err != nil {
		r.Error(err)
	}
	for _, table := range []string{"item", "keyless"} {
		for kind, want := range map[string]int{"start": 1, "insert": 3, "complete": 1} {
			text := fmt.Sprintf(`"table":%q,"type":"bootstrap-%s"`, table, kind)
			if got := strings.Count(tail.Stdout(), text); got != want {
				r.Errorf("%s came %d times, want %d", text, got, want)
			}
		}
	}
	var complete int
	if err := db.DB.QueryRow("SELECT COUNT(*) FROM uncommitted.bootstrap WHERE is_complete").Scan(&complete); err != nil || complete != 2 {
		r.Errorf("%d requests are stored as complete, want 2: %v", complete, err)
	}
}

func testGlobalDefaults(r requestRig, db *testenv.Server) {
	db.Exec(r, awkwardDefaults(db.Flavor))
	tail := r.tail("--snapshot", "shop.item,shop.keyless")
	tail.WaitLog(r, `"table":"item","type":"bootstrap-complete"`)
	// The condition outlasts the server's limit on a query's time.
	r.bootstrap("complete: 3 rows were sent", "keyless", "--where", "id > 1 OR SLEEP(0.6) = 0")
	db.Exec(r, "INSERT INTO defaults.bootstrap (database_name, table_name) VALUES ('shop', 'item'); COMMIT AND NO CHAIN")
	r.bootstrap("complete: 3 rows were sent", "item", "--monitor", "2")
	if err := tail.Stop(); err != nil {
		r.Error(err)
	}
	for text, want := range map[string]int{"bootstrap-start": 4, "bootstrap-insert": 12, `{"id":1,"code":"é","at":"2024-01-02 03:04:05"}`: 4} {
		if got := strings.Count(tail.Stdout(), text); got != want {
			r.Errorf("%s came %d times, want %d:\n%s", text, got, want, tail.Stdout())
		}
	}
}
