package progress

import (
	"strings"
	"testing"
	"time"

	"heaviside/binlog"
	"heaviside/internal/kafka"
	"heaviside/test/testenv"
)

func TestCheckFormat(t *testing.T) {
	client := testenv.KafkaClient(t, testenv.Kafka(t))
	empty, written := testenv.Name("empty"), testenv.Name("written")
	testenv.CreateTopic(t, testenv.Kafka(t), written, 1)
	if err := client.Send(t.Context(), kafka.Record{Topic: written, Value: []byte("{}")}); err != nil {
		t.Fatal(err)
	}
	const template = "p.%{database}.%{table}"
	for _, test := range []struct {
		name, changeTopic, otherTailersTopic string
		waited                               time.Duration
		want                                 string
	}{
		{name: "it writes the topic", changeTopic: "p.shop.item", want: `the only tailer that writes topic p.shop.item, "dbz", sends Debezium's`},
		{name: "another has replaced it", changeTopic: "p.shop.item", otherTailersTopic: template},
		{name: "another may be starting", changeTopic: empty},
		{name: "no other has come", changeTopic: empty, waited: time.Minute, want: "the only tailer on positions"},
		{name: "there is another", changeTopic: empty, otherTailersTopic: "elsewhere", waited: time.Minute},
		{name: "Maxwell writes the topic", changeTopic: written, waited: time.Minute},
	} {
		w := &Watcher{PositionTopic: "positions", client: client, openedAt: time.Now().Add(-test.waited)}
		w.recordsOf("dbz").report = &TailerReport{Report: Report{ClientID: "dbz"}, Topic: template, Format: FormatDebezium}
		if test.otherTailersTopic != "" {
			w.recordsOf("other").report = &TailerReport{Report: Report{ClientID: "other"}, Topic: test.otherTailersTopic}
		}
		feed := w.Follow(binlog.TableName{Database: "shop", Table: "item"}, test.changeTopic)
		if feed.Report != nil && feed.Report.ClientID == "dbz" {
			t.Errorf("%s: the feed follows the tailer with Debezium's format", test.name)
		}
		err := w.CheckFormat(t.Context(), test.changeTopic)
		if (err == nil) != (test.want == "") || (err != nil && !strings.Contains(err.Error(), test.want)) {
			t.Errorf("%s: got %v, want %q", test.name, err, test.want)
		}
	}
}
