package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"heaviside/internal/marks"
	"heaviside/test/testenv"
	"heaviside/test/testenv/kafkaproxy"
)

// TestSIGKILLAmongCascades kills the tailer at the second Kafka commit of one MySQL transaction. Each cascade must arrive once, in order.
func TestSIGKILLAmongCascades(t *testing.T) {
	t.Parallel()
	const parents = 40_000 // their messages do not fit in the tailer's memory for them
	db := testenv.StartMySQL(t, testenv.MariaDB)
	db.Exec(t, fmt.Sprintf(`CREATE DATABASE shop; USE shop; CREATE TABLE parent (id INT PRIMARY KEY) SELECT seq id FROM seq_1_to_%d;
		CREATE TABLE child (id INT PRIMARY KEY, p INT, FOREIGN KEY (p) REFERENCES parent (id) ON DELETE CASCADE)`, parents))
	brokers, topic := testenv.Kafka(t), testenv.Name("maxwell")
	proxy := kafkaproxy.New(t, brokers)
	start := func() *testenv.Process {
		return testenv.Start(t, "tail", "--host", db.Host, "--port", fmt.Sprint(db.Port), "--user", db.User, "--password", db.Password,
			"--producer=kafka", "--kafka.bootstrap.servers", proxy.Brokers, "--kafka_topic", topic, "--position_topic", topic+"-positions",
			"--client_id", topic, "--filter", "exclude: *.*, include: shop.child", "--snapshot", "shop.child")
	}
	tail := start()
	tail.WaitLog(t, "snapshot finished")
	must(t, tail.Stop())
	db.Exec(t, "DELETE FROM shop.parent")

	// Only the cascades make a large batch of records.
	var hasBegun atomic.Bool
	proxy.Observe(func(request kafkaproxy.Request) {
		if produce, ok := request.Body.(*kmsg.ProduceRequest); ok && len(produce.Topics[0].Partitions[0].Records) > 4096 {
			hasBegun.Store(true)
		}
	})
	var commits atomic.Int32
	isSecond := func(kafkaproxy.Request) bool { return hasBegun.Load() && commits.Add(1) == 2 }
	fault := proxy.Inject(kafkaproxy.Rule{Kind: kmsg.EndTxn, Match: isSecond, Action: kafkaproxy.Delay})
	tail = start()
	fault.AwaitFired(t)
	tail.Kill()
	start()

	testenv.Eventually(t, func() error {
		records := testenv.ReadTopic(t, brokers, topic)[2:] // the first two are the snapshot's markers
		var latest marks.Mark
		for i, record := range records {
			var message struct {
				Type string
				Data struct{ P int }
			}
			mark, err := marks.Parse(record.Header(marks.Header))
			must(t, errors.Join(err, json.Unmarshal(record.Value, &message)))
			if message.Type != "cascade-delete" || message.Data.P != i+1 || mark.Repeats(latest) || mark.End != (i+1 == parents) {
				t.Fatalf("message %d is %s, with the mark %+v after %+v", i+1, record.Value, mark, latest)
			}
			latest = mark
		}
		if len(records) != parents {
			return fmt.Errorf("%d of %d cascades have come", len(records), parents)
		}
		return nil
	})
}
