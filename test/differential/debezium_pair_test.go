//go:build peers

package differential

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"heaviside/test/bench/peer"
	"heaviside/test/testenv"
)

// properties is a connector's configuration. In its values, ${prefix} stands for the topic.prefix that a test is given.
type properties = map[string]string

// schemaless makes the messages easier to read.
var schemaless = properties{
	"key.converter": peer.JSONConverter, "key.converter.schemas.enable": "false",
	"value.converter": peer.JSONConverter, "value.converter.schemas.enable": "false",
}

var withoutNotices = properties{"include.schema.changes": "false"}

// debeziumPartitions is the number of partitions of each topic, of which there are many.
const debeziumPartitions = 3

// theirTopics starts the names of Debezium's topics when it runs beside Heaviside. A last transform adds it, so that both can
// have the same topic.prefix, which is part of each schema and so decides a key's partition.
const theirTopics = "theirs."

// startWorker starts a Kafka Connect worker with Debezium. That is slow, so the connectors of a test share one.
func startWorker(t *testing.T, workerProperties ...string) *peer.Connect {
	workerProperties = append([]string{"offset.flush.interval.ms=200"}, workerProperties...)
	return peer.StartConnect(t, "debezium", peer.QuickJVM, testenv.Kafka(t), workerProperties...)
}

// connectorConfig returns the configuration of a connector with a topic.prefix of its own, which is also its name.
func connectorConfig(t *testing.T, db *testenv.Server, extra ...properties) properties {
	prefix := strings.ReplaceAll(testenv.Name("dbz"), "-", "_")
	config := peer.Connector(t, db, prefix)
	config["name"] = prefix
	config["poll.interval.ms"] = "20"
	config["database.server.id"] = fmt.Sprint(7000 + replicaIDs.Add(1))
	config["topic.creation.default.partitions"] = fmt.Sprint(debeziumPartitions)
	config["topic.creation.default.replication.factor"] = "1"
	for _, more := range extra {
		for name, value := range more {
			config[name] = strings.ReplaceAll(value, "${prefix}", prefix)
		}
	}
	return config
}

// createConnector starts a connector, which is deleted when the test ends.
func createConnector(t *testing.T, worker *peer.Connect, config properties) {
	worker.Call(t, http.MethodPost, "", peer.Object{"name": config["name"], "config": config})
	t.Cleanup(func() { _, _ = peer.Fetch(http.MethodDelete, worker.URL+"/"+config["name"], nil) }) // the test may have stopped the worker
}

// besideHeaviside returns a copy of the configuration with another replica id, and topics that start with theirTopics.
func besideHeaviside(config properties) properties {
	theirs := maps.Clone(config)
	maps.Copy(theirs, properties{
		"database.server.id":           fmt.Sprint(7000 + replicaIDs.Add(1)),
		"transforms":                   strings.TrimPrefix(config["transforms"]+",aside", ","),
		"transforms.aside.type":        "org.apache.kafka.connect.transforms.RegexRouter",
		"transforms.aside.regex":       ".*",
		"transforms.aside.replacement": theirTopics + "$0",
	})
	return theirs
}

// startAsConnector starts Heaviside with a connector's configuration.
func startAsConnector(t *testing.T, config properties, flags ...string) *testenv.Process {
	return testenv.Start(t, slices.Concat([]string{"tail"}, connectorFlags(t, config), flags)...)
}

// connectorFlags returns the flags that give a command of Heaviside's a connector's configuration.
func connectorFlags(t *testing.T, config properties) []string {
	text, err := json.Marshal(peer.Object{"name": config["name"], "config": config})
	must(t, err)
	file := filepath.Join(t.TempDir(), "connector.json")
	must(t, os.WriteFile(file, text, 0o600))
	return []string{"--debezium", file, "--kafka.bootstrap.servers=" + testenv.Kafka(t)}
}

// watchTopics collects the committed records of all the topics that have the prefix anywhere in their names.
func watchTopics(t *testing.T, prefix string) *topic {
	client, err := kgo.NewClient(
		kgo.SeedBrokers(testenv.Kafka(t)), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(200*time.Millisecond),
		kgo.ConsumeRegex(), kgo.ConsumeTopics(regexp.QuoteMeta(prefix)+`(\D|$)`),
		kgo.MetadataMinAge(300*time.Millisecond), kgo.MetadataMaxAge(300*time.Millisecond),
	)
	must(t, err)
	t.Cleanup(client.Close)
	watched := new(topic)
	go func() {
		for t.Context().Err() == nil {
			client.PollFetches(t.Context()).EachRecord(func(r *kgo.Record) { watched.keep(wholeRecord(r)) })
		}
	}()
	return watched
}

// nullBytes stands for a null key, value or header, which is not the same as an empty one.
const nullBytes = "<null>"

// anyPartition stands for the partition of a record that has no key.
const anyPartition = -1

func wholeRecord(r *kgo.Record) record {
	text := func(bytes []byte) string {
		if bytes == nil {
			return nullBytes
		}
		return string(bytes)
	}
	whole := record{topic: r.Topic, partition: r.Partition, key: text(r.Key), value: text(r.Value)}
	for _, header := range r.Headers {
		whole.headers += header.Key + "=" + text(header.Value) + ";"
	}
	if r.Key == nil {
		whole.partition = anyPartition
	}
	return whole
}

// connectorPair is Debezium and Heaviside on one binlog, with the same configuration.
// That must capture the table steps.done, and give it a topic with ${prefix} in the name.
type connectorPair struct {
	db                  *testenv.Server
	worker              *peer.Connect
	config, theirConfig properties
	heaviside           *testenv.Process
	topics              *topic
	// compared is how many of each program's records have been compared.
	compared struct{ theirs, ours int }
}

