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
	// minGap is the least time between two faults. After it, the next fault starts as soon as a reader makes progress.
	minGap = 500 * time.Millisecond
	// meanGap and gapAllowance limit the wait for a stalled stream: the n-th fault of a round
	// waits for progress only until gapAllowance + n*meanGap after the round began.
	meanGap      = 1700 * time.Millisecond
	gapAllowance = 5 * time.Second

	// Of the faults that have a duration, one in longOneIn lasts longFaultExtra longer. It then
	// outlasts the 6-second session of a Kafka group and the 10-second network time-outs.
	longOneIn      = 5
	longFaultExtra = 11 * time.Second
)

// fault is one failure of a process, a connection or a disk.
type fault struct {
	kind string
	// target names what fails. Two faults with the same target never overlap.
	target string
	// inject causes the failure, and returns once the target has been restored.
	inject func()
	long   bool
}

// roundPlan collects the faults of one round. A seed reproduces a round only while the order of the random draws stays the same.
type roundPlan struct {
	random *rand.Rand
	faults []fault
	// timedCount counts the faults that have a duration, from a random start, to pick the long ones.
	timedCount int
}

func (p *roundPlan) add(kind, target string, inject func()) {
	p.faults = append(p.faults, fault{kind: kind, target: target, inject: inject})
}

// addTimed adds a fault that calls begin, waits for a random time, and calls end.
func (p *roundPlan) addTimed(kind, target string, begin, end func()) {
	duration := shortPause(p.random)
	p.timedCount++
	long := p.timedCount%longOneIn == 0
	if long {
		duration += longFaultExtra
	}
	inject := func() {
		begin()
		time.Sleep(duration)
		end()
	}
	p.faults = append(p.faults, fault{kind: kind, target: target, inject: inject, long: long})
}

// planFaults returns a round of faults of processes, connections and disks, in a seeded order.
func (h *harness) planFaults(random *rand.Rand) []fault {
	plan := &roundPlan{random: random}
	h.planServerFaults(plan)
	plan.timedCount = random.IntN(longOneIn)
	h.planServiceFaults(plan, roles)
	h.planNetworkFaults(plan)
	round := plan.faults
	random.Shuffle(len(round), func(i, j int) { round[i], round[j] = round[j], round[i] })
	return round
}

// planShopFaults returns a round of faults of the services and programs that only the shop has. They run beside the others.
func (h *harness) planShopFaults(random *rand.Rand) []fault {
	plan := &roundPlan{random: random, timedCount: random.IntN(longOneIn)}
	h.planServiceFaults(plan, shopRoles)
	for _, route := range routes {
		victim := random.IntN(len(h.sites))
		plan.add("restart a program on the "+route, fmt.Sprint(route, " program ", victim), h.sites[victim].programs[route].restart)
	}
	round := plan.faults
	random.Shuffle(len(round), func(i, j int) { round[i], round[j] = round[j], round[i] })
	return round
}

func (h *harness) planServerFaults(plan *roundPlan) {
	killedBroker := plan.random.IntN(brokerCount)
	fullBroker := plan.random.IntN(brokerCount)
	fullFor := shortPause(plan.random)
	plan.add("kill and restart MySQL", "MySQL", func() { h.pair.Crash(h.t) })
	plan.add("kill MySQL, promote the replica", "MySQL", h.failOver)
	plan.add("kill a broker", "Kafka", func() { h.killBroker(killedBroker) })
	plan.add("fill the disk of MySQL's binlog", "MySQL", h.fillBinlogDisk)
	plan.add("fill the disk of a broker's log", "Kafka", func() { h.fillBrokerDisk(fullBroker, fullFor) })
}

// planServiceFaults kills one service of each role, and freezes every service.
func (h *harness) planServiceFaults(plan *roundPlan, roles []string) {
	for _, role := range roles {
		victim := plan.random.IntN(len(h.sites))
		downtime := shortPause(plan.random)
		plan.add("SIGKILL a "+role, fmt.Sprint(role, victim), func() { h.killAndRestart(h.sites[victim].services[role], downtime) })
		for i, site := range h.sites {
			freeze := func() { site.services[role].Process().Signal(syscall.SIGSTOP) }
			thaw := func() { site.services[role].Process().Signal(syscall.SIGCONT) }
			plan.addTimed("SIGSTOP a "+role, fmt.Sprint(role, i), freeze, thaw)
		}
	}
}

