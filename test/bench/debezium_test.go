//go:build peers

package bench

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/avro"

	"heaviside/test/bench/peer"
	"heaviside/test/testenv"
	"heaviside/test/testenv/fakeregistry"
)

// This file runs Debezium, and gives the tailer the same connector's configuration for the measures of Debezium's format.

// An encoding is how a connector writes keys and values.
type encoding string

const (
	schemalessJSON  encoding = "JSON"
	jsonWithSchemas encoding = "JSON with schemas"
	avroBinary      encoding = "Avro"
)

// asConnector returns the workload as a measure in which the tailer writes Debezium's format.
func (w workload) asConnector(name string, chosen encoding) measure {
	w.name, w.encoding = name, chosen
	return measure{name, w.measure}
}

// connectorName is the name of every job's connector. Each has a topic.prefix of its own.
const connectorName = "bench"

func (j job) topicPrefix() string {
	prefix, _, _ := strings.Cut(j.output.name, ".")
	return prefix
}

// connectorConfig returns the properties of the job's connector.
func (j job) connectorConfig(t *testing.T) map[string]string {
	config := peer.Connector(t, j.db.Server, j.topicPrefix())
	maps.Copy(config, map[string]string{"database.include.list": "bench", "include.schema.changes": "false"})
	if j.encoding == avroBinary {
		maps.Copy(config, peer.AvroProperties(j.registry.URL))
	} else {
		for _, converter := range []string{"key.converter", "value.converter"} {
			config[converter] = peer.JSONConverter
			config[converter+".schemas.enable"] = strconv.FormatBool(j.encoding == jsonWithSchemas)
		}
	}
	if j.manyTables {
		// On one topic, the order of all the rows can be verified. Each table still has schemas of its own.
		maps.Copy(config, map[string]string{
			"transforms": "join", "transforms.join.type": "org.apache.kafka.connect.transforms.RegexRouter",
			"transforms.join.regex": ".*", "transforms.join.replacement": j.output.name,
		})
	}
	if j.setting == tuned {
		maps.Copy(config, map[string]string{
			"max.batch.size": "8192", "max.queue.size": "32768", "poll.interval.ms": "10", "database.ssl.mode": "disabled",
			"statistics.metrics.enabled": "false", // at these rates their queue overflows, and each overflow is logged
		})
		if j.lowLatency {
			config["poll.interval.ms"] = "1"
		}
	}
	if !j.snapshot {
		config["snapshot.mode"] = "recovery" // read the tables' definitions from the server, and start at the position that is given
	}
	return config
}

// connectorArguments returns the options with which the tailer takes the place of the job's connector.
func (j job) connectorArguments(t *testing.T) []string {
	text, err := json.Marshal(peer.Object{"name": connectorName, "config": j.connectorConfig(t)})
	must(t, err)
	file := filepath.Join(t.TempDir(), "connector.json")
	must(t, os.WriteFile(file, text, 0o600))
	args := []string{"--debezium", file, "--kafka.bootstrap.servers", j.output.brokers}
	if j.snapshot {
		return args
	}
	return append(args, "--init_position", j.db.from.String())
}

// startDebezium runs the connector in a standalone Kafka Connect worker.
func startDebezium(t *testing.T, j job) *testenv.Process {
	// These are the JVM options of Kafka's own start scripts.
	jvm := []string{"-Xms256M", "-Xmx2G", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20", "-XX:InitiatingHeapOccupancyPercent=35"}
	var properties []string
	if j.setting == tuned {
		jvm = tunedJVM
		properties = j.tunedProducer("producer.")
	}
	if j.encoding == avroBinary {
		jvm = peer.WithAvro(t, "debezium", jvm)
	}
	worker := peer.StartConnect(t, "debezium", jvm, j.output.brokers, properties...)
	worker.Call(t, http.MethodPost, "", peer.Object{"name": connectorName, "config": j.connectorConfig(t), "initial_state": "STOPPED"})
	if !j.snapshot {
		offset := peer.Object{"partition": peer.Object{"server": j.topicPrefix()}, "offset": peer.Object{"file": j.db.from.File, "pos": j.db.from.Offset}}
		worker.Call(t, http.MethodPatch, "/"+connectorName+"/offsets", peer.Object{"offsets": []peer.Object{offset}})
	}
	worker.Call(t, http.MethodPut, "/"+connectorName+"/resume", nil)
	return worker.Process
}

// checkedColumnsSchema is the part of Debezium's envelope that has the checked columns.
const checkedColumnsSchema = `{"type": "record", "name": "Envelope", "fields": [{"name": "after", "type": ["null",
	{"type": "record", "name": "Value", "fields": [
		{"name": "id", "type": "long"}, {"name": "customer", "type": ["null", "int"]}, {"name": "email", "type": ["null", "string"]},
		{"name": "quantity", "type": ["null", "int"]}, {"name": "note", "type": ["null", "string"]}]}]}]}`

// avroRowReader returns the rowReader of Avro. It reads values with the schema that their writer has registered.
func avroRowReader(t *testing.T, registry *fakeregistry.Registry) rowReader {
	registered := registry.Registrations()
	i := slices.IndexFunc(registered, func(r fakeregistry.Registration) bool { return strings.HasSuffix(r.Subject, "-value") })
	if i < 0 {
		t.Fatal("no schema of a value has been registered")
	}
	written, err := avro.Parse(registered[i].Schema)
	must(t, err)
	schema, err := avro.Resolve(written, avro.MustParse(checkedColumnsSchema))
	must(t, err)
	var envelope struct {
		After *struct {
			ID       int64  `avro:"id"`
			Customer int64  `avro:"customer"`
			Email    string `avro:"email"`
			Quantity int64  `avro:"quantity"`
			Note     string `avro:"note"`
		} `avro:"after"`
	}
	return func(dst, message []byte) ([]byte, bool) {
		const framing = 5 // a zero, and the schema's id
		if rest, err := schema.Decode(message[framing:], &envelope); err != nil || len(rest) > 0 || envelope.After == nil {
			t.Fatalf("%q is not a row in Avro: %v", message, err)
		}
		row := envelope.After
		return fmt.Appendf(dst, `%d%d"%s"%d"%s"`, row.ID, row.Customer, row.Email, row.Quantity, row.Note), true
	}
}
