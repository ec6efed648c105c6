package tailer_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"heaviside/binlog/format/debezium"
	"heaviside/binlog/format/debezium/settings"
	"heaviside/binlog/format/debezium/settings/settingstest"
	"heaviside/services/tailer"
)

// useDebezium makes the tailer write Debezium's messages about rows, with no schemas. more has further properties' names and values.
func (r *rig) useDebezium(more ...string) {
	values := map[string]string{
		"topic.prefix": r.name, "include.schema.changes": "false", "tombstones.on.delete": "false",
		"key.converter": "org.apache.kafka.connect.json.JsonConverter", "key.converter.schemas.enable": "false",
		"value.converter": "org.apache.kafka.connect.json.JsonConverter", "value.converter.schemas.enable": "false",
	}
	for pair := range slices.Chunk(more, 2) {
		values[pair[0]] = pair[1]
	}
	properties := settings.New(values)
	r.cfg.Debezium = debezium.ReadOptions(properties)
	r.must(settingstest.FirstFault(properties))
}

// useSnapshotMode makes the next tailer a connector, and returns its log.
func (r *rig) useSnapshotMode(mode tailer.SnapshotMode) *logBuffer {
	r.useDebezium()
	r.cfg.Connector = &tailer.Connector{Snapshots: mode}
	r.cfg.Bootstrapper, r.cfg.SchemaDatabase = tailer.BootstrapNone, ""
	return r.captureLog()
}

// placedRow is one of Debezium's messages about a table that has the column id, and may have v.
type placedRow struct {
	Op            string
	Before, After *counted
	Source        struct {
		Table, Snapshot, File string
		Pos                   uint64
	}
}

// String is the short form that tests compare, such as "t1 first" or "t1 u".
func (p placedRow) String() string {
	switch p.Op {
	case "r":
		return fmt.Sprintf("%s%d %s", p.Source.Table, p.After.ID, strings.TrimSuffix(p.Source.Snapshot, "_data_collection"))
	case "d":
		return fmt.Sprintf("%s%d d", p.Source.Table, p.Before.ID)
	default:
		return fmt.Sprintf("%s%d %s", p.Source.Table, p.After.ID, p.Op)
	}
}

// placedUntil is [rig.until] for Debezium's messages.
func (r *rig) placedUntil(last func(placedRow) bool) (rows []placedRow) {
	r.t.Helper()
	r.until(func(m message) bool {
		var row placedRow
		r.must(json.Unmarshal(m.record.Value, &row))
		rows = append(rows, row)
		return last(row)
	})
	return rows
}

func (r *rig) placedUntilLast() []placedRow {
	r.t.Helper()
	return r.placedUntil(func(row placedRow) bool { return row.Source.Snapshot == "last" })
}

// placed is [rig.messages] for Debezium's messages. It leaves the fence empty, so that no snapshot has a row of it.
func (r *rig) placed() []placedRow {
	r.t.Helper()
	r.exec("BEGIN; INSERT INTO fence VALUES (0); DELETE FROM fence; COMMIT")
	rows := r.placedUntil(func(row placedRow) bool { return row.Source.Table == "fence" && row.Op == "d" })
	return rows[:len(rows)-2]
}

func (r *rig) wantPlaced(rows []placedRow, want string) {
	r.t.Helper()
	var got []string
	for _, row := range rows {
		got = append(got, row.String())
	}
	if text := strings.Join(got, ", "); text != want {
		r.t.Fatalf("\n got: %.2000s\nwant: %s", text, want)
	}
}

// createSized creates tables with so many rows, from a list such as "a=0 b=3". A name that ends in x gets no key.
func (r *rig) createSized(list string) {
	for entry := range strings.FieldsSeq(list) {
		table, rows, _ := strings.Cut(entry, "=")
		key := "PRIMARY KEY"
		if strings.HasSuffix(table, "x") {
			key = ""
		}
		r.exec(fmt.Sprintf("CREATE TABLE %s (id INT %s, v INT NOT NULL DEFAULT 0)", table, key))
		r.exec(fmt.Sprintf("INSERT INTO %s (id) WITH RECURSIVE n (id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < %s) "+
			"SELECT id FROM n WHERE id <= %[2]s", table, rows))
	}
}

// placesOfSmallTables has what Debezium 3.7.1 sends for tables of these sizes. The empty table fence is among them.
func placesOfSmallTables(r *rig) {
	for tables, want := range map[string]string{
		"a=1":                  "a1 last",
		"a=1 b=1":              "a1 first, b1 last",
		"a=0 b=3 z=1":          "b1 first_in, b2 true, b3 last_in, z1 last",
		"a=2 b=1 cx=3 dx=0":    "a1 first, a2 last_in, b1 last_in, cx1 first_in, cx2 true, cx3 last",
		"Z=1 _b_old=1 a=2":     "Z1 first, _b_old1 last_in, a1 first_in, a2 last",
		"ax=2 filtered=20 z=0": "ax1 first, ax2 last",
	} {
		r := newRig(r.t, r.db)
		r.createSized(tables)
		r.filter("exclude: DB.filtered.v=0")
		r.useSnapshotMode(tailer.SnapshotMode{})
		r.cfg.SnapshotReaders = 1 // a scan in reserve must not keep the only connection
		r.start()
		rows := r.placedUntilLast()
		r.wantPlaced(append(rows, r.placed()...), want)
		if source := rows[0].Source; source.File == "" || source.Pos == 0 {
			r.t.Errorf("a row's position is %s:%d", source.File, source.Pos)
		}
		r.must(r.stop())
	}
}

