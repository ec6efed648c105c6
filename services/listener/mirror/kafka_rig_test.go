package mirror

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"testing"

	"heaviside/binlog/filter"
	"heaviside/internal/kafka"
	"heaviside/internal/marks"
	"heaviside/internal/progress"
	"heaviside/internal/topics"
	"heaviside/test/testenv"
)

// kafkaRig runs mirrors on a real broker, and stands in for the tailer.
type kafkaRig struct {
	t      *testing.T
	cfg    Config
	client *kafka.Client
	// prefix, followed by a table's name, is that table's output topic.
	prefix   string
	producer *kafka.Producer
	tx       int
}

func newKafkaRig(t *testing.T, partitions int) *kafkaRig {
	brokers := testenv.Kafka(t)
	r := &kafkaRig{t: t, client: testenv.KafkaClient(t, brokers), prefix: testenv.Name("out") + "-"}
	r.cfg = Config{
		Kafka: kafka.Config{Brokers: brokers}, Log: slog.New(slog.NewTextHandler(t.Output(), nil)), AwaitTables: true,
		ChangeTopic: testenv.Name("changes"), PositionTopic: testenv.Name("positions"), OutputTopic: r.prefix + "%{table}",
	}
	testenv.CreateTopic(t, brokers, r.cfg.ChangeTopic, partitions)
	_, err := r.client.EnsureTopic(t.Context(), topics.PositionsSpec(r.cfg.PositionTopic))
	must(t, err)
	r.producer, err = kafka.NewProducer(t.Context(), r.cfg.Kafka, r.cfg.ChangeTopic)
	must(t, err)
	t.Cleanup(r.producer.Close)
	return r
}

func (r *kafkaRig) newMirror(tables string) *Service {
	cfg := r.cfg
	var err error
	cfg.Tables, err = filter.ParseTables(tables)
	must(r.t, err)
	service, err := New(cfg)
	must(r.t, err)
	return service
}

// run runs a mirror until stop is called, or the test ends.
func (r *kafkaRig) run(service *Service) (stop func()) {
	ctx, cancel := context.WithCancel(r.t.Context())
	ended := make(chan error)
	go func() { ended <- service.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			r.t.Error(err)
		}
	})
	r.t.Cleanup(stop)
	return stop
}

// send adds a message about a table of shop to the tailer's transaction. headers has names and values in turn.
func (r *kafkaRig) send(partition int32, table, messageType, data string, headers ...string) {
	record := kafka.Record{
		Topic: r.cfg.ChangeTopic, Key: []byte(`{"pk.id":0}`),
		Value: fmt.Appendf(nil, `{"database":"shop","table":%q,"type":%q,"data":%s}`, table, messageType, data),
	}
	for i := 0; i < len(headers); i += 2 {
		record.Headers = append(record.Headers, kafka.Header{Key: headers[i], Value: []byte(headers[i+1])})
	}
	must(r.t, r.producer.Send(r.t.Context(), partition, &record))
}

func (r *kafkaRig) commit() { must(r.t, r.producer.Commit(r.t.Context())) }

// insert commits a MySQL transaction of one row. It has no mark, so a mirror that read it twice would publish it twice.
func (r *kafkaRig) insert(table string, id int) {
	r.send(0, table, "insert", fmt.Sprintf(`{"id":%d}`, id))
	r.commit()
}

// update sends a marked MySQL transaction of one row.
func (r *kafkaRig) update(table, data string) {
	r.tx++
	r.send(0, table, "update", data, marks.Header, fmt.Sprintf("c 1 %d 1 end", r.tx))
}

// report sends the tailer's progress report. Its time serves as its number.
func (r *kafkaRig) report(number int64) {
	report := progress.TailerReport{Report: progress.Report{Version: progress.Version, Time: number}, Topic: r.cfg.ChangeTopic}
	record := kafka.Record{Topic: r.cfg.PositionTopic, Key: []byte("tailer" + progress.TailerKeySuffix), Value: mustJSON(report)}
	must(r.t, r.client.Send(r.t.Context(), record))
}

// awaitKeys waits until a table's output topic has exactly the given keys, in that order. A group's last key has a full stop.
func (r *kafkaRig) awaitKeys(table, want string) {
	r.t.Helper()
	testenv.Eventually(r.t, func() error {
		var keys []string
		for _, record := range testenv.ReadTopic(r.t, r.cfg.Kafka.Brokers, r.prefix+table) {
			keys = append(keys, string(record.Key)+map[string]string{"last": "."}[string(record.Header(marks.Header))])
		}
		if got := strings.Join(keys, " "); got != want {
			return fmt.Errorf("%s has the keys %.300q; want %q", table, got, want)
		}
		return nil
	})
}

// latest returns the value of each key of a compacted topic.
func (r *kafkaRig) latest(topic string) map[string][]byte {
	values := map[string][]byte{}
	for _, record := range testenv.ReadTopic(r.t, r.cfg.Kafka.Brokers, topic) {
		values[string(record.Key)] = record.Value
	}
	maps.DeleteFunc(values, func(_ string, value []byte) bool { return value == nil })
	return values
}

// awaitRelayed waits until a table's latest report is for the tailer's one with that number.
func (r *kafkaRig) awaitRelayed(table string, number int64) (report progress.MirrorReport) {
	r.t.Helper()
	testenv.Eventually(r.t, func() (err error) {
		report, err = progress.Decode[progress.MirrorReport](r.latest(topics.ProgressOf(r.prefix + table))[progress.MirrorKey])
		if err == nil && report.Time != number {
			err = fmt.Errorf("the mirror has relayed report %d, and not %d", report.Time, number)
		}
		return err
	})
	return report
}

func (r *kafkaRig) awaitNotReady(service *Service, cause string) {
	r.t.Helper()
	testenv.Eventually(r.t, func() error {
		if err := service.Ready(); err == nil || !strings.Contains(err.Error(), cause) {
			return fmt.Errorf("Ready gives %w; want %q", err, cause)
		}
		return nil
	})
}
