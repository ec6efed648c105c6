//go:build peers

package bench

import (
	"context"
	"database/sql"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	"heaviside/cache"
	"heaviside/cache/direct"
	"heaviside/cache/live"
	"heaviside/test/testenv"
)

// A watcher starts a cache of the items in this process, and calls saw with the key of each row once the cache has it.
type watcher func(t *testing.T, db *testenv.Server, saw func(id int64))

// measureVisibility times a write from just before it is sent to MySQL until a cache in this process has it.
func (b *bench) measureVisibility(t *testing.T) {
	db := items.create(t, 0)
	timed := func(name string, watch watcher) contestant {
		return contestant{name: name, run: func(t *testing.T) figures { return timeUntilVisible(t, db, watch) }}
	}
	b.compete(t, "visible", p50,
		timed(directRoute, func(t *testing.T, db *testenv.Server, saw func(int64)) {
			watchSource(t, direct.Source{DSN: db.DSN("")}, saw)
		}),
		timed(mirrorRoute, func(t *testing.T, db *testenv.Server, saw func(int64)) {
			route := b.newKafkaRoute(t, db, items)
			testenv.Start(t, route.tailArgs...)
			testenv.Start(t, route.mirrorArgs()...)
			watchSource(t, cache.Mirrors{Brokers: b.brokers, Topic: route.output.name}, saw)
		}),
		timed("poll every 10 ms", pollEvery(10*time.Millisecond)),
		timed("poll every second", pollEvery(time.Second)),
		contestant{name: "the commit alone", run: func(t *testing.T) figures {
			db.Exec(t, "TRUNCATE "+items.name)
			return timeEach(writesPerSecond, timedWrites(), func(i int) { items.insert(t, db, i+1) })
		}})
}

func timedWrites() int { return int(window.Seconds() * writesPerSecond) }

// timeUntilVisible inserts rows at a steady rate. It returns the latencies of the last --window of those.
func timeUntilVisible(t *testing.T, db *testenv.Server, watch watcher) figures {
	db.Exec(t, "TRUNCATE "+items.name)
	var mu sync.Mutex
	arrived := map[int64]time.Time{}
	watch(t, db, func(id int64) {
		mu.Lock()
		defer mu.Unlock()
		arrived[id] = time.Now()
	})

	settling := int(settleTime.Seconds() * writesPerSecond)
	sent := make([]time.Time, settling+timedWrites())
	callAtRate(writesPerSecond, len(sent), func(i int) {
		sent[i] = time.Now()
		items.insert(t, db, i+1)
	})
	await(t, nil, pollInterval, func() bool {
		mu.Lock()
		defer mu.Unlock()
		return len(arrived) == len(sent)
	})
	var delays []time.Duration
	for i := settling; i < len(sent); i++ {
		delays = append(delays, arrived[int64(i+1)].Sub(sent[i]))
	}
	return percentiles(delays)
}

func watchSource(t *testing.T, source live.Source, saw func(int64)) {
	db := live.New(source)
	rows := live.Table[int64, item](db, items.name)
	rows.OnChange(func(changes []live.Change[int64, item]) {
		for _, change := range changes {
			if _, visible := rows.Get(change.Key); visible {
				saw(change.Key)
			}
		}
	})
	ctx, cancel := context.WithTimeout(t.Context(), waitTimeout)
	defer cancel()
	must(t, db.Start(ctx))
	t.Cleanup(db.Close)
}

// pollEvery is a cache that asks MySQL for the rows after the last that it has. No query for changes is cheaper.
func pollEvery(interval time.Duration) watcher {
	return func(t *testing.T, db *testenv.Server, saw func(int64)) {
		pool, err := sql.Open("mysql", parseTimeDSN(t, db))
		must(t, err)
		var polling sync.WaitGroup
		t.Cleanup(polling.Wait)
		polling.Go(func() {
			defer pool.Close()
			rows := map[int64]item{}
			for t.Context().Err() == nil {
				err := selectItems(pool, fmt.Sprint("id > ", len(rows)), func(i item) {
					rows[i.ID] = i
					saw(i.ID)
				})
				if err != nil {
					t.Error(err)
					return
				}
				time.Sleep(interval)
			}
		})
	}
}

func parseTimeDSN(t *testing.T, db *testenv.Server) string {
	cfg, err := mysql.ParseDSN(db.DSN(""))
	must(t, err)
	cfg.ParseTime = true
	return cfg.FormatDSN()
}
