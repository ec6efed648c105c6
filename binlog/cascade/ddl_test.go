package cascade

import (
	"slices"
	"strings"
	"testing"

	"heaviside/binlog"
	"heaviside/binlog/row"
)

func (s *server) testDDL(t *testing.T) {
	db := s.newDatabase(t, threeLevels+"INSERT INTO a VALUES (5, 0), (6, 0); INSERT INTO b VALUES (60, 6); INSERT INTO c VALUES (601, 60)")
	followers := []*follower{db.follow(false, "c", "later"), db.follow(true, "c", "later")}
	for _, step := range []struct{ ddl, writes, unsure string }{
		{ddl: "ALTER TABLE b ADD note INT FIRST", writes: "DELETE FROM a WHERE id = 1"},
		{ddl: "ALTER TABLE b DROP FOREIGN KEY b_a", writes: "DELETE FROM a WHERE id = 2; DELETE FROM b WHERE id = 20"},
		{ddl: "ALTER TABLE b ADD FOREIGN KEY (a) REFERENCES a (id) ON DELETE CASCADE", writes: "DELETE FROM a WHERE id = 3"},
		{ddl: "RENAME TABLE a TO a2, b TO b2", writes: "DELETE FROM a2 WHERE id = 4"},
		{ddl: "ALTER TABLE a2 CHANGE id code INT NOT NULL, ALGORITHM = INPLACE", writes: "DELETE FROM a2 WHERE code = 6"},
		{
			ddl:    "CREATE TABLE later (id INT PRIMARY KEY, c INT, FOREIGN KEY (c) REFERENCES c (id) ON DELETE SET NULL)",
			unsure: "later", // the catalogue says so
			writes: "UPDATE b2 SET a = 5; INSERT INTO later VALUES (1, 500); DELETE FROM a2; INSERT INTO a2 VALUES (1, 0); INSERT INTO b2 VALUES (0, 7, 1)",
		},
		{ddl: "SET foreign_key_checks = 0; TRUNCATE b2; INSERT INTO c VALUES (700, 7); SET foreign_key_checks = 1", writes: "DELETE FROM a2"},
		{ddl: "SET foreign_key_checks = 0; DROP TABLE b2; SET foreign_key_checks = 1", writes: "DELETE FROM c WHERE id = 600"},
		{ddl: "CREATE TABLE b2 (id INT PRIMARY KEY)", writes: "INSERT INTO b2 VALUES (7); DELETE FROM b2"},
	} {
		t.Log(step.ddl)
		db.exec(step.ddl)
		for _, f := range followers {
			f.expectUnsure(strings.Fields(step.unsure)...)
		}
		db.exec(step.writes)
		for _, f := range followers {
			f.expectUnsure()
		}
	}
}

// testBacklog starts each engine after the statements, at a point from before them.
func (s *server) testBacklog(t *testing.T) {
	const dropKey = "ALTER TABLE b DROP FOREIGN KEY b_a;"
	const cascade = "DELETE FROM a WHERE id = 1;"
	for _, c := range []struct{ name, before, backlog, followed, unsure string }{
		{name: "harmless DDL", backlog: cascade + "ALTER TABLE a ADD INDEX (note); ALTER TABLE b COMMENT 'x'", followed: "b"},
		{name: "an index that is not loaded", backlog: cascade, followed: "b c", unsure: "c"},
		{name: "no cascade", backlog: "UPDATE a SET note = 1; UPDATE b SET a = 1", followed: "b c"},
		{name: "a dropped key", backlog: cascade + dropKey, followed: "b", unsure: "b"},
		{name: "an ancestor's dropped key", backlog: cascade + dropKey, followed: "c", unsure: "c"},
		{name: "a renamed parent", backlog: cascade + "RENAME TABLE a TO a2", followed: "b", unsure: "b"},
		{name: "a parent that the catalogue cannot decode", backlog: cascade + "ALTER TABLE a DROP note", followed: "b", unsure: "b"},
		{
			name: "an added key", before: dropKey, followed: "b", unsure: "b",
			backlog: cascade + "SET foreign_key_checks = 0; ALTER TABLE b ADD FOREIGN KEY (a) REFERENCES a (id) ON DELETE CASCADE",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			db := s.newDatabase(t, threeLevels+c.before)
			f, from := db.copyTables(strings.Fields(c.followed)...)
			db.exec(c.backlog)
			f.start(Config{}, from)
			f.expectUnsure(strings.Fields(c.unsure)...)
			if c.before != "" && (f.effects > 0 || f.waits == 0) {
				t.Errorf("%d effects from before the key was added, and %d calls of BeforeWait", f.effects, f.waits)
			}
		})
	}
}

// testStatementFormat writes to ancestors that the caller does not capture.
func (s *server) testStatementFormat(t *testing.T) {
	db := s.newDatabase(t, threeLevels)
	f := db.follow(false, "c")
	db.exec("SET binlog_format = STATEMENT; INSERT INTO a VALUES (7, 0); INSERT INTO b VALUES (70, 7); SET binlog_format = ROW")
	f.expectUnsure()
	db.exec("INSERT INTO c VALUES (700, 70); DELETE FROM a WHERE id = 7")
	f.expectUnsure()
}

