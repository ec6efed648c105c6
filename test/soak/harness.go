package soak

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"heaviside/cache/live"
	"heaviside/test/soak/check"
	"heaviside/test/testenv"
	"heaviside/test/testenv/kafkaproxy"
	"heaviside/test/testenv/tcpproxy"
)

const (
	brokerCount = 3
	changeTopic = "maxwell"
	// recoveryTimeout allows for a whole round's backlog on a busy machine.
	recoveryTimeout = 4 * time.Minute
)

var roles = []string{"tailer", "listener", "reader"}

// harness holds all parts of a run: the servers, two sites that use them, and the writers.
type harness struct {
	t        testing.TB
	pair     *Pair
	kafka    *testenv.Cluster
	sites    [2]*site
	disks    disks
	workload *workload
	report   *Report
}

// site has one service of each role, and its own proxies to each server.
// One site can therefore be cut off while the other takes over.
type site struct {
	services map[string]*service
	// proxies has the TCP proxies to "MySQL" and to "Kafka". The latter belong to kafkaProxy.
	proxies    map[string][]*tcpproxy.Proxy
	kafkaProxy *kafkaproxy.Proxy
	// toPrimary is the one of the proxies to MySQL that follows a failover, as a managed server's endpoint does.
	toPrimary *tcpproxy.Proxy
	// programs has a program for each route.
	programs map[string]*program

	mu sync.Mutex
	// observations has each response of the reader that differed from the one before.
	observations []check.Observation
}

func startHarness(t testing.TB, cfg Config) *harness {
	h := &harness{t: t, disks: newDisks(t, cfg), report: newReport(cfg.Seed)}
	level := cfg.TransactionVersions[0]
	runConcurrently(t,
		func() { h.pair = startPair(t, testenv.MySQL84, h.disks.mysqlFlags()) },
		func() {
			// Leadership returns to a restarted broker soon, so that killing it again matters.
			properties := append(h.disks.kafkaProperties(), "leader.imbalance.check.interval.seconds=10", testenv.TransactionVersion(level))
			h.kafka = testenv.StartKafka(t, brokerCount, properties...)
			testenv.AwaitTransactionVersion(t, h.kafka.Brokers, level)
			testenv.CreateTopic(t, h.kafka.Brokers, changeTopic, cfg.Partitions)
			testenv.CreateTopic(t, h.kafka.Brokers, spreadTopic, spreadPartitions)
		})
	h.workload = newWorkload(t, h.pair, cfg.Seed)
	for i := range h.sites {
		h.sites[i] = h.startSite()
		h.startShopRoutes(h.sites[i], i)
	}
	return h
}

func (h *harness) startSite() *site {
	s := &site{kafkaProxy: kafkaproxy.New(h.t, h.kafka.Brokers)}
	s.kafkaProxy.Observe(h.report.countRequest)
	s.proxies = map[string][]*tcpproxy.Proxy{"Kafka": s.kafkaProxy.Routes}
	for _, server := range h.pair.Servers {
		s.proxies["MySQL"] = append(s.proxies["MySQL"], tcpproxy.New(h.t, server.Addr()))
	}
	kafka := s.kafkaProxy.Brokers
	tailer := []string{
		"tail", "--host=" + joinAddrs(s.proxies["MySQL"]), "--producer=kafka", "--kafka.bootstrap.servers=" + kafka,
		"--producer_partition_by=table", "--snapshot=cdc.currency,shop.*", "--spill_dir=" + h.disks.spill.Dir,
	}
	s.services = map[string]*service{
		"tailer":   startService(h.t, append(tailer, TailerAccount...)...),
		"listener": startService(h.t, "listener", "--kafka="+kafka),
		"reader":   startService(h.t, "reader", "--kafka="+kafka, "--log-level=warn"),
	}
	return s
}

func joinAddrs(proxies []*tcpproxy.Proxy) string {
	var all []string
	for _, p := range proxies {
		all = append(all, p.Addr)
	}
	return strings.Join(all, ",")
}

// pollReader records the reader's current response. It records nothing if the reader is unreachable or not ready.
func (s *site) pollReader(t testing.TB) {
	body, err := s.services["reader"].Get("/currencies")
	if err != nil {
		return
	}
	state, err := check.ParseRates(body)
	must(t, err)
	s.mu.Lock()
	defer s.mu.Unlock()
	observed := check.Observe(state)
	if len(s.observations) == 0 || observed != s.observations[len(s.observations)-1] {
		s.observations = append(s.observations, observed)
	}
}

// watchReaders records what the readers and the programs show, until stop is called.
func (h *harness) watchReaders() (stop func()) {
	done := make(chan struct{})
	var watchers sync.WaitGroup
	for _, s := range h.sites {
		watchers.Go(func() {
			for {
				select {
				case <-done:
					return
				case <-time.After(20 * time.Millisecond):
					s.pollReader(h.t)
					for _, p := range s.programs {
						p.observe()
					}
				}
			}
		})
	}
	return sync.OnceFunc(func() {
		close(done)
		watchers.Wait()
	})
}

// readerClocks returns the clock of the commit that each reader last showed, or -1 if it has shown none.
func (h *harness) readerClocks() []int64 {
	clocks := make([]int64, len(h.sites))
	for i, s := range h.sites {
		s.mu.Lock()
		clocks[i] = -1
		if len(s.observations) > 0 {
			clocks[i] = s.observations[len(s.observations)-1].Clock
		}
		s.mu.Unlock()
	}
	return clocks
}

func (h *harness) newestReaderClock() int64 { return slices.Max(h.readerClocks()) }

// awaitRecovery waits until every reader and program shows all that is committed now, every service is ready and
// every Kafka replica is in sync. No fault may be active.
func (h *harness) awaitRecovery() {
	wantClock := h.workload.currentStats().clock
	token, err := live.Token(h.t.Context(), h.pair.Primary().DB)
	must(h.t, err)
	deadline := time.Now().Add(recoveryTimeout)
	for {
		err := h.checkRecovered(wantClock, token)
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			h.t.Fatalf("no recovery in %s: %v", recoveryTimeout, err)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func (h *harness) checkRecovered(wantClock int64, token string) error {
	for _, s := range h.sites {
		for _, service := range s.services {
			h.requireRunning(service)
		}
	}
	for i, clock := range h.readerClocks() {
		if clock < wantClock {
			return fmt.Errorf("reader %d is at commit %d of %d", i, clock, wantClock)
		}
		for _, service := range h.sites[i].services {
			if err := service.Ready(); err != nil {
				return err
			}
		}
		for _, p := range h.sites[i].programs {
			if err := p.checkHasWrites(token); err != nil {
				return err
			}
		}
	}
	return checkReplicasInSync(h.t.Context(), h.kafka.Brokers)
}

// requireRunning fails the run if a service has exited. Services must survive the faults without an operator.
func (h *harness) requireRunning(s *service) {
	if p := s.Process(); p.Exited() {
		log := p.Stderr()
		h.t.Fatalf("%s ended by itself (%v): ...%s", s.args[0], p.Wait(), log[max(len(log)-2000, 0):])
	}
}