// planNetworkFaults cuts and black-holes each site's connections to each server. At one site the
// black hole leaves the connections half-open, and at the other it delivers their traffic late.
func (h *harness) planNetworkFaults(plan *roundPlan) {
	for _, server := range []string{"MySQL", "Kafka"} {
		halfOpenSite := plan.random.IntN(len(h.sites))
		for i, site := range h.sites {
			target := fmt.Sprint("the route to ", server, i)
			proxies := site.proxies[server]
			plan.add("cut connections to "+server, target, onEach(proxies, (*tcpproxy.Proxy).Cut))
			stall := onEach(proxies, (*tcpproxy.Proxy).Stall)
			if i == halfOpenSite {
				abandon := onEach(proxies, (*tcpproxy.Proxy).LeaveHalfOpen, (*tcpproxy.Proxy).Release)
				plan.addTimed("black-hole "+server+", leave half-open", target, stall, abandon)
			} else {
				plan.addTimed("black-hole "+server+", deliver late", target, stall, onEach(proxies, (*tcpproxy.Proxy).Release))
			}
		}
	}
}

func shortPause(random *rand.Rand) time.Duration {
	return time.Duration(100+random.IntN(1400)) * time.Millisecond
}

// onEach returns a function that applies the actions to each of the proxies.
func onEach(proxies []*tcpproxy.Proxy, actions ...func(*tcpproxy.Proxy)) func() {
	return func() {
		for _, proxy := range proxies {
			for _, action := range actions {
				action(proxy)
			}
		}
	}
}

// runFaults injects each fault of a round, and returns when all have ended. Faults overlap.
// A fault whose target is still affected by an earlier one lets the next fault go first.
func (h *harness) runFaults(round []fault) {
	var busyTargets sync.Map
	reserveTarget := func(f fault) bool {
		_, busy := busyTargets.LoadOrStore(f.target, true)
		return !busy
	}
	var running sync.WaitGroup
	defer running.Wait()
	due := time.Now().Add(gapAllowance)
	for len(round) > 0 && !h.t.Failed() {
		progressing := h.awaitProgress(due)
		i := slices.IndexFunc(round, reserveTarget)
		if i < 0 {
			continue
		}
		next := round[i]
		round = slices.Delete(round, i, i+1)
		due = due.Add(meanGap)
		h.logf("%s (%s, long: %t)", next.kind, next.target, next.long)
		running.Go(func() {
			defer busyTargets.Delete(next.target)
			next.inject()
			h.report.countRoundFault(next, progressing)
		})
	}
}

func (h *harness) logf(format string, args ...any) {
	h.t.Helper()
	h.t.Logf("%s %s", time.Now().Format("15:04:05.000"), fmt.Sprintf(format, args...))
}

// awaitProgress waits for minGap, and then reports whether a reader shows a new commit before the deadline.
func (h *harness) awaitProgress(deadline time.Time) bool {
	time.Sleep(minGap)
	before := h.newestReaderClock()
	for time.Now().Before(deadline) {
		if h.newestReaderClock() > before {
			return true
		}
		time.Sleep(10 * time.Millisecond)
	}
	return false
}

func (h *harness) killAndRestart(s *service, downtime time.Duration) {
	h.requireRunning(s)
	s.Process().Kill()
	time.Sleep(downtime)
	s.Start(h.t)
}

// failOver promotes the replica without losing a commit: it blocks the writers until the replica has
// caught up and taken over. The tailer may be any distance behind.
func (h *harness) failOver() {
	h.pair.CatchUp(h.t) // first without the lock, to keep the writers' pause short
	func() {
		h.workload.writeLock.Lock()
		defer h.workload.writeLock.Unlock()
		h.pair.CatchUp(h.t)
		h.pair.Promote(h.t)
		for _, s := range h.sites {
			s.toPrimary.Redirect(h.pair.Primary().Addr())
		}
	}()
	h.pair.Rejoin(h.t)
}

func (h *harness) killBroker(i int) {
	h.kafka.Kill(i)
	h.kafka.Start(h.t, i)
}
