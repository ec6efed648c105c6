//go:build peers

package differential

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"heaviside/internal/kafka"
	"heaviside/test/bench/peer"
	"heaviside/test/testenv"
)

const partitions = 7

var quickJVM = []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"}

// newServer starts a stock MySQL 8.4 with the table that marks the end of each step.
func newServer(t *testing.T, flags ...string) *testenv.Server {
	db := testenv.MySQL(t, flags...)
	db.DB.SetMaxIdleConns(0) // so that no script inherits a session's settings
	db.Exec(t, "CREATE DATABASE steps; CREATE TABLE steps.done (name VARCHAR(40) PRIMARY KEY)")
	return db
}

type record struct {
	partition  int32
	key, value string
}

// topic collects a new topic's committed records as they come.
type topic struct {
	name    string
	mu      sync.Mutex
	records []record
}

func newTopic(t *testing.T, partitions int) *topic {
	p, brokers := &topic{name: testenv.Name("differential")}, testenv.Kafka(t)
	_, err := testenv.KafkaClient(t, brokers).EnsureTopic(t.Context(), kafka.Topic{Name: p.name, Partitions: partitions})
	check(t, err)
	client, err := kgo.NewClient(kgo.SeedBrokers(brokers), kgo.ConsumeTopics(p.name), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	check(t, err)
	t.Cleanup(client.Close)
	go func() {
		for t.Context().Err() == nil {
			for r := range client.PollFetches(t.Context()).RecordsAll() {
				p.mu.Lock()
				p.records = append(p.records, record{r.Partition, string(r.Key), string(r.Value)})
				p.mu.Unlock()
			}
		}
	}()
	return p
}

func (p *topic) read() []record {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.records)
}

func (p *topic) has(text string) bool {
	return slices.ContainsFunc(p.read(), func(r record) bool { return strings.Contains(r.value, text) })
}

// side is one program, with a topic and a schema database of its own.
type side struct {
	*testenv.Process
	topic *topic
	state string
	// taken is how many of the topic's records have been compared.
	taken int
}

// pair is Maxwell and Heaviside on one binlog, with the same options.
type pair struct {
	db           *testenv.Server
	maxwell, our side
}

var replicaIDs atomic.Int32

func startPair(t *testing.T, db *testenv.Server, from peer.Position, options ...string) *pair {
	p := &pair{db: db}
	config := func(s *side) []string {
		s.topic, s.state = newTopic(t, partitions), testenv.Name("state")
		return slices.Concat(peer.Options(db, testenv.Kafka(t), s.topic.name), []string{
			"schema_database=" + s.state, "client_id=" + s.state, fmt.Sprint("replica_server_id=", 7000+replicaIDs.Add(1)),
			"filter=exclude: /^state_/.*",
		}, options)
	}
	p.our.Process = testenv.Start(t, "tail", "--config", peer.Properties(t, config(&p.our)...), "--init_position", from.String())
	p.our.WaitLog(t, "streaming from")
	p.maxwell.Process = peer.Maxwell(t, quickJVM, from, append(config(&p.maxwell), peer.UnloggedState)...)
	p.maxwell.WaitLog(t, "Binlog connected")
	return p
}

// maxwellFault returns Maxwell's first complaint if it has given up. It does not always exit then.
func (p *pair) maxwellFault() (fault string, failed bool) {
	log := p.maxwell.Stdout() + p.maxwell.Stderr()
	if !p.maxwell.Exited() && !strings.Contains(log, "Sending final heartbeat") {
		return "", false
	}
	for line := range strings.Lines(log) {
		if strings.Contains(line, "Exception") || strings.Contains(line, "Error") {
			return fmt.Sprintf("%.200s", strings.TrimSpace(line)), true
		}
	}
	return "it began to shut down", true
}

// step marks the binlog, and returns what each side has sent between the last mark and this one.
func (p *pair) step(t *testing.T) (theirs, ours []record, err error) {
	name := testenv.Name("step")
	p.db.Exec(t, "INSERT INTO steps.done VALUES ('"+name+"')")
	testenv.Eventually(t, func() error {
		if fault, failed := p.maxwellFault(); failed {
			err = fmt.Errorf("Maxwell stopped: %s", fault)
			return nil
		}
		if p.our.Exited() {
			t.Fatalf("Heaviside stopped: %s", p.our.Stderr())
		}
		if !p.maxwell.topic.has(name) || !p.our.topic.has(name) {
			return fmt.Errorf("%s is not on both topics", name)
		}
		return nil
	})
	// Other partitions can trail the mark's. If the counts stay apart, the comparison says so.
	for range 50 {
		theirs, ours = p.maxwell.topic.read()[p.maxwell.taken:], p.our.topic.read()[p.our.taken:]
		if err != nil || len(theirs) == len(ours) {
			break
		}
		time.Sleep(100 * time.Millisecond)
	}
	p.maxwell.taken += len(theirs)
	p.our.taken += len(ours)
	return theirs, ours, err
}

// same takes a step, and wants the same records from both sides.
func (p *pair) same(t *testing.T, atLeast int, allowed ...difference) {
	t.Helper()
	theirs, ours, err := p.step(t)
	check(t, err)
	compare(t, theirs, ours, atLeast, allowed)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
