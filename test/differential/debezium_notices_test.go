//go:build peers

package differential

import (
	"strings"
	"testing"

	"heaviside/test/testenv"
)

// noticedTables exist before the connectors start. The tables shop.hidden and other.x are captured only by default.
const noticedTables = `CREATE DATABASE shop CHARACTER SET latin1; CREATE DATABASE other; CREATE DATABASE Zed; CREATE DATABASE bare; USE shop;
	CREATE TABLE other.x (a INT, b ENUM('é', 'it''s', 'a\\b') NOT NULL COMMENT 'b') COMMENT 'x'; CREATE TABLE Zed.z (a INT);
	CREATE TABLE hidden (a INT NOT NULL, b DECIMAL(4,1) DEFAULT 2, c BIT, d CHAR(2) CHARSET utf8mb3, e JSON) PARTITION BY HASH (a) PARTITIONS 2;
	CREATE TABLE b (a INT PRIMARY KEY); CREATE TABLE B1 LIKE b; CREATE TABLE _c LIKE b; CREATE VIEW seen AS SELECT 1;
	CREATE TABLE a (a INT NOT NULL, u VARCHAR(3)) COMMENT 'no key';
	CREATE TABLE kinds (a TINYINT(1), b SMALLINT ZEROFILL, c MEDIUMINT, d SERIAL COMMENT 'id', e DECIMAL, f FLOAT(7,2) DEFAULT 1, g DOUBLE,
		h BIT(9) DEFAULT 3, i CHAR, j VARCHAR(9) CHARSET utf8mb4 DEFAULT 'it''s', k TEXT, l MEDIUMBLOB, m BINARY(3), n VARBINARY(4), o JSON,
		p ENUM('a', 'b,c', 'd''e', 'f\ng'), q SET('x', 'y'), r YEAR, s DATE DEFAULT '2020-01-02', t TIME(3),
		u DATETIME DEFAULT NOW() ON UPDATE NOW(), v TIMESTAMP(6) NULL, w POINT, x INT AS (c + 1), y INT DEFAULT (1 + 1))`

// noticeScript has statements with semicolons between them, and ~ for a backquote.
const noticeScript = `/* first */ create table spelled (a BOOL DEFAULT TRUE, b INTEGER(5) UNSIGNED, c SERIAL, d NUMERIC(5), e REAL, f DOUBLE PRECISION,
		g NCHAR, h NATIONAL VARCHAR(4), i LONG VARCHAR, j CHARACTER VARYING(3), k DEC(4,1), l FIXED, m INT8, n FLOAT(30), o CHAR(3) BINARY,
		p TEXT(100), q VARCHAR(3) CHARACTER SET binary, r INT SIGNED DEFAULT -1, s MIDDLEINT, t LONG VARBINARY, u BIT, v CHAR(0), w TIME(0),
		x ENUM("a", 'b ', 'c\'d'), y NVARCHAR(2) DEFAULT '', z CHAR(2) COLLATE utf8mb4_bin, aa CHAR(2) CHARSET UTF8, ab JSON, ac BINARY);
	CREATE TABLE t (a CHAR(1)) COLLATE utf8mb4_bin COMMENT 't'; ALTER TABLE t CHARSET latin2, ADD b CHAR(1) COMMENT 'b' /* last */;
	ALTER TABLE t CONVERT TO CHARACTER SET ascii; ALTER /* inside */ TABLE t CHANGE a aa INT, MODIFY b TEXT; ALTER TABLE t RENAME COLUMN b TO bb;
	/*!40000 ALTER TABLE a DISABLE KEYS */; CREATE TABLE copied LIKE t; CREATE TABLE IF NOT EXISTS t (z INT); CREATE TABLE IF NOT EXISTS n (z INT);
	CREATE INDEX i ON a (u); DROP INDEX i ON a; CREATE UNIQUE INDEX one ON a (a); CREATE UNIQUE INDEX two ON a (u); CREATE FULLTEXT INDEX f ON a (u);
	ALTER TABLE hidden ADD f INT; RENAME TABLE ~b~ TO swap, shop . B1 TO ~shop~.~b~,   swap TO B1; rename  table _c   to c; ALTER TABLE c RENAME TO d;
	CREATE TABLE selected SELECT 1 AS a; TRUNCATE selected; CREATE TABLE ~we"i.rd~ (a INT); DROP TABLE ~we"i.rd~, copied, n;
	DROP TABLE IF EXISTS bare.gone, gone, selected; CREATE TEMPORARY TABLE temp (a INT); DROP TABLE temp;
	CREATE VIEW v AS SELECT 1; DROP VIEW v; CREATE USER bob IDENTIFIED BY 'secret'; GRANT SELECT ON *.* TO bob; ANALYZE TABLE t;
	CREATE SCHEMA fresh; ALTER DATABASE fresh CHARACTER SET latin2; CREATE TABLE fresh.t (a TEXT); DROP DATABASE fresh;
	CREATE DATABASE IF NOT EXISTS shop; DROP DATABASE IF EXISTS gone; DROP TABLE hidden`

