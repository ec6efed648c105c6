//go:build peers

package differential

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"heaviside/internal/sqltext"
	"heaviside/test/bench/peer"
	"heaviside/test/testenv"
)

// jdbcSink is Debezium's JDBC sink. It creates a table in the database rebuilt for each of its topics.
type jdbcSink struct {
	worker            *peer.Connect
	db                *testenv.Server
	name, topicPrefix string
	topics            []string
}

func startSink(t *testing.T, worker *peer.Connect, db *testenv.Server, topicPrefix string, sources []table, extra properties) *jdbcSink {
	s := &jdbcSink{worker: worker, db: db, name: testenv.Name("sink"), topicPrefix: topicPrefix}
	for _, source := range sources {
		s.topics = append(s.topics, topicPrefix+"."+source.name)
	}
	config := properties{
		"name": s.name, "connector.class": "io.debezium.connector.jdbc.JdbcSinkConnector", "topics": strings.Join(s.topics, ","),
		"connection.url": "jdbc:mysql://" + db.Addr() + "/rebuilt", "connection.username": db.User, "connection.password": db.Password,
		"insert.mode": "upsert", "primary.key.mode": "record_key", "delete.enabled": "true", "schema.evolution": "basic",
		"quote.identifiers": "true",
	}
	maps.Copy(config, extra)
	createConnector(t, worker, config)
	return s
}

// javaCause matches the lines of a stack trace that have its messages.
var javaCause = regexp.MustCompile(`(?m)^\S.*`)

// awaitEnd waits until the sink has written all that its topics have now. It returns an error if the sink has stopped.
func (s *jdbcSink) awaitEnd(t *testing.T) (failure error) {
	type partition struct {
		Topic  string `json:"kafka_topic"`
		Number int32  `json:"kafka_partition"`
	}
	last := map[partition]int64{}
	for _, topic := range s.topics {
		for _, record := range testenv.ReadTopic(t, testenv.Kafka(t), topic) {
			last[partition{topic, record.Partition}] = record.Offset
		}
	}
	testenv.Eventually(t, func() error {
		if trace := s.worker.Failure(s.name); trace != "" {
			failure = fmt.Errorf("the sink stopped: %.1000q", javaCause.FindAllString(trace, -1))
			return nil
		}
		var answer struct {
			Offsets []struct {
				Partition partition
				Offset    struct {
					Next int64 `json:"kafka_offset"`
				}
			}
		}
		must(t, json.Unmarshal(s.worker.Call(t, http.MethodGet, "/"+s.name+"/offsets", nil), &answer))
		for _, stored := range answer.Offsets {
			if stored.Offset.Next > last[stored.Partition] {
				delete(last, stored.Partition)
			}
		}
		if len(last) > 0 {
			return fmt.Errorf("the sink has not come to %v", last)
		}
		return nil
	})
	return failure
}

// differences compares a table with the sink's copy: first the keys, and then each column. It describes each that differs.
func (s *jdbcSink) differences(t *testing.T, source table) (found []string) {
	rebuilt := "rebuilt." + sqltext.QuoteName(strings.ReplaceAll(s.topicPrefix+"."+source.name, ".", "_"))
	both := fmt.Sprintf("%s a JOIN %s b USING (id, Region)", source.name, rebuilt)
	var inSource, inCopy, inBoth int
	counts := fmt.Sprintf("SELECT (SELECT COUNT(*) FROM %s), (SELECT COUNT(*) FROM %s), (SELECT COUNT(*) FROM %s)", source.name, rebuilt, both)
	must(t, s.db.DB.QueryRow(counts).Scan(&inSource, &inCopy, &inBoth))
	if inSource == 0 || inSource != inBoth || inCopy != inBoth {
		found = append(found, fmt.Sprintf("the source has %d rows and the copy %d, of which %d are in both", inSource, inCopy, inBoth))
	}

	const listColumns = `SELECT column_name, character_set_name IS NOT NULL FROM information_schema.columns
		WHERE CONCAT(table_schema, '.', table_name) = ? ORDER BY ordinal_position`
	sourceColumns, err := s.db.DB.Query(listColumns, source.name)
	must(t, err)
	defer sourceColumns.Close()
	compared := 0
	for ; sourceColumns.Next(); compared++ {
		var name string
		var isText bool
		must(t, sourceColumns.Scan(&name, &isText))
		a, b := "a."+sqltext.QuoteName(name), "b."+sqltext.QuoteName(name)
		if isText { // a collation would take different texts as equal
			a, b = "HEX(CONVERT("+a+" USING utf8mb4))", "HEX(CONVERT("+b+" USING utf8mb4))"
		}
		var count int
		var example string
		query := fmt.Sprintf(`SELECT COUNT(*), COALESCE(MIN(CONCAT(QUOTE(CAST(%[1]s AS BINARY)), ' became ', QUOTE(CAST(%[2]s AS BINARY)))), '')
			FROM %[3]s WHERE NOT %[1]s <=> %[2]s`, a, b, both)
		must(t, s.db.DB.QueryRow(query).Scan(&count, &example))
		if count > 0 {
			found = append(found, fmt.Sprintf("the column %s differs in %d rows; %.200q", name, count, example))
		}
	}
	must(t, sourceColumns.Err())
	t.Logf("%s: compared %d columns of %d rows", source.name, compared, inBoth)
	return found
}
