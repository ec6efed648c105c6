package tailer_test

import (
	"strings"
	"testing"

	"heaviside/binlog"
	"heaviside/internal/javaregex"
	"heaviside/services/tailer"
	"heaviside/services/tailer/commands"
)

func TestInitialSnapshots(t *testing.T) {
	onEachServer(t, map[string]func(*rig){
		"small tables": placesOfSmallTables, "beside writers": placesBesideWriters, "snapshot option": placesUnderSnapshotOption,
		"reserve stays current": reserveStaysCurrent, "reserve is deleted": reserveIsDeleted,
		"no repeats": noRepeatsBesideWriters, "repeats after DDL": repeatsAfterDDL, "repeats in a new session": repeatsInANewSession,
		"initial": modeInitial, "no_data": modeNoData, "initial_only": modeInitialOnly, "always": modeAlways,
		"when_needed": modeWhenNeeded, "recovery": modeRecovery, "lists": modeWithLists, "given position": modeFromGivenPosition,
	})
}

func (r *rig) restartAfter(statements string) {
	r.t.Helper()
	r.must(r.stop())
	r.exec(statements)
	r.start()
}

func (r *rig) wantInitialSnapshots(log *logBuffer, want int) {
	r.t.Helper()
	if got := strings.Count(log.String(), "the initial snapshot begins"); got != want {
		r.t.Fatalf("%d initial snapshots have begun; want %d", got, want)
	}
}

func modeInitial(r *rig) {
	r.createSized("a=1 hidden=1")
	r.filter("exclude: DB.hidden")
	log := r.useSnapshotMode(tailer.SnapshotMode{})
	r.start()
	r.wantPlaced(r.placedUntilLast(), "a1 last")
	r.createSized("b=1")
	r.exec("RENAME TABLE a TO c")
	r.wantPlaced(r.placed(), "b1 c")
	r.filter("")
	r.restartAfter("DELETE FROM c")
	r.wantPlaced(r.placed(), "c1 d")
	r.wantInitialSnapshots(log, 1)

	r.command(commands.Snapshot, "DB.b", commands.Done, "")
	r.wantPlaced(r.placedUntil(func(placedRow) bool { return true }), "b1 incremental")
	r.command(commands.Resync, "", commands.Done, "")
	r.wantPlaced(r.placedUntilLast(), "b1 first, hidden1 last")
}

func modeNoData(r *rig) {
	r.createSized("a=1")
	log := r.useSnapshotMode(tailer.SnapshotMode{NoData: true})
	r.start()
	r.wantPlaced(r.placed(), "")
	r.wantInitialSnapshots(log, 0)
	log = r.useSnapshotMode(tailer.SnapshotMode{}) // there is a position now
	r.restartAfter("DELETE FROM a")
	r.wantPlaced(r.placed(), "a1 d")
	r.wantInitialSnapshots(log, 0)
}

func modeInitialOnly(r *rig) {
	r.createSized("a=2 z=1 zz=1")
	log := r.useSnapshotMode(tailer.SnapshotMode{NoChanges: true})
	unlock := r.startWithLockedTable()
	r.exec("REPLACE INTO a VALUES (1, 5); ALTER TABLE zz ADD n INT FIRST; INSERT INTO zz (id) VALUES (2)")
	unlock()
	r.wantPlaced(r.placedUntilLast(), "a1 first, a2 last_in, z1 last_in, zz1 first_in, zz2 last")
	r.restartAfter("DELETE FROM z")
	r.wantInitialSnapshots(log, 1)
	r.awaitLog(log, "sends no changes")
	r.wantNothingNew()

	r.useSnapshotMode(tailer.SnapshotMode{})
	r.restartAfter("DO 1")
	r.wantPlaced(r.placed(), "a1 u, zz2 c, z1 d")
}

