//go:build peers

package differential

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"heaviside/internal/sqltext"
	"heaviside/test/bench/peer"
	"heaviside/test/testenv"
)

var seed = flag.Uint64("seed", 1, "seed of the random writes")

// column generates only values that Maxwell gets right. The SQL cases cover the others.
type column struct {
	name, sqlType string
	value         func(*rand.Rand) string
}

func oneOf(values ...string) func(*rand.Rand) string {
	return func(r *rand.Rand) string { return values[r.IntN(len(values))] }
}

func between(low, high int64) func(*rand.Rand) string {
	return func(r *rand.Rand) string { return fmt.Sprint(low + r.Int64N(high-low+1)) }
}

func formatted(format string, value func(*rand.Rand) string) func(*rand.Rand) string {
	return func(r *rand.Rand) string { return fmt.Sprintf(format, value(r)) }
}

func randomText(r *rand.Rand) string {
	piece := oneOf("a", "Z", " x", "é", "€", "表", "😀", `"`, `\\`, `\n`, `\t`, "/", "<", "''", `\0`, `\Z`, "\u2028")
	var s strings.Builder
	for range r.IntN(8) {
		s.WriteString(piece(r))
	}
	return "'" + s.String() + "'"
}

var columns = []column{
	{"qty", "INT", between(-1<<31, 1<<31-1)},
	{"tiny", "TINYINT UNSIGNED", between(0, 255)},
	{"medium", "MEDIUMINT", between(-1<<23, 1<<23-1)},
	{"big", "BIGINT UNSIGNED", func(r *rand.Rand) string { return fmt.Sprint(r.Uint64()) }},
	{"price", "DECIMAL(14,4)", formatted("%s / 10000", between(-1e12, 1e12))},
	{"ratio", "DOUBLE", formatted("%se0 / 7", between(-1e9, 1e9))},
	{"weight", "FLOAT", formatted("%s / 8", between(-1e4, 1e4))},
	{"Title", "VARCHAR(40)", randomText},
	{"body", "TEXT", randomText},
	{"western", "CHAR(9) CHARACTER SET latin1", oneOf("''", "'é€'", "'pad  '")},
	{"raw", "VARBINARY(20)", formatted("UNHEX(HEX(%s))", between(0, 1<<60))},
	{"kind", "ENUM('new', 'paid', 'é')", between(1, 3)},
	{"tags", "SET('x', 'y', 'z')", between(1, 7)},
	{"day", "DATE", formatted("DATE'1900-01-01' + INTERVAL %s DAY", between(0, 99999))},
	{"at", "DATETIME(3)", formatted("TIMESTAMP'1980-01-01 00:00:00' + INTERVAL %s000 MICROSECOND", between(1, 3e12))},
	{"stamp", "TIMESTAMP NULL", formatted("FROM_UNIXTIME(%s)", between(1, 2e9))},
	{"clock", "TIME", formatted("SEC_TO_TIME(%s)", between(0, 86399))},
	{"since", "YEAR", between(1901, 2155)},
	{"bits", "BIT(7)", between(0, 127)},
	{"doc", "JSON", formatted("JSON_OBJECT('text', %s, 'a', JSON_ARRAY(1, 2.5, NULL, TRUE))", randomText)},
}

type table struct{ name, key string }

var tables = []table{
	{"shop.item", ", PRIMARY KEY (id)"},
	{"shop.Stock", ", PRIMARY KEY (Region, id)"},
	{"inventory.log", ""},
	{"`café`.`größe`", ", PRIMARY KEY (id, Region)"},
}

func createTables(t *testing.T, db *testenv.Server) {
	db.Exec(t, "CREATE DATABASE shop; CREATE DATABASE inventory; CREATE DATABASE `café`")
	for _, table := range tables {
		db.Exec(t, table.create(columns))
	}
}

func (t table) create(columns []column) string {
	definitions := "id INT NOT NULL, Region VARCHAR(4) NOT NULL"
	for _, c := range columns {
		definitions += fmt.Sprintf(", %s %s", sqltext.QuoteName(c.name), c.sqlType)
	}
	return fmt.Sprintf("CREATE TABLE %s (%s%s)", t.name, definitions, t.key)
}

// randomWriter makes up SQL for tables that have the key columns id and Region.
type randomWriter struct {
	random  *rand.Rand
	tables  []table
	columns []column
	lastID  int
}

func newRandomWriter(tables []table, columns []column) *randomWriter {
	return &randomWriter{random: rand.New(rand.NewPCG(*seed, 0)), tables: tables, columns: columns}
}

