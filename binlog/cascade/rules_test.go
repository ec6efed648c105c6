package cascade

import (
	"fmt"
	"strings"
	"testing"

	"heaviside/test/testenv"
)

// scenario is a schema with rows, and writes whose cascades both kinds of follower must either apply or be unsure of.
type scenario struct {
	name, schema, writes string
	// followed and unsure are names of tables, in order, with spaces between them.
	followed, unsure string
}

func (s *server) run(t *testing.T, scenarios []scenario) {
	for _, c := range scenarios {
		t.Run(c.name, func(t *testing.T) {
			db := s.newDatabase(t, c.schema)
			followed := strings.Fields(c.followed)
			followers := []*follower{db.follow(false, followed...), db.follow(true, followed...)}
			db.exec(c.writes)
			for _, f := range followers {
				f.expectUnsure(strings.Fields(c.unsure)...)
				if c.unsure == "" && f.effects == 0 {
					t.Error("the writes had no effect")
				}
			}
		})
	}
}

const both = " ON DELETE CASCADE ON UPDATE CASCADE"

// threeLevels has the tables a, b and c, each the parent of the next.
const threeLevels = `CREATE TABLE a (id INT PRIMARY KEY, note INT);
	CREATE TABLE b (id INT PRIMARY KEY, a INT, CONSTRAINT b_a FOREIGN KEY (a) REFERENCES a (id)` + both + `);
	CREATE TABLE c (id INT PRIMARY KEY, b INT, CONSTRAINT c_b FOREIGN KEY (b) REFERENCES b (id)` + both + `);
	INSERT INTO a VALUES (1, 0), (2, 0), (3, 0), (4, 0);
	INSERT INTO b VALUES (10, 1), (11, 1), (20, 2), (30, 3), (40, 4), (50, NULL);
	INSERT INTO c VALUES (100, 10), (101, 10), (110, 11), (200, 20), (300, 30), (400, 40), (500, 50), (600, NULL);`

