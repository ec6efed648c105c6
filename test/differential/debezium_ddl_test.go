//go:build peers

package differential

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"heaviside/test/testenv"
	"heaviside/test/testenv/randomddl"
)

// learntTables exist before the connectors start, which learn them from the server.
const learntTables = `CREATE DATABASE shop; USE shop;
	CREATE TABLE learnt (flag BOOL DEFAULT TRUE, code INT(4) ZEROFILL NOT NULL DEFAULT 3, note VARCHAR(9) DEFAULT 'a''b\n' COMMENT 'it''s',
		ratio FLOAT(5,2), place POINT, bits BIT(3) DEFAULT 5, made DATETIME(2), spare INT UNIQUE, UNIQUE (code));
	INSERT INTO learnt () VALUES ()`

// declarationScript has a statement on each line. After each, the table t gets a row of defaults, which is deleted again.
const declarationScript = `CREATE TABLE t (a BOOL, b TINYINT(1), c FLOAT(7,2), d FLOAT(30), e POINT, f GEOMETRY, g INT(5) ZEROFILL, h CHAR(3) BINARY)
	ALTER TABLE t ADD i INT NOT NULL DEFAULT -1, ADD j DECIMAL(5,2) DEFAULT -1.5, ADD k DOUBLE DEFAULT .5, ADD l BIT(3) DEFAULT b'101'
	ALTER TABLE t ADD m CHAR(9) DEFAULT 'a' 'b', ADD n CHAR(9) DEFAULT _utf8mb4'x', ADD o CHAR(9) DEFAULT "a\"b", ADD p CHAR(4) DEFAULT TRUE
	ALTER TABLE t ADD q VARBINARY(3) DEFAULT x'41', ADD r VARBINARY(3) DEFAULT 0x4142, ADD s INT DEFAULT (3), ADD u CHAR(3) DEFAULT N'n'
	ALTER TABLE t ALTER a SET DEFAULT TRUE, ALTER COLUMN j DROP DEFAULT, ALTER k SET DEFAULT NULL
	CREATE UNIQUE INDEX one ON t (b)
	CREATE UNIQUE INDEX two ON t (i)
	DROP INDEX two ON t
	ALTER TABLE t CHANGE i i2 BIGINT DEFAULT 4 COMMENT 'moved' FIRST
	ALTER TABLE t RENAME COLUMN i2 TO i3, RENAME COLUMN a TO a2
	ALTER TABLE t DROP i3
	ALTER TABLE t ADD v INT DEFAULT 2 UNIQUE
	ALTER TABLE t ADD w INT DEFAULT 7, ADD PRIMARY KEY (w)
	ALTER TABLE t MODIFY w BIGINT DEFAULT 8
	ALTER TABLE t DROP PRIMARY KEY
	ALTER TABLE t MODIFY w INT DEFAULT 9 UNIQUE
	ALTER TABLE t CHANGE v v INT DEFAULT 9 UNIQUE
	ALTER TABLE t MODIFY w INT DEFAULT 9 PRIMARY KEY
	ALTER TABLE t DROP PRIMARY KEY, CHANGE v v2 INT DEFAULT 1 PRIMARY KEY
	RENAME TABLE t TO old; CREATE TABLE t LIKE old
	DROP TABLE t; CREATE TABLE t AS SELECT a2, v2, m FROM old
	DROP TABLE t; CREATE TABLE t (id SERIAL, at TIMESTAMP NULL DEFAULT '2020-01-02 03:04:05', made DATETIME DEFAULT NOW() ON UPDATE NOW())
	DROP TABLE t; CREATE TABLE t (PRIMARY KEY (a), a INT DEFAULT 1, b INT NOT NULL DEFAULT 2 UNIQUE)
	DROP TABLE t; CREATE TABLE t (a INT UNIQUE, b INT NOT NULL DEFAULT 2 UNIQUE)
	DROP TABLE t; CREATE TABLE t (a INT AUTO_INCREMENT, b INT NOT NULL DEFAULT 2, KEY (a), UNIQUE (b, a), CONSTRAINT c UNIQUE (b))
	DROP TABLE t; SET explicit_defaults_for_timestamp = 0; CREATE TABLE t (a TIMESTAMP, b TIMESTAMP NULL)
	ALTER TABLE t ADD (id INT NOT NULL DEFAULT 1 PRIMARY KEY)
	DROP TABLE t; CREATE TABLE t LIKE learnt
	DROP TABLE t, old; CREATE TABLE t (a INT SERIAL DEFAULT VALUE)`

