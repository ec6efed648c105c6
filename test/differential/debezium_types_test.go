//go:build peers

package differential

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"heaviside/test/testenv"
	"heaviside/test/testenv/sqlcase"
)

const tinyIntConverter = "io.debezium.connector.binlog.converters.TinyIntOneToBooleanConverter"

// handlingModes has each value of each mode at least once.
var handlingModes = map[string]properties{
	"defaults": {},
	"connect": {
		"time.precision.mode": "connect", "decimal.handling.mode": "double", "binary.handling.mode": "base64",
		"converters": "truth", "truth.type": tinyIntConverter, "datatype.propagate.source.type": `.+\.(var)?char,.+ UNSIGNED`,
	},
	"isostring": {
		"time.precision.mode": "isostring", "decimal.handling.mode": "string", "binary.handling.mode": "hex", "bigint.unsigned.handling.mode": "precise",
		"column.truncate.to.4.chars": `.*\.[ad]`,
	},
	"microseconds": {
		"time.precision.mode": "microseconds", "enable.time.adjuster": "false", "binary.handling.mode": "base64-url-safe",
		"converters": "truth", "truth.type": tinyIntConverter, "truth.length.checker": "false", "truth.selector": `.*\.truth\.[de]`,
	},
	"nanoseconds": {
		"time.precision.mode": "nanoseconds", "column.propagate.source.type": ".*", "include.schema.comments": "true",
	},
}

// rowsOnly leaves out the schema changes. It also gives each of the many topics just one partition, which spares the broker.
var rowsOnly = properties{"include.schema.changes": "false", "topic.creation.default.partitions": "1"}

// TestDebeziumTypes runs the cases in testdata/debezium_types under each handling mode, from a snapshot and from the binlog.
func TestDebeziumTypes(t *testing.T) {
	worker := startWorker(t)
	for _, flavor := range []testenv.Flavor{testenv.MySQL84, testenv.MariaDB} {
		t.Run(string(flavor), func(t *testing.T) {
			db := newServerOf(t, flavor)
			cases := sqlcase.Read(t, "testdata/debezium_types")
			runCases(t, db, "before_", cases)
			pairs := map[string]*connectorPair{}
			for name, modes := range handlingModes {
				modes = maps.Clone(modes)
				if flavor == testenv.MariaDB {
					delete(modes, "include.schema.comments") // Debezium's connector for MariaDB ignores it
				}
				pairs[name] = startConnectorPair(t, worker, db, rowsOnly, modes)
			}
			runCases(t, db, "after_", cases)
			db.Exec(t, "UPDATE before_integer.truth SET e = 2; DELETE FROM before_temporal.instants; DELETE FROM before_string.raw")
			for name, pair := range pairs {
				t.Run(name, func(t *testing.T) { pair.expectSame(t, 60) })
			}
		})
	}
}

func runCases(t *testing.T, db *testenv.Server, prefix string, cases []sqlcase.Case) {
	for _, c := range cases {
		db.Exec(t, fmt.Sprintf("CREATE DATABASE %[1]s CHARACTER SET utf8mb4; USE %[1]s; %[2]s", prefix+c.Name, c.Script))
	}
}

// beyondDebezium names the row decoder's cases that stop Debezium, or make it drop or misread rows, and says why.
var beyondDebezium = map[string]string{
	"date":                 "it refuses February 31",
	"datetime":             "it refuses February 31",
	"json_partial":         "it skips partial JSON updates",
	"json_partial_indexed": "it skips partial JSON updates",
	"mariadb_compressed":   "it cannot parse COMPRESSED",
	"mariadb_long_unique":  "it does not know of the hidden columns of a long unique key",
	"mariadb_old_temporal": "it misreads a negative TIME in the old format",
	"mariadb_uuid_inet":    "it cannot parse INET4",
	"mariadb_versioned":    "it does not know of the hidden period columns",
	"mariadb_year2":        "its driver cannot read YEAR(2)",
}

func debeziumCaseDifferences(flavor testenv.Flavor) []difference {
	differences := []difference{
		replacing("Debezium's snapshot keeps a byte order mark", "\uFEFFa", "a"),
		replacing("Debezium's snapshot drops a SET's empty first label", `"e":"x","m":"y"`, `"e":",x","m":",y"`, `"e":"x,y"`, `"e":",x,y"`),
		ignoring("Debezium's snapshot cannot read a binary ENUM", `"e":"(a,b)?","b":(null|"é"|"B")\},"source":[^}]*"db":"before_enum"`),
	}
	if flavor == testenv.MariaDB {
		return append(differences,
			replacing("Debezium's connector for MariaDB reads cp932 as UTF-8", "\uFFFD@\uFFFD\\\\", "①表"),
			replacing("MariaDB prints negative zero without its sign", `"z":0.0`, `"z":-0.0`),
		)
	}
	return append(differences, replacing("Debezium misreads a negative TIME in JSON", "26:0-1:0-1.00000-5", "-25:00:00.5"))
}

// TestDebeziumSQLCases runs the SQL cases of the row decoder, from a snapshot and from the binlog.
func TestDebeziumSQLCases(t *testing.T) {
	worker := startWorker(t)
	for _, flavor := range []testenv.Flavor{testenv.MySQL84, testenv.MariaDB} {
		t.Run(string(flavor), func(t *testing.T) {
			db := newServerOf(t, flavor)
			cases := slices.DeleteFunc(sqlcase.Read(t, "../../binlog/row/testdata"), func(c sqlcase.Case) bool {
				return !c.RunsOn(flavor) || c.NeedsFullMetadata || beyondDebezium[c.Name] != "" ||
					c.Name == "year" && flavor == testenv.MariaDB // its driver cannot read the year 0000
			})
			runCases(t, db, "before_", cases)
			pair := startConnectorPair(t, worker, db, rowsOnly)
			runCases(t, db, "after_", cases)
			pair.expectSame(t, 4*len(cases), debeziumCaseDifferences(flavor)...)
		})
	}
}

// TestDebeziumNoBlob has updates and deletes whose images lack the BLOB and TEXT columns.
func TestDebeziumNoBlob(t *testing.T) {
	db := newServer(t, "--binlog-row-image=NOBLOB")
	db.Exec(t, "CREATE DATABASE shop; CREATE TABLE shop.note (id INT PRIMARY KEY, n INT, body TEXT NOT NULL, raw BLOB, doc JSON, place POINT)")
	db.Exec(t, "INSERT INTO shop.note (id, body) VALUES (0, 'old')")
	worker := startWorker(t)
	pairs := []*connectorPair{
		startConnectorPair(t, worker, db, rowsOnly),
		startConnectorPair(t, worker, db, rowsOnly, properties{"unavailable.value.placeholder": "hex:3f3f", "binary.handling.mode": "base64"}),
	}
	db.Exec(t, "USE shop; INSERT INTO note VALUES (1, 1, 'a', 'b', '[]', POINT(1, 2)); UPDATE note SET n = 2; UPDATE note SET body = 'c'; DELETE FROM note")
	for _, pair := range pairs {
		pair.expectSame(t, 5)
	}
}