func modeAlways(r *rig) {
	r.createSized("a=2")
	log := r.useSnapshotMode(tailer.SnapshotMode{AtEachStart: true})
	r.start()
	r.wantPlaced(r.placedUntilLast(), "a1 first, a2 last")
	r.command(commands.Pause, "", commands.Done, "")
	r.command(commands.Resume, "", commands.Done, "") // a new session is no new start
	r.wantPlaced(r.placed(), "")
	r.wantInitialSnapshots(log, 1)

	r.restartAfter("UPDATE a SET id = 3 WHERE id = 1") // the snapshot begins after this, and so has the row
	r.wantPlaced(r.placedUntilLast(), "a1 d, a3 c, a2 first, a3 last")
	r.must(r.stop())
	r.exec("UPDATE a SET v = 1") // with GTIDs, a purge makes no gap unless something is missed
	r.purge()
	r.start()
	r.wantPlaced(r.placedUntilLast(), "a2 first, a3 last")
}

func modeWhenNeeded(r *rig) {
	r.createSized("a=1")
	log := r.useSnapshotMode(tailer.SnapshotMode{WhenNeeded: true})
	r.start()
	r.wantPlaced(r.placedUntilLast(), "a1 last")
	r.restartAfter("INSERT INTO a (id) VALUES (2)")
	r.wantPlaced(r.placed(), "a2 c")
	r.wantInitialSnapshots(log, 1)
	r.must(r.stop())
	r.exec("UPDATE a SET v = 1")
	r.purge()
	r.start()
	r.wantPlaced(r.placedUntilLast(), "a1 first, a2 last")

	// A row that cannot be sent is no reason to skip others.
	r.exec("SET binlog_row_image = MINIMAL; UPDATE a SET v = 2")
	r.wantStop("binlog_row_image")
	r.wantInitialSnapshots(log, 2)
}

// modeFromGivenPosition also has a TRUNCATE that later DDL leaves with no definition.
func modeFromGivenPosition(r *rig) {
	r.createSized("a=1 b=1")
	server, err := binlog.Connect(r.t.Context(), r.cfg.Source)
	r.must(err)
	defer server.Close()
	end, err := server.End(r.t.Context())
	r.must(err)
	r.exec("DELETE FROM a; TRUNCATE b; ALTER TABLE b DROP v")

	log := r.useSnapshotMode(tailer.SnapshotMode{})
	r.useDebezium("skipped.operations", "none")
	r.cfg.InitPosition = binlog.Point{File: end.File, Offset: end.Offset}
	r.launch()
	r.wantStop(r.name+".b was truncated", "not known")
	r.wantPlaced(r.placedUntil(func(placedRow) bool { return true }), "a1 d")
	r.wantInitialSnapshots(log, 0)
}

func modeRecovery(r *rig) {
	r.useSnapshotMode(tailer.SnapshotMode{NoData: true, NeedsPosition: true})
	r.launch()
	r.wantStop("snapshot.mode=recovery", "there is neither")
	r.useSnapshotMode(tailer.SnapshotMode{NoData: true})
	r.start()
	r.useSnapshotMode(tailer.SnapshotMode{NoData: true, NeedsPosition: true})
	r.restartAfter("CREATE TABLE a SELECT 1 id")
	r.wantPlaced(r.placed(), "a1 c")
}

// modeWithLists also corrects a condition that the server has refused.
func modeWithLists(r *rig) {
	r.createSized("a=3 b=1 c=2 d=1")
	list := func(text string) javaregex.List {
		parsed, err := javaregex.ParseList(text)
		r.must(err)
		return parsed
	}
	mode := tailer.SnapshotMode{Tables: list(`.*\.[A-C]`), Order: list(`.*\.c,.*`), Where: map[string]string{r.name + ".a": "misspelt < 3"}}
	r.useSnapshotMode(mode)
	r.launch()
	r.wantStop(r.name+".a", "misspelt")
	mode.Where = map[string]string{r.name + ".a": "id < 3", r.name + ".b": "id > 1"}
	r.useSnapshotMode(mode)
	r.start()
	r.wantPlaced(r.placedUntilLast(), "c1 first, c2 last_in, a1 first_in, a2 last")
}
