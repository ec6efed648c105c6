//go:build peers

package bench

import (
	"bytes"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"heaviside/test/bench/peer"
	"heaviside/test/testenv"
)

const (
	writesPerSecond = 200
	// settleTime is the first part of a steady load, which is not timed.
	settleTime = 2 * time.Second
)

// measureLatency times a write from just before it is sent to MySQL until a read_committed consumer has it.
func (b *bench) measureLatency(t *testing.T) {
	db := testenv.MySQL(t)
	single.create(t, db)
	run := func(t *testing.T, start func(*testing.T, job) *testenv.Process, chosen setting) figures {
		db.Exec(t, "TRUNCATE bench.t0")
		latencyJob := b.newJob(t, preparedServer{db, peer.End(t, db)})
		latencyJob.setting = chosen
		latencyJob.lowLatency = true
		return timeWrites(t, latencyJob, start(t, latencyJob))
	}
	contestants := []contestant{{name: heaviside, run: func(t *testing.T) figures { return run(t, startTailer, defaults) }}}
	for _, cdcPeer := range cdcPeers {
		runPeer := func(t *testing.T, chosen setting) figures { return run(t, cdcPeer.start, chosen) }
		contestants = append(contestants, bothSettings(cdcPeer.name, runPeer)...)
	}
	b.compete(t, "latency", p99, contestants...)
}

// timeWrites inserts a burst of rows, and then rows at a steady rate. It returns the latencies of the last --window of those.
func timeWrites(t *testing.T, j job, process *testenv.Process) figures {
	burst := scaled(30_000)
	settling := int(settleTime.Seconds() * writesPerSecond)
	timed := int(window.Seconds() * writesPerSecond)
	total := burst + settling + timed
	sent := make([]time.Time, total)
	arrived := make([]time.Time, total)
	var count atomic.Int64
	followed := make(chan error, 1)
	go func() {
		followed <- j.output.follow(t.Context(), func(r *kgo.Record) bool {
			if bytes.Contains(r.Value, []byte(`"customer":`)) {
				arrived[count.Load()] = time.Now()
				count.Add(1)
			}
			return int(count.Load()) < total
		})
	}()

	single.insert(t, j.db.Server, 0, burst) // warms a JVM up
	await(t, process, pollInterval, func() bool { return int(count.Load()) == burst })
	callAtRate(writesPerSecond, settling+timed, func(i int) {
		sent[burst+i] = time.Now()
		single.insert(t, j.db.Server, burst+i, burst+i+1)
	})
	must(t, <-followed)
	process.Kill()
	single.verify(t, j, total)

	var delays []time.Duration
	for i := total - timed; i < total; i++ {
		delays = append(delays, arrived[i].Sub(sent[i]))
	}
	return percentiles(delays)
}

// callAtRate calls do n times, evenly spaced at perSecond calls a second.
func callAtRate(perSecond, n int, do func(i int)) {
	began := time.Now()
	for i := range n {
		time.Sleep(time.Until(began.Add(time.Duration(i) * time.Second / time.Duration(perSecond))))
		do(i)
	}
}

func percentiles(delays []time.Duration) figures {
	slices.Sort(delays)
	at := func(percent int) float64 { return delays[len(delays)*percent/100].Seconds() * 1000 }
	return figures{p50: at(50), p99: at(99)}
}

// timeEach calls do at a steady rate, first untimed for settleTime and then n times. It returns the percentiles of those n durations.
func timeEach(perSecond, n int, do func(i int)) figures {
	settling := int(settleTime.Seconds()) * perSecond
	var delays []time.Duration
	callAtRate(perSecond, settling+n, func(i int) {
		began := time.Now()
		do(i)
		delays = append(delays, time.Since(began))
	})
	return percentiles(delays[settling:])
}
