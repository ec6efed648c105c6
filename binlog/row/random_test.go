package row

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"heaviside/test/testenv/randomrows"
)

// TestMain seeds the property tests. -rapid.seed and -rapid.checks explore further.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "60", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// testRandomTables checks that replaying the binlog gives the same JSON as a snapshot.
func (s *server) testRandomTables(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		script := randomrows.Generator{T: t}.Table(s.mariadb())
		t.Log(script)
		changes, tables := s.runAndDescribe(t, script)
		rows := replay(changes, "t")
		equalLines(t, "snapshot against binlog", s.snapshot(t, tables[0]), rows)
		for _, row := range rows {
			if !json.Valid([]byte(row)) {
				t.Fatalf("not JSON: %s", row)
			}
		}
	})
}

// testKeyOrder checks that a Literal splits a table where ORDER BY does.
func (s *server) testKeyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		dice := randomrows.Generator{T: t}
		key := dice.ColumnType(s.mariadb())
		for !key.Keyable {
			key = dice.ColumnType(s.mariadb())
		}
		script := fmt.Sprintf("SET sql_mode = 'ALLOW_INVALID_DATES'; CREATE TABLE t (k %s PRIMARY KEY); INSERT IGNORE INTO t VALUES %s",
			key.SQL, dice.List(6, 6, func() string { return "(" + key.Value() + ")" }))
		t.Log(script)
		s.run(t, script)
		table := s.describe(t)[0]
		all, cells := s.selectRows(t, table, "ORDER BY k")
		for i := range all {
			literal, err := Literal(&table.Columns[0], cells[i][0])
			check(t, err)
			after, _ := s.selectRows(t, table, "WHERE k > "+literal+" ORDER BY k")
			equalLines(t, "rows after "+literal, after, all[i+1:])
			same, _ := s.selectRows(t, table, "WHERE k = "+literal)
			equalLines(t, "rows at "+literal, same, all[i:i+1])
		}
	})
}

// testRandomJSONUpdates runs the same updates with and without partial logging.
func (s *server) testRandomJSONUpdates(t *testing.T) {
	partials := 0
	rapid.Check(t, func(t *rapid.T) {
		dice := randomrows.Generator{T: t}
		step := func() string {
			return dice.Pick(`."`+dice.Key()+`"`, "[0]", "[1]", "[7]", "[last]", "[last-1]", "[last-7]")
		}
		path := func() string {
			return "'$" + dice.Pick(".a", ".b", step()) + dice.Pick(step(), "", step()+step()) + "'"
		}
		script := `CREATE TABLE t (id INT PRIMARY KEY, other JSON, j JSON);
			INSERT INTO t VALUES (1, '1', JSON_OBJECT('a', JSON_ARRAY(1, JSON_ARRAY(2), ` + dice.Document(2) + `),
				'b', JSON_OBJECT('a', 1, 'aa', ` + dice.Document(2) + `), 'padding', REPEAT('x', 2000)));`
		for range 6 {
			value := "j"
			for range dice.Between(1, 3) {
				function := dice.Pick("JSON_SET", "JSON_REPLACE", "JSON_REMOVE")
				if function == "JSON_REMOVE" {
					value = fmt.Sprintf("%s(%s, %s)", function, value, path())
				} else {
					value = fmt.Sprintf("%s(%s, %s, %s)", function, value, path(), dice.Document(1))
				}
			}
			script += "UPDATE t SET id = id + 1, j = " + value + ";"
		}
		t.Log(script)
		var documents [2][]string
		for i, options := range []string{"''", "PARTIAL_JSON"} {
			events := s.run(t, "SET binlog_row_value_options = "+options+";"+script)
			changes, err := s.decode(events, nil)
			check(t, err)
			for n, change := range changes {
				documents[i] = append(documents[i], strings.ReplaceAll(change.after, strings.Repeat("x", 2000), "x"))
				if events[n].partial {
					partials++
				}
			}
		}
		equalLines(t, "partial against full", documents[1], documents[0])
	})
	if partials == 0 {
		t.Error("the server logged no partial update")
	}
}
