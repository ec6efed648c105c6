//go:build peers

package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"heaviside/test/bench/peer"
	"heaviside/test/testenv"
)

// cdcPeers are the other change-data-capture programs, which the tailer is compared with.
var cdcPeers = []struct {
	name  string
	start func(*testing.T, job) *testenv.Process
}{
	{"maxwell", startMaxwell},
	{"debezium", startDebezium},
}

// tunedJVM has the collector with the best throughput, and a heap that is ample but not a quarter of the machine.
var tunedJVM = []string{"-XX:+UseParallelGC", "-Xmx512m"}

// tunedForThroughput gives a Java producer the tailer's compression, and large batches. prefix goes before each setting's name.
func tunedForThroughput(prefix string) []string {
	return []string{prefix + "compression.type=lz4", prefix + "linger.ms=20", prefix + "batch.size=262144"}
}

// tunedProducer returns the settings of a Java producer that suit the job.
func (j job) tunedProducer(prefix string) []string {
	if j.lowLatency {
		return []string{prefix + "linger.ms=0", prefix + "acks=1"}
	}
	return tunedForThroughput(prefix)
}

func startMaxwell(t *testing.T, j job) *testenv.Process {
	schemaDatabase := testenv.Name("maxwell")
	options := append(peer.Options(j.db.Server, j.output.brokers, j.output.name), "schema_database="+schemaDatabase, peer.UnloggedState)
	var jvm []string
	if j.setting == tuned {
		jvm = tunedJVM
		options = append(options, j.tunedProducer("kafka.")...)
	}
	if !j.snapshot {
		return peer.Maxwell(t, jvm, j.db.from, options...)
	}
	process := peer.Maxwell(t, jvm, peer.End(t, j.db.Server), options...)
	process.WaitLog(t, "Binlog connected")
	request := "INSERT INTO " + schemaDatabase + ".bootstrap (database_name, table_name) VALUES ('bench', 't0')"
	j.db.Exec(t, "SET sql_log_bin = 0; "+request+"; SET sql_log_bin = 1")
	return process
}

// startDebezium runs the connector in a standalone Kafka Connect worker.
func startDebezium(t *testing.T, j job) *testenv.Process {
	dir := t.TempDir()
	addr := testenv.FreeAddr(t)
	prefix, _, _ := strings.Cut(j.output.name, ".")
	worker := []string{
		"bootstrap.servers=" + j.output.brokers, "listeners=http://" + addr, "plugin.discovery=service_load",
		"offset.storage.file.filename=" + filepath.Join(dir, "offsets"),
		"key.converter=org.apache.kafka.connect.json.JsonConverter", "key.converter.schemas.enable=false",
		"value.converter=org.apache.kafka.connect.json.JsonConverter", "value.converter.schemas.enable=false",
	}
	config := map[string]string{
		"connector.class": "io.debezium.connector.mysql.MySqlConnector", "topic.prefix": prefix,
		"database.hostname": j.db.Host, "database.port": fmt.Sprint(j.db.Port), "database.server.id": "5400",
		"database.user": j.db.User, "database.password": j.db.Password, "database.include.list": "bench",
		"schema.history.internal":               "io.debezium.storage.file.history.FileSchemaHistory",
		"schema.history.internal.file.filename": filepath.Join(dir, "history"),
		"include.schema.changes":                "false",
	}
	// These are the JVM options of Kafka's own start scripts.
	jvm := []string{"-Xms256M", "-Xmx2G", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20", "-XX:InitiatingHeapOccupancyPercent=35"}
	if j.setting == tuned {
		jvm = tunedJVM
		worker = append(worker, j.tunedProducer("producer.")...)
		maps.Copy(config, map[string]string{
			"max.batch.size": "8192", "max.queue.size": "32768", "poll.interval.ms": "10", "database.ssl.mode": "disabled",
		})
		if j.lowLatency {
			config["poll.interval.ms"] = "1"
		}
	}
	if !j.snapshot {
		config["snapshot.mode"] = "recovery" // read the tables' definitions from the server, and start at the offset that is set below
	}
	process := peer.Java(t, "debezium", append(jvm, "org.apache.kafka.connect.cli.ConnectStandalone", peer.Properties(t, worker...))...)

	type object = map[string]any
	connectors := "http://" + addr + "/connectors"
	await(t, process, 10*pollInterval, func() bool { return call(http.MethodGet, connectors, nil) == nil })
	must(t, call(http.MethodPost, connectors, object{"name": "bench", "config": config, "initial_state": "STOPPED"}))
	if !j.snapshot {
		offset := object{"partition": object{"server": prefix}, "offset": object{"file": j.db.from.File, "pos": j.db.from.Offset}}
		must(t, call(http.MethodPatch, connectors+"/bench/offsets", object{"offsets": []object{offset}}))
	}
	must(t, call(http.MethodPut, connectors+"/bench/resume", nil))
	return process
}

// call is fetch for a caller that does not need the response's body.
func call(method, url string, body any) error {
	_, err := fetch(method, url, body)
	return err
}

// fetch makes an HTTP request with body as JSON, unless it is nil. A status of 300 or above is an error.
func fetch(method, url string, body any) ([]byte, error) {
	var text bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&text).Encode(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequest(method, url, &text)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := (&http.Client{Timeout: waitTimeout}).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s: %s", method, url, response.Status, answer)
	}
	return answer, err
}
