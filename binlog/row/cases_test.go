package row

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"heaviside/internal/sqlrows"
	"heaviside/test/testenv"
	"heaviside/test/testenv/sqlcase"
)

// TestOnServers holds every test that needs a server, so that they share one.
func TestOnServers(t *testing.T) {
	cases := sqlcase.Read(t, "testdata")
	for _, flavor := range testenv.Flavors() {
		t.Run(flavor.String(), func(t *testing.T) {
			s := startServer(t, flavor)
			for _, sqlCase := range cases {
				lacksMetadata := sqlCase.NeedsFullMetadata && flavor == testenv.MySQL57
				if sqlCase.RunsOn(flavor) && !lacksMetadata {
					t.Run(sqlCase.Name, func(t *testing.T) { s.testCase(t, sqlCase) })
				}
			}
			t.Run("charsets", s.testCharsets)
			t.Run("lesser metadata", s.testLesserMetadata)
			t.Run("partial images", s.testPartialImages)
			t.Run("no allocation", s.testNoAllocation)
			t.Run("typed values", s.testTypedValues)
			t.Run("describe", s.testDescribe)
			t.Run("grant on one table", s.testTableGrant)
			t.Run("random tables", s.testRandomTables)
			t.Run("key order", s.testKeyOrder)
			if s.hasPartialJSON() {
				t.Run("random JSON updates", s.testRandomJSONUpdates)
				t.Run("large JSON", s.testLargeJSON)
			}
		})
	}
}

func (s *server) testCase(t *testing.T, sqlCase sqlcase.Case) {
	if *updateSeeds {
		s.saveSeed(t, sqlCase)
	}
	changes, tables := s.runAndDescribe(t, sqlCase.Script)
	var data []string
	for _, change := range changes {
		data = append(data, cmp.Or(change.after, change.before))
	}
	equalLines(t, "binlog", data, sqlCase.Data)
	for _, table := range tables {
		want := sqlCase.Snapshot
		if want == nil {
			want = replay(changes, table.Name)
		}
		equalLines(t, "snapshot of "+table.Name, s.snapshot(t, table), want)
	}
}

// runAndDescribe runs a script and decodes its rows. Like the catalog, it takes
// SQLType from Describe. It checks that Describe and the TABLE_MAP otherwise agree.
func (s *server) runAndDescribe(t fataler, script string) ([]change, []*Table) {
	t.Helper()
	events := s.run(t, script)
	tables := s.describe(t)
	changes, err := s.decode(events, tables)
	check(t, err)
	for _, c := range changes {
		described := tables[slices.IndexFunc(tables, func(d *Table) bool { return d.Name == c.table.Name })]
		equalLines(t, "Describe against TABLE_MAP", s.shape(described), s.shape(c.table))
	}
	return changes, tables
}

// shape lists what matters for decoding a table's rows. It leaves out what Describe and a TABLE_MAP may report differently.
func (s *server) shape(table *Table) (lines []string) {
	for _, column := range table.Columns {
		switch column.Type {
		case typeYear:
			column.Unsigned = false
		case typeGeometry, typeVector:
			column.Charset = ""
		}
		if s.Flavor == testenv.MySQL80 || s.Flavor == testenv.MySQL84 {
			column.Labels = []string{mangleLabel(fmt.Sprintf("%q", column.Labels))}
		}
		if !column.Hidden {
			lines = append(lines, fmt.Sprintf("%#v", column))
		}
	}
	return append(lines, fmt.Sprint(table.Database, table.Name, table.Named, table.PrimaryKey))
}

func (s *server) testCharsets(t *testing.T) {
	const query = "SELECT CHARACTER_SET_NAME FROM information_schema.CHARACTER_SETS WHERE CHARACTER_SET_NAME <> 'binary'"
	charsets, err := sqlrows.AllText(s.ctx, s.DB, query)
	check(t, err)
	for _, charset := range charsets {
		name := charset[0]
		var sample string
		// What the character set lacks becomes "?", and is left out.
		check(t, s.DB.QueryRowContext(s.ctx, fmt.Sprintf(
			"SELECT REPLACE(CONVERT(CONVERT('aÄéő€ЖαאبกԱაｱあ中한😀' USING %s) USING utf8mb4), '?', '')",
			name)).Scan(&sample))
		labelCharset := name
		if s.Flavor == testenv.MySQL57 {
			sample = strings.TrimSuffix(sample, "😀") // only the catalog can know such a label
			if slices.Contains([]string{"ucs2", "utf16", "utf16le", "utf32"}, name) {
				labelCharset = "utf8" // the server itself can cut labels short in these
			}
		}
		changes, tables := s.runAndDescribe(t, fmt.Sprintf(`
			CREATE TABLE t (c CHAR(80), v VARCHAR(20), x TEXT,
				e ENUM('-', '%[2]s') CHARSET %[3]s, s SET('-', '%[2]s') CHARSET %[3]s) CHARACTER SET %[1]s;
			INSERT INTO t VALUES ('%[2]s', '%[2]s', '%[2]s', 2, 3)`, name, sample, labelCharset))
		want := []string{fmt.Sprintf(`{"c":%[1]s,"v":%[1]s,"x":%[1]s,"e":%[1]s,"s":["-",%[1]s]}`, AppendString(nil, sample))}
		equalLines(t, name+" in the binlog", replay(changes, "t"), want)
		equalLines(t, name+" in a snapshot", s.snapshot(t, tables[0]), want)
	}
}

