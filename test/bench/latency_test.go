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
	// settle is the start of a steady load, which is not timed.
	settle = 2 * time.Second
)

// latency times a write from just before it is sent to MySQL until a read_committed consumer has it.
func (b *bench) latency(t *testing.T) {
	db := testenv.MySQL(t)
	single.create(t, db)
	run := func(t *testing.T, start func(*testing.T, job) *testenv.Process, tuned bool) figures {
		db.Exec(t, "TRUNCATE bench.t0")
		j := b.newJob(t, prepared{db, peer.End(t, db)})
		j.tuned, j.prompt = tuned, true
		return timeWrites(t, j, start(t, j))
	}
	field := []contestant{{name: ours, run: func(t *testing.T) figures { return run(t, startTailer, false) }}}
	for _, p := range capturers {
		field = append(field, bothSettings(p.name, func(t *testing.T, tuned bool) figures { return run(t, p.start, tuned) })...)
	}
	b.compete(t, "latency", p99, field...)
}

func timeWrites(t *testing.T, j job, p *testenv.Process) figures {
	burst, settling, timed := scaled(30_000), int(settle.Seconds()*writesPerSecond), int(window.Seconds()*writesPerSecond)
	total := burst + settling + timed
	sent, arrived := make([]time.Time, total), make([]time.Time, total)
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
	await(t, p, lookEvery, func() bool { return int(count.Load()) == burst })
	pace(writesPerSecond, settling+timed, func(i int) {
		sent[burst+i] = time.Now()
		single.insert(t, j.db.Server, burst+i, burst+i+1)
	})
	check(t, <-followed)
	p.Kill()
	single.verify(t, j.output, total)

	var delays []time.Duration
	for i := total - timed; i < total; i++ {
		delays = append(delays, arrived[i].Sub(sent[i]))
	}
	return percentiles(delays)
}

// pace calls do n times, evenly.
func pace(perSecond, n int, do func(i int)) {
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

// timeEach paces n calls after some that are not timed, and gives their percentiles.
func timeEach(perSecond, n int, do func(i int)) figures {
	settling := int(settle.Seconds()) * perSecond
	var delays []time.Duration
	pace(perSecond, settling+n, func(i int) {
		began := time.Now()
		do(i)
		delays = append(delays, time.Since(began))
	})
	return percentiles(delays[settling:])
}
