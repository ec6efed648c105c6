package changes

import (
	"testing"

	"heaviside/internal/kafka"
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
