package e2e

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"heaviside/internal/kafka"
	"heaviside/test/testenv"
)

func (s *stack) verify(t *testing.T, flags ...string) commandResult {
	t.Helper()
	common := []string{
		"verify", "--mysql", s.db.DSN("cdc"), "--url", s.addrs["reader"], "--kafka", s.brokers, "--currency-topic", s.currencyTopic,
		"--timeout=1m", // for a busy machine
	}
	return runCommand(t, append(common, flags...)...)
}

// unlogged wraps a statement so that it leaves nothing in the binlog.
func unlogged(statement string) string {
	return "SET sql_log_bin = 0; " + statement + "; SET sql_log_bin = 1"
}

// keepWriting runs each statement over and over, and at least once, until stop is called. An error fails the test.
func keepWriting(t *testing.T, db *testenv.Server, statements ...string) (stop func()) {
	var writers sync.WaitGroup
	var stopped atomic.Bool
	for _, statement := range statements {
		writers.Go(func() {
			for first := true; first || !stopped.Load(); first = false {
				if _, err := db.DB.ExecContext(context.WithoutCancel(t.Context()), statement); err != nil {
					t.Errorf("a writer failed: %s: %v", statement, err)
					return
				}
			}
		})
	}
	stop = func() {
		stopped.Store(true)
		writers.Wait()
	}
	t.Cleanup(stop)
	return stop
}

// busyWriters keep some keys changing: to new values, back and forth, and in and out of the table.
// They pause, because verify cannot decide on a busy key while the pipeline is over a second behind.
var busyWriters = []string{
	"UPDATE cdc.currency SET rate = rate + 1 WHERE symbol IN ('HOT1', 'HOT2'); DO SLEEP(0.02)",
	"UPDATE cdc.currency SET rate = 3 - rate WHERE symbol = 'FLIP'; DO SLEEP(0.02)",
	"INSERT INTO cdc.currency (symbol, rate) VALUES ('BLINK', 1); DO SLEEP(0.02); DELETE FROM cdc.currency WHERE symbol = 'BLINK'",
}

func startStackToVerify(t *testing.T, db *testenv.Server) *stack {
	db.Exec(t, `CREATE DATABASE cdc;
		CREATE TABLE cdc.country (id INT PRIMARY KEY);
		CREATE TABLE cdc.currency (symbol VARCHAR(12) CHARACTER SET ascii PRIMARY KEY, rate DECIMAL(30, 9), country INT,
			FOREIGN KEY (country) REFERENCES cdc.country (id) ON DELETE CASCADE);
		INSERT INTO cdc.country VALUES (1);
		INSERT INTO cdc.currency VALUES ('EUR', 803, NULL), ('gbp', 782.5, NULL), ('DEM', 1570, 1), ('CHF', 900, NULL), ('NIL', NULL, NULL),
			('HOT1', 1, NULL), ('HOT2', 1, NULL), ('FLIP', 1, NULL), ('SLY', 1, NULL)`)
	s := newStack(t, db)
	s.start("tail", "listener", "reader")
	s.awaitRates(`"GBP":0.7825`)
	return s
}