func (s *server) testRules(t *testing.T) {
	s.run(t, []scenario{
		{
			name: "a chain whose ancestors are not followed", schema: threeLevels, followed: "c",
			writes: `UPDATE b SET a = 2 WHERE id = 11; DELETE FROM a WHERE id = 1; UPDATE a SET id = 9 WHERE id = 3;
				UPDATE b SET id = 31 WHERE id = 30; DELETE FROM a WHERE id = 9`,
		},
		{
			name: "REPLACE and upserts", schema: threeLevels, followed: "b c",
			writes: `REPLACE INTO a VALUES (1, 5); INSERT INTO a VALUES (2, 5) ON DUPLICATE KEY UPDATE note = 6;
				INSERT INTO a VALUES (3, 5) ON DUPLICATE KEY UPDATE id = 8; REPLACE INTO b VALUES (40, 4)`,
		},
		{
			name: "no checks, and a rollback", schema: threeLevels, followed: "b c",
			writes: `BEGIN; SET foreign_key_checks = 0; DELETE FROM a WHERE id = 1; UPDATE b SET id = 21 WHERE id = 20;
				SET foreign_key_checks = 1; DELETE FROM a WHERE id = 2;
				SAVEPOINT s; DELETE FROM a WHERE id = 3; ROLLBACK TO s; COMMIT`,
		},
		{
			name: "composite keys in the primary key, to a non-unique index", followed: "b c",
			schema: `CREATE TABLE a (id INT PRIMARY KEY, x INT, y INT, KEY (x, y));
				CREATE TABLE b (x INT, y INT, n INT, PRIMARY KEY (x, y, n), FOREIGN KEY (x, y) REFERENCES a (x, y)` + both + `);
				CREATE TABLE c (id INT PRIMARY KEY, x INT, y INT, n INT,
					FOREIGN KEY (x, y, n) REFERENCES b (x, y, n) ON DELETE SET NULL ON UPDATE CASCADE);
				INSERT INTO a VALUES (1, 1, 1), (2, 1, 1), (3, 2, 2), (4, 2, NULL);
				INSERT INTO b VALUES (1, 1, 1), (1, 1, 2), (2, 2, 1);
				INSERT INTO c VALUES (1, 1, 1, 1), (2, 1, 1, NULL), (3, 2, 2, 1), (4, 2, NULL, 1)`,
			writes: `DELETE FROM a WHERE id IN (1, 4); UPDATE a SET y = 3 WHERE id = 3`,
		},
		{
			name: "a tree", followed: "a",
			schema: `CREATE TABLE a (id INT PRIMARY KEY, up INT, FOREIGN KEY (up) REFERENCES a (id) ON DELETE CASCADE);
				INSERT INTO a VALUES (1, 1), (2, 1), (3, 2), (4, 3), (5, NULL), (6, 5), (7, 6), (8, NULL), (9, 8);
				UPDATE a SET up = 7 WHERE id = 5`,
			writes: `DELETE FROM a WHERE id IN (1, 3); DELETE FROM a WHERE id = 6`,
		},
		{
			name: "a cycle of two tables, and another database", followed: "b",
			schema: `CREATE DATABASE $x; SET foreign_key_checks = 0;
				CREATE TABLE $x.a (id INT PRIMARY KEY, b INT, FOREIGN KEY (b) REFERENCES $.b (id) ON DELETE CASCADE);
				CREATE TABLE b (id INT PRIMARY KEY, a INT, FOREIGN KEY (a) REFERENCES $x.a (id) ON DELETE CASCADE);
				INSERT INTO $x.a VALUES (1, 2), (2, 1), (3, NULL); INSERT INTO b VALUES (1, 1), (2, 2), (3, 3); SET foreign_key_checks = 1`,
			writes: `DELETE FROM $x.a WHERE id = 1`,
		},
		{
			name: "a diamond, and a key that is declared twice", followed: "d",
			schema: threeLevels + `CREATE TABLE d (id INT PRIMARY KEY, a INT, c INT, FOREIGN KEY (c) REFERENCES c (id) ON DELETE CASCADE,
					FOREIGN KEY (a) REFERENCES a (id) ON DELETE SET NULL, FOREIGN KEY (a) REFERENCES a (id) ON DELETE SET NULL);
				INSERT INTO d VALUES (1, 1, 100), (2, 1, 200), (3, 2, 100), (4, 2, 200)`,
			writes: `DELETE FROM a WHERE id = 1`,
		},
		{
			name: "two keys that race for one column", followed: "c d", unsure: "d",
			schema: threeLevels + `CREATE TABLE d (id INT PRIMARY KEY, x INT,
					FOREIGN KEY (x) REFERENCES a (id) ON DELETE SET NULL, FOREIGN KEY (x) REFERENCES b (id) ON DELETE CASCADE);
				INSERT INTO b VALUES (1, 1); INSERT INTO d VALUES (1, 1)`,
			writes: `DELETE FROM a WHERE id = 1`,
		},
		{
			name: "a virtual column", followed: "c d", unsure: "d",
			schema: threeLevels + `CREATE TABLE d (id INT PRIMARY KEY, a INT, twice INT AS (a * 2) VIRTUAL,
				FOREIGN KEY (a) REFERENCES a (id) ON DELETE SET NULL); INSERT INTO d (id, a) VALUES (1, 1)`,
			writes: `DELETE FROM a WHERE id = 1`,
		},
		{
			name: "one session with partial images", followed: "b", unsure: "b",
			schema: `CREATE TABLE a (id INT PRIMARY KEY, code INT UNIQUE); INSERT INTO a VALUES (1, 5);
				CREATE TABLE b (id INT PRIMARY KEY, code INT, FOREIGN KEY (code) REFERENCES a (code)` + both + `); INSERT INTO b VALUES (1, 5)`,
			writes: `SET binlog_row_image = MINIMAL; DELETE FROM a`,
		},
		{
			name: "odd names", followed: "b",
			schema: "CREATE TABLE `a (``x` (`DELETE` INT PRIMARY KEY); INSERT INTO `a (``x` VALUES (1);" +
				"CREATE TABLE b (id INT PRIMARY KEY COMMENT 'it''s (, CONSTRAINT \\\\', `on, update` INT," +
				" CONSTRAINT `k\n)` FOREIGN KEY (`ON, UPDATE`) REFERENCES `a (``x` (`delete`) ON DELETE SET NULL); INSERT INTO b VALUES (1, 1)",
			writes: "DELETE FROM `a (``x`",
		},
	})
}

