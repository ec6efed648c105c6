package kafka_test

import (
	"context"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"heaviside/internal/kafka"
	"heaviside/internal/retry"
	"heaviside/test/testenv"
)

func TestCommittedSurvivesACoordinatorThatMoves(t *testing.T) {
	broker, cfg := startFakeBroker(t)
	moved := make(chan struct{})
	broker.ControlKey(kmsg.OffsetFetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		defer close(moved)
		response := request.ResponseKind().(*kmsg.OffsetFetchResponse)
		response.ErrorCode = kerr.NotCoordinator.Code
		response.Groups = []kmsg.OffsetFetchResponseGroup{{Group: "group", ErrorCode: kerr.NotCoordinator.Code}}
		return response, nil, true
	})
	client := testenv.KafkaClient(t, cfg.Brokers)
	testenv.Eventually(t, func() error {
		offsets, err := client.StableOffsets(t.Context(), "group", "topic", 1)
		if err == nil && offsets[0] >= 0 {
			t.Errorf("a new group is at offset %d", offsets[0])
		}
		return err
	})
	<-moved
}

// dropNextRequest leaves the next request of a kind unanswered, as on a connection that has gone half-open.
func dropNextRequest(broker *kfake.Cluster, kind kmsg.Key) {
	broker.ControlKey(kind.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) { return nil, nil, true })
}

// With its default settings, librdkafka would wait a minute for a fetch and five minutes to join a group.
func TestHalfOpenConnectionsAreGivenUp(t *testing.T) {
	t.Run("fetch", func(t *testing.T) {
		broker, cfg := startFakeBroker(t)
		dropNextRequest(broker, kmsg.Fetch)
		client := testenv.KafkaClient(t, cfg.Brokers)
		if err := client.Send(t.Context(), kafka.Record{Topic: "topic", Value: []byte("x")}); err != nil {
			t.Fatal(err)
		}
		consumer, err := kafka.NewConsumer(cfg, "topic", kafka.FromStart(1))
		if err != nil {
			t.Fatal(err)
		}
		defer consumer.Close()
		if err := consumer.ReadTo(contextWithDeadline(t), []int64{1}, func(kafka.Record) error { return nil }); err != nil {
			t.Fatal(err)
		}
	})
	t.Run("election", func(t *testing.T) {
		broker, cfg := startFakeBroker(t)
		dropNextRequest(broker, kmsg.JoinGroup)
		lease, err := kafka.NewLease(cfg, "group", "topic")
		if err != nil {
			t.Fatal(err)
		}
		defer lease.Close()
		if _, err := lease.Wait(contextWithDeadline(t)); err != nil {
			t.Fatal(err)
		}
	})
	t.Run("rebalance", func(t *testing.T) {
		broker, cfg := startFakeBroker(t)
		dropNextRequest(broker, kmsg.JoinGroup)
		group, err := kafka.JoinGroup(cfg, "group", "topic")
		if err != nil {
			t.Fatal(err)
		}
		defer group.Close()
		ctx := contextWithDeadline(t)
		for err == nil && ctx.Err() == nil {
			_, _, err = group.Poll(kafka.PollInterval)
		}
		if err == nil || retry.Permanent(err) {
			t.Fatalf("got %v, want an error that makes the caller join again", err)
		}
	})
}

// contextWithDeadline returns a context that ends before any of librdkafka's default timeouts.
func contextWithDeadline(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 55*time.Second)
	t.Cleanup(cancel)
	return ctx
}
