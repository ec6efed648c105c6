package catalog

import (
	"slices"
	"strings"
	"testing"

	"heaviside/internal/sqlrows"
	"heaviside/test/testenv"
)

const (
	onMySQL     = "mysql"
	onMySQL8    = "mysql-8 mysql-9"
	onMariaDB   = "mariadb"
	notOn57     = onMySQL8 + " " + onMariaDB
	notOnMySQL8 = "mysql-5.7 " + onMariaDB
)

// runsOn reports whether a server's name starts with one of the words. No word means every server.
func runsOn(db *testenv.Server, only string) bool {
	return only == "" || slices.ContainsFunc(strings.Fields(only),
		func(word string) bool { return strings.HasPrefix(db.Flavor.String(), word) })
}

type statementCase struct {
	only, sql string
	// fallbacks is how many of the statements cannot be followed without the server's definition.
	fallbacks int
}

// statementCases each start from an empty database. Their statements are separated by " ;; ".
var statementCases = []statementCase{
	{sql: "CREATE TABLE t (id SERIAL, b BOOLEAN DEFAULT TRUE, d DEC(0), c CHAR(0), x BIT(64) DEFAULT b'1', " +
		"y VARCHAR(3) DEFAULT _latin1'a' NOT NULL)"},
	{sql: "CREATE TABLE t (a INT SERIAL DEFAULT VALUE, b DECIMAL(65) DEFAULT " + strings.Repeat("9",
		65) + ", c DOUBLE DEFAULT -.5e+3 NOT NULL)"},
	{only: notOn57, sql: "CREATE TABLE t (a TIMESTAMP(3) DEFAULT CURRENT_TIMESTAMP(3) ON UPDATE CURRENT_TIMESTAMP(3), " +
		"b DATE DEFAULT (CURDATE() + INTERVAL 1 DAY))"},
	{sql: "CREATE TABLE t (a INT, b INT GENERATED ALWAYS AS (a DIV 2) STORED, c CHAR(9) CHARSET latin1 AS (CONCAT(a, " +
		"')')) VIRTUAL COMMENT 'x')"},
	{sql: "# one\nCREATE -- two, three\n TABLE /* ; */ shop . t(a INT/**/UNSIGNED,`b``c`INT,1d INT, $e INT);"},
	{sql: "/*!50100 CREATE TABLE t (a INT) */ /*!40101 DEFAULT CHARSET=latin1 */ ;; /*!40000 ALTER TABLE t DISABLE KEYS */"},
	{sql: "CREATE TABLE p (id INT PRIMARY KEY) ;; CREATE TABLE t (a INT, g POINT NOT NULL, x TEXT, SPATIAL KEY (g), FULLTEXT (x), " +
		"CONSTRAINT fk FOREIGN KEY (a) REFERENCES p (id) ON DELETE SET NULL, CHECK (x <> '')) ;; " +
		"ALTER TABLE t DROP FOREIGN KEY fk, DROP INDEX g"},
	{sql: "CREATE TABLE t (a INT PRIMARY KEY) ROW_FORMAT=DYNAMIC, " +
		"AUTO_INCREMENT 5 STATS_PERSISTENT=DEFAULT CHARSET latin1 PARTITION BY RANGE (a) " +
		"(PARTITION p0 VALUES LESS THAN (5)) ;; ALTER TABLE t ADD PARTITION (PARTITION p1 VALUES LESS THAN (9)) ;; " +
		"ALTER TABLE t TRUNCATE PARTITION p0, p1 ;; " +
		"ALTER TABLE t DROP PARTITION p0 ;; ALTER TABLE t ADD b INT PARTITION BY HASH (a) ;; ALTER TABLE t ADD c INT REMOVE PARTITIONING"},
	{sql: "CREATE TABLE t (a INT, b INT) ;; ALTER TABLE t ADD c CHAR(2), DEFAULT CHARSET latin1, LOCK=SHARED, ORDER BY b, a ;; " +
		"ALTER TABLE t ENGINE=MyISAM"},
	{sql: "CREATE TABLE t (a INT, b INT, PRIMARY KEY USING BTREE (B DESC, a)) ;; ALTER TABLE t CHANGE a A INT ;; DROP INDEX `PRIMARY` ON t"},
	{sql: "SET sql_mode = '' ;; CREATE TABLE t (a VARCHAR(20000), b TINYTEXT, c TEXT, d BLOB, e ENUM('x')) CHARSET latin1 ;; " +
		"ALTER TABLE t CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_bin, ADD f TEXT CHARSET latin1 ;; ALTER TABLE t ADD g VARCHAR(70000)"},
	{sql: "SET NAMES latin1 ;; CREATE TABLE t (`\xe9` ENUM('\x80')) ;; ALTER TABLE t ADD e ENUM('\xe9') CHARSET cp1251"},
	{sql: "SET character_set_server = latin2 ;; DROP DATABASE shop ;; CREATE DATABASE shop ;; CREATE TABLE shop.t (a TEXT)"},
	{sql: "CREATE TABLE s (a INT UNSIGNED, b CHAR(2) CHARSET latin1) ;; INSERT INTO s VALUES (1, 'x') ;; " +
		"CREATE TABLE t CHARSET latin1 AS SELECT *, 'y' c FROM s ;; CREATE TABLE u (LIKE t)"},
	{sql: "CREATE TABLE t (a INT) ;; CREATE TEMPORARY TABLE t (b DATE) ;; ALTER TABLE t ADD c INT ;; CREATE TABLE u LIKE t ;; DROP TABLE t"},
	{sql: "CREATE TABLE t (a INT) ;; CREATE VIEW v AS SELECT 1 a ;; RENAME TABLE v TO w ;; CREATE PROCEDURE p() ALTER TABLE t ADD b INT ;; " +
		"CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET @a = 1 ;; TRUNCATE t ;; OPTIMIZE TABLE t ;; " +
		"CREATE USER IF NOT EXISTS u ;; GRANT ALTER ON t TO u"},
	{sql: "CREATE TABLE t (e ENUM('é')) CHARSET utf8mb4 ;; ALTER TABLE t CONVERT TO CHARACTER SET latin1"},
	{sql: "CREATE TABLE t (e ENUM(x'41') CHARSET ucs2)", fallbacks: 1},
	{only: notOn57, sql: "CREATE TABLE t (a TEXT) CHARSET latin1 ;; ALTER TABLE t CONVERT TO CHARACTER SET DEFAULT"},

	{only: onMySQL8, sql: "CREATE TABLE t (n INT, g POINT SRID 4326 INVISIBLE, j JSON, INDEX ((CAST(j->'$' AS UNSIGNED ARRAY))), " +
		"UNIQUE ((n + 1), (n + 2))) ;; " +
		"ALTER TABLE t MODIFY n INT CONSTRAINT pos CHECK (n > 0) NOT ENFORCED, ALTER g SET VISIBLE, ADD z INT ;; " +
		"ALTER TABLE t DROP CHECK pos ;; INSERT INTO t SET n = 1"},
	{only: onMySQL8, sql: "SET sql_generate_invisible_primary_key = ON ;; CREATE TABLE t (v INT) ;; " +
		"ALTER TABLE t ADD w INT FIRST ;; INSERT INTO t VALUES (1, 2)"},
	{only: onMariaDB, sql: "CREATE TABLE t (rank INT, `array` INT, x TEXT UNIQUE, p INT AS (rank) PERSISTENT, " +
		"u CHAR(2) COLLATE uca1400_ai_ci) PAGE_COMPRESSED=0 ;; " +
		"ALTER IGNORE TABLE IF EXISTS t WAIT 5 ADD INDEX IF NOT EXISTS i (rank) ;; " +
		"ALTER TABLE t DROP array, DROP IF EXISTS absent, ADD IF NOT EXISTS x INT ;; " +
		"ALTER TABLE IF EXISTS absent ADD a INT ;; SET STATEMENT lock_wait_timeout = 5 FOR ALTER TABLE t ADD z INT ;; INSERT INTO t SET x = 'a'"},
	{only: onMariaDB, sql: "CREATE TABLE t (a JSON, b LONGTEXT CHECK (JSON_VALID(b)), c JSON CHECK (c <> ''), d VARCHAR(99), " +
		"CHECK (json_valid(d))) ;; " +
		"ALTER TABLE t RENAME COLUMN a TO z, MODIFY b LONGTEXT"},
	{only: onMariaDB, sql: "CREATE TABLE t (a INT PRIMARY KEY) WITH SYSTEM VERSIONING ;; SET system_versioning_alter_history = KEEP ;; " +
		"ALTER TABLE t ADD b TEXT UNIQUE ;; INSERT INTO t VALUES (1, 'x') ;; CREATE TABLE u LIKE t ;; ALTER TABLE u DROP SYSTEM VERSIONING ;; " +
		"CREATE TABLE v (a INT) ;; ALTER TABLE v ADD SYSTEM VERSIONING ;; CREATE TABLE w (a INT WITH SYSTEM VERSIONING, b INT)"},
	{only: onMariaDB, sql: "CREATE SEQUENCE s ;; SELECT NEXTVAL(s) ;; CREATE SEQUENCE r ;; DROP SEQUENCE r"},
	{only: onMariaDB, sql: "CREATE TABLE t (a INT PRIMARY KEY, s TIMESTAMP(6) AS ROW START, e TIMESTAMP(6) AS ROW END, " +
		"PERIOD FOR SYSTEM_TIME (s, e)) " +
		"WITH SYSTEM VERSIONING ;; SET system_versioning_alter_history = KEEP ;; ALTER TABLE t ADD b INT ;; INSERT INTO t SET a = 1"},
	{only: onMariaDB, sql: "SET sql_mode = ORACLE ;; CREATE TABLE t (a DATE, b NUMBER(5), c VARCHAR2(5))"},
	{only: onMariaDB, sql: "CREATE TABLE t (a INT) PARTITION BY LIST (a) (PARTITION p VALUES IN (1), PARTITION q VALUES IN (2)) ;; " +
		"ALTER TABLE t CONVERT PARTITION q TO TABLE u"},
}

