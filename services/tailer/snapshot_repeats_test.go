package tailer_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"heaviside/internal/sqlrows"
	"heaviside/services/tailer"
	"heaviside/services/tailer/commands"
)

// noRepeatsBesideWriters changes tables of each kind while they wait, are read, and are held back. The session does not end.
func noRepeatsBesideWriters(r *rig) {
	const rows = 200
	tables := []string{"ax", "b", "z_scanned", "z_walked", "z_x"}
	for _, table := range tables {
		r.createSized(fmt.Sprint(table, "=", rows))
	}
	r.createSized("z=0 zz=1")
	r.exec("ALTER TABLE z_scanned ADD k VARCHAR(9) NOT NULL DEFAULT 'k', DROP PRIMARY KEY, ADD PRIMARY KEY (id, k(3))")
	r.exec("ALTER TABLE z_x ADD twice INT AS (2 * v) VIRTUAL; INSERT INTO z_x (id) SELECT id FROM b; INSERT INTO ax SELECT * FROM b")
	r.useSnapshotMode(tailer.SnapshotMode{})
	r.cfg.SnapshotRate = 10 * rows
	unlock := r.startWithLockedTable()

	var stop atomic.Bool
	var writer sync.WaitGroup
	defer writer.Wait()
	defer stop.Store(true)
	conn, random := r.session(), rand.New(rand.NewPCG(5, 1))
	writer.Go(func() {
		for !stop.Load() {
			statement := []string{
				"INSERT IGNORE INTO %s (id) VALUES (%d)", "UPDATE %s SET v = 1 - v WHERE id = %d LIMIT 1",
				"UPDATE IGNORE %s SET id = -id WHERE id = %d LIMIT 1", "DELETE FROM %s WHERE id = %d LIMIT 1",
				"BEGIN; DELETE FROM %[1]s WHERE id = %[2]d; INSERT INTO %[1]s (id) VALUES (%[2]d); COMMIT",
			}[random.IntN(5)]
			statement = fmt.Sprintf(statement, tables[random.IntN(len(tables))], random.IntN(2*rows)-rows/2)
			if _, err := conn.ExecContext(r.t.Context(), statement); err != nil {
				r.t.Errorf("the writer was disturbed: %v", err)
				return
			}
		}
	})
	changes := 0
	all := r.placedUntil(func(row placedRow) bool {
		if row.Op != "r" {
			changes++
		}
		return changes >= 2*rows
	})
	unlock()
	all = append(all, r.placedUntilLast()...)
	stop.Store(true)
	writer.Wait()
	all = append(all, r.placed()...)

	reads := slices.DeleteFunc(slices.Clone(all), func(row placedRow) bool { return row.Op != "r" })
	for i, row := range reads {
		if place := row.Source.Snapshot; (place == "first") != (i == 0) || (place == "last") != (i == len(reads)-1) {
			r.t.Fatalf("row %d of %d is %s", i+1, len(reads), row)
		}
	}
	for _, table := range tables {
		r.wantEachRowOnce(table, all)
	}
}

// wantEachRowOnce replays a table by counting its rows. Each must come once, as r or c, and none of a table with no key may change before that.
func (r *rig) wantEachRowOnce(table string, all []placedRow) {
	r.t.Helper()
	hasKey := !strings.HasSuffix(table, "x")
	got, hasCome := map[counted]int{}, map[int]bool{}
	for _, row := range all {
		if row.Source.Table != table {
			continue
		}
		if hasKey && row.Op == "r" && hasCome[row.After.ID] {
			r.t.Fatalf("%s repeats a key", row)
		}
		if row.Before != nil && got[*row.Before] == 0 {
			if !hasKey || hasCome[row.Before.ID] {
				r.t.Fatalf("%s changes a row that was not sent", row)
			}
			continue
		}
		if row.Before != nil {
			got[*row.Before]--
		}
		if row.After != nil {
			got[*row.After]++
			hasCome[row.After.ID] = true
		}
	}
	r.must(sqlrows.Each(r.t.Context(), r.conn, "SELECT id, v FROM "+table, nil, func(result *sqlrows.Result) error {
		var row counted
		err := result.Scan(&row.ID, &row.V)
		got[row]--
		return err
	}))
	maps.DeleteFunc(got, func(_ counted, surplus int) bool { return surplus == 0 })
	if len(got) > 0 {
		r.t.Fatalf("the stream has these rows of %s too often, or too seldom: %v", table, got)
	}
}

// repeatsAfterDDL changes tables that wait. Only DDL that can change how a row is known makes the snapshot repeat it.
func repeatsAfterDDL(r *rig) {
	r.createSized("z=0 za=1 zb=1 zx=2")
	log := r.useSnapshotMode(tailer.SnapshotMode{})
	unlock := r.startWithLockedTable()
	r.exec("BEGIN; INSERT INTO za (id) VALUES (2), (3); DELETE FROM za WHERE id = 3; COMMIT; ALTER TABLE za ADD n INT")
	r.exec("INSERT INTO zb (id) VALUES (2); RENAME TABLE zb TO old; CREATE TABLE zb LIKE old; INSERT INTO old (id) VALUES (3); " +
		"DROP TABLE zb; RENAME TABLE old TO zb")
	r.exec("UPDATE zx SET v = 1 WHERE id = 2; ALTER TABLE zx ADD n INT")
	r.wantPlaced(r.placed(), "za2 c, za3 c, za3 d, zb2 c, old3 c, zx2 first, zx2 u")
	unlock()
	r.wantPlaced(r.placedUntilLast(), "za1 last_in, zb1 first_in, zb2 true, zb3 last_in, zx1 first_in, zx2 last")
	r.awaitLog(log, "no longer knows which of a table's rows have been sent")
}

// repeatsInANewSession pauses a full scan that has sent a row.
func repeatsInANewSession(r *rig) {
	r.createSized("ax=2 z=0 za=1")
	log := r.useSnapshotMode(tailer.SnapshotMode{})
	unlock := r.startWithLockedTable()
	r.exec("UPDATE ax SET v = 1 WHERE id = 1; INSERT INTO za (id) VALUES (2)")
	r.wantPlaced(r.placed(), "ax1 first, ax1 u, za2 c")
	r.command(commands.Pause, "", commands.Done, "")
	unlock()
	r.command(commands.Resume, "", commands.Done, "")
	r.wantPlaced(r.placedUntilLast(), "ax1 first_in, ax2 last_in, za1 first_in, za2 last")
	r.awaitLog(log, `gets them twice" table=`+r.name+".ax rows=1")
}
