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
	// The updater creates the table first. A CREATE TABLE under a running tailer would start a second snapshot, which merges writes.
	s.start("updater")
	s.awaitReady("updater")
	s.start("tail", "listener", "reader")
	s.awaitReady(services...)

	var writers sync.WaitGroup
	var writes atomic.Int64
	var stop atomic.Bool
	for w := range 3 {
		writers.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(w)))
			rates := map[string]int{}
			for !stop.Load() && t.Context().Err() == nil {
				symbol := fmt.Sprintf("W%dS%d", w, random.IntN(5))
				rates[symbol]++
				path := fmt.Sprintf("/update/%s/%d", symbol, rates[symbol])
				// A write whose response was lost is repeated, which changes nothing if it had committed.
				testenv.Eventually(t, func() error {
					if result := s.call("updater", http.MethodPost, path); result.status != http.StatusOK {
						return errors.New(result.body)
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
	const tableAsJSON = `SELECT GROUP_CONCAT('"', symbol, '":', CAST(rate / 1000 AS DOUBLE) ORDER BY symbol) FROM cdc.currency`
	must(t, s.db.DB.QueryRow(tableAsJSON).Scan(&table))
	s.awaitRates("{" + table + "}")

	latest := map[string]float64{}
	var count int64
	for _, record := range testenv.ReadTopic(t, s.brokers, s.changeTopic) {
		var message struct {
			Type string
			Data struct {
				Symbol string
				Rate   float64
			}
		}
		must(t, json.Unmarshal(record.Value, &message))
		if strings.HasPrefix(message.Type, "bootstrap") {
			continue
		}
		count++
		row := message.Data
		if row.Rate != latest[row.Symbol]+1 {
			t.Fatalf("%s follows rate %v", record.Value, latest[row.Symbol])
		}
		latest[row.Symbol] = row.Rate
	}
	if records := len(testenv.ReadTopic(t, s.brokers, s.currencyTopic)); count != writes.Load() || int64(records) != count {
		t.Fatalf("%d writes gave %d messages and %d records", writes.Load(), count, records)
	}
}
