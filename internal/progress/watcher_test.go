package progress

import (
	"encoding/json"
	"errors"
	"testing"
	"time"

	"heaviside/internal/kafka"
	"heaviside/test/testenv"
)

// A watcher that was cut off from Kafka may hold a table's record whose tombstone has come and gone.
func TestAWatcherReadsAgainAfterALongSilence(t *testing.T) {
	brokers := testenv.Kafka(t)
	client := testenv.KafkaClient(t, brokers)
	w := &Watcher{Kafka: kafka.Config{Brokers: brokers}, PositionTopic: testenv.Name("positions")}
	if err := w.Open(t.Context(), client); err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	w.recordsOf("tailer").tables["shop.item"] = tableRecord{TableReport: TableReport{Topic: "changes"}}
	report, err := json.Marshal(TailerReport{Report: Report{Version: Version, ClientID: "tailer"}})
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		silence    time.Duration
		wantTables int
	}{{time.Minute, 1}, {kafka.StateRetention, 0}} {
		w.readAt = time.Now().Add(-step.silence)
		if err := client.Send(t.Context(), kafka.Record{Topic: w.PositionTopic, Key: []byte("tailer" + TailerKeySuffix), Value: report}); err != nil {
			t.Fatal(err)
		}
		testenv.Eventually(t, func() error {
			if hasRead, err := w.Poll(t.Context()); !hasRead {
				return errors.Join(err, errors.New("the report has not come"))
			}
			return nil
		})
		if tailer := w.tailers["tailer"]; len(tailer.tables) != step.wantTables || tailer.report == nil {
			t.Errorf("after %s the watcher has %+v", step.silence, tailer)
		}
	}
}
