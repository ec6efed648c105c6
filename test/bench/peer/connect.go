package peer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"heaviside/test/testenv"
)

// QuickJVM favours a quick start over throughput.
var QuickJVM = []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"}

// JSONConverter is the class of Kafka Connect's default converter.
const JSONConverter = "org.apache.kafka.connect.json.JsonConverter"

// Object is a JSON object.
type Object = map[string]any

// Connect is a Kafka Connect worker.
type Connect struct {
	*testenv.Process
	// URL is that of its list of connectors.
	URL string
}

// StartConnect starts a worker with a peer's jars. It is a standalone one, unless the properties have a group.id.
func StartConnect(t testing.TB, peer string, jvm []string, brokers string, properties ...string) *Connect {
	t.Helper()
	addr := testenv.FreeAddr(t)
	class := "org.apache.kafka.connect.cli.ConnectStandalone"
	if slices.ContainsFunc(properties, func(line string) bool { return strings.HasPrefix(line, "group.id=") }) {
		class = "org.apache.kafka.connect.cli.ConnectDistributed"
	} else {
		properties = append([]string{"offset.storage.file.filename=" + filepath.Join(t.TempDir(), "offsets")}, properties...)
	}
	file := Properties(t, append([]string{
		"bootstrap.servers=" + brokers, "listeners=http://" + addr, "plugin.discovery=service_load",
		"key.converter=" + JSONConverter, "value.converter=" + JSONConverter,
	}, properties...)...)
	worker := &Connect{Process: Java(t, peer, slices.Concat(jvm, []string{class, file})...), URL: "http://" + addr + "/connectors"}
	for {
		_, err := Fetch(http.MethodGet, worker.URL, nil)
		switch {
		case err == nil:
			return worker
		case worker.Exited():
			t.Fatalf("Kafka Connect has exited: %s", worker.Stderr())
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// Call makes a request of the REST API. path follows /connectors.
func (c *Connect) Call(t testing.TB, method, path string, body any) []byte {
	t.Helper()
	answer, err := Fetch(method, c.URL+path, body)
	if err != nil {
		t.Fatal(err)
	}
	return answer
}

// Failure returns the stack trace of a connector's task, or "" unless the task has failed.
func (c *Connect) Failure(connector string) string {
	var status struct{ Tasks []struct{ Trace string } }
	answer, err := Fetch(http.MethodGet, c.URL+"/"+connector+"/status", nil)
	if err != nil || json.Unmarshal(answer, &status) != nil || len(status.Tasks) == 0 {
		return ""
	}
	return status.Tasks[0].Trace
}

// Connector returns the properties with which Debezium, or Heaviside, follows db. Debezium keeps its schema history in a file.
func Connector(t testing.TB, db *testenv.Server, topicPrefix string) map[string]string {
	class := "io.debezium.connector.mysql.MySqlConnector"
	if db.Flavor == testenv.MariaDB {
		class = "io.debezium.connector.mariadb.MariaDbConnector"
	}
	return map[string]string{
		"connector.class": class, "topic.prefix": topicPrefix,
		"database.hostname": db.Host, "database.port": fmt.Sprint(db.Port), "database.server.id": "5400",
		"database.user": db.User, "database.password": db.Password,
		"schema.history.internal":               "io.debezium.storage.file.history.FileSchemaHistory",
		"schema.history.internal.file.filename": filepath.Join(t.TempDir(), "history"),
	}
}

// requestTimeout is long enough for a JVM that is busy starting.
const requestTimeout = 2 * time.Minute

// Fetch makes an HTTP request with body as JSON, unless it is nil. A status of 300 or above is an error.
func Fetch(method, url string, body any) ([]byte, error) {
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
	response, err := (&http.Client{Timeout: requestTimeout}).Do(request)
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
