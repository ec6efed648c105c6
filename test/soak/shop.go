package soak

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"heaviside/internal/sqlrows"
	"heaviside/test/soak/check"
	"heaviside/test/testenv"
)

// shopSchema creates the tables that programs hold in live maps. A change to a customer cascades through two levels:
// it deletes or renumbers the accounts, which changes their primary key, then does the same to the lines, and detaches the notes.
const shopSchema = `CREATE DATABASE shop;
	CREATE TABLE shop.customer (customer INT PRIMARY KEY, value BIGINT NOT NULL);
	CREATE TABLE shop.account (customer INT, account INT, value BIGINT NOT NULL, PRIMARY KEY (customer, account),
		FOREIGN KEY (customer) REFERENCES shop.customer (customer) ON DELETE CASCADE ON UPDATE CASCADE);
	CREATE TABLE shop.line (id INT PRIMARY KEY, customer INT NOT NULL, account INT NOT NULL, value BIGINT NOT NULL,
		FOREIGN KEY (customer, account) REFERENCES shop.account (customer, account) ON DELETE CASCADE ON UPDATE CASCADE);
	CREATE TABLE shop.note (id INT PRIMARY KEY, customer INT, account INT, value BIGINT NOT NULL,
		FOREIGN KEY (customer, account) REFERENCES shop.account (customer, account) ON DELETE SET NULL ON UPDATE SET NULL)`

// The keys come from small ranges, so that a value which a cascade has freed is soon used again.
const (
	customerKeys = 12
	accountKeys  = 4
	childKeys    = 120
)

const (
	shopPause = 60 * time.Millisecond
	// shopDDLEvery is the number of the shop's transactions between two statements of shopDDL.
	shopDDLEvery = 100
)

// shopQueries select each table's rows as the fields of a [check.ShopRow].
var shopQueries = [len(check.ShopTables)]string{
	check.Customers: "SELECT customer, 0, customer, 0, value FROM shop.customer",
	check.Accounts:  "SELECT customer, account, customer, account, value FROM shop.account",
	check.Lines:     "SELECT id, 0, customer, account, value FROM shop.line",
	check.Notes:     "SELECT id, 0, IFNULL(customer, 0), IFNULL(account, 0), value FROM shop.note",
}

// shopDDL runs in a cycle. Each statement makes every source read a table again, while cascades go on.
var shopDDL = []string{
	"ALTER TABLE shop.line ADD COLUMN extra INT DEFAULT 1 FIRST",
	"ALTER TABLE shop.account ADD COLUMN extra INT DEFAULT 1 FIRST",
	"TRUNCATE shop.note",
	"ALTER TABLE shop.line DROP COLUMN extra",
	"ALTER TABLE shop.account DROP COLUMN extra",
}

// shopWriter is the only writer of the shop. So it can record each state by reading the tables after each transaction.
type shopWriter struct {
	*workload
	random *rand.Rand
	serial int64
	// history may be read only while run is not running.
	history []check.ShopState
}

// newShopWriter creates and fills the tables. Only a snapshot can deliver those first rows.
func newShopWriter(w *workload, seed uint64) *shopWriter {
	s := &shopWriter{workload: w, random: rand.New(rand.NewPCG(seed, shopStream))}
	var statements []string
	for range 200 {
		statements = append(statements, s.addition())
	}
	w.pair.Primary().Exec(w.t, shopSchema+"; BEGIN; "+strings.Join(statements, "; ")+"; COMMIT")
	s.recordState()
	return s
}

// run writes until ctx ends. While farAhead is true, it writes one transaction a second.
func (s *shopWriter) run(ctx context.Context, farAhead func() bool) {
	for n := 1; ctx.Err() == nil; n++ {
		if n%shopDDLEvery == 0 {
			s.step(shopDDL[(n/shopDDLEvery-1)%len(shopDDL)])
		}
		s.step(s.transaction())
		if farAhead() {
			sleep(ctx, time.Second)
		} else {
			sleep(ctx, shopPause)
		}
	}
}

// step runs some SQL, which may fail under a fault, and records the state that MySQL has afterwards.
func (s *shopWriter) step(statements string) {
	s.writeLock.RLock()
	defer s.writeLock.RUnlock()
	conn, err := s.pair.Primary().DB.Conn(context.Background())
	if err != nil {
		return
	}
	if _, err := conn.ExecContext(context.Background(), statements); err != nil {
		closeConnection(conn)
	}
	_ = conn.Close()
	s.recordState()
}