// startConnectorPair returns once both programs have chosen their positions. The first call of nextRecords returns their snapshots.
func startConnectorPair(t *testing.T, worker *peer.Connect, db *testenv.Server, extra ...properties) *connectorPair {
	p := launchConnectorPair(t, worker, db, extra...)
	p.awaitStart(t)
	return p
}

// launchConnectorPair does not wait, so that several pairs can start side by side.
func launchConnectorPair(t *testing.T, worker *peer.Connect, db *testenv.Server, extra ...properties) *connectorPair {
	p := &connectorPair{db: db, worker: worker, config: connectorConfig(t, db, extra...)}
	p.topics = watchTopics(t, p.config["topic.prefix"])
	p.theirConfig = besideHeaviside(p.config)
	createConnector(t, worker, p.theirConfig)
	p.heaviside = startAsConnector(t, p.config)
	return p
}

func (p *connectorPair) awaitStart(t *testing.T) {
	p.heaviside.WaitLog(t, "streaming from")
	if strings.Contains(p.heaviside.Stderr(), "the initial snapshot begins") {
		p.heaviside.WaitLog(t, "the initial snapshot is complete")
	}
	awaitStreaming(t, p.worker, p.theirConfig)
}

// awaitStreaming waits until a connector has ended any snapshot, and reads the binlog. Every later write then reaches it that way.
func awaitStreaming(t *testing.T, worker *peer.Connect, config properties) {
	testenv.Eventually(t, func() error {
		if trace := worker.Failure(config["name"]); trace != "" {
			t.Fatalf("Debezium stopped: %.3000s", trace)
		}
		// A connector that has sent nothing has no offset. But its binlog client logs the connection, with the replica id.
		if !strings.Contains(worker.Stderr(), "(sid:"+config["database.server.id"]+",") {
			return fmt.Errorf("the connector %s has not opened the binlog", config["name"])
		}
		return nil
	})
}

// unread returns the records that have not been compared.
func (p *connectorPair) unread() (theirs, ours []record) {
	for _, r := range p.topics.read() {
		var isTheirs bool
		r.topic, isTheirs = strings.CutPrefix(r.topic, theirTopics)
		if isTheirs {
			theirs = append(theirs, r)
		} else {
			ours = append(ours, r)
		}
	}
	return theirs[p.compared.theirs:], ours[p.compared.ours:]
}

// nextRecords writes a marker row, waits for it from both programs, and returns what each has sent since the last call.
// The times at which they were sent are blanked out. It returns an error if Debezium has stopped.
func (p *connectorPair) nextRecords(t *testing.T) (theirs, ours []record, err error) {
	name := testenv.Name("step")
	p.db.Exec(t, "INSERT INTO steps.done VALUES ('"+name+"')")
	isMarker := func(r record) bool { return strings.Contains(r.key+r.value, name) }
	testenv.Eventually(t, func() error {
		if p.heaviside.Exited() {
			t.Fatalf("Heaviside stopped: %s", p.heaviside.Stderr())
		}
		theirs, ours = p.unread()
		if slices.ContainsFunc(theirs, isMarker) && slices.ContainsFunc(ours, isMarker) {
			return nil
		}
		if trace := p.worker.Failure(p.config["name"]); trace != "" {
			err = fmt.Errorf("Debezium stopped: %.3000s", trace)
			return nil
		}
		return fmt.Errorf("%s has not come from both programs", name)
	})
	// Other topics can lag behind the marker's, and new ones are found late. So the counts must be equal for a while.
	const settleTime, settleLimit = time.Second, 8 * time.Second
	for began, changedAt := time.Now(), time.Now(); err == nil && time.Since(began) < settleLimit && time.Since(changedAt) < settleTime; {
		time.Sleep(100 * time.Millisecond)
		count := len(theirs)
		theirs, ours = p.unread()
		if len(theirs) != count || len(ours) != count {
			changedAt = time.Now()
		}
	}
	p.compared.theirs += len(theirs)
	p.compared.ours += len(ours)
	return withoutClocks(theirs), withoutClocks(ours), err
}

// clocks matches what no two runs have in common: the time at which a message was made, and the id of the run.
var clocks = regexp.MustCompile(`("op":"\w","ts_ms":)\d+,"ts_us":\d+,"ts_ns":\d+|(\},"ts_ms":)\d+|(runId=)[^;]+`)

// snapshotTime matches the time in the source block of a snapshot's message.
var snapshotTime = regexp.MustCompile(`"ts_ms":\d+(,"snapshot":"(?:true|first|last|incremental)\w*","db":"[^"]*","sequence":null,)"ts_us":\d+,"ts_ns":\d+`)

func withoutClocks(records []record) []record {
	for i := range records {
		records[i].value = clocks.ReplaceAllString(records[i].value, "$1$2…")
		records[i].value = snapshotTime.ReplaceAllString(records[i].value, `"ts_ms":…$1…`)
		records[i].headers = clocks.ReplaceAllString(records[i].headers, "$3…")
	}
	// Records with no key may go to any partition, so they have no order.
	slices.SortStableFunc(records, func(a, b record) int {
		if a.partition == anyPartition && b.partition == anyPartition {
			return cmp.Compare(a.value, b.value)
		}
		return cmp.Compare(a.partition, b.partition)
	})
	return records
}

// expectSame requires the next records of both programs to be equal, apart from the allowed differences.
func (p *connectorPair) expectSame(t *testing.T, atLeast int, allowed ...difference) {
	t.Helper()
	theirs, ours, err := p.nextRecords(t)
	must(t, err)
	compare(t, theirs, ours, atLeast, allowed)
}
