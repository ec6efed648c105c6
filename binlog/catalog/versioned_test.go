package catalog

import (
	"testing"

	"heaviside/test/testenv"
)

// testUnknownVersionedTables reads a row with full metadata of a table that the catalogue
// does not know, and that later statements have changed too much for today's definition to fit.
func testUnknownVersionedTables(t *testing.T, db *testenv.Server) {
	const (
		period   = "s TIMESTAMP(6) AS ROW START, e TIMESTAMP(6) AS ROW END, PERIOD FOR SYSTEM_TIME (s, e)"
		implicit = "(id INT PRIMARY KEY, a INT) WITH SYSTEM VERSIONING"
		explicit = "(id INT PRIMARY KEY, " + period + ", a INT) WITH SYSTEM VERSIONING"
		keyless  = "(id INT, " + period + ", a INT) WITH SYSTEM VERSIONING"
		plain    = "(id INT, a INT, row_start TIMESTAMP(6) DEFAULT NOW(6), row_end TIMESTAMP(6) DEFAULT NOW(6), PRIMARY KEY (id, row_end))"
		ordinary = "(id BIGINT UNSIGNED, a BIGINT UNSIGNED DEFAULT 0, s TIMESTAMP(6) NULL, e TIMESTAMP(6) NULL, PRIMARY KEY (id, a))"
		stop     = "a stop"
	)
	for name, c := range map[string]struct{ table, later, rowEnd string }{
		"implicit":            {implicit, "ALTER TABLE t DROP a", "row_end"},
		"explicit":            {explicit, "ALTER TABLE t MODIFY a BIGINT", "e"},
		"no key, and renamed": {keyless, "ALTER TABLE t DROP a; RENAME TABLE t TO u; ALTER TABLE u RENAME COLUMN e TO till", "e"},
		"before unreadable DDL": {explicit, "ALTER TABLE t DROP a; SET STATEMENT sql_mode = '' FOR ALTER TABLE t ADD z INT " +
			"COMMENT '\\\\'", "e"},
		"implicit, no longer":         {implicit, "ALTER TABLE t DROP SYSTEM VERSIONING; DROP TABLE t", "row_end"},
		"explicit, no longer":         {explicit, "ALTER TABLE t DROP s, DROP e, DROP PERIOD FOR SYSTEM_TIME, DROP SYSTEM VERSIONING", "e"},
		"implicit, dropped":           {implicit, "DROP TABLE t", stop},
		"explicit, replaced":          {explicit, "CREATE OR REPLACE TABLE t (id INT)", stop},
		"no key, dropped":             {keyless, "DROP DATABASE shop", stop},
		"plain with the same columns": {plain, "ALTER TABLE t DROP a", ""},
		"versioned only later": {plain, "ALTER TABLE t DROP PRIMARY KEY, DROP row_start, " +
			"DROP row_end; ALTER TABLE t ADD SYSTEM VERSIONING", ""},
		"ordinary, dropped": {ordinary, "DROP TABLE t", ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := inEmptyShop(t, db)
			f.logMetadata(fullMetadata)
			defer f.logMetadata(defaultMetadata)
			f.run("CREATE TABLE t " + c.table)
			f.skipToEnd()
			f.run("INSERT INTO t (id) VALUES (1)", "SET system_versioning_alter_history = KEEP", c.later)
			f.start(Load)
			if c.rowEnd == stop {
				f.stopsWith(RemedyExclude, "shop.t", "system-versioned")
				return
			}
			check(t, f.catchUp())
			var rowEnd string
			for _, column := range f.named[0].Columns {
				if column.RowEnd {
					rowEnd += column.Name
				}
			}
			equal(t, rowEnd, c.rowEnd)
		})
	}
}