// typeCase is a parent with three values, and a child that refers to each. The first is deleted, and the second updated.
type typeCase struct {
	parent, child string
	// values has the three, and the second's new value. spellings has the child's three, if they differ.
	values, spellings string
	unsure            bool
}

// runTypes tries many cases in one database, with a pair of tables for each.
func (s *server) runTypes(t *testing.T, cases []typeCase) {
	var c scenario
	for i, tc := range cases {
		values, spellings := strings.Split(tc.values, ","), strings.Split(tc.values, ",")
		if tc.spellings != "" {
			spellings = strings.Split(tc.spellings, ",")
		}
		if tc.child == "" {
			tc.child = tc.parent
		}
		c.schema += fmt.Sprintf(`CREATE TABLE p%02d (n INT UNIQUE, v %s PRIMARY KEY); INSERT INTO p%02[1]d VALUES (1, %[3]s), (2, %s), (3, %s);`,
			i, tc.parent, values[0], values[1], values[2])
		c.schema += fmt.Sprintf(`CREATE TABLE t%02d (n INT, v %s, PRIMARY KEY (n, v), FOREIGN KEY (v) REFERENCES p%02[1]d (v) %[3]s);
			INSERT INTO t%02[1]d SELECT n, v FROM p%02[1]d; INSERT INTO t%02[1]d VALUES (4, %[4]s), (5, %s), (6, %s);`,
			i, tc.child, both, spellings[0], spellings[1], spellings[2])
		c.writes += fmt.Sprintf(`DELETE FROM p%02d WHERE n = 1; UPDATE p%02[1]d SET v = %s WHERE n = 2;`, i, values[3])
		c.followed += fmt.Sprintf(" t%02d", i)
		if tc.unsure {
			c.unsure += fmt.Sprintf(" t%02d", i)
		}
	}
	c.name = "all"
	s.run(t, []scenario{c})
}

func (s *server) testTypes(t *testing.T) {
	cases := []typeCase{
		{parent: "BIGINT UNSIGNED", child: "BIGINT UNSIGNED ZEROFILL", values: "0,18446744073709551615,3,4"},
		{parent: "DECIMAL(20,10)", values: "-0.0000000001,0,1.5,0.0000000002"},
		{parent: "BIT(10)", values: "0,1023,3,4"},
		{parent: "YEAR", values: "0,1999,2155,2001"},
		{parent: "DATE", values: "'2020-01-01','2020-01-02','2020-01-03','2020-01-04'"},
		{parent: "TIME(3)", values: "'-838:00:00.5','0:0:0','1:2:3','-0:0:0.001'"},
		{parent: "DATETIME(6)", values: "'2020-01-01','2020-01-01 1:2:3.04','2020-01-03','2020-01-04 1:1:1.000001'"},
		{parent: "TIMESTAMP(2) DEFAULT '2001-01-01'", values: "'2020-01-01','2020-01-01 1:2:3.04','2020-01-03','2020-01-04'"},
		{parent: "ENUM('é','b','c','ü') CHARSET latin1", values: "'é','b','c','ü'"},
		{parent: "SET('','é','c') CHARSET latin1", values: "0,1,2,7"},
		{parent: "BINARY(4)", values: "'a','','abcd',X'0001'"},
		{parent: "VARBINARY(4)", child: "VARBINARY(300)", values: "'a','a ','A',''"},
		{parent: "CHAR(3)", child: "VARCHAR(9)", values: "'abc','def','ghi','jkl'"},
		{parent: "VARCHAR(9) CHARSET latin1", child: "CHAR(3) CHARSET latin1", values: "'a','d','g','j'"},
		{parent: "CHAR(3) COLLATE utf8mb4_bin", values: "'a','A','g','j '"},
		{parent: "CHAR(3) CHARSET latin1", child: "VARCHAR(9) CHARSET latin1", values: "'a','d','g','j'", unsure: true},
		{parent: "ENUM('a','b','c','d')", child: "ENUM('b','a','c','d')", values: "'a','b','c','d'", unsure: true},
		{parent: "DOUBLE", values: "0,1.5,2,3", unsure: true},
	}
	if s.Flavor == testenv.MariaDB {
		const zeros = "'00000000-0000-4000-8000-00000000000"
		cases = append(cases, typeCase{parent: "UUID", values: zeros + "1'," + zeros + "2'," + zeros + "3'," + zeros + "0'"},
			typeCase{parent: "INET6", values: "'::','::1','1::','::ffff:1.2.3.4'"})
	}
	if noPad := s.noPadCollation(); noPad != "" {
		cases = append(cases,
			typeCase{parent: "CHAR(3)" + noPad, child: "CHAR(9)" + noPad, values: "'a','d','g','j'", spellings: "'A','D','G'"},
			typeCase{parent: "VARCHAR(9)" + noPad, child: "CHAR(3)" + noPad, values: "'a','d','g','j'", unsure: true})
	}
	s.runTypes(t, cases)
}

