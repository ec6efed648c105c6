package soak

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"heaviside/test/soak/check"
	"heaviside/test/testenv"
	"heaviside/test/testenv/kafkaproxy"
	"heaviside/test/testenv/tcpproxy"
)

const (
	brokers     = 3
	changeTopic = "maxwell"
	// recoveryTimeout allows for a whole round's backlog on a busy machine.
	recoveryTimeout = 4 * time.Minute
)

var roles = []string{"tailer", "listener", "reader"}

// rig is the servers, and two sites that use them.
type rig struct {
	t      testing.TB
	pair   *Pair
	kafka  *testenv.Cluster
	sites  [2]*site
	disks  disks
	load   *workload
	report *Report
}

// site has one service of each role, and its own way to each server. So one
// site can be cut off while the other takes over.
type site struct {
	services map[string]*Service
	// proxies has the routes to "MySQL" and to "Kafka". The latter are those of toKafka.
	proxies map[string][]*tcpproxy.Proxy
	toKafka *kafkaproxy.Proxy

	mu sync.Mutex
	// sights has each answer of the reader that differed from the one before.
	sights []check.Sight
}

func startRig(t testing.TB, cfg Config) *rig {
	r := &rig{t: t, disks: newDisks(t, cfg), report: &Report{seed: cfg.Seed}}
	level := cfg.TransactionVersions[0]
	together(t,
		func() { r.pair = startPair(t, testenv.MySQL84, r.disks.mysqlFlags()) },
		func() {
			// Leadership returns to a restarted broker soon, so that killing it again matters.
			properties := append(r.disks.kafkaProperties(), "leader.imbalance.check.interval.seconds=10", testenv.TransactionVersion(level))
			r.kafka = testenv.StartKafka(t, brokers, properties...)
			testenv.AwaitTransactionVersion(t, r.kafka.Brokers, level)
			testenv.CreateTopic(t, r.kafka.Brokers, changeTopic, cfg.Partitions)
		})
	r.load = newWorkload(t, r.pair)
	for i := range r.sites {
		r.sites[i] = r.startSite()
	}
	return r
}

func (r *rig) startSite() *site {
	s := &site{toKafka: kafkaproxy.New(r.t, r.kafka.Brokers)}
	s.toKafka.Observe(r.report.noteRequest)
	s.proxies = map[string][]*tcpproxy.Proxy{"Kafka": s.toKafka.Routes}
	for _, server := range r.pair.Servers {
		s.proxies["MySQL"] = append(s.proxies["MySQL"], tcpproxy.New(r.t, server.Addr()))
	}
	kafka := s.toKafka.Brokers
	tailer := []string{
		"tail", "--host=" + addrs(s.proxies["MySQL"]), "--producer=kafka", "--kafka.bootstrap.servers=" + kafka,
		"--producer_partition_by=table", "--snapshot=cdc.currency", "--spill_dir=" + r.disks.spill.Dir,
	}
	s.services = map[string]*Service{
		"tailer":   StartService(r.t, append(tailer, TailerAccount...)...),
		"listener": StartService(r.t, "listener", "--kafka="+kafka),
		"reader":   StartService(r.t, "reader", "--kafka="+kafka, "--log-level=warn"),
	}
	return s
}

func addrs(proxies []*tcpproxy.Proxy) string {
	var all []string
	for _, p := range proxies {
		all = append(all, p.Addr)
	}
	return strings.Join(all, ",")
}

// look asks the reader once. One that is away or not ready shows nothing.
func (s *site) look(t testing.TB) {
	body, err := s.services["reader"].Get("/currencies")
	if err != nil {
		return
	}
	state, err := check.ReadAnswer(body)
	must(t, err)
	s.mu.Lock()
	defer s.mu.Unlock()
	if sight := check.See(state); len(s.sights) == 0 || sight != s.sights[len(s.sights)-1] {
		s.sights = append(s.sights, sight)
	}
}

// watch records what the readers show, until stop is called.
func (r *rig) watch() (stop func()) {
	done := make(chan struct{})
	var watchers sync.WaitGroup
	for _, s := range r.sites {
		watchers.Go(func() {
			for {
				select {
				case <-done:
					return
				case <-time.After(20 * time.Millisecond):
					s.look(r.t)
				}
			}
		})
	}
	return sync.OnceFunc(func() {
		close(done)
		watchers.Wait()
	})
}

// clocks returns the commit that each reader last showed, or -1.
func (r *rig) clocks() []int64 {
	clocks := make([]int64, len(r.sites))
	for i, s := range r.sites {
		s.mu.Lock()
		if clocks[i] = -1; len(s.sights) > 0 {
			clocks[i] = s.sights[len(s.sights)-1].Clock
		}
		s.mu.Unlock()
	}
	return clocks
}

func (r *rig) shown() int64 { return slices.Max(r.clocks()) }

// awaitRecovery waits, with no fault in force, until every reader shows all that is
// committed now, every service is ready and every broker is in step.
func (r *rig) awaitRecovery() {
	want, deadline := r.load.count().clock, time.Now().Add(recoveryTimeout)
	for err := r.recovered(want); err != nil; err = r.recovered(want) {
		if time.Now().After(deadline) {
			r.t.Fatalf("no recovery in %s: %v", recoveryTimeout, err)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func (r *rig) recovered(want int64) error {
	for _, s := range r.sites {
		for _, service := range s.services {
			r.mustRun(service)
		}
	}
	for i, clock := range r.clocks() {
		if clock < want {
			return fmt.Errorf("reader %d is at commit %d of %d", i, clock, want)
		}
		for _, service := range r.sites[i].services {
			if err := service.Ready(); err != nil {
				return err
			}
		}
	}
	return inStep(r.t.Context(), r.kafka.Brokers)
}

// mustRun fails the run if a service has given up: none of the faults should need a person.
func (r *rig) mustRun(s *Service) {
	if p := s.Process(); p.Exited() {
		log := p.Stderr()
		r.t.Fatalf("%s ended by itself (%v): ...%s", s.args[0], p.Wait(), log[max(len(log)-2000, 0):])
	}
}
