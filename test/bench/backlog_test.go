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
	"heaviside/test/testenv/fakeregistry"
)

// pollInterval is how often the benchmark asks Kafka how far a program has got.
const pollInterval = 10 * time.Millisecond

// job is what a change-data-capture program is asked to do.
type job struct {
	db       preparedServer
	output   *topic
	snapshot bool
	// setting chooses a peer's configuration. With lowLatency, a tuned peer aims for latency rather than throughput.
	setting    setting
	lowLatency bool
	// encoding is the workload's. If it is empty, the tailer writes Maxwell's format, and Debezium schemaless JSON.
	encoding encoding
	// registry is nil unless the encoding is Avro.
	registry   *fakeregistry.Registry
	manyTables bool
}

func (b *bench) newJob(t *testing.T, db preparedServer) job {
	// Debezium names its topics prefix.database.table, so every program gets a topic with such a name.
	return job{db: db, output: newTopic(t, b.brokers, kafka.Topic{Name: testenv.Name("bench") + ".bench.t0"})}
}

func (w workload) newJob(b *bench, t *testing.T, db preparedServer) job {
	j := b.newJob(t, db)
	j.snapshot, j.encoding, j.manyTables = w.snapshot, w.encoding, w.tables > 1
	if w.encoding != "" {
		j.setting = tuned // both programs get the tuned connector's configuration
	}
	if w.encoding == avroBinary {
		j.registry = fakeregistry.Start(t, fakeregistry.Options{})
	}
	return j
}

// measure times how fast each program drains the workload's backlog into Kafka.
func (w workload) measure(b *bench, t *testing.T) {
	db := w.prepare(t)
	newJob := func(t *testing.T) job { return w.newJob(b, t, db) }
	var records recordBuffer
	// The bare Kafka clients show the ceiling. They send a recording of the tailer's own records.
	hasCeiling := w == narrow || w == wide
	bareSelected := isSelected(*whoFlag, confluentClient) || isSelected(*whoFlag, franz)
	withBareClients := hasCeiling && bareSelected
	if withBareClients {
		t.Run("record", func(t *testing.T) {
			j := newJob(t)
			w.drainWithTailer(t, j)
			j.output.eachCommitted(t, records.add)
		})
	}
	contestants := []contestant{{name: heaviside, run: func(t *testing.T) figures { return w.drainWithTailer(t, newJob(t)) }}}
	if withBareClients {
		contestants = append(contestants,
			w.bareClient(b, confluentClient, produceConfluent, &records),
			w.bareClient(b, franz, produceFranz, &records))
	}
	switch {
	case w.withoutPeers:
	case w.encoding != "":
		contestants = append(contestants, contestant{"debezium", tuned, func(t *testing.T) figures {
			peerJob := newJob(t)
			return w.drainWithPeer(t, peerJob, startDebezium(t, peerJob))
		}})
	default:
		for _, cdcPeer := range cdcPeers {
			contestants = append(contestants, bothSettings(cdcPeer.name, func(t *testing.T, chosen setting) figures {
				peerJob := newJob(t)
				peerJob.setting = chosen
				return w.drainWithPeer(t, peerJob, cdcPeer.start(t, peerJob))
			})...)
		}
	}
	b.compete(t, w.name, rate, contestants...)
	if *profile != "" {
		t.Run("profile", func(t *testing.T) { w.profile(t, newJob(t)) })
	}
}

// A bareProducer sends the records to a topic with one Kafka client library.
type bareProducer func(*testing.T, *topic, *recordBuffer) figures

// bareClient returns a contestant that only produces ready-made records, and reads nothing from MySQL.
func (w workload) bareClient(b *bench, name string, produce bareProducer, records *recordBuffer) contestant {
	return contestant{name: name, run: func(t *testing.T) figures {
		output := newTopic(t, b.brokers, kafka.Topic{})
		measured := produce(t, output, records)
		w.verify(t, job{output: output}, w.rows())
		return measured
	}}
}

func tailArguments(t *testing.T, j job) []string {
	if j.encoding != "" {
		return j.connectorArguments(t)
	}
	config := peer.Properties(t, peer.Options(j.db.Server, j.output.brokers, j.output.name)...)
	args := []string{"--config", config, "--client_id", testenv.Name("bench")}
	if j.snapshot {
		return append(args, "--snapshot", "bench.t0")
	}
	return append(args, "--init_position", j.db.from.String())
}

func startTailer(t *testing.T, j job) *testenv.Process {
	return testenv.Start(t, append([]string{"tail"}, tailArguments(t, j)...)...)
}

