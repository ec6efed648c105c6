package tailer_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"heaviside/internal/sqlrows"
)

// childRow is a row of the tables in this file. P is 0 for NULL.
type childRow struct{ ID, P, V int }

// childCopy is a consumer's copy of a table, by the rows' ids.
type childCopy map[int]childRow

// apply follows the rules in docs/snapshots.md.
func (c childCopy) apply(r *rig, m message) {
	var data, old childRow
	r.must(json.Unmarshal(m.Data, &data))
	if m.Old != nil {
		r.must(json.Unmarshal(m.Old, &old))
	}
	switch m.Type {
	case "bootstrap-start":
		clear(c)
	case "bootstrap-insert", "insert", "update":
		c[data.ID] = data
	case "delete":
		delete(c, data.ID)
	case "cascade-delete":
		maps.DeleteFunc(c, func(_ int, held childRow) bool { return held.P == data.P })
	case "cascade-update":
		for id, held := range c {
			if held.P == old.P {
				c[id] = childRow{ID: id, P: data.P, V: held.V}
			}
		}
	}
}

func (r *rig) readChildren(query string) childCopy {
	rows := childCopy{}
	r.must(sqlrows.Each(r.t.Context(), r.conn, query, nil, func(result *sqlrows.Result) error {
		var read childRow
		err := result.Scan(&read.ID, &read.P, &read.V)
		rows[read.ID] = read
		return err
	}))
	return rows
}

// keepWriting runs step again and again, until the function that it returns is called.
func (r *rig) keepWriting(step func() error) (stop func()) {
	var stopped atomic.Bool
	var writer sync.WaitGroup
	writer.Go(func() {
		for !stopped.Load() {
			if err := step(); err != nil {
				r.t.Errorf("the writer was disturbed: %v", err)
				return
			}
		}
	})
	stop = func() {
		stopped.Store(true)
		writer.Wait()
	}
	r.t.Cleanup(stop)
	return stop
}

// cascadesDuringSnapshots slows down the snapshots of four kinds of table, while a writer deletes, renumbers and restores their parents.
func cascadesDuringSnapshots(r *rig) {
	const rows, parents = 1500, 300
	definitions := map[string]string{
		"walked":  "PRIMARY KEY (id), FOREIGN KEY (p) REFERENCES parent (id) " + cascadeBoth,
		"nulled":  "PRIMARY KEY (id), FOREIGN KEY (p) REFERENCES parent (id) ON DELETE SET NULL ON UPDATE CASCADE",
		"scanned": "PRIMARY KEY (id, tag(1)), FOREIGN KEY (p) REFERENCES parent (id) " + cascadeBoth,
		"moved":   "PRIMARY KEY (p, id), UNIQUE (id), FOREIGN KEY (p) REFERENCES parent (id) " + cascadeBoth,
	}
	tables := slices.Sorted(maps.Keys(definitions))
	r.fill(rows)
	r.exec(fmt.Sprintf("CREATE TABLE parent (id INT PRIMARY KEY) SELECT id FROM t WHERE id <= %d", parents))
	for table, keys := range definitions {
		r.exec(fmt.Sprintf("CREATE TABLE %s (id INT, p INT, v INT, tag CHAR(2) NOT NULL DEFAULT '', %s)", table, keys),
			fmt.Sprintf("INSERT INTO %s (id, p, v) SELECT id, id %% %d + 1, 0 FROM t", table, parents))
	}
	r.snapshotOf(tables...)
	r.cfg.SnapshotRate = 4 * rows

	conn, random := r.session(), rand.New(rand.NewPCG(5, 1))
	stopWriting := r.keepWriting(func() error {
		parent, other, id := random.IntN(2*parents)+1, random.IntN(2*parents)+1, random.IntN(rows)+1
		table := tables[random.IntN(len(tables))]
		statement := []string{
			fmt.Sprintf("DELETE FROM parent WHERE id = %d; INSERT INTO parent VALUES (%[1]d)", parent),
			fmt.Sprintf("UPDATE IGNORE parent SET id = %d WHERE id = %d", other, parent),
			fmt.Sprintf("UPDATE IGNORE %s SET p = %d, v = v + 1 WHERE id = %d", table, parent, id),
			fmt.Sprintf("INSERT IGNORE INTO %s (id, p, v) VALUES (%d, %d, 0)", table, id, parent),
		}[random.IntN(4)]
		_, err := conn.ExecContext(r.t.Context(), statement+"; DO SLEEP(0.002)")
		return err
	})
	r.start()
	var all []message
	for range tables {
		all = append(all, r.snapshot()...)
	}
	stopWriting()
	all = append(all, r.messages()...)

	for _, table := range tables {
		copied, types := childCopy{}, map[string]int{}
		for _, m := range all {
			if m.Table == table {
				copied.apply(r, m)
				types[m.Type]++
			}
		}
		if want := r.readChildren("SELECT id, IFNULL(p, 0), v FROM " + table); !maps.Equal(copied, want) {
			r.t.Errorf("the copy of %s has %d rows and the table %d, or their values differ; the messages were %v", table, len(copied), len(want), types)
		}
		if wasRestarted := types["bootstrap-start"] > 1; wasRestarted != (table == "moved") {
			r.t.Errorf("the messages of %s were %v", table, types)
		}
	}
}

// steadyFlowOfUnsendableCascades has cascades that come far more often than the table can be read.
// Its snapshots must end all the same, each with a state that the table had.
func steadyFlowOfUnsendableCascades(r *rig) {
	const rows = 600
	r.fill(rows)
	r.exec("CREATE TABLE parent (id INT PRIMARY KEY) SELECT id FROM t",
		"CREATE TABLE child (id INT PRIMARY KEY, p INT, v INT, FOREIGN KEY (p) REFERENCES parent (id) ON DELETE CASCADE)",
		"INSERT INTO child SELECT id, id, v FROM t")
	r.columns("exclude: DB.child.p")
	r.filter("exclude: DB.parent")
	r.snapshotOf("child")
	r.cfg.SnapshotRate = 3 * rows

	// Each transaction replaces the oldest row, so the table always has consecutive ids. It also adds a row that its cascade deletes.
	conn, oldest := r.session(), 0
	stopWriting := r.keepWriting(func() error {
		oldest++
		_, err := conn.ExecContext(r.t.Context(), fmt.Sprintf("BEGIN; INSERT INTO child VALUES (-%d, %[1]d, 0); DELETE FROM parent WHERE id = %[1]d; "+
			"INSERT INTO parent VALUES (%d); INSERT INTO child VALUES (%[2]d, %[2]d, 0); COMMIT; DO SLEEP(0.01)", oldest, oldest+rows))
		return err
	})
	r.start()
	copied := childCopy{}
	awaitWholeCopy := func() (lowestID int) {
		for _, m := range r.snapshot() {
			copied.apply(r, m)
		}
		ids := slices.Sorted(maps.Keys(copied))
		if len(ids) != rows || ids[rows-1]-ids[0] != rows-1 {
			r.t.Fatalf("a snapshot ended with the ids %v", ids)
		}
		return ids[0]
	}
	if first, second := awaitWholeCopy(), awaitWholeCopy(); second <= first {
		r.t.Errorf("the copy went from id %d to id %d", first, second)
	}
	stopWriting()
	for lowestID := 0; lowestID != oldest+1; {
		lowestID = awaitWholeCopy()
	}
}
