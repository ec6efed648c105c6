// Package soak proves that no change is lost, repeated or reordered under faults, and that no reader
// shows half a transaction.
//
// It runs a MySQL primary and replica, three Kafka brokers, and two sites. Each site has a tailer, a listener and a reader
// for the currency table. For the shop's tables, which foreign keys join, it has mirrors and programs with live maps: see routes.go.
// While writers commit transactions, the soak kills, freezes and disconnects services and servers, fills their
// disks, and delays or repeats single Kafka requests. Faults come in rounds, each of which has every kind.
// At the end, package check compares what was committed with what came out.
//
// scripts/test runs one round. scripts/soak runs 500 faults, and its --help lists the flags. The soak needs
// Linux, for its mount namespace. Start reading at [Run]. The tests of single faults in test/e2e reuse [Pair] and [EachChange].
package soak

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"heaviside/test/soak/check"
)

// Config sizes a run.
type Config struct {
	// Seed fixes the faults and the writers' choices. Their interleaving still depends on timing.
	Seed uint64
	// Faults is the minimum number of faults. The run always finishes a round.
	Faults int
	// TransactionVersions lists levels of Kafka's transaction.version. The cluster starts at the first and
	// is raised to each of the others while it runs. Each level gets an equal share of the faults.
	TransactionVersions []int
	// Partitions is the number of partitions of the change topic. The tailers partition by table.
	Partitions int
	// Changes is the minimum number of row changes to commit.
	Changes int
	// Pace is the number of row changes a second.
	Pace int
}

// Run injects rounds of faults, and checks the result. After each round, the services must recover without help.
// The test must have called [testenv.OwnMounts].
func Run(t testing.TB, cfg Config) *Report {
	h := startHarness(t, cfg)
	stopWatching := h.watchReaders()
	defer stopWatching()
	h.awaitRecovery()

	began := time.Now()
	random := rand.New(rand.NewPCG(cfg.Seed, faultStream))
	stopWriting := h.workload.start(cfg.Seed, cfg.Pace, h.newestReaderClock)
	defer stopWriting()
	for i, level := range cfg.TransactionVersions {
		if i > 0 {
			h.kafka.SetTransactionVersion(t, level)
		}
		h.logf("transaction.version is %d", level)
		phase := h.report.beginPhase(level)
		for phase.total()*len(cfg.TransactionVersions) < cfg.Faults && !t.Failed() {
			h.runRound(random)
		}
	}
	for h.workload.currentStats().changes < cfg.Changes && !t.Failed() {
		time.Sleep(100 * time.Millisecond)
	}
	stopWriting()
	h.awaitRecovery()
	// One site's programs have followed the changes to the end. The other's must get the same rows from a new start.
	for _, p := range h.sites[0].programs {
		p.restart()
	}
	h.awaitRecovery()
	stopWatching()
	h.report.took = time.Since(began)
	h.report.workload = h.workload.currentStats()
	h.report.Findings = check.Check(h.collect(cfg.Partitions))
	return h.report
}

// runRound injects every kind of fault, and waits for the recovery.
func (h *harness) runRound(random *rand.Rand) {
	h.fillSpillDisk()
	h.awaitRecovery() // so that changes are flowing when the next faults begin
	faults := h.planFaults(random)
	requestFaults := planRequestFaults(random)
	shopFaults := h.planShopFaults(random)
	faultsDone := make(chan struct{})
	runConcurrently(h.t,
		func() {
			defer close(faultsDone)
			h.runFaults(faults)
		},
		func() { h.runFaults(shopFaults) },
		func() { h.runRequestFaults(requestFaults, faultsDone) })
	ended := time.Now()
	h.awaitRecovery()
	h.report.recoveries = append(h.report.recoveries, time.Since(ended))
	h.logf("the round is over, at %d changes; recovered in %.1fs", h.workload.currentStats().changes, time.Since(ended).Seconds())
}

// collect gathers the checker's input: the writers' commits, the final table, the readers' responses and the topic.
func (h *harness) collect(partitions int) check.Run {
	table, err := ReadTable(h.pair.Primary().DB)
	must(h.t, err)
	run := check.Run{
		Commits:    h.workload.commits,
		FinalTable: table,
		Readers:    map[string][]check.Observation{},
		Partitions: make([][]check.Change, partitions),
		Shop:       h.collectShop(),
	}
	for i, s := range h.sites {
		run.Readers[fmt.Sprint("reader ", i)] = s.observations
		h.report.observations += len(s.observations)
	}
	for p := range partitions {
		eachChangeInPartition(h.t, h.kafka.Brokers, changeTopic, int32(p), func(c check.Change) {
			if strings.HasPrefix(c.Table, check.ShopDatabase+".") {
				h.report.ShopMessages[c.Type+" "+c.Table]++
				return
			}
			if c.Type == check.SnapshotRow {
				h.report.snapshotRows++
			}
			if c.Table != shadowTable {
				run.Partitions[p] = append(run.Partitions[p], c)
			}
		})
		h.report.Messages = append(h.report.Messages, len(run.Partitions[p]))
	}
	return run
}

// collectShop gathers the shop's history, and what each program has shown.
func (h *harness) collectShop() check.ShopRun {
	final, err := readShop(h.pair.Primary().DB)
	must(h.t, err)
	run := check.ShopRun{History: h.workload.shop.history, Final: final.State()}
	h.report.shopCommits = len(run.History)
	for _, s := range h.sites {
		for route, p := range s.programs {
			p.stop()
			run.Programs = append(run.Programs, p.record)
			h.report.shopStates[route] += len(p.record.Seen)
		}
	}
	return run
}

// runConcurrently runs each step in a goroutine, waits for them, and ends the test if it has failed.
func runConcurrently(t testing.TB, steps ...func()) {
	var running sync.WaitGroup
	for _, step := range steps {
		running.Go(step)
	}
	running.Wait()
	if t.Failed() {
		t.FailNow()
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
