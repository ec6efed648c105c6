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

// newServer starts a stock MySQL 8.4 server, with the table in which nextRecords writes its markers.
func newServer(t *testing.T, flags ...string) *testenv.Server {
	return newServerOf(t, testenv.MySQL84, flags...)
}

func newServerOf(t *testing.T, flavor testenv.Flavor, flags ...string) *testenv.Server {
	db := testenv.StartMySQL(t, flavor, flags...)
	db.DB.SetMaxIdleConns(0) // so that no script inherits a session's settings
	db.Exec(t, "CREATE DATABASE steps; CREATE TABLE steps.done (name VARCHAR(40) PRIMARY KEY)")
	return db
}

type record struct {
	partition  int32
	key, value string
	// topic and headers are compared only with Debezium's.
	topic, headers string
}

// topic collects a new topic's committed records as they come.
type topic struct {
	name    string
	mu      sync.Mutex
	records []record
}

func newTopic(t *testing.T, partitions int) *topic {
	brokers := testenv.Kafka(t)
	created := &topic{name: testenv.Name("differential")}
	_, err := testenv.KafkaClient(t, brokers).EnsureTopic(t.Context(), kafka.Topic{Name: created.name, Partitions: partitions})
	must(t, err)
	client, err := kgo.NewClient(kgo.SeedBrokers(brokers), kgo.ConsumeTopics(created.name), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	must(t, err)
	t.Cleanup(client.Close)
	go func() {
		for t.Context().Err() == nil {
			client.PollFetches(t.Context()).EachRecord(created.add)
		}
	}()
	return created
}

func (p *topic) add(r *kgo.Record) {
	p.keep(record{partition: r.Partition, key: string(r.Key), value: string(r.Value)})
}

func (p *topic) keep(r record) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.records = append(p.records, r)
}

func (p *topic) read() []record {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.records)
}

func (p *topic) contains(text string) bool {
	return slices.ContainsFunc(p.read(), func(r record) bool { return strings.Contains(r.value, text) })
}

// program is Maxwell or Heaviside, with a topic and a schema database of its own.
type program struct {
	*testenv.Process
	topic          *topic
	schemaDatabase string
	// compared is how many of the topic's records have been compared.
	compared int
}

// pair is Maxwell and Heaviside on one binlog, with the same options.
type pair struct {
	db                 *testenv.Server
	maxwell, heaviside program
}

// replicaIDs gives each program a replica_server_id of its own. MySQL disconnects a replica when another uses its id.
var replicaIDs atomic.Int32

func startPair(t *testing.T, db *testenv.Server, from peer.Position, options ...string) *pair {
	p := &pair{db: db}
	configure := func(prog *program) []string {
		prog.topic = newTopic(t, partitions)
		prog.schemaDatabase = testenv.Name("state")
		return slices.Concat(peer.Options(db, testenv.Kafka(t), prog.topic.name), []string{
			"schema_database=" + prog.schemaDatabase,
			"client_id=" + prog.schemaDatabase,
			fmt.Sprint("replica_server_id=", 7000+replicaIDs.Add(1)),
			"filter=exclude: /^state_/.*",
		}, options)
	}
	config := peer.Properties(t, configure(&p.heaviside)...)
	p.heaviside.Process = testenv.Start(t, "tail", "--config", config, "--init_position", from.String())
	p.heaviside.WaitLog(t, "streaming from")
	p.maxwell.Process = peer.Maxwell(t, peer.QuickJVM, from, append(configure(&p.maxwell), peer.UnloggedState)...)
	p.maxwell.WaitLog(t, "Binlog connected")
	return p
}

// maxwellFailure returns Maxwell's first logged error if Maxwell has stopped streaming. Its process does not always exit then.
func (p *pair) maxwellFailure() (reason string, failed bool) {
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

// nextRecords writes a marker row, waits for it on both topics, and returns what each program has sent since the last call.
// It returns an error if Maxwell has stopped.
func (p *pair) nextRecords(t *testing.T) (theirs, ours []record, err error) {
	name := testenv.Name("step")
	p.db.Exec(t, "INSERT INTO steps.done VALUES ('"+name+"')")
	testenv.Eventually(t, func() error {
		if reason, failed := p.maxwellFailure(); failed {
			err = fmt.Errorf("Maxwell stopped: %s", reason)
			return nil
		}
		if p.heaviside.Exited() {
			t.Fatalf("Heaviside stopped: %s", p.heaviside.Stderr())
		}
		if !p.maxwell.topic.contains(name) || !p.heaviside.topic.contains(name) {
			return fmt.Errorf("%s is not on both topics", name)
		}
		return nil
	})
	// Other partitions can lag behind the marker's. If the counts still differ after 5 seconds, the comparison reports that.
	for range 50 {
		theirs = p.maxwell.topic.read()[p.maxwell.compared:]
		ours = p.heaviside.topic.read()[p.heaviside.compared:]
		if err != nil || len(theirs) == len(ours) {
			break
		}
		time.Sleep(100 * time.Millisecond)
	}
	p.maxwell.compared += len(theirs)
	p.heaviside.compared += len(ours)
	return theirs, ours, err
}

// expectSame requires the next records of both programs to be equal, apart from the allowed differences.
func (p *pair) expectSame(t *testing.T, atLeast int, allowed ...difference) {
	t.Helper()
	theirs, ours, err := p.nextRecords(t)
	must(t, err)
	compare(t, theirs, ours, atLeast, allowed)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
