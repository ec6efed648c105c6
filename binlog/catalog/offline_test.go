package catalog

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
	"heaviside/internal/sqltext"
)

// offline returns a catalogue whose server has no connection.
func offline(server *binlog.Server) *Catalog {
	return newCatalog(Config{Server: server})
}

func TestStatementsAboutOtherThingsHaveNoSteps(t *testing.T) {
	for _, sql := range []string{
		"", "/* unclosed", "'", "BEGIN", "GRANT ALTER ON t TO u", "ALTER USER u", "RENAME USER a TO b", "CREATE TABLESPACE t", "TRUNCATE TABLE t",
		"CREATE DEFINER=u@h EVENT e ON SCHEDULE EVERY 1 DAY DO DROP TABLE t", "/* DROP TABLE t */ FLUSH TABLES", "/*M! DROP TABLE t */",
	} {
		if steps := offline(&binlog.Server{}).steps(binlog.Statement{SQL: sql, Database: "d"}); steps != nil {
			t.Errorf("%q has steps %+v", sql, steps)
		}
	}
}

func TestUnreadableNamesInvalidateTheTablesMentioned(t *testing.T) {
	c := offline(&binlog.Server{})
	c.captured = func(string, string) bool { return false }
	named, other := schema.Name{Database: "d", Table: "t"}, schema.Name{Database: "d", Table: "u"}
	for _, name := range []schema.Name{named, other} {
		c.putTable(name, &tableEntry{Definition: &schema.Table{}, Derived: true})
	}
	_, err := c.Apply(t.Context(), binlog.Statement{SQL: "RENAME TABLE x SOMEHOW WITH t", Database: "d"})
	check(t, err)
	equal(t, []bool{c.lookUp(named) != nil, c.lookUp(other) != nil}, []bool{false, true})
}

func TestEveryCharsetCanBeParsed(t *testing.T) {
	c := offline(&binlog.Server{})
	for name := range maxCharBytes {
		e, err := c.parse(step{verb: sqltext.AlterTable,
			body: sqltext.Fragment("ADD a TEXT CHARSET " + name + ", ADD b TEXT COLLATE " + name + "_any_ci")})
		check(t, err)
		equal(t, []string{e.columns[0].Charset, e.columns[1].Charset}, []string{name, name})
	}
}

func TestBadRecordsAreRefused(t *testing.T) {
	for value, want := range map[string]string{
		`{"version":2,"table":7}`: "newer Heaviside",
		`{"version":1`:            "unexpected end",
		`{"version":1}`:           "empty",
		`{"version":1,"table":{"definition":{"primary_key":["a"]}}}`: "primary key",
	} {
		_, err := Load(t.Context(), Config{Server: &binlog.Server{}}, binlog.Point{}, map[string][]byte{"d/t": []byte(value)})
		if err == nil || !strings.Contains(err.Error(), want) || !errors.Is(err, ErrStoredSchema) {
			t.Errorf("%s: got %v, want %q and the remedy", value, err, want)
		}
	}
}

// FuzzStatement checks that no text panics, and that any definition it leads to can be stored.
func FuzzStatement(f *testing.F) {
	for _, c := range slices.Concat(statementCases, grammarCases) {
		for sql := range strings.SplitSeq(c.sql, " ;; ") {
			f.Add(sql, c.only == onMariaDB, uint64(0))
		}
	}
	f.Add("ALTER TABLE t ADD b INT DEFAULT "+strings.Repeat("(", 100_000), true, uint64(sqltext.ModeMSSQL))
	old := &schema.Table{Charset: "latin1", Columns: []schema.Column{{Name: "a", Type: "int"}}, PrimaryKey: []string{"a"}}
	old = withEstimatedDeclarations(old)
	catalogs := map[bool]*Catalog{false: offline(&binlog.Server{}), true: offline(&binlog.Server{MariaDB: true})}
	f.Fuzz(func(t *testing.T, sql string, mariaDB bool, mode uint64) {
		c := catalogs[mariaDB]
		for _, st := range c.steps(binlog.Statement{SQL: sql, Database: "d", SQLMode: mode}) {
			if e, err := c.parse(st); err == nil {
				table, _, err := e.apply(old)
				if err != nil {
					continue
				}
				readDeclaring(st.verb, st.body, mariaDB).applyTo(table, old)
				if !hasValidPrimaryKey(table) || !hasColumns(table, table.Declared.Key) {
					t.Errorf("the key %q or %q is not among %+v", table.PrimaryKey, table.Declared.Key, table.Columns)
				}
			}
		}
	})
}