// progress is how far a program had got at one time.
type progress struct {
	at     time.Time
	offset int     // the end offset of its output topic
	cpu    float64 // the CPU seconds that it had used
	allCPU float64 // those of all processes
}

func readProgress(t *testing.T, output *topic, process *testenv.Process, level isolationLevel) progress {
	offset := output.endOffset(t, level)
	return progress{at: time.Now(), offset: offset, cpu: cpuSeconds(process.Pid()), allCPU: machineCPUSeconds()}
}

// figuresUntil returns the figures of a process that handled rows between from and to.
func (from progress) figuresUntil(to progress, rows int, process *testenv.Process) figures {
	return figures{
		rate:       float64(rows) / to.at.Sub(from.at).Seconds(),
		cpu:        (to.cpu - from.cpu) / float64(rows) * 1e6,
		machineCPU: (to.allCPU - from.allCPU) / float64(rows) * 1e6,
		peakMiB:    peakMemory(process.Pid()),
		privateMiB: privateMemory(process.Pid()),
	}
}

// drainWithTailer times the whole backlog, from the last poll that found the topic empty to the last commit.
func (w workload) drainWithTailer(t *testing.T, j job) figures {
	process := startTailer(t, j)
	from := readProgress(t, j.output, process, readUncommitted)
	await(t, process, pollInterval, func() bool {
		now := readProgress(t, j.output, process, readUncommitted)
		if now.offset == 0 {
			from = now
		}
		return now.offset > 0
	})
	var to progress
	// Commit markers take offsets too, so reaching the row count does not prove the end. The topic must also stop growing.
	await(t, process, pollInterval, func() bool {
		if now := readProgress(t, j.output, process, readCommitted); now.offset > to.offset {
			to = now
		}
		return to.offset >= w.rows() && time.Since(to.at) > 2*commitInterval && j.output.endOffset(t, readUncommitted) == to.offset
	})
	measured := from.figuresUntil(to, w.rows(), process)
	must(t, process.Stop())
	w.verify(t, j, w.rows())
	measured[inputShare] = 100
	return measured
}

// drainWithPeer times only a window of the backlog, so that the JVM is warm. The window opens after --warm-up,
// or when two thirds of the rows have been sent. It closes after --window, or at the end of the backlog.
func (w workload) drainWithPeer(t *testing.T, j job, process *testenv.Process) figures {
	pollUntil := func(done func(progress) bool) (now progress) {
		await(t, process, pollInterval, func() bool {
			now = readProgress(t, j.output, process, readUncommitted)
			return done(now)
		})
		return now
	}
	const markers = 3 // the messages for a bootstrap's request, start and end
	first := pollUntil(func(now progress) bool { return now.offset > markers })
	from := pollUntil(func(now progress) bool { return now.at.Sub(first.at) >= *warmUpFor || now.offset >= w.rows()*2/3 })
	to := pollUntil(func(now progress) bool { return now.at.Sub(from.at) >= *window || now.offset >= w.rows() })
	if to.offset == from.offset {
		t.Fatal("no row came in the timed window; raise --scale or --window")
	}
	measured := from.figuresUntil(to, to.offset-from.offset, process)
	process.Kill()
	w.verify(t, j, to.offset-markers)
	measured[inputShare] = min(100, 100*float64(to.offset)/float64(w.rows()))
	measured[warmUp] = from.at.Sub(first.at).Seconds()
	return measured
}

// profile drains the backlog with a tailer inside this process, and writes its CPU profile.
func (w workload) profile(t *testing.T, j job) {
	opts, err := options.ParseTail(tailArguments(t, j), nil)
	must(t, err)
	opts.Tailer.Log = slog.Default()
	opts.Tailer.Metrics = prometheus.NewRegistry()
	service, err := tailer.New(opts.Tailer)
	must(t, err)
	must(t, os.MkdirAll(*profile, 0o700))
	file, err := os.Create(filepath.Join(*profile, w.name+".prof"))
	must(t, err)
	defer file.Close()

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return service.Run(ctx) })
	await(t, nil, pollInterval, func() bool { return ctx.Err() != nil || j.output.endOffset(t, readUncommitted) > 0 })
	must(t, pprof.StartCPUProfile(file))
	await(t, nil, 5*pollInterval, func() bool { return ctx.Err() != nil || j.output.endOffset(t, readCommitted) >= w.rows() })
	pprof.StopCPUProfile()
	stop()
	must(t, group.Wait())
}