// uncapturedScript is about a database that is not captured.
const uncapturedScript = `ALTER TABLE other.x ADD c INT; RENAME TABLE shop.d TO other.d, other.x TO other.y;
	ALTER TABLE other.d RENAME shop.d; CREATE TABLE mysql.own (a INT) CHARSET ascii; DROP TABLE mysql.own; CREATE UNIQUE INDEX u ON other.y (b)`

// TestDebeziumNotices compares the schema-change notices, which are on by default.
func TestDebeziumNotices(t *testing.T) {
	worker := startWorker(t)
	const storeOnly = "schema.history.internal.store.only.captured."
	lists := properties{"database.exclude.list": "other", "table.exclude.list": "shop.hidden", "snapshot.mode": "no_data"}
	for flavor, flags := range map[testenv.Flavor][]string{testenv.MySQL84: {"--gtid-mode=ON", "--enforce-gtid-consistency=ON"}, testenv.MariaDB: nil} {
		t.Run(flavor.String(), func(t *testing.T) {
			t.Parallel()
			db := newServerOf(t, flavor, flags...)
			db.Exec(t, noticedTables)
			db.Exec(t, "INSERT INTO shop.b VALUES (1)")
			byDefault := startConnectorPair(t, worker, db)
			listed := startConnectorPair(t, worker, db, lists, schemaless, properties{"column.exclude.list": "shop.kinds.j"})
			pairs := []*connectorPair{byDefault, listed, startConnectorPair(t, worker, db, lists, schemaless, properties{
				storeOnly + "tables.ddl": "true", "include.schema.comments": "true",
				"transforms": "unwrap", "transforms.unwrap.type": "io.debezium.transforms.ExtractNewRecordState",
			})}
			if flavor == testenv.MySQL84 {
				pairs = append(pairs, startConnectorPair(t, worker, db, lists, schemaless, properties{storeOnly + "databases.ddl": "true"}))
			}
			db.Exec(t, "USE shop; "+strings.ReplaceAll(noticeScript, "~", "`"))
			for _, p := range pairs {
				p.expectSame(t, 40)
			}

			must(t, listed.heaviside.Stop())
			db.Exec(t, uncapturedScript)
			listed.heaviside = startAsConnector(t, listed.config)
			byDefault.expectSame(t, 7)
			listed.expectSame(t, 7)

			// Debezium takes a collation's quote for a part of the character set's name. It also keeps
			// each spelling of that name, where Heaviside keeps one for a statement.
			skipped := []string{"COLLATE '", "UTF8"}
			if flavor == testenv.MariaDB {
				skipped = append(skipped, "COMMENT") // a comment on a spatial column stops that connector
			}
			byDefault.expectSame(t, runRandomDDL(t, db, skipped...)/2)
		})
	}
}
