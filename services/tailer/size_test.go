package tailer_test

import (
	"fmt"
	"strings"
	"testing"

	"heaviside/internal/kafka"
	"heaviside/test/testenv"
)

func TestSizeLimits(t *testing.T) {
	t.Parallel()
	db := testenv.MySQL(t)
	for name, run := range map[string]func(*rig){"long statement": longStatement, "batch.size": batchSize} {
		t.Run(name, func(t *testing.T) { run(newRig(t, db).useKafka()) })
	}
}

// A row that fits is sent whole, without the statement that does not.
func longStatement(r *rig) {
	r.cfg.Output.OutputRowQuery = true
	r.exec("CREATE TABLE t (id INT PRIMARY KEY, name TEXT); SET binlog_rows_query_log_events = ON")
	r.start()
	r.exec("INSERT INTO t VALUES (1, IF('" + strings.Repeat("x", 1_100_000) + "' = '', '', 'alice'))")
	r.want(`insert t {"id":1,"name":"alice"} commit`)
}

// The tailer does not know the size limit of a topic from a template, so batch.size must keep batches within it.
func batchSize(r *rig) {
	topic := r.cfg.Output.Topic + "_t"
	r.cfg.Output.Topic += "_%{table}"
	r.cfg.Kafka.Settings = map[string]string{"batch.size": "16384", "compression.type": "none"}
	_, err := testenv.KafkaClient(r.t, r.cfg.Kafka.Brokers).EnsureTopic(r.t.Context(),
		kafka.Topic{Name: topic, Settings: map[string]string{"max.message.bytes": "50000"}})
	r.must(err)
	r.exec("CREATE TABLE t (v TEXT)")
	r.start()
	r.exec("INSERT INTO t VALUES (REPEAT('x', 30000))" + strings.Repeat(", (REPEAT('x', 800))", 899))
	r.eventually(func() error {
		if n := len(r.records(topic)); n != 900 {
			return fmt.Errorf("%d rows have come", n)
		}
		return nil
	})
}
