package soak

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"heaviside/test/soak/check"
	"heaviside/test/testenv/kafkaproxy"
)

// firstEpochBumpingVersion is the first version of EndTxn with which a client takes a new epoch for each transaction (KIP-890).
const firstEpochBumpingVersion = 5

// Report is what a run did and found.
type Report struct {
	Findings check.Findings
	// Messages counts the checked messages of each partition.
	Messages []int
	// ShopMessages counts the change topic's messages about the shop, by type and table, as in "cascade-delete shop.line".
	ShopMessages map[string]int

	// mu guards phases and the three counts below, which faults and proxies update during the run.
	mu                   sync.Mutex
	phases               []*phase
	roundFaults          int // faults from planFaults that have ended
	longFaults           int // those among them that outlasted the time-outs
	faultsDuringProgress int // those among them that began while a reader was making progress

	seed         uint64
	workload     workloadStats
	snapshotRows int
	observations int
	shopCommits  int
	shopStates   map[string]int // the states that programs showed, by route
	took         time.Duration
	recoveries   []time.Duration // the time from the end of each round until all had recovered
}

func newReport(seed uint64) *Report {
	return &Report{seed: seed, ShopMessages: map[string]int{}, shopStates: map[string]int{}}
}

// phase is the part of a run at one level of transaction.version.
type phase struct {
	level int
	// fired counts the faults of each kind that took effect.
	fired map[string]int
	// lateDeliveries counts the delayed requests that reached a broker inside a later transaction.
	lateDeliveries int
	// commits counts EndTxn requests, and epochBumps those of them that follow KIP-890.
	commits, epochBumps int
}

func (p *phase) total() (faults int) {
	for _, n := range p.fired {
		faults += n
	}
	return faults
}

func (r *Report) beginPhase(level int) *phase {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := &phase{level: level, fired: map[string]int{}}
	r.phases = append(r.phases, p)
	return p
}

// updatePhase calls change with the current phase, under the lock. It does nothing before the first phase.
func (r *Report) updatePhase(change func(*phase)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.phases) > 0 {
		change(r.phases[len(r.phases)-1])
	}
}

func (r *Report) countFired(kind string) { r.updatePhase(func(p *phase) { p.fired[kind]++ }) }

// countRoundFault counts a fault from planFaults. progressing says whether a reader was making progress when the fault began.
func (r *Report) countRoundFault(f fault, progressing bool) {
	r.updatePhase(func(p *phase) {
		p.fired[f.kind]++
		r.roundFaults++
		if f.long {
			r.longFaults++
		}
		if progressing {
			r.faultsDuringProgress++
		}
	})
}

// countRequest counts the EndTxn requests that pass a Kafka proxy.
func (r *Report) countRequest(request kafkaproxy.Request) {
	if request.Kind != kmsg.EndTxn {
		return
	}
	r.updatePhase(func(p *phase) {
		p.commits++
		if request.Version >= firstEpochBumpingVersion {
			p.epochBumps++
		}
	})
}

func (r *Report) String() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var out strings.Builder
	r.printFaults(&out)
	stats := r.workload
	fmt.Fprintf(&out, "%d changes (%d of a key) in %d commits; %d attempts rolled back or failed; %d unheard commits settled\n",
		stats.changes, stats.keyChanges, stats.clock, stats.rolledBack, stats.unacknowledged)
	fmt.Fprintf(&out, "%d DDL statements, %d table swaps, %d snapshot rows; %d states of readers checked\n",
		stats.ddl, stats.swaps, r.snapshotRows, r.observations)
	fmt.Fprintf(&out, "messages checked, by partition: %v\n", r.Messages)
	fmt.Fprintf(&out, "the shop had %d states; its messages: %v\n", r.shopCommits, r.ShopMessages)
	fmt.Fprintf(&out, "states of programs checked, by route: %v\n", r.shopStates)
	if times := slices.Sorted(slices.Values(r.recoveries)); len(times) > 0 {
		fmt.Fprintf(&out, "recovery after a round: median %.1fs, longest %.1fs\n", times[len(times)/2].Seconds(), times[len(times)-1].Seconds())
	}
	for _, kind := range []check.Kind{
		check.Lost, check.Repeated, check.Reordered, check.Uncommitted, check.PartialTransaction, check.Backwards, check.FinalMismatch,
		check.MixedStates, check.Orphan,
	} {
		fmt.Fprintf(&out, "%6d %s\n", r.Findings[kind].Count, kind)
	}
	return out.String()
}

// printFaults writes a table with a column for each phase.
func (r *Report) printFaults(out *strings.Builder) {
	faults := 0
	kinds := map[string]int{}
	for _, p := range r.phases {
		faults += p.total()
		maps.Copy(kinds, p.fired)
	}
	fmt.Fprintf(out, "seed %d: %d faults fired in %s\n", r.seed, faults, r.took.Round(time.Second))
	row := func(label string, value func(*phase) int) {
		for _, p := range r.phases {
			fmt.Fprintf(out, "%6d ", value(p))
		}
		fmt.Fprintln(out, label)
	}
	row("is the transaction.version", func(p *phase) int { return p.level })
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		row(kind, func(p *phase) int { return p.fired[kind] })
	}
	row("faults in all", (*phase).total)
	row("kept requests reached a broker inside a later transaction", func(p *phase) int { return p.lateDeliveries })
	row("EndTxn requests were sent", func(p *phase) int { return p.commits })
	row("of those followed KIP-890", func(p *phase) int { return p.epochBumps })
	fmt.Fprintf(out, "of the %d faults of processes, connections and servers' disks, %d lasted over %s, "+
		"and %d struck while changes were reaching a reader\n",
		r.roundFaults, r.longFaults, longFaultExtra, r.faultsDuringProgress)
}
