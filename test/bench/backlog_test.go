//go:build peers

package bench

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/pprof"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"heaviside/internal/kafka"
	"heaviside/services/tailer"
	"heaviside/services/tailer/options"
	"heaviside/test/bench/peer"
	"heaviside/test/testenv"
)

// lookEvery is how often a drain's progress is asked of Kafka.
const lookEvery = 10 * time.Millisecond

// job is what a change-data-capture program is asked to do.
type job struct {
	db       prepared
	output   *topic
	snapshot bool
	// tuned asks a peer for speed, and prompt for speed in the form of low latency.
	tuned, prompt bool
}

func (b *bench) newJob(t *testing.T, db prepared) job {
	// Debezium names its topics: a prefix, the database and the table.
	return job{db: db, output: newTopic(t, b.brokers, kafka.Topic{Name: testenv.Name("bench") + ".bench.t0"})}
}

func (w workload) measure(b *bench, t *testing.T) {
	db := w.prepare(t)
	newJob := func(t *testing.T) job {
		j := b.newJob(t, db)
		j.snapshot = w.snapshot
		return j
	}
	var records tape
	bare := (w == narrow || w == wide) && (listed(*whoFlag, confluentClient) || listed(*whoFlag, franz))
	if bare {
		t.Run("record", func(t *testing.T) {
			j := newJob(t)
			w.drainOurs(t, j)
			j.output.each(t, records.add)
		})
	}
	field := []contestant{{name: ours, run: func(t *testing.T) figures { return w.drainOurs(t, newJob(t)) }}}
	if bare {
		field = append(field, w.bare(b, confluentClient, produceConfluent, &records), w.bare(b, franz, produceFranz, &records))
	}
	for _, p := range capturers {
		if !w.alone {
			field = append(field, bothSettings(p.name, func(t *testing.T, tuned bool) figures {
				j := newJob(t)
				j.tuned = tuned
				return w.drainPeer(t, j, p.start(t, j))
			})...)
		}
	}
	b.compete(t, w.name, rate, field...)
	if *profile != "" {
		t.Run("profile", func(t *testing.T) { w.profile(t, newJob(t)) })
	}
}

func (w workload) bare(b *bench, name string, produce func(*testing.T, *topic, *tape) figures, records *tape) contestant {
	return contestant{name: name, run: func(t *testing.T) figures {
		output := newTopic(t, b.brokers, kafka.Topic{})
		f := produce(t, output, records)
		w.verify(t, output, w.rows())
		return f
	}}
}

func tailArguments(t *testing.T, j job) []string {
	args := []string{"--config", peer.Properties(t, peer.Options(j.db.Server, j.output.brokers, j.output.name)...), "--client_id", testenv.Name("bench")}
	if j.snapshot {
		return append(args, "--snapshot", "bench.t0")
	}
	return append(args, "--init_position", j.db.from.String())
}

func startTailer(t *testing.T, j job) *testenv.Process {
	return testenv.Start(t, append([]string{"tail"}, tailArguments(t, j)...)...)
}

// moment is a point in a drain.
type moment struct {
	at     time.Time
	offset int
	cpu    float64
}

func look(t *testing.T, output *topic, p *testenv.Process, committed bool) moment {
	offset := output.end(t, committed)
	return moment{time.Now(), offset, cpuSeconds(p.Pid())}
}

func (from moment) until(to moment, rows int, p *testenv.Process) figures {
	return figures{
		rate:    float64(rows) / to.at.Sub(from.at).Seconds(),
		cpu:     (to.cpu - from.cpu) / float64(rows) * 1e6,
		memory:  peakMemory(p.Pid()),
		private: privateMemory(p.Pid()),
	}
}

// drainOurs times the whole backlog, from the last look at an empty topic to the last commit.
func (w workload) drainOurs(t *testing.T, j job) figures {
	p := startTailer(t, j)
	from := look(t, j.output, p, false)
	await(t, p, lookEvery, func() bool {
		now := look(t, j.output, p, false)
		if now.offset == 0 {
			from = now
		}
		return now.offset > 0
	})
	var to moment
	// Commit markers take offsets too, so reaching the count is not quite the end.
	await(t, p, lookEvery, func() bool {
		if now := look(t, j.output, p, true); now.offset > to.offset {
			to = now
		}
		return to.offset >= w.rows() && time.Since(to.at) > 2*commitEvery && j.output.end(t, false) == to.offset
	})
	f := from.until(to, w.rows(), p)
	check(t, p.Stop())
	w.verify(t, j.output, w.rows())
	f[share] = 100
	return f
}

// drainPeer times a window of the backlog. That opens after the warm-up, or
// when two thirds of the rows are gone, and ends early if the rest are.
func (w workload) drainPeer(t *testing.T, j job, p *testenv.Process) figures {
	var now moment
	advance := func(done func() bool) moment {
		await(t, p, lookEvery, func() bool {
			now = look(t, j.output, p, false)
			return done()
		})
		return now
	}
	const markers = 3 // a bootstrap's request, start and end
	first := advance(func() bool { return now.offset > markers })
	from := advance(func() bool { return now.at.Sub(first.at) >= *warmUpFor || now.offset >= w.rows()*2/3 })
	to := advance(func() bool { return now.at.Sub(from.at) >= *window || now.offset >= w.rows() })
	if to.offset == from.offset {
		t.Fatal("no row came in the timed window; raise --scale or --window")
	}
	f := from.until(to, to.offset-from.offset, p)
	p.Kill()
	w.verify(t, j.output, to.offset-markers)
	f[share], f[warmUp] = min(100, 100*float64(to.offset)/float64(w.rows())), from.at.Sub(first.at).Seconds()
	return f
}

// profile drains the backlog with a tailer inside this process.
func (w workload) profile(t *testing.T, j job) {
	opts, err := options.ParseTail(tailArguments(t, j), nil)
	check(t, err)
	opts.Tailer.Log, opts.Tailer.Metrics = slog.Default(), prometheus.NewRegistry()
	service, err := tailer.New(opts.Tailer)
	check(t, err)
	check(t, os.MkdirAll(*profile, 0o700))
	file, err := os.Create(filepath.Join(*profile, w.name+".prof"))
	check(t, err)
	defer file.Close()

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return service.Run(ctx) })
	await(t, nil, lookEvery, func() bool { return ctx.Err() != nil || j.output.end(t, false) > 0 })
	check(t, pprof.StartCPUProfile(file))
	await(t, nil, 5*lookEvery, func() bool { return ctx.Err() != nil || j.output.end(t, true) >= w.rows() })
	pprof.StopCPUProfile()
	stop()
	check(t, group.Wait())
}
