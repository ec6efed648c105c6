package direct_test

import (
	"maps"
	"reflect"
	"testing"
	"time"

	"heaviside/cache/live"
	"heaviside/test/testenv"
)

// With partial images, a map that followed the changes must equal one that is loaded afterwards.
func testPartialImages(t *testing.T, server *testenv.Server) {
	type wide struct {
		ID, Number, Doubled   int64
		Name, Size, Price     string
		Flags                 []string
		Note, Body            *string
		Raw                   []byte
		Day, Created, Updated time.Time
		Ratio                 float64
		On                    bool `db:"is_on"`
	}
	f := newFixture(t, server, `CREATE TABLE wide (id BIGINT AUTO_INCREMENT PRIMARY KEY, number BIGINT NOT NULL DEFAULT -5,
		doubled BIGINT AS (2 * number) STORED, tripled BIGINT AS (3 * number) VIRTUAL,
		name VARCHAR(20) CHARSET latin1 NOT NULL DEFAULT 'süß', size ENUM('s', 'm', 'l') DEFAULT 'm', price DECIMAL(6, 2) DEFAULT 1.5,
		flags SET('a', 'b', 'c') DEFAULT 'a,c', note VARCHAR(20), body TEXT, raw BINARY(3) DEFAULT 0xFF01, day DATE DEFAULT '2020-02-29',
		created TIMESTAMP(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6), updated DATETIME(6) DEFAULT NOW(6) ON UPDATE NOW(6),
		ratio FLOAT DEFAULT 0.1, is_on BIT(1) DEFAULT b'1')`)
	followed := live.Table[int64, wide](f.db, f.name+".wide")
	f.start()
	for _, image := range []string{"MINIMAL", "NOBLOB"} {
		f.exec("SET binlog_row_image = " + image + `;
			INSERT INTO wide (note) VALUES ('first'), ('second'); INSERT INTO wide () VALUES ();
			INSERT INTO wide (id, number, body) VALUES (100, 4, 'long'), (101, 5, 'longer'), (102, 6, 'longest');
			UPDATE wide SET number = 9 WHERE id = 100; UPDATE wide SET id = id + 1000 WHERE id >= 100 ORDER BY id DESC;
			INSERT INTO wide (id, name, body) VALUES (50, 'old', 'old') ON DUPLICATE KEY UPDATE name = 'updated';
			/* a comment */ REPLACE INTO wide (id, note) VALUES (1101, 'replaced'); DELETE FROM wide WHERE id = 1102`)
		f.catchUp()
		fresh := f.newDB()
		loaded := live.Table[int64, wide](fresh, f.name+".wide")
		f.must(fresh.Start(f.context()))
		if got, want := maps.Collect(followed.All()), maps.Collect(loaded.All()); !reflect.DeepEqual(got, want) {
			t.Fatalf("with %s images the map has\n%+v\nand a load gives\n%+v", image, got, want)
		}
		fresh.Close()
	}
	f.expectNoReload()
}

// An insert in a backlog took the default of its time, and not today's.
func testChangedDefault(t *testing.T, server *testenv.Server) {
	f := newFixture(t, server, `CREATE TABLE item (id BIGINT PRIMARY KEY, name VARCHAR(9) NOT NULL DEFAULT 'first');
		SET binlog_row_image = MINIMAL`)
	items := f.items("item")
	f.start()
	f.whileDisconnected(func() { f.exec("INSERT INTO item (id) VALUES (1); ALTER TABLE item ALTER name SET DEFAULT 'second'") })
	f.expect(items, "item")
	f.awaitLog("DDL may have changed since")

	f.exec("INSERT INTO item (id) VALUES (2)")
	f.expect(items, "item")
	f.exec("ALTER TABLE item ALTER name SET DEFAULT 'third'; INSERT INTO item (id) VALUES (3)")
	f.expect(items, "item")

	f.exec("ALTER TABLE item ALTER name SET DEFAULT 'fourth'; BEGIN; INSERT INTO item (id) VALUES (4); DELETE FROM item; COMMIT")
	f.expect(items, "item")
}

// MariaDB leaves a virtual column out of a minimal image.
func testVirtualColumn(t *testing.T, server *testenv.Server) {
	f := newFixture(t, server, `CREATE TABLE item (id BIGINT PRIMARY KEY, word VARCHAR(9), name VARCHAR(9) AS (UPPER(word)) VIRTUAL);
		INSERT INTO item (id, word) VALUES (1, 'one')`)
	items := f.items("item")
	f.start()
	f.exec("INSERT INTO item (id, word) VALUES (2, 'two'); UPDATE item SET word = 'uno' WHERE id = 1")
	f.expect(items, "item")
	f.expectNoReload()

	f.exec("SET binlog_row_image = MINIMAL; INSERT INTO item (id, word) VALUES (3, 'three')")
	f.expect(items, "item")
	f.exec("UPDATE item SET word = 'dos' WHERE id = 2")
	f.expect(items, "item")
}

// The update that a REPLACE's trigger makes must not be taken for a replacement.
func testReplaceWithTrigger(t *testing.T, server *testenv.Server) {
	f := newFixture(t, server, `CREATE TABLE item (id BIGINT PRIMARY KEY, name VARCHAR(9) NOT NULL DEFAULT 'default', uses INT);
		CREATE TABLE other (id BIGINT PRIMARY KEY); INSERT INTO item VALUES (1, 'one', 0);
		CREATE TRIGGER count_uses AFTER INSERT ON other FOR EACH ROW UPDATE item SET uses = uses + 1`)
	items := f.items("item")
	f.start()
	f.exec("SET binlog_row_image = MINIMAL; REPLACE INTO other VALUES (1)")
	f.expect(items, "item")
}

func testUnloggedRow(t *testing.T, server *testenv.Server) {
	f := newFixture(t, server, "CREATE TABLE item (id BIGINT PRIMARY KEY, name TEXT, uses INT)")
	items := f.items("item")
	f.start()
	f.exec(`SET sql_log_bin = 0; INSERT INTO item VALUES (1, 'one', 0);
		SET sql_log_bin = 1, binlog_row_image = MINIMAL; UPDATE item SET uses = 1`)
	f.expect(items, "item")
}
