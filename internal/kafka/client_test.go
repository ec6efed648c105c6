package kafka_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"heaviside/internal/kafka"
	"heaviside/internal/retry"
	"heaviside/test/testenv"
)

// A broker that has lost the end of its log reports the next sequence number as out of order.
// That error is fatal to an idempotent producer.
func TestClientSendsAgainAfterAFatalError(t *testing.T) {
	broker, cfg := startFakeBroker(t)
	client := testenv.KafkaClient(t, cfg.Brokers)
	send := func(value string) error {
		return client.Send(t.Context(), kafka.Record{Topic: "topic", Value: []byte(value)})
	}
	if err := send("before"); err != nil {
		t.Fatal(err)
	}
	broker.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.ProduceResponse)
		response.Topics = []kmsg.ProduceResponseTopic{{
			Topic:      "topic",
			TopicID:    request.(*kmsg.ProduceRequest).Topics[0].TopicID,
			Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: kerr.OutOfOrderSequenceNumber.Code, BaseOffset: -1}},
		}}
		return response, nil, true
	})
	if err := send("refused"); err == nil || retry.Permanent(err) {
		t.Fatalf("got %v, want an error that is worth a retry", err)
	}
	if err := send("after"); err != nil {
		t.Fatal(err)
	}
	if got := testenv.ReadTopic(t, cfg.Brokers, "topic"); len(got) != 2 || string(got[1].Value) != "after" {
		t.Errorf("the topic has %v", got)
	}
}
