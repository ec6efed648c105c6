//go:build peers

package differential

import (
	"fmt"
	"testing"

	"heaviside/test/bench/peer"
	"heaviside/test/testenv"
	"heaviside/test/testenv/sqlcase"
)

// TestSQLCases runs the SQL cases of the row decoder. A case that stops Maxwell is followed by a fresh pair of programs.
func TestSQLCases(t *testing.T) {
	db := newServer(t)
	var programs *pair
	for _, c := range sqlcase.Read(t, "../../binlog/row/testdata") {
		if !c.RunsOn(testenv.MySQL84) || c.NeedsFullMetadata {
			continue
		}
		if programs == nil {
			programs = startPair(t, db, peer.End(t, db))
		}
		t.Run(c.Name, func(t *testing.T) {
			database := "case_" + c.Name
			db.Exec(t, fmt.Sprintf("CREATE DATABASE %[1]s; USE %[1]s; %[2]s", database, c.Script))
			theirs, ours, err := programs.nextRecords(t)
			why, listed := fatalToMaxwell[c.Name]
			switch {
			case err == nil && listed:
				t.Error("Maxwell survived a case that is listed as fatal")
			case err == nil:
				compare(t, theirs, ours, len(c.Data), caseDifferences[c.Name])
			case listed:
				t.Logf("not compared, since %s. %v", why, err)
			default:
				t.Error(err)
			}
			if err != nil {
				programs.maxwell.Kill()
				programs.heaviside.Kill()
				programs = nil
			}
			db.Exec(t, "DROP DATABASE "+database)
		})
	}
}

var ddlStatements = []string{
	"CREATE DATABASE shop",
	"CREATE DATABASE old CHARACTER SET latin1",
	"ALTER DATABASE old CHARACTER SET utf8mb4",
	"create table shop.tag(id int primary key, label varchar(9))",
	"INSERT INTO shop.tag VALUES (1, 'é')",
	`CREATE TABLE shop.Item (Region CHAR(2) CHARACTER SET ascii, id BIGINT UNSIGNED, flag BOOL, n INTEGER, r REAL, d NUMERIC(9,2),
		kind ENUM('a', 'b'), tags SET('x', 'y'), body TEXT, raw BLOB, b VARBINARY(4), at DATETIME(3), ts TIMESTAMP NULL, span TIME(2),
		day DATE, y YEAR, bits BIT(3), doc JSON, place POINT, PRIMARY KEY (Region, id))`,
	"INSERT INTO shop.Item (Region, id, kind) VALUES ('eu', 18446744073709551615, 'b')",
	"ALTER TABLE shop.tag ADD weight SMALLINT UNSIGNED AFTER id, ADD first_one TINYINT FIRST",
	"INSERT INTO shop.tag VALUES (-1, 2, 65535, 'b')",
	"ALTER TABLE shop.tag CHANGE label title VARCHAR(20) CHARACTER SET latin1, DROP first_one",
	"UPDATE shop.tag SET title = 'café' WHERE id = 2",
	"ALTER TABLE shop.tag MODIFY weight INT",
	"ALTER TABLE shop.tag ADD INDEX (title)",
	"CREATE INDEX by_weight ON shop.tag (weight)",
	"ALTER TABLE shop.tag DROP PRIMARY KEY, ADD PRIMARY KEY (id, title)",
	"CREATE TABLE shop.copy LIKE shop.tag",
	"CREATE TABLE IF NOT EXISTS shop.copy (id INT)",
	"INSERT INTO shop.copy SELECT * FROM shop.tag",
	"RENAME TABLE shop.tag TO old.tag, shop.copy TO shop.tag",
	"DELETE FROM old.tag",
	"ALTER TABLE shop.tag RENAME TO shop.label",
	"TRUNCATE shop.label",
	"CREATE VIEW shop.v AS SELECT 1",
	"CREATE TABLE shop.log (line TEXT) DEFAULT CHARSET latin1",
	"CREATE TABLE shop.gone (id INT)",
	"DROP TABLE shop.gone, shop.log",
	"DROP TABLE IF EXISTS shop.missing",
	"DROP DATABASE old",
}

func TestDDL(t *testing.T) {
	for _, by := range []string{"database", "table"} {
		t.Run("by "+by, func(t *testing.T) {
			db := newServer(t)
			options := []string{"output_ddl=true", "output_binlog_position=true", "producer_partition_by=" + by}
			programs := startPair(t, db, peer.End(t, db), options...)
			_, _, err := programs.nextRecords(t) // skip the DDL that creates Heaviside's schema database
			must(t, err)
			for _, statement := range ddlStatements {
				db.Exec(t, statement)
			}
			programs.expectSame(t, 25)
			// This statement runs alone, because in Maxwell it also changes the messages that are still queued.
			db.Exec(t, "ALTER TABLE shop.label CONVERT TO CHARACTER SET utf8mb4")
			programs.expectSame(t, 2, convertedOld)
		})
	}
}