func (s *server) noPadCollation() string {
	switch s.Flavor {
	case testenv.MariaDB:
		return " COLLATE utf8mb4_general_nopad_ci"
	case testenv.MySQL57:
		return ""
	default:
		return " COLLATE utf8mb4_0900_ai_ci"
	}
}

func (s *server) testCollations(t *testing.T) {
	text := func(collation, values, spellings string) typeCase {
		return typeCase{parent: "VARCHAR(9) COLLATE " + collation, values: values, spellings: spellings}
	}
	cases := []typeCase{
		text("utf8mb4_general_ci", "'e','a','b','A'", "'É  ','A','B'"),
		text("utf8mb4_unicode_ci", "'ss','é','b','z'", "'ß','E\u0301\u00a0','B'"),
		text("utf8mb4_bin", "'a','A','b','c'", "'a ','A  ','b'"),
		text("latin1_german2_ci", "'ae','ß','a','ü'", "'Ä','SS','A'"),
		text("utf8mb4_danish_ci", "'aa','b','a','c'", "'Å','B','A'"),
		text("utf16_general_ci", "'a','b','c','d'", "'Á ','B','C'"),
		text("sjis_japanese_ci", "'aソ','b','Aゾ','d'", "'Aソ ','B','aゾ'"),
	}
	switch s.Flavor {
	case testenv.MariaDB:
		cases = append(cases,
			text("utf8mb4_uca1400_ai_ci", "'ss','й','b','B2'", "'ß','И\u0306','B '"),
			text("utf8mb4_uca1400_as_ci", "'e','é','è','z'", "'E','E\u0301','È'"),
			text("utf8mb4_general_nopad_ci", "'a','a ','b','z'", "'A','A ','B'"))
	case testenv.MySQL57:
	default:
		cases = append(cases,
			text("utf8mb4_0900_ai_ci", "'ss','a','a ','A'", "'ß','á','A '"),
			text("utf8mb4_0900_as_ci", "'e','é','è','z'", "'E','E\u0301','È'"),
			text("utf8mb4_0900_bin", "'a','a ','A','z'", ""))
	}
	s.runTypes(t, cases)
	s.run(t, []scenario{{
		name: "an update copies only the columns that changed", followed: "b",
		schema: `CREATE TABLE a (x VARCHAR(9), y VARCHAR(9), PRIMARY KEY (x, y)); INSERT INTO a VALUES ('p', 'q'), ('r', 's');
			CREATE TABLE b (id INT PRIMARY KEY, x VARCHAR(9), y VARCHAR(9), FOREIGN KEY (x, y) REFERENCES a (x, y)` + both + `);
			INSERT INTO b VALUES (1, 'P', 'Q'), (2, 'p', 'Q'), (3, 'R', 'S')`,
		writes: `UPDATE a SET y = 'z' WHERE x = 'p'`,
	}})
}

