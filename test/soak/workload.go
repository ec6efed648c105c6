package soak

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"heaviside/internal/sqlrows"
	"heaviside/test/soak/check"
	"heaviside/test/testenv"
)

const (
	writerCount = 4
	// The writers use the random streams below writerCount, and the faults and the shop use these.
	faultStream, shopStream = writerCount, writerCount + 1
	// shadowTable is the next currency table while it is being filled.
	shadowTable = "shadow"
	// maxLead is how long a commit may go unseen by the readers before the writers slow down, so that a busy machine can catch up.
	maxLead = 15 * time.Second
)

// Schema creates the tables. Readers serve currency. The table entry takes most of the changes, large takes
// the transactions that exceed a tailer's memory, and draft takes only writes that are rolled back.
const Schema = `CREATE DATABASE cdc;
	CREATE TABLE cdc.currency (symbol VARCHAR(12) CHARACTER SET ascii PRIMARY KEY, rate DECIMAL(30, 9) NOT NULL);
	CREATE TABLE cdc.entry (symbol VARCHAR(32) CHARACTER SET ascii PRIMARY KEY, rate BIGINT NOT NULL);
	CREATE TABLE cdc.large (symbol VARCHAR(32) CHARACTER SET ascii PRIMARY KEY, rate BIGINT NOT NULL, filler MEDIUMTEXT);
	CREATE TABLE cdc.draft LIKE cdc.entry`

// workload writes to the primary and records what it committed.
type workload struct {
	t    testing.TB
	pair *Pair
	shop *shopWriter
	// writeLock is held for reading by each transaction and DDL statement. Holding it exclusively stops all other writes.
	writeLock sync.RWMutex
	// wantLarge asks for one transaction that a tailer must spill to disk. It is cleared when that has committed.
	wantLarge atomic.Bool

	mu      sync.Mutex
	commits []check.Commit
	// recordedAt has the time of each commit, by clock.
	recordedAt map[int64]time.Time
	stats      workloadStats
}

type workloadStats struct {
	clock          int64 // the clock of the latest commit
	changes        int
	keyChanges     int // updates that changed a primary key
	rolledBack     int // transactions that were rolled back or failed
	unacknowledged int // commits whose response never arrived
	ddl            int
	swaps          int
}

// newWorkload creates the tables. Their first rows are written before any tailer starts, so only a snapshot can deliver them.
func newWorkload(t testing.TB, pair *Pair, seed uint64) *workload {
	pair.Primary().Exec(t, Schema+"; INSERT INTO cdc.currency VALUES ('CLOCK', 0), ('EUR', 803), ('GBP', 782)")
	w := &workload{t: t, pair: pair, commits: []check.Commit{{Replace: check.State{check.ClockKey: 0, "EUR": 803, "GBP": 782}}}}
	w.recordedAt = map[int64]time.Time{}
	w.shop = newShopWriter(w, seed)
	pair.CatchUp(t)
	return w
}

// start writes about pace changes a second, and runs DDL, until stop is called.
// readerClock returns the latest commit that a reader has shown.
func (w *workload) start(seed uint64, pace int, readerClock func() int64) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	farAhead := func() bool { return w.ageOf(readerClock()+1) > maxLead }
	for id := range writerCount {
		writer := &writer{workload: w, id: id, random: rand.New(rand.NewPCG(seed, uint64(id)))}
		running.Go(func() { writer.run(ctx, pace, farAhead) })
	}
	running.Go(func() { w.changeSchema(ctx, readerClock, farAhead) })
	running.Go(func() { w.shop.run(ctx, farAhead) })
	return func() {
		cancel()
		running.Wait()
	}
}

// changeSchema runs DDL until ctx ends. Every third step also triggers a snapshot.
func (w *workload) changeSchema(ctx context.Context, readerClock func() int64, farAhead func() bool) {
	var steps, snapshots int
	var lastSnapshotClock int64
	for ctx.Err() == nil {
		w.runDDL(harmlessDDL[steps%len(harmlessDDL)])
		steps++
		// Readers make no progress during a snapshot, so one snapshot must finish before the next is triggered.
		if steps%3 == 0 && readerClock() > lastSnapshotClock {
			w.triggerSnapshot(snapshots)
			snapshots++
			lastSnapshotClock = w.currentStats().clock
		}
		pause := 2 * time.Second
		if farAhead() {
			pause = 10 * time.Second
		}
		sleep(ctx, pause)
	}
}

// sleep returns after the duration, or as soon as ctx ends.
func sleep(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}

