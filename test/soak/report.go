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

	// mu guards parts and the three counts, which faults and proxies update while the run lasts.
	mu                     sync.Mutex
	parts                  []*part
	shuffled, long, moving int

	seed           uint64
	tally          tally
	copies, sights int
	took           time.Duration
	recoveries     []time.Duration
}

// part is the stretch of a run at one level of transaction.version.
type part struct {
	level int
	// fired counts the faults of each kind that took effect.
	fired map[string]int
	// late counts the kept requests that reached a broker inside a later transaction.
	late int
	// commits counts EndTxn requests, and epochBumps those of them that follow KIP-890.
	commits, epochBumps int
}

func (p *part) total() (faults int) {
	for _, n := range p.fired {
		faults += n
	}
	return faults
}

func (r *Report) beginPart(level int) *part {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := &part{level: level, fired: map[string]int{}}
	r.parts = append(r.parts, p)
	return p
}

// note changes the figures of the current part, if one has begun.
func (r *Report) note(change func(*part)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.parts) > 0 {
		change(r.parts[len(r.parts)-1])
	}
}

func (r *Report) noteFired(kind string) { r.note(func(p *part) { p.fired[kind]++ }) }

// noteFault is noteFired for a fault of the shuffled round.
func (r *Report) noteFault(f fault, moving bool) {
	r.note(func(p *part) {
		p.fired[f.kind]++
		r.shuffled++
		if f.long {
			r.long++
		}
		if moving {
			r.moving++
		}
	})
}

func (r *Report) noteRequest(request kafkaproxy.Request) {
	if request.Kind != kmsg.EndTxn {
		return
	}
	r.note(func(p *part) {
		p.commits++
		if request.Version >= firstEpochBumpingVersion {
			p.epochBumps++
		}
	})
}

func (r *Report) String() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var b strings.Builder
	r.printFaults(&b)
	n := r.tally
	fmt.Fprintf(&b, "%d changes (%d of a key) in %d commits; %d attempts rolled back or failed; %d unheard commits settled\n",
		n.changes, n.keyChanges, n.clock, n.rolledBack, n.unheard)
	fmt.Fprintf(&b, "%d DDL statements, %d table swaps, %d snapshot rows; %d states of readers checked\n", n.ddl, n.swaps, r.copies, r.sights)
	fmt.Fprintf(&b, "messages checked, by partition: %v\n", r.Messages)
	if times := slices.Sorted(slices.Values(r.recoveries)); len(times) > 0 {
		fmt.Fprintf(&b, "recovery after a round: median %.1fs, longest %.1fs\n", times[len(times)/2].Seconds(), times[len(times)-1].Seconds())
	}
	for _, kind := range []check.Kind{check.Lost, check.Repeated, check.Reordered, check.Uncommitted, check.Torn, check.Backwards, check.Unequal} {
		fmt.Fprintf(&b, "%6d %s\n", r.Findings[kind].Count, kind)
	}
	return b.String()
}

// printFaults writes a table with a column for each part.
func (r *Report) printFaults(b *strings.Builder) {
	faults, kinds := 0, map[string]int{}
	for _, p := range r.parts {
		faults += p.total()
		maps.Copy(kinds, p.fired)
	}
	fmt.Fprintf(b, "seed %d: %d faults fired in %s\n", r.seed, faults, r.took.Round(time.Second))
	row := func(label string, value func(*part) int) {
		for _, p := range r.parts {
			fmt.Fprintf(b, "%6d ", value(p))
		}
		fmt.Fprintln(b, label)
	}
	row("is the transaction.version", func(p *part) int { return p.level })
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		row(kind, func(p *part) int { return p.fired[kind] })
	}
	row("faults in all", (*part).total)
	row("kept requests reached a broker inside a later transaction", func(p *part) int { return p.late })
	row("EndTxn requests were sent", func(p *part) int { return p.commits })
	row("of those followed KIP-890", func(p *part) int { return p.epochBumps })
	fmt.Fprintf(b, "of the %d faults of processes, connections and servers' disks, %d lasted over %s, and %d struck while changes were reaching a reader\n",
		r.shuffled, r.long, longFault, r.moving)
}
