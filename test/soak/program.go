package soak

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"heaviside/cache/live"
	"heaviside/test/soak/check"
)

// shopRow is the row of any of the shop's tables.
type shopRow struct {
	Customer sql.Null[int64]
	Account  sql.Null[int64] `db:"account,optional"`
	Value    int64
}

type accountKey struct{ Customer, Account int64 }

// program holds the shop in live maps, as a user's program would, and records each state that they show.
type program struct {
	t      testing.TB
	source live.Source

	// mu guards the fields below. A state is read and recorded under it, so that the record has the true order.
	mu     sync.Mutex
	record check.Program
	db     *live.DB
	// read is nil until db has loaded.
	read func() check.Shop
}

// startProgram starts to load the maps, and returns at once.
func startProgram(t testing.TB, record check.Program, source live.Source) *program {
	p := &program{t: t, source: source, record: record}
	p.start()
	t.Cleanup(p.stop)
	return p
}

func (p *program) start() {
	db := live.New(p.source)
	db.OnFailure(func(error) {}) // checkHasWrites and stop report it
	byID := func(id int64) [2]int64 { return [2]int64{id} }
	tables := [...]func(*live.Snapshot) []check.ShopRow{
		check.Customers: addTable(p, db, check.Customers, byID),
		check.Accounts:  addTable(p, db, check.Accounts, func(key accountKey) [2]int64 { return [2]int64{key.Customer, key.Account} }),
		check.Lines:     addTable(p, db, check.Lines, byID),
		check.Notes:     addTable(p, db, check.Notes, byID),
	}
	read := func() (shop check.Shop) {
		snapshot := db.Snapshot()
		for i, rowsIn := range tables {
			shop[i] = rowsIn(snapshot)
		}
		return shop
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.db = db
	go func() {
		if db.Start(context.Background()) != nil {
			return // checkHasWrites and stop report it
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.db == db {
			p.read = read
		}
	}()
}

// addTable adds one of the shop's tables to db, and returns the function that lists its rows.
func addTable[K comparable](p *program, db *live.DB, table int, keyOf func(K) [2]int64) func(*live.Snapshot) []check.ShopRow {
	rows := live.Table[K, shopRow](db, check.ShopDatabase+"."+check.ShopTables[table])
	rows.OnChange(func([]live.Change[K, shopRow]) { p.observe() })
	return func(snapshot *live.Snapshot) (found []check.ShopRow) {
		for key, row := range rows.In(snapshot).All() {
			found = append(found, check.ShopRow{Key: keyOf(key), Customer: row.Customer.V, Account: row.Account.V, Value: row.Value})
		}
		return found
	}
}

// observe records the maps' state if it is new, and reports whether they have loaded.
// It is called at each announced change, and also by a timer, which would see a state that was not announced.
func (p *program) observe() (loaded bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.read == nil {
		return false
	}
	state := p.read().State()
	if seen := p.record.Seen; len(seen) == 0 || state != seen[len(seen)-1] {
		p.record.Seen = append(seen, state)
	}
	return true
}

func (p *program) stop() {
	p.mu.Lock()
	db := p.db
	p.db, p.read = nil, nil
	p.mu.Unlock()
	if db == nil {
		return
	}
	db.Close()
	if err := db.Err(); err != nil && !errors.Is(err, live.ErrClosed) {
		p.t.Errorf("%s has failed: %v", p.record.Name, err)
	}
}

// restart drops the maps, and starts to load them again.
func (p *program) restart() {
	p.stop()
	p.start()
}

// checkHasWrites returns nil if the maps have loaded and, after a short wait, have the writes that the token covers.
func (p *program) checkHasWrites(token string) error {
	if err := p.db.Err(); err != nil {
		p.t.Fatalf("%s has failed: %v", p.record.Name, err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if err := p.db.Wait(ctx, token); err != nil {
		return fmt.Errorf("%s: %w", p.record.Name, err)
	}
	if !p.observe() {
		return fmt.Errorf("%s has not loaded", p.record.Name)
	}
	return nil
}
