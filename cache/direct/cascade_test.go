package direct_test

import (
	"maps"
	"testing"

	"heaviside/cache/live"
	"heaviside/test/testenv"
)

// Only the last level of a chain is followed.
func testCascades(t *testing.T, server *testenv.Server) {
	f := newFixture(t, server, `CREATE TABLE top (id BIGINT PRIMARY KEY);
		CREATE TABLE middle (id BIGINT PRIMARY KEY, top BIGINT, FOREIGN KEY (top) REFERENCES top (id) ON DELETE CASCADE);
		CREATE TABLE leaf (id BIGINT PRIMARY KEY, middle BIGINT, FOREIGN KEY (middle) REFERENCES middle (id) ON DELETE SET NULL ON UPDATE CASCADE);
		INSERT INTO top VALUES (1), (2); INSERT INTO middle VALUES (10, 1), (20, 2); INSERT INTO leaf VALUES (100, 10), (200, 20)`)
	type leaf struct {
		Middle int64 `db:",nullzero"`
	}
	leaves := live.Table[int64, leaf](f.db, f.name+".leaf")
	f.start()
	f.exec("INSERT INTO leaf VALUES (101, 10), (201, 20); DELETE FROM top WHERE id = 1; UPDATE middle SET id = 21")
	f.catchUp()
	want := map[int64]leaf{100: {}, 101: {}, 200: {21}, 201: {21}}
	if got := maps.Collect(leaves.All()); !maps.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}

	f.whileDisconnected(func() { f.exec("DELETE FROM top") })
	f.catchUp()
	if got, _ := leaves.Get(200); got != (leaf{}) {
		t.Fatalf("after a cascade in a backlog, got %v", got)
	}
	f.expectNoReload()
}

func testNewForeignKey(t *testing.T, server *testenv.Server) {
	f := newFixture(t, server, "CREATE TABLE item "+itemColumns+`; CREATE TABLE parent (id BIGINT PRIMARY KEY);
		INSERT INTO parent VALUES (1), (2), (3); INSERT INTO item VALUES (1, 'one'), (2, 'two'), (3, 'three')`)
	items := f.items("item")
	f.start()
	f.exec("ALTER TABLE item ADD CONSTRAINT fk FOREIGN KEY (id) REFERENCES parent (id) ON DELETE CASCADE")
	f.expect(items, "item")
	f.exec("DELETE FROM parent WHERE id = 1")
	f.expect(items, "item")

	// The key that caused this cascade is gone by the time that the source reads it.
	f.whileDisconnected(func() {
		f.exec("DELETE FROM parent WHERE id = 2; ALTER TABLE item DROP FOREIGN KEY fk; DELETE FROM parent")
	})
	f.expect(items, "item")
}

// The key indexes from before an outage must not outlive the keys, or the binlog, that they were built on.
func testCascadesDuringOutage(t *testing.T, server *testenv.Server) {
	const addKey = "ALTER TABLE middle ADD CONSTRAINT up FOREIGN KEY (top) REFERENCES top (id) ON DELETE CASCADE"
	for _, during := range []string{
		"DELETE FROM top WHERE id = 1; ALTER TABLE middle DROP FOREIGN KEY up; INSERT INTO top VALUES (1); " + addKey,
		"SET foreign_key_checks = 0; TRUNCATE middle; INSERT INTO middle VALUES (10, 2), (20, 1); SET foreign_key_checks = 1",
		"SET binlog_format = STATEMENT; UPDATE middle SET top = 3 - top; SET binlog_format = ROW",
	} {
		f := newFixture(t, server, `CREATE TABLE top (id BIGINT PRIMARY KEY); CREATE TABLE middle (id BIGINT PRIMARY KEY, top BIGINT);
			CREATE TABLE item (id BIGINT PRIMARY KEY, name TEXT, FOREIGN KEY (id) REFERENCES middle (id) ON DELETE CASCADE);
			INSERT INTO top VALUES (1), (2); INSERT INTO middle VALUES (10, 1), (20, 2); INSERT INTO item VALUES (10, 'a'), (20, 'b'); `+addKey)
		items := f.items("item")
		f.start()
		f.whileDisconnected(func() { f.exec(during) })
		f.expect(items, "item")
		f.exec("DELETE FROM top WHERE id = 2")
		f.expect(items, "item")
	}
}

// A table waits for the keys of its parent, which is locked.
func testLockedKeys(t *testing.T, server *testenv.Server) {
	f := newFixture(t, server, `CREATE TABLE top (id BIGINT PRIMARY KEY);
		CREATE TABLE middle (id BIGINT PRIMARY KEY, FOREIGN KEY (id) REFERENCES top (id) ON DELETE CASCADE);
		CREATE TABLE item (id BIGINT PRIMARY KEY, name TEXT, FOREIGN KEY (id) REFERENCES middle (id) ON DELETE CASCADE)`)
	locker := f.connect()
	f.newTripwire().set(f.laterOn(locker, "LOCK TABLES middle WRITE"), openingRead)
	items := f.items("item")
	started, ctx := make(chan error, 1), f.context()
	go func() { started <- f.db.Start(ctx) }()
	f.awaitWaiting(items, "are not loaded yet: snapshot")
	f.laterOn(locker, "UNLOCK TABLES")()
	f.must(<-started)
}

const itemsWithParents = `CREATE TABLE parent (id BIGINT PRIMARY KEY, doc JSON);
	CREATE TABLE item (id BIGINT PRIMARY KEY, name VARCHAR(9), FOREIGN KEY (id) REFERENCES parent (id) ON DELETE CASCADE);
	INSERT INTO parent VALUES (1, '{}'), (2, JSON_OBJECT('n', 1, 'filler', REPEAT('x', 200))); INSERT INTO item VALUES (1, 'a'), (2, 'b')`

// DDL has the keys read again, which the account may no longer do.
func testDDLUnderRevokedGrant(t *testing.T, server *testenv.Server) {
	for _, ddl := range []string{"ALTER TABLE item ADD INDEX (name)", "ALTER TABLE parent COMMENT 'x'"} {
		f := newFixture(t, server, itemsWithParents)
		items := f.items("item")
		f.start()
		f.exec("REVOKE SELECT ON $.* FROM $; " + ddl + "; DELETE FROM parent WHERE id = 1")
		f.awaitWaiting(items, "GRANT SELECT")
		f.exec("GRANT SELECT ON $.* TO $")
		f.expect(items, "item")
		f.exec("DELETE FROM parent")
		f.expect(items, "item")
	}
}

// The update logs a diff without the document, which only the parent's own map would need.
func testPartialJSONInParent(t *testing.T, server *testenv.Server) {
	f := newFixture(t, server, itemsWithParents)
	items := f.items("item")
	f.start()
	f.exec(`SET binlog_row_image = MINIMAL /*!80003 , binlog_row_value_options = PARTIAL_JSON */;
		UPDATE parent SET doc = JSON_SET(doc, CONCAT(CHAR(36 USING utf8mb4), '.n'), 2) WHERE id = 2; DELETE FROM parent WHERE id = 1;
		SET binlog_row_image = DEFAULT /*!80003 , binlog_row_value_options = DEFAULT */`)
	f.expect(items, "item")
	f.expectNoReload()
}
