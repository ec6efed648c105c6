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

// capturers are the peers that do what the tailer does.
var capturers = []struct {
	name  string
	start func(*testing.T, job) *testenv.Process
}{
	{"maxwell", startMaxwell},
	{"debezium", startDebezium},
}

// tunedJVM has the collector with the best throughput, and a heap that is ample but not a quarter of the machine.
var tunedJVM = []string{"-XX:+UseParallelGC", "-Xmx512m"}

// tunedProducer gives a Java producer our compression and batching.
func tunedProducer(prefix string, prompt bool) []string {
	if prompt {
		return []string{prefix + "linger.ms=0", prefix + "acks=1"}
	}
	return []string{prefix + "compression.type=lz4", prefix + "linger.ms=20", prefix + "batch.size=262144"}
}

func startMaxwell(t *testing.T, j job) *testenv.Process {
	state := testenv.Name("maxwell")
	options := append(peer.Options(j.db.Server, j.output.brokers, j.output.name), "schema_database="+state, peer.UnloggedState)
	var jvm []string
	if j.tuned {
		jvm, options = tunedJVM, append(options, tunedProducer("kafka.", j.prompt)...)
	}
	if !j.snapshot {
		return peer.Maxwell(t, jvm, j.db.from, options...)
	}
	p := peer.Maxwell(t, jvm, peer.End(t, j.db.Server), options...)
	p.WaitLog(t, "Binlog connected")
	j.db.Exec(t, "SET sql_log_bin = 0; INSERT INTO "+state+".bootstrap (database_name, table_name) VALUES ('bench', 't0'); SET sql_log_bin = 1")
	return p
}

// startDebezium runs the connector in a standalone Kafka Connect worker.
func startDebezium(t *testing.T, j job) *testenv.Process {
	dir, addr := t.TempDir(), testenv.FreeAddr(t)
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
	jvm := []string{"-Xms256M", "-Xmx2G", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20", "-XX:InitiatingHeapOccupancyPercent=35"} // as in Kafka's scripts
	if j.tuned {
		jvm, worker = tunedJVM, append(worker, tunedProducer("producer.", j.prompt)...)
		maps.Copy(config, map[string]string{"max.batch.size": "8192", "max.queue.size": "32768", "poll.interval.ms": "10", "database.ssl.mode": "disabled"})
		if j.prompt {
			config["poll.interval.ms"] = "1"
		}
	}
	if !j.snapshot {
		config["snapshot.mode"] = "recovery" // the tables' definitions from the server, and the position as given
	}
	p := peer.Java(t, "debezium", append(jvm, "org.apache.kafka.connect.cli.ConnectStandalone", peer.Properties(t, worker...))...)

	type object = map[string]any
	connectors := "http://" + addr + "/connectors"
	await(t, p, 10*lookEvery, func() bool { return call(http.MethodGet, connectors, nil) == nil })
	check(t, call(http.MethodPost, connectors, object{"name": "bench", "config": config, "initial_state": "STOPPED"}))
	if !j.snapshot {
		offset := object{"partition": object{"server": prefix}, "offset": object{"file": j.db.from.File, "pos": j.db.from.Offset}}
		check(t, call(http.MethodPatch, connectors+"/bench/offsets", object{"offsets": []object{offset}}))
	}
	check(t, call(http.MethodPut, connectors+"/bench/resume", nil))
	return p
}

// call makes a request with a JSON body, or none, and wants success.
func call(method, url string, body any) error {
	_, err := fetch(method, url, body)
	return err
}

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
	response, err := (&http.Client{Timeout: patience}).Do(request)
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
