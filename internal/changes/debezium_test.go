package changes

import (
	"testing"

	"heaviside/internal/kafka"
	"heaviside/internal/retry"
	"heaviside/test/testenv"
)

func TestIsDebezium(t *testing.T) {
	const envelope = `{"before":null,"after":{"id":1},"source":{"version":"2.7.0.Final","connector":"mysql"},"op":"c"}`
	for value, want := range map[string]bool{
		envelope: true,
		`{"schema":{},"payload":` + envelope + `}`:                        true,
		"\x00\x00\x00\x00\x07\x00\x02\x02\x163.0.0.Final\x0emariadb\x02p": true,
		`{"database":"a","table":"b","data":{"event":` + envelope + `}}`:  false,
		"\x00\x00\x00\x00\x07other":                                       false,
		`{"source":{"connector":"other"}}`:                                false,
		"":                                                                false,
	} {
		if got := IsDebezium(&kafka.Record{Value: []byte(value)}); got != want {
			t.Errorf("%q: got %v", value, got)
		}
	}
	if !IsDebezium(&kafka.Record{Value: []byte(`{"id":1}`), Headers: []kafka.Header{{Key: "__debezium.context.taskId"}}}) {
		t.Error("a flattened record is not recognized by its headers")
	}
}

func TestAStrayRecordOfDebeziumsStopsNoConsumer(t *testing.T) {
	cfg := kafka.Config{Brokers: testenv.Kafka(t)}
	client := testenv.KafkaClient(t, cfg.Brokers)
	stray := kafka.Record{Topic: testenv.Name("changes"), Value: []byte(`{"source":{"connector":"mysql"}}`)}
	testenv.CreateTopic(t, cfg.Brokers, stray.Topic, 1)
	maxwells := kafka.Record{Topic: stray.Topic, Value: []byte(`{"database":"a","table":"b","type":"insert"}`)}
	for i, record := range []kafka.Record{stray, maxwells} {
		if err := client.Send(t.Context(), record); err != nil {
			t.Fatal(err)
		}
		if err := new(FormatGuard).Check(t.Context(), client, cfg, &stray); retry.Permanent(err) != (i == 0) {
			t.Errorf("with %d records: got %v", i+1, err)
		}
	}
}