func TestVerifyFindsAndRepairsPlantedDifferences(t *testing.T) {
	t.Parallel()
	for flavor, flags := range map[testenv.Flavor][]string{
		testenv.MySQL84: {"--gtid-mode=ON", "--enforce-gtid-consistency=ON"},
		testenv.MariaDB: nil,
	} {
		t.Run(fmt.Sprint(flavor), func(t *testing.T) {
			t.Parallel()
			s := startStackToVerify(t, testenv.StartMySQL(t, flavor, flags...))
			keepWriting(t, s.db, busyWriters...)
			for range 3 {
				s.verify(t).passes("the reader equals the table")
			}

			s.db.Exec(t, unlogged("UPDATE cdc.currency SET rate = 804 WHERE symbol = 'EUR'; INSERT INTO cdc.currency VALUES ('JPY', 110000, NULL)"))
			s.db.Exec(t, "DELETE FROM cdc.country") // The listener keeps no countries, so it cannot follow this cascade.
			var planted []kafka.Record
			for key, value := range map[string]string{"CHF": "9.99", "XXX": "1", "eur": "2", "\x1b[2Jé\n": "3", "\xff": "4"} {
				planted = append(planted, kafka.Record{Topic: s.currencyTopic, Key: []byte(key), Value: []byte(value)})
			}
			if err := testenv.KafkaClient(t, s.brokers).Send(t.Context(), planted...); err != nil {
				t.Fatal(err)
			}
			s.db.Exec(t, unlogged("UPDATE cdc.currency SET rate = 2 WHERE symbol = 'SLY'"))
			stopSly := keepWriting(t, s.db, unlogged("UPDATE cdc.currency SET rate = rate + 1 WHERE symbol = 'SLY'; DO SLEEP(0.02)"))
			s.verify(t).fails("EUR 0.804 0.803", "JPY 110 absent", "DEM absent 1.57", "CHF 0.9 9.99", "XXX absent 1", `"eur" absent 2`,
				`"\x1b[2J\u00e9\n" absent 3`, "\nSLY ", "a cascade could not be applied", "different: 9, undecided: 0").omits("\x1b")
			stopSly()

			s.verify(t, "--repair").passes("different: 9", "the reader equals the table")
			s.awaitRates(`"CHF":0.9,"EUR":0.804,"FLIP"`)
			s.await("reader", "/currencies/XXX", http.StatusNotFound, "")
		})
	}
}

func TestVerifySaysWhatItCannotDo(t *testing.T) {
	t.Parallel()
	s := startStackToVerify(t, testenv.MySQL(t)) // with no GTIDs
	stop := keepWriting(t, s.db, busyWriters...)
	s.verify(t).passes("the reader equals the table")
	stop()
	s.verify(t).passes("the reader equals the table") // this also drains the backlog, which the short time-outs below need
	s.db.Exec(t, unlogged("UPDATE cdc.currency SET rate = 804 WHERE symbol = 'EUR'"))

	t.Run("a key that stays locked", func(t *testing.T) {
		tx, err := s.db.DB.BeginTx(t.Context(), nil)
		must(t, err)
		_, err = tx.Exec("UPDATE cdc.currency SET rate = 1 WHERE symbol = 'EUR'")
		must(t, err)
		s.verify(t, "--timeout=3s").fails("undecided: EUR", "different: 0, undecided: 1")
		if err := tx.Rollback(); err != nil {
			t.Fatal(err)
		}
	})
	t.Run("an account that cannot write", func(t *testing.T) {
		s.db.Exec(t, "CREATE USER looker IDENTIFIED BY 'hunter2'; GRANT SELECT ON cdc.* TO looker; GRANT REPLICATION CLIENT ON *.* TO looker")
		s.verify(t, "--repair", "--mysql", "looker:hunter2@tcp("+s.db.Addr()+")/cdc").fails("EUR 0.804 0.803", "--resnapshot").omits("hunter2")
	})
	t.Run("another database empties no cache", func(t *testing.T) {
		s.db.Exec(t, "CREATE DATABASE other; CREATE TABLE other.currency (symbol VARCHAR(12) PRIMARY KEY, rate INT)")
		s.verify(t, "--repair", "--mysql", s.db.DSN("other")).fails("check that --kafka and --mysql name the reader's")
		s.awaitRates(`"GBP":0.7825`)
	})
	t.Run("a service that is not a reader", func(t *testing.T) {
		s.verify(t, "--url", s.addrs["listener"]).fails("as a reader does")
	})
	t.Run("a stale reader", func(t *testing.T) {
		s.processes["tail"].Kill()
		s.db.Exec(t, "UPDATE cdc.currency SET rate = 1 WHERE symbol = 'CHF'")
		s.verify(t, "--timeout=1s").fails("is stale").omits("CHF")
	})
	t.Run("an unreachable reader", func(t *testing.T) {
		s.processes["reader"].Kill()
		s.verify(t).fails("cannot be reached").omits("CHF")
	})
}
