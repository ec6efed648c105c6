package direct_test

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"

	"heaviside/binlog"
	"heaviside/cache/live"
	"heaviside/test/testenv"
)

var (
	randomSeed   = flag.Uint64("direct.seed", 1, "the seed of TestEveryStateIsReal")
	randomRounds = flag.Int("direct.rounds", 1, "how often TestEveryStateIsReal goes through its faults")
)

// Each writer owns the keys from its number times keysPerWriter on. They are few, so that they are reused all the time.
const (
	writerCount   = 4
	keysPerWriter = 6
)

// Every transaction stores in its writer's ledger row a checksum of all that writer's rows in the other tables.
// Regions are not followed. Deleting one cascades to accounts and their lines, and changing an account's key changes its lines' keys.
const bankSchema = `CREATE TABLE ledger (writer BIGINT PRIMARY KEY, serial BIGINT NOT NULL DEFAULT 0, checksum BIGINT NOT NULL DEFAULT 0);
	CREATE TABLE region (id BIGINT PRIMARY KEY);
	CREATE TABLE account (id BIGINT PRIMARY KEY, region BIGINT NOT NULL, amount BIGINT NOT NULL DEFAULT 3,
		FOREIGN KEY (region) REFERENCES region (id) ON DELETE CASCADE ON UPDATE CASCADE);
	CREATE TABLE line (account BIGINT, number BIGINT, amount BIGINT NOT NULL DEFAULT 5, PRIMARY KEY (account, number),
		FOREIGN KEY (account) REFERENCES account (id) ON DELETE CASCADE ON UPDATE CASCADE);
	CREATE TABLE loose (id BIGINT PRIMARY KEY, amount BIGINT NOT NULL DEFAULT 7, other BIGINT NOT NULL DEFAULT 1);
	INSERT INTO ledger (writer) VALUES (0), (1), (2), (3)`

const checksumQuery = `SELECT
	(SELECT COALESCE(SUM((id + 1) * (amount + 1009 * (region + 1))), 0) FROM account WHERE id DIV 6 = %[1]d) +
	(SELECT COALESCE(SUM((7 * account + number + 1) * amount), 0) FROM line WHERE account DIV 6 = %[1]d) +
	(SELECT COALESCE(SUM((id + 1) * (amount + 2003 * other)), 0) FROM loose WHERE id DIV 6 = %[1]d)`

// In these, the arguments are two keys, an amount and a line's number.
var bankWrites = []string{
	"INSERT INTO region VALUES (%[1]d)",
	"INSERT INTO account (id, region) VALUES (%[1]d, %[2]d)",
	"INSERT INTO account VALUES (%[1]d, %[2]d, %[3]d)",
	"INSERT INTO line (account, number) VALUES (%[1]d, %[4]d)",
	"INSERT INTO line (account, number, amount) VALUES (%[1]d, %[4]d, %[3]d)",
	"INSERT INTO loose (id, other) VALUES (%[1]d, %[3]d)",
	"INSERT INTO region VALUES (%[2]d)",
	"UPDATE account SET amount = %[3]d WHERE id = %[1]d",
	"UPDATE account SET region = %[2]d WHERE id = %[1]d",
	"UPDATE line SET amount = amount + %[3]d WHERE account = %[1]d",
	"UPDATE loose SET amount = %[3]d WHERE id = %[1]d",
	"UPDATE region SET id = %[2]d WHERE id = %[1]d",
	"UPDATE account SET id = %[2]d WHERE id = %[1]d",
	"UPDATE loose SET id = %[2]d WHERE id = %[1]d",
	"DELETE FROM region WHERE id = %[1]d AND %[4]d = 0",
	"DELETE FROM account WHERE id = %[1]d AND %[4]d = 0",
	"DELETE FROM line WHERE account = %[1]d AND number = %[4]d",
	"DELETE FROM loose WHERE id = %[1]d",
}

// keyErrors are expected of random keys. They undo only their statement.
var keyErrors = []uint16{gomysql.ER_DUP_ENTRY, gomysql.ER_NO_REFERENCED_ROW_2, gomysql.ER_FOREIGN_DUPLICATE_KEY_WITH_CHILD_INFO}

// write commits random transactions until ctx ends.
func write(ctx context.Context, conn *sql.Conn, writer int, random *rand.Rand, transaction sync.Locker) error {
	exec := func(statement string) error {
		_, err := conn.ExecContext(context.WithoutCancel(ctx), statement)
		return err
	}
	image := []string{"FULL", "MINIMAL"}[writer%2]
	if err := exec("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED; SET binlog_row_image = " + image); err != nil {
		return err
	}
	for ctx.Err() == nil {
		transaction.Lock()
		err := exec("BEGIN")
		for range 1 + random.IntN(4) {
			key, otherKey := writer*keysPerWriter+random.IntN(keysPerWriter), writer*keysPerWriter+random.IntN(keysPerWriter)
			if err == nil {
				err = exec(fmt.Sprintf(bankWrites[random.IntN(len(bankWrites))], key, otherKey, 1+random.IntN(1000), random.IntN(3)))
			}
			if slices.Contains(keyErrors, binlog.Code(err)) {
				err = nil
			}
		}
		if err == nil {
			err = exec(fmt.Sprintf(checksumQuery+` INTO @sum;
				UPDATE ledger SET serial = serial + 1, checksum = @sum WHERE writer = %[1]d; COMMIT; DO SLEEP(0.001)`, writer))
		}
		if binlog.Code(err) == gomysql.ER_LOCK_DEADLOCK {
			err = exec("ROLLBACK")
		}
		transaction.Unlock()
		if err != nil {
			return errors.Join(err, exec("ROLLBACK"))
		}
	}
	return nil
}

