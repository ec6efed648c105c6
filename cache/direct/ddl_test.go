package direct_test

import (
	"testing"

	"heaviside/test/testenv"
)

func testDDL(t *testing.T, server *testenv.Server) {
	f := newFixture(t, server, "CREATE TABLE item "+itemColumns+"; CREATE TABLE steady "+itemColumns)
	items, steady := f.items("item"), f.items("steady")
	f.start()
	for i, statements := range []string{
		"TRUNCATE item",
		"ALTER TABLE item ADD extra INT NOT NULL DEFAULT 7 FIRST",
		"ALTER TABLE item DROP name; ALTER TABLE item ADD name VARCHAR(40) NOT NULL DEFAULT 'new'",
		// This is how online migration tools work.
		`CREATE TABLE _item_gho LIKE item; ALTER TABLE _item_gho DROP extra; INSERT INTO _item_gho SELECT id, UPPER(name) FROM item;
			RENAME TABLE item TO _item_del, _item_gho TO item; DROP TABLE _item_del`,
		"RENAME TABLE item TO spare, steady TO item, spare TO steady",
		"DROP TABLE item; CREATE TABLE item (id BIGINT PRIMARY KEY) SELECT * FROM steady",
		"DROP DATABASE $; CREATE DATABASE $; USE $; CREATE TABLE item " + itemColumns + "; CREATE TABLE steady LIKE item",
	} {
		write := func(id int) {
			_, err := f.conn.ExecContext(f.context(), "INSERT INTO item (id, name) VALUES (?, 'item')", id)
			f.must(err)
			_, err = f.conn.ExecContext(f.context(), "INSERT INTO steady (id, name) VALUES (?, 'steady')", id+100)
			f.must(err)
		}
		write(2 * i)
		if i == 2 { // the table does not fit the struct between these two statements
			f.whileDisconnected(func() { f.exec(statements) })
		} else {
			f.exec(statements)
		}
		write(2*i + 1)
		f.expect(items, "item")
		f.expect(steady, "steady")
	}
}

func testHarmlessDDL(t *testing.T, server *testenv.Server) {
	f := newFixture(t, server, "CREATE TABLE item "+itemColumns+"; INSERT INTO item VALUES (1, 'one')")
	items := f.items("item")
	f.start()
	for _, statement := range []string{
		"ALTER TABLE item ADD INDEX (name)", "ALTER TABLE item ADD note TEXT FIRST", "CREATE TABLE other LIKE item", "TRUNCATE other",
	} {
		f.exec(statement + "; UPDATE item SET name = CONCAT(name, '+')")
		f.expect(items, "item")
	}
	f.expectNoReload()
}

func testDroppedTable(t *testing.T, server *testenv.Server) {
	f := newFixture(t, server, "CREATE TABLE item "+itemColumns+"; CREATE TABLE steady LIKE item; INSERT INTO item VALUES (1, 'one')")
	items, steady := f.items("item"), f.items("steady")
	f.start()
	f.exec("RENAME TABLE item TO away; INSERT INTO steady VALUES (1, 'goes on')")
	f.expect(steady, "steady")
	if status := items.Status(); items.Len() != 0 || status.Complete {
		t.Fatalf("the missing table has %d rows, and the status %+v", items.Len(), status)
	}
	f.exec("CREATE TABLE IF NOT EXISTS item LIKE away; INSERT INTO item VALUES (2, 'two')")
	f.expect(items, "item")
	if status := items.Status(); !status.Complete {
		t.Fatalf("the status is %+v", status)
	}
}

// While one table cannot be loaded again, no other table advances.
func testLockedTable(t *testing.T, server *testenv.Server) {
	f := newFixture(t, server, "CREATE TABLE item "+itemColumns+"; CREATE TABLE steady LIKE item; INSERT INTO item VALUES (1, 'one')")
	items, steady := f.items("item"), f.items("steady")
	f.start()
	f.exec("LOCK TABLES item WRITE, steady WRITE; TRUNCATE item; INSERT INTO steady VALUES (1, 'after the truncation')")
	f.awaitWaiting(steady, "locked")
	if items.Len() != 1 || steady.Len() != 0 {
		t.Fatalf("the maps have %d and %d rows, which the tables never had", items.Len(), steady.Len())
	}
	f.exec("UNLOCK TABLES")
	f.expect(items, "item")
	f.expect(steady, "steady")
}

func testMyISAM(t *testing.T, server *testenv.Server) {
	f := newFixture(t, server, "CREATE TABLE item "+itemColumns+" ENGINE=MyISAM; INSERT INTO item VALUES (1, 'one')")
	items := f.items("item")
	f.start()
	f.exec("INSERT INTO item VALUES (2, 'two')")
	f.expect(items, "item")
}

func testSystemVersioning(t *testing.T, server *testenv.Server) {
	f := newFixture(t, server, "CREATE TABLE item "+itemColumns+` /*M! WITH SYSTEM VERSIONING */;
		INSERT INTO item VALUES (1, 'one'), (2, 'two'), (3, 'three'); UPDATE item SET name = 'uno' WHERE id = 1`)
	items := f.items("item")
	f.start()
	f.exec("UPDATE item SET name = 'dos' WHERE id = 2; DELETE FROM item WHERE id = 3; UPDATE item SET id = 4 WHERE id = 1")
	f.expect(items, "item")
	f.expectNoReload()
}

func testMistakeBesideLockedTable(t *testing.T, server *testenv.Server) {
	f := newFixture(t, server, "CREATE TABLE item "+itemColumns+"; CREATE TABLE locked LIKE item")
	f.items("locked")
	f.items("item")
	f.start()
	f.exec("LOCK TABLES locked WRITE, item WRITE; TRUNCATE locked; ALTER TABLE item DROP name; LOCK TABLES locked WRITE")
	f.awaitFailure("Name")
}
