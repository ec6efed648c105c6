// Package soak is the fault harness. [Run] writes to MySQL while it kills, freezes and cuts off
// real services and servers, fills their disks and tampers with single Kafka requests. It then has
// package check judge what came out. Its parts also serve tests of single faults.
package soak

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"heaviside/test/soak/check"
)

// Config sizes a run.
type Config struct {
	// Seed fixes the faults and the writers' choices. How they interleave is up to the machine.
	Seed uint64
	// Faults is the least number of faults. They come in whole rounds.
	Faults int
	// TransactionVersions lists levels of Kafka's transaction.version. The cluster starts at the first and
	// is raised to each of the others while it runs. Each level gets an equal share of the faults.
	TransactionVersions []int
	// Partitions is the count for the topic of changes. The tailers spread the tables over them.
	Partitions int
	// Changes is the least number of row changes to commit, and Pace the number a second.
	Changes, Pace int
}

// Run plays rounds of faults. After each, the stream must recover by itself.
// The test must have called [testenv.OwnMounts].
func Run(t testing.TB, cfg Config) *Report {
	r := startRig(t, cfg)
	stopWatching := r.watch()
	defer stopWatching()
	r.awaitRecovery()

	began, random := time.Now(), rand.New(rand.NewPCG(cfg.Seed, writers))
	stopWriting := r.load.start(cfg.Seed, cfg.Pace, r.shown)
	defer stopWriting()
	for i, level := range cfg.TransactionVersions {
		if i > 0 {
			r.kafka.SetTransactionVersion(t, level)
		}
		r.logf("transaction.version is %d", level)
		for part := r.report.beginPart(level); part.total()*len(cfg.TransactionVersions) < cfg.Faults && !t.Failed(); {
			r.playRound(random)
		}
	}
	for r.load.count().changes < cfg.Changes && !t.Failed() {
		time.Sleep(100 * time.Millisecond)
	}
	stopWriting()
	r.awaitRecovery()
	stopWatching()
	r.report.took, r.report.tally = time.Since(began), r.load.count()
	r.report.Findings = check.Check(r.collect(cfg.Partitions))
	return r.report
}

// playRound strikes with every kind of fault, and waits for the recovery.
func (r *rig) playRound(random *rand.Rand) {
	r.fillSpillDisk()
	r.awaitRecovery() // so that the next faults meet a moving stream
	faults, requestFaults := r.deal(random), dealRequestFaults(random)
	healed := make(chan struct{})
	together(r.t,
		func() {
			defer close(healed)
			r.play(faults)
		},
		func() { r.playRequestFaults(requestFaults, healed) })
	ended := time.Now()
	r.awaitRecovery()
	r.report.recoveries = append(r.report.recoveries, time.Since(ended))
	r.logf("the round is over, at %d changes; recovered in %.1fs", r.load.count().changes, time.Since(ended).Seconds())
}

func (r *rig) collect(partitions int) check.Run {
	table, err := ReadTable(r.pair.Primary().DB)
	must(r.t, err)
	run := check.Run{Commits: r.load.commits, Table: table, Readers: map[string][]check.Sight{}, Partitions: make([][]check.Change, partitions)}
	for i, s := range r.sites {
		run.Readers[fmt.Sprint("reader ", i)] = s.sights
		r.report.sights += len(s.sights)
	}
	for p := range partitions {
		eachChangeOf(r.t, r.kafka.Brokers, changeTopic, int32(p), func(c check.Change) {
			if c.Type == check.Copy {
				r.report.copies++
			}
			if c.Table != shadowTable {
				run.Partitions[p] = append(run.Partitions[p], c)
			}
		})
		r.report.Messages = append(r.report.Messages, len(run.Partitions[p]))
	}
	return run
}

// together runs steps side by side, and ends the test if one of them failed it.
func together(t testing.TB, steps ...func()) {
	var running sync.WaitGroup
	for _, step := range steps {
		running.Go(step)
	}
	if running.Wait(); t.Failed() {
		t.FailNow()
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