type (
	ledger  struct{ Serial, Checksum int64 }
	account struct{ Region, Amount int64 }
	lineKey struct{ Account, Number int64 }
	line    struct{ Amount int64 }
	loose   struct{ Amount, Other int64 }
)

// auditor checks every state that one DB publishes.
type auditor struct {
	t        *testing.T
	db       *live.DB
	ledgers  *live.Map[int64, ledger]
	accounts *live.Map[int64, account]
	lines    *live.Map[lineKey, line]
	loose    *live.Map[int64, loose]
	serials  [writerCount]int64
	states   *atomic.Int64
}

func startAuditor(f *fixture, states *atomic.Int64) *auditor {
	db := f.newDB()
	a := &auditor{
		t: f.t, db: db, states: states,
		ledgers:  live.Table[int64, ledger](db, f.name+".ledger"),
		accounts: live.Table[int64, account](db, f.name+".account"),
		lines:    live.Table[lineKey, line](db, f.name+".line"),
		loose:    live.Table[int64, loose](db, f.name+".loose"),
	}
	a.ledgers.OnChange(func([]live.Change[int64, ledger]) { a.check() })
	a.accounts.OnChange(func([]live.Change[int64, account]) { a.check() })
	a.lines.OnChange(func([]live.Change[lineKey, line]) { a.check() })
	a.loose.OnChange(func([]live.Change[int64, loose]) { a.check() })
	f.must(db.Start(f.context()))
	return a
}

func (a *auditor) check() {
	a.states.Add(1)
	state := a.db.Snapshot()
	var sums [writerCount]int64
	for id, row := range a.accounts.In(state).All() {
		sums[id/keysPerWriter] += (id + 1) * (row.Amount + 1009*(row.Region+1))
	}
	for key, row := range a.lines.In(state).All() {
		sums[key.Account/keysPerWriter] += (7*key.Account + key.Number + 1) * row.Amount
	}
	for id, row := range a.loose.In(state).All() {
		sums[id/keysPerWriter] += (id + 1) * (row.Amount + 2003*row.Other)
	}
	for writer, sum := range sums {
		row, _ := a.ledgers.In(state).Get(int64(writer))
		if (row.Checksum != sum || row.Serial < a.serials[writer]) && !a.t.Failed() {
			a.t.Errorf("after transaction %d of writer %d, the ledger has %+v and the rows sum to %d", a.serials[writer], writer, row, sum)
		}
		a.serials[writer] = row.Serial
	}
}

// TestEveryStateIsReal checks each published state while writers, cascades, DDL and faults go on. For a longer run:
//
//	go test ./cache/direct -run EveryState -direct.seed 7 -direct.rounds 20
func TestEveryStateIsReal(t *testing.T) {
	eachFlavor(t, func(t *testing.T, server *testenv.Server) {
		f := newFixture(t, server, bankSchema)
		ctx, stopWriters := context.WithCancel(t.Context())
		var writers sync.WaitGroup
		var transactions sync.RWMutex
		defer writers.Wait()
		defer stopWriters()
		for writer := range writerCount {
			conn, random := f.connect(), rand.New(rand.NewPCG(*randomSeed, uint64(writer)))
			writers.Go(func() {
				if err := write(ctx, conn, writer, random, transactions.RLocker()); err != nil {
					t.Error(err)
				}
			})
		}

		var states atomic.Int64
		f.db = startAuditor(f, &states).db
		random := rand.New(rand.NewPCG(*randomSeed, writerCount))
		faults := bankFaults(f, &states, &transactions)
		for range *randomRounds {
			for _, i := range random.Perm(len(faults)) {
				faults[i]()
				if random.IntN(3) > 0 { // otherwise the next fault interrupts the recovery
					f.catchUp()
				}
				time.Sleep(time.Duration(random.IntN(60)) * time.Millisecond)
			}
		}
		stopWriters()
		writers.Wait()
		f.catchUp()
		t.Logf("%d checks, %d reloads", states.Load(), f.reloads())
		if states.Load() < int64(len(faults)) {
			t.Errorf("only %d states were checked", states.Load())
		}
	})
}

func bankFaults(f *fixture, states *atomic.Int64, transactions *sync.RWMutex) []func() {
	// DDL waits for a moment between transactions, since MariaDB does not notice a deadlock between the two.
	ddl := func(statements ...string) func() {
		return func() {
			for _, statement := range statements {
				transactions.Lock()
				_, err := f.conn.ExecContext(f.context(), statement)
				transactions.Unlock()
				f.must(err)
			}
		}
	}
	loadAgain := func() { startAuditor(f, states).db.Close() }
	return []func(){
		f.proxy.Cut,
		func() { f.whileDisconnected(func() { time.Sleep(50 * time.Millisecond) }) },
		loadAgain,
		loadAgain,
		ddl("FLUSH BINARY LOGS"),
		ddl("ALTER TABLE line ADD extra INT NOT NULL DEFAULT 1 FIRST", "ALTER TABLE line DROP extra"),
		ddl("ALTER TABLE loose ADD extra INT NOT NULL DEFAULT 1", "ALTER TABLE loose DROP extra"),
		ddl("RENAME TABLE loose TO spare, spare TO loose"),
		ddl("RENAME TABLE ledger TO spare, spare TO ledger"),
		ddl("ALTER TABLE account ADD INDEX by_amount (amount)", "ALTER TABLE account DROP INDEX by_amount"),
		ddl("SET binlog_format = STATEMENT", "UPDATE ledger SET serial = serial + 1 WHERE writer = 0", "SET binlog_format = ROW"),
	}
}
