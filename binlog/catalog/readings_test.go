package catalog

import (
	"strings"
	"testing"

	"heaviside/test/testenv"
)

const sourceTable = `CREATE TABLE src (größe INT, e ENUM('a\\b', 'süß')) ;; `

// readings each leave a table t, whose definition is easy to misread from the binlog.
var readings = []struct {
	only, sql string
	// values are inserted into t, and row is how they read.
	values, row string
	// uncertainOn has the servers whose binlog does not tell, where a backlog must stop.
	uncertainOn string
}{
	// Statements that the server writes.
	{sql: sourceTable + "SET NAMES latin1 ;; CREATE TABLE t AS SELECT * FROM src", values: "2, 2", row: `größe=2 e="süß"`,
		uncertainOn: "mysql-5.7"},
	{sql: sourceTable + "SET sql_mode = NO_BACKSLASH_ESCAPES ;; CREATE TABLE t SELECT * FROM src", values: "2, 1",
		row: `größe=2 e="a\\b"`, uncertainOn: "mysql-5.7"},
	{only: "mysql-5 mysql-8 mariadb", sql: sourceTable + "SET NAMES sjis ;; CREATE TABLE t ENGINE = MyISAM SELECT * FROM src",
		values: "2, 2", row: `größe=2 e="süß"`, uncertainOn: onMySQL},
	{sql: sourceTable + "SET character_set_connection = ascii ;; CREATE TABLE t SELECT * FROM src", values: "2, 2",
		row: `größe=2 e="süß"`, uncertainOn: "mysql-5.7"},
	{sql: "SET NAMES latin1, sql_quote_show_create = OFF ;; CREATE TEMPORARY TABLE tmp (\xe9 INT) ;; CREATE TABLE t LIKE tmp",
		values: "1", row: "é=1"},
	{sql: "CREATE TEMPORARY TABLE tmp (a TEXT) CHARSET koi8r ;; CREATE TABLE t LIKE tmp", values: "'щ'", row: `a="щ"`,
		uncertainOn: "mysql mariadb"},
	{sql: "SET sql_mode = ANSI ;; CREATE TABLE t (a TEXT) CHARSET koi8r SELECT 1 b LIMIT 0", values: "'щ', 1", row: `a="щ" b=1`,
		uncertainOn: "mysql mariadb"},
	{only: onMySQL8, sql: "SET NAMES latin1, sql_generate_invisible_primary_key = ON ;; CREATE TABLE t (\xe9 INT)", values: "2",
		row: "my_row_id=1 é=2"},
	{only: onMariaDB, sql: sourceTable + "CREATE TABLE t (a INT) ;; SET NAMES cp1251 ;; " +
		"CREATE OR REPLACE TABLE t SELECT * FROM src", values: "2, 2", row: `größe=2 e="süß"`},
	{sql: "CREATE TABLE é (a INT) ;; SET NAMES latin1, sql_quote_show_create = OFF ;; DROP TABLE \xe9 ;; " +
		"CREATE TABLE IF NOT EXISTS \xe9 (b INT) ;; RENAME TABLE \xe9 TO t", values: "1", row: "b=1"},

	// A client's statements that are laid out like the server's.
	{sql: "SET NAMES latin1 ;; CREATE TABLE `t` (\n  `\xe9` int DEFAULT NULL\n)", values: "1", row: "é=1"},
	{sql: "SET NAMES latin1 ;; CREATE TABLE `t` (\n  `e` enum('é') DEFAULT NULL\n)", values: "1", row: `e="Ã©"`, uncertainOn: onMySQL},
	{sql: "CREATE TABLE `t` (\n  `e` enum('why?') DEFAULT NULL\n) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4", values: "1",
		row: `e="why?"`, uncertainOn: "mysql-5.7"},
	{sql: "SET sql_mode = NO_BACKSLASH_ESCAPES ;; CREATE TABLE `t` (\n  `e` enum('a\\\\b') DEFAULT NULL\n)", values: "1",
		row: `e="a\\\\b"`, uncertainOn: onMySQL},

	// Labels pass through the client's, the connection's and the column's character sets.
	{sql: "SET character_set_connection = latin1 ;; CREATE TABLE t (щ ENUM('a', 'éщ😀'))", values: "2", row: `щ="é??"`},
	{sql: "SET character_set_connection = koi8r ;; CREATE TABLE t (s SET('éщz') CHARSET latin1)", values: "1", row: `s=["??z"]`},
	{sql: "SET character_set_connection = binary ;; CREATE TABLE t (e ENUM('é') CHARSET latin1)", values: "1", row: `e="Ã©"`},
	{sql: "SET character_set_connection = utf16 ;; CREATE TABLE t (e ENUM('é ') CHARSET latin1)", values: "1", row: `e="é"`},
	{sql: "SET character_set_client = binary, character_set_connection = koi8r ;; CREATE TABLE t (e ENUM('\xdd'))", values: "1", row: `e="щ"`},
	{sql: "SET NAMES utf8 ;; CREATE TABLE t (e ENUM('a😀'))", values: "1", row: `e="a????"`},
	{sql: "CREATE TABLE t (e ENUM('a😀') CHARSET utf8, f ENUM(x'dd') CHARSET koi8r)", values: "1, 1", row: `e="a?" f="щ"`},

	// CONVERT TO keeps a label's bytes.
	{sql: "CREATE TABLE t (e ENUM('süß')) CHARSET utf8 ;; ALTER TABLE t CONVERT TO CHARACTER SET utf8mb4", values: "1", row: `e="süß"`},
	{sql: "CREATE TABLE t (e ENUM('süß')) CHARSET latin1 ;; ALTER TABLE t CONVERT TO CHARACTER SET utf8mb4", values: "1",
		row: "e=\"s\ufffd\ufffd\""},
	{sql: "CREATE TABLE t (e ENUM('süß')) ;; ALTER TABLE t CONVERT TO CHARACTER SET latin1", values: "1", row: `e="sÃ¼ÃŸ"`},
	{sql: "CREATE TABLE t (e ENUM('süß')) CHARSET latin1 ;; ALTER TABLE t CONVERT TO CHARACTER SET utf8mb4, MODIFY e ENUM('süß')",
		values: "1", row: `e="süß"`},
	{only: onMariaDB, sql: "CREATE TABLE t (a TEXT) ;; ALTER TABLE t CONVERT TO CHARSET latin1, DEFAULT CHARSET koi8r ;; " +
		"ALTER TABLE t ADD b TEXT", values: "'é', 'щ'", row: `a="é" b="щ"`},

	// Views, sequences and temporary tables have the names of tables.
	{sql: "CREATE VIEW t AS SELECT 1 ;; CREATE TABLE IF NOT EXISTS t (x INT) ;; DROP VIEW t ;; " +
		"CREATE TABLE IF NOT EXISTS t (y INT)", values: "1", row: "y=1"},
	{
		sql: "CREATE VIEW v AS SELECT 1 ;; RENAME TABLE v TO t ;; DROP TABLE IF EXISTS t ;; CREATE TABLE IF NOT EXISTS t (x INT) ;; " +
			"DROP VIEW IF EXISTS t ;; " +
			"CREATE TABLE IF NOT EXISTS t (y INT)", values: "1", row: "y=1",
	},
	{only: onMariaDB, sql: "CREATE TABLE t (y INT) ;; CREATE VIEW IF NOT EXISTS t AS SELECT 1 ;; DROP VIEW IF EXISTS t",
		values: "1", row: "y=1"},
	{only: onMariaDB, sql: "CREATE SEQUENCE t ;; CREATE TABLE IF NOT EXISTS t (x INT) ;; DROP TABLE t ;; " +
		"CREATE TABLE IF NOT EXISTS t (y INT)", values: "1", row: "y=1"},
	{sql: "CREATE TEMPORARY TABLE t (x INT) ;; CREATE TABLE IF NOT EXISTS t (y INT) ;; DROP TABLE t", values: "1", row: "y=1"},
	{
		sql: "SET binlog_format = STATEMENT ;; CREATE TABLE t (y INT) ;; CREATE TEMPORARY TABLE t (y INT) ;; " +
			"ALTER TABLE t CHANGE y x INT ;; ALTER TABLE t RENAME u ;; " +
			"DROP TABLE u ;; ALTER TABLE t CHANGE y w INT", values: "1", row: "w=1",
	},
}

// testReadings reads each case live, where the server must have nothing to
// correct, and in a backlog with a later ALTER, where only the parser can know.
func testReadings(t *testing.T, db *testenv.Server) {
	for _, c := range readings {
		if !runsOn(db, c.only) {
			continue
		}
		statements, insert := strings.Split(c.sql, " ;; "), "INSERT INTO t VALUES ("+c.values+")"
		uncertain := c.uncertainOn != "" && runsOn(db, c.uncertainOn)
		t.Run("live/"+c.sql, func(t *testing.T) {
			f := inEmptyShop(t, db)
			f.start(Load)
			f.runEach(statements, func() { check(t, f.catchUp()) })
			f.run(insert)
			f.expect("t " + c.row)
			if !uncertain {
				equal(t, f.corrected, nil)
			}
		})
		t.Run("backlog/"+c.sql, func(t *testing.T) {
			f := inEmptyShop(t, db)
			f.start(Load)
			f.run(statements...)
			f.run(insert, "ALTER TABLE t ADD z INT")
			if uncertain {
				f.stopsWith(RemedyRecapture, "shop.t")
				f.start(Recapture)
			}
			f.expect("t " + c.row)
		})
	}
}
