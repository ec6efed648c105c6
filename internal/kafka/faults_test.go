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

// scripted starts a broker whose answers a test can replace, which a real one
// gives only by chance. The fault harness meets the same cases on Apache Kafka.
func scripted(t *testing.T) (*kfake.Cluster, kafka.Config) {
	t.Parallel()
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "topic"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(broker.Close)
	return broker, kafka.Config{Brokers: broker.ListenAddrs()[0]}
}

func TestCommittedSurvivesACoordinatorThatMoves(t *testing.T) {
	broker, cfg := scripted(t)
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
		offsets, err := client.CommittedOffsets(t.Context(), "group", "topic", 1)
		if err == nil && offsets[0] >= 0 {
			t.Errorf("a new group is at offset %d", offsets[0])
		}
		return err
	})
	<-moved
}

// swallow leaves the next request of a kind unanswered, as on a connection that has gone half-open.
func swallow(broker *kfake.Cluster, kind kmsg.Key) {
	broker.ControlKey(kind.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) { return nil, nil, true })
}

// librdkafka's own time-outs are a minute for a fetch and five for joining a group.
func TestHalfOpenConnectionsAreGivenUp(t *testing.T) {
	t.Run("fetch", func(t *testing.T) {
		broker, cfg := scripted(t)
		swallow(broker, kmsg.Fetch)
		if err := testenv.KafkaClient(t, cfg.Brokers).Send(t.Context(), kafka.Record{Topic: "topic", Value: []byte("x")}); err != nil {
			t.Fatal(err)
		}
		consumer, err := kafka.NewConsumer(cfg, "topic", kafka.FromStart(1))
		if err != nil {
			t.Fatal(err)
		}
		defer consumer.Close()
		if err := consumer.ReadTo(soon(t), []int64{1}, func(kafka.Record) error { return nil }); err != nil {
			t.Fatal(err)
		}
	})
	t.Run("election", func(t *testing.T) {
		broker, cfg := scripted(t)
		swallow(broker, kmsg.JoinGroup)
		lease, err := kafka.NewLease(cfg, "group", "topic")
		if err != nil {
			t.Fatal(err)
		}
		defer lease.Close()
		if _, err := lease.Wait(soon(t)); err != nil {
			t.Fatal(err)
		}
	})
	t.Run("rebalance", func(t *testing.T) {
		broker, cfg := scripted(t)
		swallow(broker, kmsg.JoinGroup)
		group, err := kafka.JoinGroup(cfg, "group", "topic")
		if err != nil {
			t.Fatal(err)
		}
		defer group.Close()
		for ctx := soon(t); err == nil && ctx.Err() == nil; {
			_, _, err = group.Poll(kafka.PollInterval)
		}
		if err == nil || retry.Permanent(err) {
			t.Fatalf("got %v, want a fault that makes the caller join again", err)
		}
	})
}

func soon(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 55*time.Second)
	t.Cleanup(cancel)
	return ctx
}