// placesBesideWriters restarts the tailer again and again, while several readers share a table that is being written.
func placesBesideWriters(r *rig) {
	const rows = 2000
	r.fill(rows)
	r.createSized("a=2 z=0")
	r.useSnapshotMode(tailer.SnapshotMode{})
	r.cfg.SnapshotRate = rows
	stopWriters := r.startWriters(rows)
	var all []placedRow
	for range 3 {
		r.start()
		read := 0
		all = append(all, r.placedUntil(func(row placedRow) bool {
			if row.Op == "r" {
				read++
			}
			return read == rows/20
		})...)
		r.must(r.stop())
	}
	r.start()
	all = append(all, r.placedUntilLast()...)
	stopWriters()
	all = append(all, r.placed()...)

	reads := slices.DeleteFunc(slices.Clone(all), func(row placedRow) bool { return row.Op != "r" })
	var ends []string
	for i, row := range reads {
		if row.Source.Snapshot != "true" {
			ends = append(ends, fmt.Sprint(i, row.Source.Table, row.Source.Snapshot))
		}
	}
	want := []string{"0afirst", "1alast_in_data_collection", "2tfirst_in_data_collection", fmt.Sprint(len(reads)-1, "tlast")}
	if !slices.Equal(ends, want) {
		r.t.Errorf("the ends are %q; want %q", ends, want)
	}
	r.wantUpsertsEqualTable(all)
}

// wantUpsertsEqualTable applies the messages of t by key. No row may be read twice, or be older or newer than its place among the changes.
func (r *rig) wantUpsertsEqualTable(all []placedRow) {
	r.t.Helper()
	got, wasRead := map[int]int{}, map[int]bool{}
	for _, row := range all {
		if row.Source.Table != "t" {
			continue
		}
		old := row.Before
		if row.Op == "r" {
			if wasRead[row.After.ID] {
				r.t.Fatalf("%s was sent twice", row)
			}
			wasRead[row.After.ID] = true
			old = row.After
		}
		if old != nil {
			if v, isKnown := got[old.ID]; isKnown && v != old.V {
				r.t.Fatalf("%s has v=%d, which does not follow from v=%d", row, old.V, v)
			}
			delete(got, old.ID)
		}
		if row.After != nil {
			got[row.After.ID] = row.After.V
		}
	}
	if want := r.tableRows(); !maps.Equal(got, want) {
		r.t.Fatalf("the stream gives %d rows and the table has %d, or their values differ", len(got), len(want))
	}
}

// startWithLockedTable starts an initial snapshot that waits at the table z, with the rows of the tables before it in reserve.
func (r *rig) startWithLockedTable() (unlock func()) {
	locker := r.session()
	_, err := locker.ExecContext(r.t.Context(), "LOCK TABLES z WRITE")
	r.must(err)
	r.start()
	r.awaitWaitForLock()
	return func() {
		_, err := locker.ExecContext(r.t.Context(), "UNLOCK TABLES")
		r.must(err)
	}
}

func (r *rig) awaitWaitForLock() {
	r.eventually(func() error {
		const query = "SELECT 1 FROM information_schema.processlist WHERE state LIKE 'Waiting for table%' AND INSTR(info, ?) LIMIT 1"
		return r.conn.QueryRowContext(r.t.Context(), query, r.table("z").SQL()).Scan(new(int))
	})
}

// reserveStaysCurrent changes rows that are held back. They must also outlast a restart and DDL.
func reserveStaysCurrent(r *rig) {
	r.createSized("ax=3 t=4 z=0")
	r.useSnapshotMode(tailer.SnapshotMode{})
	unlock := r.startWithLockedTable()
	r.must(r.stop())
	unlock()
	unlock = r.startWithLockedTable()
	r.exec("UPDATE ax SET v = 1 WHERE id = 3; ALTER TABLE t ADD n INT; UPDATE t SET v = 7 WHERE id = 3; DELETE FROM t WHERE id = 4")
	all := r.placed()
	unlock()
	all = append(all, r.placedUntilLast()...)
	r.wantPlaced(all, "ax3 first, ax3 u, t3 u, t4 d, ax1 true, ax2 last_in, t1 first_in, t2 true, t3 last")
	r.wantUpsertsEqualTable(all)
}

// reserveIsDeleted leaves no row that could be the last.
func reserveIsDeleted(r *rig) {
	r.createSized("a=1 t=16 z=0")
	log := r.useSnapshotMode(tailer.SnapshotMode{})
	unlock := r.startWithLockedTable()
	r.exec("DELETE FROM t")
	r.wantPlaced(r.placed()[:2], "a1 first, t1 d")
	unlock()
	r.awaitLog(log, "has ended with no row marked as its last")
	r.wantPlaced(r.placed(), "")
}

// placesUnderSnapshotOption is for --format=debezium, which has no snapshot.mode.
func placesUnderSnapshotOption(r *rig) {
	r.createSized("a=1 other=1 t=2")
	r.useDebezium()
	r.cfg.SnapshotOnce.Names = append(r.cfg.SnapshotOnce.Names, r.table("a"))
	r.cfg.Snapshot.Names = append(r.cfg.Snapshot.Names, r.table("t"))
	r.start()
	r.wantPlaced(r.placedUntilLast(), "a1 first, t1 first_in, t2 last")
	r.exec("ALTER TABLE t ADD n INT DEFAULT 5")
	r.wantPlaced(r.placedUntil(func(row placedRow) bool { return row.After.ID == 2 }), "t1 incremental, t2 incremental")
}