// testQueriesForWeights loads the keys of a table in which each row has a text of its own, and none is ASCII.
func (s *server) testQueriesForWeights(t *testing.T) {
	const rows = 2000
	values := make([]string, rows)
	for i := range values {
		values[i] = fmt.Sprintf("('Город %d')", i)
	}
	db := s.newDatabase(t, `CREATE TABLE a (name VARCHAR(20) CHARSET utf8mb4 PRIMARY KEY); INSERT INTO a VALUES `+strings.Join(values, ",")+`;
		CREATE TABLE b (name VARCHAR(20) CHARSET utf8mb4 PRIMARY KEY, FOREIGN KEY (name) REFERENCES a (name)`+both+`);
		INSERT INTO b SELECT UPPER(name) FROM a`)
	selects := func() (count int) {
		check(t, s.DB.QueryRowContext(t.Context(), "SHOW GLOBAL STATUS LIKE 'Com_select'").Scan(new(string), &count))
		return count
	}
	before := selects()
	f := db.follow(true, "b")
	db.exec("DELETE FROM a WHERE name = 'город 1999'")
	f.expectUnsure()
	if count := selects() - before; count > rows/4 || f.effects != 1 {
		t.Errorf("%d queries for %d rows, and %d effects", count, rows, f.effects)
	}
}

func (s *server) testMinimalImages(t *testing.T) {
	s.Exec(t, "SET GLOBAL binlog_row_image = MINIMAL")
	defer s.Exec(t, "SET GLOBAL binlog_row_image = FULL")
	minimal := s.reconnect(t)
	const schema = `CREATE TABLE a (id INT PRIMARY KEY, code %[1]s UNIQUE); INSERT INTO a VALUES (1, 5), (2, 6), (3, 7);
		CREATE TABLE b (id INT PRIMARY KEY, code %[1]s DEFAULT 5, other INT,
			FOREIGN KEY (code) REFERENCES a (code)` + both + `, FOREIGN KEY (other) REFERENCES a (id)` + both + `);
		CREATE TABLE c (id INT PRIMARY KEY, b INT, FOREIGN KEY (b) REFERENCES b (id)` + both + `)`
	const writes = `BEGIN; INSERT INTO b (id) VALUES (1); INSERT INTO b VALUES (2, 6, 3), (3, 7, NULL); INSERT INTO c VALUES (1, 1), (2, 2), (3, 3);
		UPDATE b SET id = 4 WHERE id = 2; UPDATE a SET code = 8 WHERE id = 2; DELETE FROM a WHERE id < 3; COMMIT`
	minimal.run(t, []scenario{
		{name: "a known default", schema: fmt.Sprintf(schema, "INT"), writes: writes, followed: "c"},
		{name: "an unknown default", schema: fmt.Sprintf(schema, "DECIMAL(3)"), writes: writes, followed: "c", unsure: "c"},
	})
	minimal.runRandom(t, *firstSeed+1000, *schemas/2)
}

func (s *server) testSystemVersioning(t *testing.T) {
	versioned := func(tables ...string) string {
		schema := threeLevels
		for _, table := range tables {
			schema += "ALTER TABLE " + table + " ADD SYSTEM VERSIONING;"
		}
		return schema
	}
	s.run(t, []scenario{
		{
			name: "deletes", schema: versioned("b", "c"), followed: "b c",
			writes: `UPDATE b SET a = 2 WHERE id = 11; DELETE FROM a WHERE id = 1; DELETE FROM b WHERE id = 30; DELETE HISTORY FROM b`,
		},
		{
			name: "a versioned parent", schema: versioned("a"), followed: "b c",
			writes: `UPDATE a SET note = 1; DELETE FROM a WHERE id = 1; UPDATE a SET id = 9 WHERE id = 2; REPLACE INTO a VALUES (3, 3);
				INSERT INTO a VALUES (1, 1); INSERT INTO b VALUES (12, 1); DELETE HISTORY FROM a`,
		},
		{name: "an update", schema: versioned("b"), followed: "b c", unsure: "b", writes: `UPDATE a SET id = 9 WHERE id = 2`},
	})
}

func (s *server) testLoggedCascades(t *testing.T) {
	db := s.newDatabase(t, threeLevels)
	f := db.follow(true, "c")
	db.exec("DELETE FROM a WHERE id = 1")
	f.expectUnsure()
	if f.effects > 0 || f.engine.Captures(db.name, "a") {
		t.Error("the engine is at work on a server that logs cascades")
	}
}