func (w *workload) updateStats(change func(*workloadStats)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(&w.stats)
}

func (w *workload) currentStats() workloadStats {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.stats
}

// ageOf returns the time since a commit, or 0 if it has not been made.
func (w *workload) ageOf(clock int64) time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	if at, isMade := w.recordedAt[clock]; isMade {
		return time.Since(at)
	}
	return 0
}

// record adds a transaction that is known to have committed.
func (w *workload) record(commit check.Commit) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.commits = append(w.commits, commit)
	w.recordedAt[commit.Clock] = time.Now()
	w.stats.clock = max(w.stats.clock, commit.Clock)
	w.stats.changes += len(commit.Changes)
	for _, change := range commit.Changes {
		if change.Type == check.Update && change.Old.Key != change.Row.Key {
			w.stats.keyChanges++
		}
	}
}

// Each list of DDL runs in a cycle. The statements move the columns that the checker reads, so decoding with a stale schema shows.
var (
	// harmlessDDL does not change the columns of the currency table.
	harmlessDDL = []string{
		"ALTER TABLE cdc.entry ADD COLUMN extra INT FIRST",
		"CREATE INDEX by_rate ON cdc.currency (rate)",
		"FLUSH BINARY LOGS",
		"ALTER TABLE cdc.entry DROP COLUMN extra",
		"DROP INDEX by_rate ON cdc.currency",
	}
	// snapshotDDL makes the tailer snapshot the currency table again.
	snapshotDDL = []string{
		"ALTER TABLE cdc.currency ADD COLUMN note VARCHAR(8) AFTER symbol",
		"ALTER TABLE cdc.currency MODIFY rate DECIMAL(30, 9) NOT NULL FIRST",
		"ALTER TABLE cdc.currency DROP COLUMN note",
		"ALTER TABLE cdc.currency MODIFY rate DECIMAL(30, 9) NOT NULL AFTER symbol",
	}
)

// runDDL runs a statement, and ignores its failure under a fault. The later statement that would undo it then fails too.
func (w *workload) runDDL(statement string) {
	w.writeLock.RLock()
	defer w.writeLock.RUnlock()
	if _, err := w.pair.Primary().DB.Exec(statement); err == nil {
		w.updateStats(func(stats *workloadStats) { stats.ddl++ })
	}
}

// triggerSnapshot causes the n-th snapshot. Every other time, a table swap causes a second snapshot that supersedes the first.
func (w *workload) triggerSnapshot(n int) {
	w.runDDL(snapshotDDL[n%len(snapshotDDL)])
	if n%2 == 0 {
		w.swapTable()
	}
}

// swapTable replaces the currency table with one that lacks a third of its rows. The binlog has no row
// events for the missing rows, so readers can follow only through a snapshot.
func (w *workload) swapTable() {
	w.writeLock.Lock()
	defer w.writeLock.Unlock()
	db := w.pair.Primary().DB
	clock := w.currentStats().clock + 1
	// A fault can hide whether the swap happened, so each attempt first reads the table to find out.
	testenv.Eventually(w.t, func() error {
		state, err := ReadTable(db)
		if err != nil {
			return err
		}
		if state[check.ClockKey] == clock {
			w.record(check.Commit{Clock: clock, Replace: state})
			return nil
		}
		_, err = db.Exec(fmt.Sprintf(`DROP TABLE IF EXISTS cdc.%[1]s, cdc.retired; CREATE TABLE cdc.%[1]s LIKE cdc.currency;
			INSERT INTO cdc.%[1]s (symbol, rate)
				SELECT symbol, IF(symbol = 'CLOCK', %[2]d, rate) FROM cdc.currency WHERE symbol = 'CLOCK' OR rate %% 3 > 0;
			RENAME TABLE cdc.currency TO cdc.retired, cdc.%[1]s TO cdc.currency`, shadowTable, clock))
		return fmt.Errorf("the swap is not confirmed (%v)", err) //nolint:errorlint // nil when it went well
	})
	w.updateStats(func(stats *workloadStats) { stats.swaps++ })
}

// ReadTable returns the currency table, whose rates must be integers.
func ReadTable(db *sql.DB) (check.State, error) {
	const query = "SELECT symbol, CAST(rate AS SIGNED) FROM cdc.currency"
	state := check.State{}
	err := sqlrows.Each(context.Background(), db, query, nil, func(result *sqlrows.Result) error {
		var row check.Row
		if err := result.Scan(&row.Key, &row.Value); err != nil {
			return err
		}
		state[row.Key] = row.Value
		return nil
	})
	return state, err
}
