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

	"heaviside/test/soak/check"
	"heaviside/test/testenv"
)

const (
	writers = 4
	// shadowTable is the next currency table while it is being filled.
	shadowTable = "shadow"
)

// Schema makes the tables. Besides the currencies, entry takes the bulk of the
// changes, large those that fill a tailer's memory, and draft only those that are rolled back.
const Schema = `CREATE DATABASE cdc;
	CREATE TABLE cdc.currency (symbol VARCHAR(12) CHARACTER SET ascii PRIMARY KEY, rate DECIMAL(30, 9) NOT NULL);
	CREATE TABLE cdc.entry (symbol VARCHAR(32) CHARACTER SET ascii PRIMARY KEY, rate BIGINT NOT NULL);
	CREATE TABLE cdc.large (symbol VARCHAR(32) CHARACTER SET ascii PRIMARY KEY, rate BIGINT NOT NULL, filler MEDIUMTEXT);
	CREATE TABLE cdc.draft LIKE cdc.entry`

// workload writes to the primary and records what it committed.
type workload struct {
	t    testing.TB
	pair *Pair
	// gate is shared by each transaction and statement. Whoever holds it alone has a still server.
	gate sync.RWMutex
	// wantLarge asks for one transaction that a tailer must spill to disk. It is cleared when that has committed.
	wantLarge atomic.Bool

	mu      sync.Mutex
	commits []check.Commit
	tally   tally
}

type tally struct {
	clock                                                int64
	changes, keyChanges, rolledBack, unheard, ddl, swaps int
}

// newWorkload makes the tables, with rows that only a snapshot can bring.
func newWorkload(t testing.TB, pair *Pair) *workload {
	pair.Primary().Exec(t, Schema+"; INSERT INTO cdc.currency VALUES ('CLOCK', 0), ('EUR', 803), ('GBP', 782)")
	pair.CatchUp(t)
	return &workload{t: t, pair: pair, commits: []check.Commit{{Replace: check.State{check.Clock: 0, "EUR": 803, "GBP": 782}}}}
}

// start writes about pace changes a second, until stop is called. shown gives
// the latest commit that a reader has shown.
func (w *workload) start(seed uint64, pace int, shown func() int64) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	repeat := func(step func() time.Duration) {
		running.Go(func() {
			for ctx.Err() == nil {
				select {
				case <-ctx.Done():
				case <-time.After(step()):
				}
			}
		})
	}
	// About 15 seconds of commits ahead, the writers slow to a trickle, so a busy machine can still catch up.
	farAhead := func() bool { return w.count().clock-shown() > int64(pace/2) }
	for id := range writers {
		writer := &writer{workload: w, id: id, random: rand.New(rand.NewPCG(seed, uint64(id)))}
		due := time.Now()
		repeat(func() time.Duration {
			due = due.Add(time.Duration(writer.step()*writers) * time.Second / time.Duration(pace))
			if farAhead() {
				return time.Second
			}
			return max(time.Until(due), 5*time.Millisecond)
		})
	}
	var steps, reshapes int
	var reshapedAt int64
	repeat(func() time.Duration {
		w.alter(alterations[steps%len(alterations)])
		// Readers stand still during a snapshot, so one must get through before the next is called for.
		if steps++; steps%3 == 0 && shown() > reshapedAt {
			w.reshape(reshapes)
			reshapes, reshapedAt = reshapes+1, w.count().clock
		}
		if farAhead() {
			return 10 * time.Second
		}
		return 2 * time.Second
	})
	return func() {
		cancel()
		running.Wait()
	}
}

func (w *workload) note(change func(*tally)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(&w.tally)
}

func (w *workload) count() (now tally) {
	w.note(func(t *tally) { now = *t })
	return now
}

func (w *workload) record(commit check.Commit) {
	w.note(func(t *tally) {
		w.commits = append(w.commits, commit)
		t.clock, t.changes = max(t.clock, commit.Clock), t.changes+len(commit.Changes)
		for _, c := range commit.Changes {
			if c.Type == check.Update && c.Old.Key != c.Row.Key {
				t.keyChanges++
			}
		}
	})
}

// The DDL comes round in turn, and moves the columns that the checker reads.
var (
	alterations = []string{
		"ALTER TABLE cdc.entry ADD COLUMN extra INT FIRST",
		"CREATE INDEX by_rate ON cdc.currency (rate)",
		"FLUSH BINARY LOGS",
		"ALTER TABLE cdc.entry DROP COLUMN extra",
		"DROP INDEX by_rate ON cdc.currency",
	}
	// reshapings make the tailer send the currencies again.
	reshapings = []string{
		"ALTER TABLE cdc.currency ADD COLUMN note VARCHAR(8) AFTER symbol",
		"ALTER TABLE cdc.currency MODIFY rate DECIMAL(30, 9) NOT NULL FIRST",
		"ALTER TABLE cdc.currency DROP COLUMN note",
		"ALTER TABLE cdc.currency MODIFY rate DECIMAL(30, 9) NOT NULL AFTER symbol",
	}
)

// alter runs DDL. A statement that a fault defeats is left out, and so is its undoing.
func (w *workload) alter(statement string) {
	w.gate.RLock()
	defer w.gate.RUnlock()
	if _, err := w.pair.Primary().DB.Exec(statement); err == nil {
		w.note(func(t *tally) { t.ddl++ })
	}
}

// reshape calls for a snapshot, and every other time overtakes it with a second.
func (w *workload) reshape(n int) {
	if w.alter(reshapings[n%len(reshapings)]); n%2 == 0 {
		w.swap()
	}
}

// swap replaces the currency table with one that lacks a third of its rows.
// No row event says so: readers only follow through a snapshot.
func (w *workload) swap() {
	w.gate.Lock()
	defer w.gate.Unlock()
	db, clock := w.pair.Primary().DB, w.count().clock+1
	testenv.Eventually(w.t, func() error {
		state, err := ReadTable(db)
		if err != nil {
			return err
		}
		if state[check.Clock] == clock {
			w.record(check.Commit{Clock: clock, Replace: state})
			return nil
		}
		_, err = db.Exec(fmt.Sprintf(`DROP TABLE IF EXISTS cdc.%[1]s, cdc.retired; CREATE TABLE cdc.%[1]s LIKE cdc.currency;
			INSERT INTO cdc.%[1]s (symbol, rate) SELECT symbol, IF(symbol = 'CLOCK', %[2]d, rate) FROM cdc.currency WHERE symbol = 'CLOCK' OR rate %% 3 > 0;
			RENAME TABLE cdc.currency TO cdc.retired, cdc.%[1]s TO cdc.currency`, shadowTable, clock))
		return fmt.Errorf("the swap is not confirmed (%v)", err) //nolint:errorlint // nil when it went well
	})
	w.note(func(t *tally) { t.swaps++ })
}

// ReadTable returns the currency table, whose rates must be whole.
func ReadTable(db *sql.DB) (check.State, error) {
	rows, err := db.Query("SELECT symbol, CAST(rate AS SIGNED) FROM cdc.currency")
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	state := check.State{}
	for rows.Next() {
		var row check.Row
		if err := rows.Scan(&row.Key, &row.Value); err != nil {
			return nil, err
		}
		state[row.Key] = row.Value
	}
	return state, rows.Err()
}