// testStatements checks the catalogue against the server after each case. The server
// must never have corrected it, so that this tests the parser alone.
func testStatements(t *testing.T, db *testenv.Server) {
	for _, c := range slices.Concat(statementCases, grammarCases) {
		if !runsOn(db, c.only) {
			continue
		}
		t.Run(shorten(c.sql, 60), func(t *testing.T) {
			f := inEmptyShop(t, db)
			f.start(Load)
			f.runEach(strings.Split(c.sql, " ;; "), func() { check(t, f.catchUp()) })
			if got, want := f.differences("shop"); len(got)+len(want)+len(f.corrected) > 0 || len(f.fallbacks) != c.fallbacks {
				t.Errorf("after %s\n got %+v\nwant %+v\nasked the server because %q\nand was corrected: %q", c.sql, got, want, f.fallbacks, f.corrected)
			}
		})
	}
}

// testSystemTables has the parser read DDL that was not written for it: the
// definitions of the server's own tables.
func testSystemTables(t *testing.T, db *testenv.Server) {
	f := newFollower(t, db, func(database, _ string) bool { return database == "shop" })
	f.start(Load)
	var names []string
	check(t, sqlrows.EachText(t.Context(), db.DB, "SELECT TABLE_NAME FROM information_schema.TABLES WHERE TABLE_SCHEMA = 'mysql' "+
		"AND TABLE_TYPE = 'BASE TABLE'",
		nil, func(cells []string) { names = append(names, cells[0]) }))
	f.run("DROP DATABASE IF EXISTS shop; CREATE DATABASE shop")
	for _, name := range names {
		var definition string
		check(t, db.DB.QueryRowContext(t.Context(), "SHOW CREATE TABLE mysql."+name).Scan(&name, &definition))
		f.run("SET sql_mode = ''", strings.Replace(definition, "TABLESPACE `mysql`", "", 1))
	}
	check(t, f.catchUp())
	got, want := f.differences("shop")
	equal(t, got, want)
	equal(t, slices.Concat(f.fallbacks, f.corrected), nil)
	t.Logf("%d definitions were read", len(names))
}
