package soak

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"time"

	"heaviside/test/testenv/tcpproxy"
)

const (
	// A fault follows the last one as soon as a reader has moved on, after leastGap. A stalled stream
	// is waited for only while the round keeps to meanGap a fault, plus its credit.
	leastGap, meanGap, credit = 500 * time.Millisecond, 1700 * time.Millisecond, 5 * time.Second
	// Of the faults that last a while, one in longOneIn outlasts the 6-second
	// session of a Kafka group and the 10-second network time-outs.
	longOneIn = 5
	longFault = 11 * time.Second
)

// fault is one blow.
type fault struct {
	kind string
	// target suffers one fault at a time.
	target string
	// strike returns once the target is whole again.
	strike func()
	long   bool
}

// deal returns a round of faults of processes, connections and disks, in a seeded order.
func (r *rig) deal(random *rand.Rand) []fault {
	broker, fullBroker, fullFor := random.IntN(brokers), random.IntN(brokers), shortPause(random)
	round := []fault{
		{kind: "kill and restart MySQL", target: "MySQL", strike: func() { r.pair.Crash(r.t) }},
		{kind: "kill MySQL, promote the replica", target: "MySQL", strike: r.failOver},
		{kind: "kill a broker", target: "Kafka", strike: func() { r.killBroker(broker) }},
		{kind: "fill the disk of MySQL's binlog", target: "MySQL", strike: r.fillBinlogDisk},
		{kind: "fill the disk of a broker's log", target: "Kafka", strike: func() { r.fillBrokerDisk(fullBroker, fullFor) }},
	}
	timed := random.IntN(longOneIn)
	lasting := func(kind, target string, begin, end func()) {
		d := shortPause(random)
		if timed++; timed%longOneIn == 0 {
			d += longFault
		}
		round = append(round, fault{kind, target, func() { begin(); time.Sleep(d); end() }, d > longFault})
	}
	for _, role := range roles {
		victim, down := random.IntN(len(r.sites)), shortPause(random)
		round = append(round, fault{kind: "SIGKILL a " + role, target: fmt.Sprint(role, victim), strike: func() {
			r.restart(r.sites[victim].services[role], down)
		}})
		for i, site := range r.sites {
			signal := func(sig syscall.Signal) func() { return func() { site.services[role].Process().Signal(sig) } }
			lasting("SIGSTOP a "+role, fmt.Sprint(role, i), signal(syscall.SIGSTOP), signal(syscall.SIGCONT))
		}
	}
	for _, server := range []string{"MySQL", "Kafka"} {
		pick := random.IntN(len(r.sites))
		for i, site := range r.sites {
			target := fmt.Sprint("the way to ", server, i)
			each := func(actions ...func(*tcpproxy.Proxy)) func() { return func() { apply(site.proxies[server], actions) } }
			round = append(round, fault{kind: "cut connections to " + server, target: target, strike: each((*tcpproxy.Proxy).Cut)})
			if i == pick {
				lasting("black-hole "+server+", leave half-open", target, each((*tcpproxy.Proxy).Hold), each((*tcpproxy.Proxy).Abandon, (*tcpproxy.Proxy).Release))
			} else {
				lasting("black-hole "+server+", deliver late", target, each((*tcpproxy.Proxy).Hold), each((*tcpproxy.Proxy).Release))
			}
		}
	}
	random.Shuffle(len(round), func(i, j int) { round[i], round[j] = round[j], round[i] })
	return round
}

func shortPause(random *rand.Rand) time.Duration {
	return time.Duration(100+random.IntN(1400)) * time.Millisecond
}

func apply(proxies []*tcpproxy.Proxy, actions []func(*tcpproxy.Proxy)) {
	for _, p := range proxies {
		for _, action := range actions {
			action(p)
		}
	}
}

// play strikes with each fault of a round. They overlap, and one whose target
// is still suffering lets the next go first. It returns when all have ended.
func (r *rig) play(round []fault) {
	var busy sync.Map
	var running sync.WaitGroup
	defer running.Wait()
	for due := time.Now().Add(credit); len(round) > 0 && !r.t.Failed(); {
		moving := r.awaitMovement(due)
		i := slices.IndexFunc(round, func(f fault) bool { _, taken := busy.LoadOrStore(f.target, true); return !taken })
		if i < 0 {
			continue
		}
		f := round[i]
		round, due = slices.Delete(round, i, i+1), due.Add(meanGap)
		r.logf("%s (%s, long: %t)", f.kind, f.target, f.long)
		running.Go(func() {
			defer busy.Delete(f.target)
			f.strike()
			r.report.noteFault(f, moving)
		})
	}
}

func (r *rig) logf(format string, args ...any) {
	r.t.Helper()
	r.t.Logf("%s %s", time.Now().Format("15:04:05.000"), fmt.Sprintf(format, args...))
}

// awaitMovement reports whether changes are getting through to a reader.
func (r *rig) awaitMovement(deadline time.Time) bool {
	time.Sleep(leastGap)
	for was := r.shown(); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if r.shown() > was {
			return true
		}
	}
	return false
}

func (r *rig) restart(s *Service, down time.Duration) {
	r.mustRun(s)
	s.Process().Kill()
	time.Sleep(down)
	s.Start(r.t)
}

// failOver keeps the writers out until the replica has all their commits, and
// takes over. The tailer may be anywhere behind.
func (r *rig) failOver() {
	r.pair.CatchUp(r.t)
	func() {
		r.load.gate.Lock()
		defer r.load.gate.Unlock()
		r.pair.CatchUp(r.t)
		r.pair.Promote(r.t)
	}()
	r.pair.Rejoin(r.t)
}

func (r *rig) killBroker(i int) {
	r.kafka.Kill(i)
	r.kafka.Start(r.t, i)
}
