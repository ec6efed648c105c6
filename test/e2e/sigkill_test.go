package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"heaviside/test/testenv"
)

// TestSIGKILL kills each service under concurrent writes. Every write to a
// symbol raises its rate by one, so a gap, a repeat or a swap shows in the sequence.
func TestSIGKILL(t *testing.T) {
	t.Parallel()
	s := newStack(t, testenv.MySQL(t))
	services := []string{"tail", "listener", "reader", "updater"}
	// With the table there first, no CREATE TABLE starts a second snapshot, which would merge writes.
	s.start("updater")
	s.awaitReady("updater")
	s.start("tail", "listener", "reader")
	s.awaitReady(services...)

	var writers sync.WaitGroup
	var writes atomic.Int64
	var stop atomic.Bool
	for w := range 3 {
		writers.Go(func() {
			random, rates := rand.New(rand.NewPCG(1, uint64(w))), map[string]int{}
			for !stop.Load() && t.Context().Err() == nil {
				symbol := fmt.Sprintf("W%dS%d", w, random.IntN(5))
				rates[symbol]++
				// A write whose answer was lost is made again, which changes nothing if it had committed.
				testenv.Eventually(t, func() error {
					if a := s.call("updater", http.MethodPost, fmt.Sprintf("/update/%s/%d", symbol, rates[symbol])); a.status != http.StatusOK {
						return errors.New(a.body)
					}
					return nil
				})
				writes.Add(1)
			}
		})
	}
	for _, service := range append(services, "tail") {
		goal := writes.Load() + 200
		testenv.Eventually(t, func() error {
			if writes.Load() < goal {
				return errors.New("the writers are stuck")
			}
			return nil
		})
		s.processes[service].Kill()
		s.start(service)
		s.awaitReady(service)
	}
	stop.Store(true)
	writers.Wait()

	var table string
	if err := s.db.DB.QueryRow(`SELECT GROUP_CONCAT('"', symbol, '":', CAST(rate / 1000 AS DOUBLE) ORDER BY symbol) FROM cdc.currency`).Scan(&table); err != nil {
		t.Fatal(err)
	}
	s.awaitRates("{" + table + "}")

	latest, count := map[string]float64{}, int64(0)
	for _, r := range testenv.ReadTopic(t, s.brokers, s.changes) {
		var m struct {
			Type string
			Data struct {
				Symbol string
				Rate   float64
			}
		}
		if err := json.Unmarshal(r.Value, &m); err != nil {
			t.Fatal(err)
		}
		if strings.HasPrefix(m.Type, "bootstrap") {
			continue
		}
		if count++; m.Data.Rate != latest[m.Data.Symbol]+1 {
			t.Fatalf("%s follows rate %v", r.Value, latest[m.Data.Symbol])
		}
		latest[m.Data.Symbol] = m.Data.Rate
	}
	if records := len(testenv.ReadTopic(t, s.brokers, s.currency)); count != writes.Load() || int64(records) != count {
		t.Fatalf("%d writes gave %d messages and %d records", writes.Load(), count, records)
	}
}