// assignments sets each column with the given chance, and to NULL in an eighth of those cases.
func (w *randomWriter) assignments(chance float64) (list string) {
	for _, c := range w.columns {
		if draw := w.random.Float64(); draw < chance/8 {
			list += fmt.Sprintf(", %s = NULL", sqltext.QuoteName(c.name))
		} else if draw < chance {
			list += fmt.Sprintf(", %s = %s", sqltext.QuoteName(c.name), c.value(w.random))
		}
	}
	return list
}

func (w *randomWriter) newID() int {
	w.lastID++
	return w.lastID
}

func (w *randomWriter) insert(table string, id int) string {
	region := oneOf("'eu'", "'us'", "'é😀'")(w.random)
	return fmt.Sprintf("INSERT INTO %s SET id = %d, Region = %s%s;", table, id, region, w.assignments(1))
}

// transaction returns one of inserts, updates, key changes and deletes, which may end with a rollback.
func (w *randomWriter) transaction() string {
	script := "BEGIN;"
	for range 1 + w.random.IntN(5) {
		name := w.tables[w.random.IntN(len(w.tables))].name
		someRows := fmt.Sprintf("WHERE id >= %d ORDER BY id LIMIT", w.random.IntN(w.lastID+1))
		id := w.newID()
		switch w.random.IntN(10) {
		case 0:
			script += fmt.Sprintf("DELETE FROM %s %s 2;", name, someRows)
		case 1:
			script += fmt.Sprintf("UPDATE %s SET id = %d %s 1;", name, id, someRows)
		case 2, 3, 4:
			script += fmt.Sprintf("UPDATE %s SET id = id%s %s 4;", name, w.assignments(0.2), someRows)
		default:
			script += w.insert(name, id)
		}
	}
	return script + oneOf("COMMIT", "COMMIT", "COMMIT", "COMMIT", "ROLLBACK")(w.random)
}

// writeRandomly runs random transactions on the tables of createTables.
func writeRandomly(t *testing.T, db *testenv.Server, transactions int) {
	writer := newRandomWriter(tables, columns)
	for range transactions {
		db.Exec(t, writer.transaction())
	}
}

func TestRandomWrites(t *testing.T) {
	db := newServer(t, "--binlog-rows-query-log-events=ON")
	createTables(t, db)
	from := peer.End(t, db)
	writeRandomly(t, db, 600)
	for _, options := range []string{
		"output_xoffset=true",
		"kafka_key_format=array producer_partition_by=table output_nulls=false output_commit_info=false",
		"producer_partition_by=primary_key output_primary_keys=true output_primary_key_columns=true",
		// Heaviside's exclusions ignore case unless told otherwise, and would exclude Title too.
		"producer_partition_by=primary_key kafka_partition_hash=murmur3 exclude_columns=body,/(?-i)^t.*/",
		"producer_partition_by=column producer_partition_columns=Title,price,kind producer_partition_by_fallback=table output_row_query=true",
		"producer_partition_by=transaction_id output_binlog_position=true output_server_id=true output_thread_id=true",
		// In this version of Maxwell, unlike later ones, a value rule cannot bring back rows of an excluded table.
		"filter=exclude:*.*,include:steps.*,include:shop./^(St|i)/,exclude:shop.item.Region=eu",
	} {
		t.Run(options, func(t *testing.T) { startPair(t, db, from, strings.Fields(options)...).expectSame(t, 300) })
	}
}

func TestPartialImages(t *testing.T) {
	db := newServer(t, "--binlog-row-image=MINIMAL")
	createTables(t, db)
	programs := startPair(t, db, peer.End(t, db), "producer_partition_by=primary_key")
	writeRandomly(t, db, 200)
	programs.expectSame(t, 300)
}

func TestBootstrap(t *testing.T) {
	db := newServer(t)
	createTables(t, db)
	writeRandomly(t, db, 400)
	programs := startPair(t, db, peer.End(t, db), "producer_partition_by=primary_key")
	for _, request := range []string{"'shop', 'item', NULL", "'shop', 'Stock', 'qty > 0'", "'inventory', 'log', NULL"} {
		t.Run(request, func(t *testing.T) {
			for _, prog := range []program{programs.maxwell, programs.heaviside} {
				// The request stays out of the binlog. Otherwise each program would publish the row in its own schema database.
				const insert = "INSERT INTO %[1]s.bootstrap (database_name, table_name, where_clause, client_id) VALUES (%[2]s, '%[1]s')"
				db.Exec(t, "SET sql_log_bin = 0; "+fmt.Sprintf(insert, prog.schemaDatabase, request))
				testenv.Eventually(t, func() error {
					var done int
					return db.DB.QueryRow("SELECT 1 FROM " + prog.schemaDatabase + ".bootstrap HAVING MIN(is_complete) = 1").Scan(&done)
				})
			}
			programs.expectSame(t, 20, bootstrapDifferences...)
		})
	}
}