func (s *shopWriter) recordState() {
	var shop check.Shop
	testenv.Eventually(s.t, func() (err error) {
		shop, err = readShop(s.pair.Primary().DB)
		return err
	})
	state := shop.State()
	if len(s.history) == 0 || state != s.history[len(s.history)-1] {
		s.history = append(s.history, state)
	}
}

// readShop uses locking reads, which wait for a transaction whose outcome is still open.
func readShop(db *sql.DB) (shop check.Shop, err error) {
	tx, err := db.Begin()
	if err != nil {
		return shop, err
	}
	defer func() { _ = tx.Rollback() }()
	for table, query := range shopQueries {
		err := sqlrows.Each(context.Background(), tx, query+" FOR SHARE", nil, func(result *sqlrows.Result) error {
			var row check.ShopRow
			err := result.Scan(&row.Key[0], &row.Key[1], &row.Customer, &row.Account, &row.Value)
			shop[table] = append(shop[table], row)
			return err
		})
		if err != nil {
			return shop, err
		}
	}
	return shop, nil
}

// transaction returns a random transaction. None of its statements can fail, but some change nothing.
func (s *shopWriter) transaction() string {
	statements := []string{"BEGIN"}
	// In a transaction of one statement, a cascade is often all that happens to a table.
	for range []int{1, 4, 8, 16}[s.random.IntN(4)] {
		if s.random.IntN(7) == 0 {
			statements = append(statements, s.cascade())
		} else {
			statements = append(statements, s.addition())
		}
	}
	if s.random.IntN(10) == 0 {
		statements = append(statements, "SAVEPOINT s", s.cascade(), "ROLLBACK TO s")
	}
	end := "COMMIT"
	if s.random.IntN(20) == 0 {
		end = "ROLLBACK"
	}
	return strings.Join(append(statements, end), "; ")
}

// key returns a number from 1 to count.
func (s *shopWriter) key(count int) int { return 1 + s.random.IntN(count) }

// addition returns a statement that inserts or updates a row, with a value that no row has had.
func (s *shopWriter) addition() string {
	s.serial++
	customer := s.key(customerKeys)
	switch choice := s.random.IntN(10); {
	case choice < 1:
		return fmt.Sprintf("INSERT INTO shop.customer VALUES (%d, %d) ON DUPLICATE KEY UPDATE value = %[2]d", customer, s.serial)
	case choice < 4:
		return fmt.Sprintf("INSERT INTO shop.account (customer, account, value) SELECT customer, %d, %d FROM shop.customer WHERE customer = %d "+
			"ON DUPLICATE KEY UPDATE value = %[2]d", s.key(accountKeys), s.serial, customer)
	default:
		return fmt.Sprintf("INSERT INTO shop.%s (id, customer, account, value) SELECT %d, customer, account, %d FROM shop.account AS parent "+
			"WHERE customer >= %d ORDER BY customer, account LIMIT %d, 1 "+
			"ON DUPLICATE KEY UPDATE customer = parent.customer, account = parent.account, value = %[3]d",
			check.ShopTables[check.Lines+s.random.IntN(2)], s.key(childKeys), s.serial, customer, s.random.IntN(accountKeys))
	}
}

// cascade returns a statement that deletes a parent row, or changes its key.
func (s *shopWriter) cascade() string {
	customer, account := s.key(customerKeys), s.key(accountKeys)
	switch choice := s.random.IntN(12); {
	case choice < 1:
		return fmt.Sprintf("DELETE FROM shop.customer WHERE customer = %d", customer)
	case choice < 3:
		return fmt.Sprintf("DELETE FROM shop.account WHERE customer = %d AND account = %d", customer, account)
	case choice < 7:
		return fmt.Sprintf("UPDATE IGNORE shop.customer SET customer = %d WHERE customer = %d", s.key(customerKeys), customer)
	case choice < 8:
		// Two customers swap their keys, so that one transaction gives a value two meanings.
		const rename = "UPDATE shop.customer SET customer = %d WHERE customer = %d"
		other, spare := s.key(customerKeys), customerKeys+1
		return fmt.Sprintf(rename+"; "+rename+"; "+rename, spare, customer, customer, other, other, spare)
	default:
		return fmt.Sprintf("UPDATE IGNORE shop.account SET account = %d WHERE customer = %d AND account = %d", s.key(accountKeys), customer, account)
	}
}