func (s *server) testProblems(t *testing.T) {
	db := s.newDatabase(t, threeLevels+`CREATE DATABASE hidden; CREATE TABLE hidden.top (id INT PRIMARY KEY);
		CREATE TABLE middle (id INT PRIMARY KEY, top INT, FOREIGN KEY (top) REFERENCES hidden.top (id) ON DELETE CASCADE);
		CREATE TABLE below (id INT PRIMARY KEY, middle INT, FOREIGN KEY (middle) REFERENCES middle (id) ON DELETE CASCADE);
		CREATE TABLE keyless (b INT UNIQUE, FOREIGN KEY (b) REFERENCES b (id) ON DELETE CASCADE); INSERT INTO keyless VALUES (10);
		CREATE TABLE last (id INT PRIMARY KEY, b INT, FOREIGN KEY (b) REFERENCES keyless (b) ON DELETE CASCADE); INSERT INTO last VALUES (1, 10)`)
	f, from := db.copyTables("below", "c", "keyless", "last")
	f.start(Config{Forbidden: func(name binlog.TableName) bool { return name.Table == "a" }}, from)
	for _, want := range []struct{ table, text string }{
		{"below", "GRANT SELECT ON `hidden`.* TO `reader`@`127.0.0.1`"},
		{"c", db.name + ".a is blacklisted"},
		{"last", "add a primary key to " + db.name + ".keyless"},
	} {
		isWanted := func(p Problem) bool { return p.Table.Table == want.table && strings.Contains(p.String(), want.text) }
		if !slices.ContainsFunc(f.engine.Problems(), isWanted) {
			t.Errorf("%s lacks a problem with %q: %v", want.table, want.text, f.engine.Problems())
		}
	}
	if f.engine.Captures("hidden", "top") || f.engine.Captures(db.name, "a") {
		t.Error("the engine captures a table that it must not read")
	}
	db.exec("DELETE FROM b WHERE id = 10; INSERT INTO hidden.top VALUES (1)")
	f.expectUnsure("last")
}

// testUnreadableAncestors gives the stream a wrong definition of a parent that the caller does not capture.
func (s *server) testUnreadableAncestors(t *testing.T) {
	for name, spoil := range map[string]func(*row.Table){
		"no decoder":        func(shape *row.Table) { shape.Named = false },
		"too few columns":   func(shape *row.Table) { shape.Columns = shape.Columns[:1] },
		"a row cut short":   func(shape *row.Table) { shape.Columns[1].Meta = 1000 },
		"an unreadable key": func(shape *row.Table) { shape.Columns[0].Labels = nil },
	} {
		t.Run(name, func(t *testing.T) {
			db := s.newDatabase(t, `CREATE TABLE a (id ENUM('x', 'y') PRIMARY KEY, note VARCHAR(9)); INSERT INTO a VALUES ('x', 'n'), ('y', 'n');
				CREATE TABLE b (id INT PRIMARY KEY, a ENUM('x', 'y'), FOREIGN KEY (a) REFERENCES a (id)`+both+`);
				INSERT INTO b VALUES (1, 'x'), (2, 'y')`)
			f := db.follow(false, "b")
			f.spoil = spoil
			db.exec("DELETE FROM a WHERE id = 'y'")
			f.expectUnsure("b")
		})
	}
}

// testDeniedTables has a followed table whose keys the account may not read, and which no cascade was known to reach.
func (s *server) testDeniedTables(t *testing.T) {
	db := s.newDatabase(t, "CREATE DATABASE denied; CREATE TABLE denied.t (id INT PRIMARY KEY); CREATE TABLE denied.other (id INT PRIMARY KEY)")
	denied := binlog.TableName{Database: "denied", Table: "t"}
	f, from := db.copyTables()
	f.copies[denied] = nil
	f.start(Config{}, from)
	db.exec("ALTER TABLE denied.other COMMENT 'x'")
	f.catchUp()
	if problems := f.engine.Problems(); len(problems) > 0 {
		t.Fatalf("after DDL on a table that is not followed: %v", problems)
	}
	db.exec("ALTER TABLE denied.t ADD FOREIGN KEY (id) REFERENCES denied.other (id) ON DELETE CASCADE")
	f.catchUp()
	if problems := f.engine.Problems(); len(problems) != 1 || problems[0].Table != denied || !strings.Contains(problems[0].Fix, "GRANT SELECT") {
		t.Fatalf("after DDL on the followed table: %v", problems)
	}

	restarted, err := New(t.Context(), Config{Server: s.reader, Followed: f.isFollowed, Known: []binlog.TableName{denied}})
	check(t, err)
	if problems := restarted.Problems(); !slices.Equal(problems, f.engine.Problems()) {
		t.Fatalf("a new engine that knows of the table has %v", problems)
	}
}

// testNeeds checks that the engine captures and indexes no more than it must.
func (s *server) testNeeds(t *testing.T) {
	db := s.newDatabase(t, threeLevels+`CREATE TABLE other (id INT PRIMARY KEY);
		SET foreign_key_checks = 0; ALTER TABLE a ADD FOREIGN KEY (note) REFERENCES other (id) ON DELETE SET NULL;
		CREATE TABLE plain (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES other (id))`)
	for _, c := range []struct {
		followed          string
		rows              bool
		captured, indexed string
	}{
		{followed: "plain", rows: true},
		{followed: "b", captured: "a b"},
		{followed: "b", rows: true, captured: "a b", indexed: "b"},
		{followed: "c", captured: "a b c", indexed: "b"},
	} {
		engine, err := New(t.Context(), Config{
			Server: s.reader, Rows: c.rows, Followed: func(name binlog.TableName) bool { return name == db.table(c.followed) },
		})
		check(t, err)
		var captured, indexed []string
		for _, table := range engine.graph.sorted() {
			captured = append(captured, table.name.Table)
			if table.indexed {
				indexed = append(indexed, table.name.Table)
			}
		}
		if strings.Join(captured, " ") != c.captured || strings.Join(indexed, " ") != c.indexed {
			t.Errorf("%+v: captures %v and indexes %v", c, captured, indexed)
		}
	}
}