// runDeclarationScript returns the number of rows that it inserts.
func runDeclarationScript(t *testing.T, db *testenv.Server) int {
	lines := strings.Split(declarationScript, "\n")
	for _, line := range lines {
		db.Exec(t, "USE shop; SET sql_mode = ''; "+line+"; INSERT INTO t () VALUES (); DELETE FROM t")
	}
	db.Exec(t, "DROP TABLE shop.t")
	return len(lines)
}

// misreadByDebezium matches the random statements that Debezium cannot parse, or after which it has the wrong columns or labels.
var misreadByDebezium = regexp.MustCompile(`(?is)^SET |"|/\*|odd |x` + "``" + `y|名前|\\|  '|VIEW|IF (NOT )?EXISTS|OR REPLACE|VALUE FOR|CASE WHEN|1\.[ ,)]|1\.$|1\.5e|` +
	`USING HASH|COMPRESSED|INET|CONVERT TO|^ALTER DATABASE|^ALTER TABLE.*,|\b(system|vector|end|next|point|invisible|uuid|ascii|after|period|unicode|byte)\b`)

// runRandomDDL returns the number of statements that the server accepted. It also skips those that have any of the phrases.
func runRandomDDL(t *testing.T, db *testenv.Server, phrases ...string) (statements int) {
	g := randomddl.New(t, db, "random", 1)
	g.Skip = func(statement string) bool {
		hasPhrase := slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(statement, phrase) })
		return !strings.HasPrefix(statement, "REPLACE") && (hasPhrase || misreadByDebezium.MatchString(statement))
	}
	var ran bool
	g.Ran = func(statement string) {
		t.Log(statement) // to show what led to a failure
		statements++
		ran = true
	}
	for statements < 25 {
		ran = false
		if table := g.Change(); ran {
			g.Write(table)
		}
	}
	return statements
}

// TestDebeziumDDL compares the rows' keys and schemas as DDL changes them.
func TestDebeziumDDL(t *testing.T) {
	worker := startWorker(t)
	config := properties{"include.schema.changes": "false", "column.propagate.source.type": ".*"}
	for _, flavor := range []testenv.Flavor{testenv.MySQL84, testenv.MariaDB} {
		t.Run(flavor.String(), func(t *testing.T) {
			t.Parallel()
			db := newServerOf(t, flavor)
			db.Exec(t, learntTables)
			// Without schema changes, Debezium's connector for MariaDB ignores this property.
			comments := properties{"include.schema.comments": strconv.FormatBool(flavor != testenv.MariaDB)}
			p := startConnectorPair(t, worker, db, config, comments)
			db.Exec(t, "UPDATE shop.learnt SET spare = 1")
			p.expectSame(t, runDeclarationScript(t, db))

			t.Log("a backlog, first with full metadata and then without")
			must(t, p.heaviside.Stop())
			db.Exec(t, "SET GLOBAL binlog_row_metadata = FULL")
			rows := runDeclarationScript(t, db)
			db.Exec(t, "SET GLOBAL binlog_row_metadata = DEFAULT")
			rows += runDeclarationScript(t, db)
			p.heaviside = startAsConnector(t, p.config)
			p.expectSame(t, rows)

			p.expectSame(t, runRandomDDL(t, db)/2)
		})
	}
}