// testLesserMetadata checks what a TABLE_MAP gives when binlog_row_metadata is not FULL.
func (s *server) testLesserMetadata(t *testing.T) {
	const none = `[{3 0 false ""} {15 9 false ""} {247 1 false ""}]`
	const set = "SET GLOBAL binlog_row_metadata = "
	modes := map[string]string{"DO 0": none}
	if s.Flavor != testenv.MySQL57 {
		defer s.Exec(t, set+"FULL")
		modes = map[string]string{set + "MINIMAL": `[{3 0 true ""} {15 9 false "latin1"} {247 1 false ""}]`}
	}
	if s.mariadb() {
		modes[set+"NO_LOG"] = none
	}
	for mode, want := range modes {
		events := s.run(t, mode+`;
			CREATE TABLE t (i INT UNSIGNED PRIMARY KEY, v VARCHAR(9) CHARACTER SET latin1, e ENUM('a'));
			INSERT INTO t VALUES (1, 'x', 'a')`)
		table, err := ParseTableMap(events[0].tableMap, s.mariadb())
		check(t, err)
		var got []string
		for _, c := range table.Columns {
			got = append(got, fmt.Sprintf("{%d %d %v %q}", c.Type, c.Meta, c.Unsigned, c.Charset))
		}
		if fmt.Sprint(got) != want || table.Named {
			t.Errorf("%s: got %v, named %v; want %s", mode, got, table.Named, want)
		}
		_, err = NewDecoder(table)
		wantError(t, err, "binlog_row_metadata=FULL")
	}
}

func (s *server) testPartialImages(t *testing.T) {
	changes, _ := s.runAndDescribe(t, `
		CREATE TABLE t (a INT, b INT, c INT, d INT, e INT, f INT, g INT, h TEXT, id INT PRIMARY KEY, z INT);
		SET binlog_row_image = MINIMAL;
		INSERT INTO t (id, b) VALUES (1, 2); UPDATE t SET z = 3, b = NULL;
		SET binlog_row_image = NOBLOB;
		DELETE FROM t`)
	var got []string
	for _, c := range changes {
		got = append(got, c.before+">"+c.after)
	}
	equalLines(t, "images", got, []string{
		`>{"b":2,"id":1}`, `{"id":1}>{"b":null,"z":3}`,
		`{"a":null,"b":null,"c":null,"d":null,"e":null,"f":null,"g":null,"id":1,"z":3}>`,
	})
	if !s.hasPartialJSON() {
		return
	}
	_, err := s.decode(s.run(t, `
		CREATE TABLE t (id INT PRIMARY KEY, j JSON); INSERT INTO t VALUES (1, JSON_ARRAY(1, REPEAT('x', 200)));
		SET binlog_row_image = MINIMAL, binlog_row_value_options = PARTIAL_JSON;
		UPDATE t SET j = JSON_SET(j, '$[0]', 2)`), nil)
	wantError(t, err, `column "j" of table "cases.t": a partial JSON update needs the old document`)
}

func (s *server) testDescribe(t *testing.T) {
	s.run(t, `CREATE TABLE t (a INT, b INT, PRIMARY KEY (b, a)); CREATE TABLE T (u INT NOT NULL UNIQUE);
		CREATE VIEW v AS SELECT 1`)
	for name, want := range map[string]string{"": "[T1[] t2[1 0]]", "t": "[t2[1 0]]", "T": "[T1[]]", "v": "[]", "absent": "[]"} {
		tables, err := Describe(s.ctx, s.DB, database, name)
		check(t, err)
		var got []string
		for _, table := range tables {
			got = append(got, fmt.Sprintf("%s%d%v", table.Name, len(table.Columns), table.PrimaryKey))
		}
		if fmt.Sprint(got) != want {
			t.Errorf("table %q: got %v, want %s", name, got, want)
		}
	}
}

func (s *server) testTableGrant(t *testing.T) {
	s.run(t, `CREATE TABLE t (j JSON); CREATE TABLE unread (e ENUM('?'), x TEXT);
		CREATE USER narrow@'127.0.0.1' IDENTIFIED BY 'n';
		GRANT SELECT ON t TO narrow@'127.0.0.1'; GRANT INSERT (e, x) ON unread TO narrow@'127.0.0.1'`)
	tables, err := Describe(s.ctx, open(t, "narrow:n@tcp("+s.Addr()+")/"), database, "")
	check(t, err)
	if len(tables) != 2 || tables[0].Columns[0].SQLType != "json" || tables[1].Columns[0].Labels[0] != "?" {
		t.Errorf("got %d tables, the first %+v", len(tables), tables[0])
	}
}

// testLargeJSON covers containers over 64 KiB, whose offsets and inlined values are wider.
func (s *server) testLargeJSON(t *testing.T) {
	changes, tables := s.runAndDescribe(t, `
		CREATE TABLE t (j JSON);
		INSERT INTO t VALUES (JSON_OBJECT('a', JSON_ARRAY(1, CAST(4294967295 AS UNSIGNED), -70000, REPEAT('x', 70000)), 'b', TRUE));
		SET binlog_row_value_options = PARTIAL_JSON;
		UPDATE t SET j = JSON_SET(j, '$.a[0]', 70000, '$.b', NULL);
		INSERT INTO t VALUES (CONCAT(REPEAT('[', 99), REPEAT(']', 99)))`)
	want := []string{
		`{"j":` + strings.Repeat("[", 99) + strings.Repeat("]", 99) + `}`,
		`{"j":{"a":[70000,4294967295,-70000,"` + strings.Repeat("x", 70000) + `"],"b":null}}`,
	}
	equalLines(t, "binlog", replay(changes, "t"), want)
	equalLines(t, "snapshot", s.snapshot(t, tables[0]), want)
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}
