package kafkaproxy_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"heaviside/test/testenv"
	"heaviside/test/testenv/kafkaproxy"
)

// newProducer returns a client that reaches a new topic through a new proxy.
func newProducer(t *testing.T, options ...kgo.Opt) (proxy *kafkaproxy.Proxy, client *kgo.Client, topic string) {
	proxy = kafkaproxy.New(t, testenv.Kafka(t))
	topic = testenv.Name("proxied")
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(proxy.Brokers), kgo.DefaultProduceTopic(topic))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	testenv.CreateTopic(t, proxy.Brokers, topic, 1)
	return proxy, client, topic
}

func send(t *testing.T, client *kgo.Client, value string) {
	if err := client.ProduceSync(t.Context(), kgo.StringRecord(value)).FirstErr(); err != nil {
		t.Error(err)
	}
}

func expectTopic(t *testing.T, topic string, want ...string) {
	t.Helper()
	var got []string
	for _, record := range testenv.ReadTopic(t, testenv.Kafka(t), topic) {
		got = append(got, string(record.Value))
	}
	if !slices.Equal(got, want) {
		t.Errorf("the topic has %q, want %q", got, want)
	}
}

// Without idempotence, each copy of a request that reaches the broker shows on the topic.
func TestActions(t *testing.T) {
	t.Parallel()
	for action, want := range map[kafkaproxy.Action][]string{
		kafkaproxy.Drop:           {"a", "b"},
		kafkaproxy.DropResponse:   {"a", "a", "b"},
		kafkaproxy.Repeat:         {"a", "a", "b"},
		kafkaproxy.DelayPastClose: {"a", "b", "a"},
		kafkaproxy.Replay:         {"a", "b", "a"},
	} {
		t.Run(string(action), func(t *testing.T) {
			t.Parallel()
			proxy, client, topic := newProducer(t, kgo.DisableIdempotentWrite())
			send(t, client, "first")
			other := proxy.Inject(kafkaproxy.Rule{Kind: kmsg.Produce, ClientID: "another", Action: kafkaproxy.Drop})
			fault := proxy.Inject(kafkaproxy.Rule{Kind: kmsg.Produce, Action: action})
			send(t, client, "a")
			send(t, client, "b")
			fault.Release()
			err := fault.AwaitDone(t)
			wantNoResponse := action == kafkaproxy.Drop
			if errors.Is(err, kafkaproxy.ErrNoResponse) != wantNoResponse {
				t.Errorf("the outcome is %v", err)
			}
			select {
			case <-other.Fired():
				t.Error("a rule for another client fired")
			default:
			}
			expectTopic(t, topic, append([]string{"first"}, want...)...)
		})
	}
}

func TestDelay(t *testing.T) {
	t.Parallel()
	proxy, client, topic := newProducer(t, kgo.DisableIdempotentWrite())
	fault := proxy.Inject(kafkaproxy.Rule{Kind: kmsg.Produce, Action: kafkaproxy.Delay})
	client.Produce(t.Context(), kgo.StringRecord("a"), nil)
	fault.AwaitFired(t)
	client.Close()
	expectTopic(t, topic)
	fault.Release()
	expectTopic(t, topic, "a")
}

// TestMoments commits a transaction of one write and then one of two. The steps are the three writes and the last commit.
func TestMoments(t *testing.T) {
	t.Parallel()
	for until, want := range map[kafkaproxy.Moment]int{kafkaproxy.BetweenWrites: 2, kafkaproxy.BeforeCommit: 3} {
		id := testenv.Name("id")
		proxy, client, _ := newProducer(t, kgo.TransactionalID(id))
		fault := proxy.Inject(kafkaproxy.Rule{Kind: kmsg.EndTxn, TransactionalID: id, Action: kafkaproxy.Replay, Until: until})
		var doneAfter []bool
		for _, values := range [][]string{{"a"}, {"b", "c"}} {
			if err := client.BeginTransaction(); err != nil {
				t.Fatal(err)
			}
			for _, value := range values {
				send(t, client, value)
				doneAfter = append(doneAfter, fault.IsDone())
			}
			if err := client.EndTransaction(t.Context(), kgo.TryCommit); err != nil {
				t.Fatal(err)
			}
		}
		if got := slices.Index(append(doneAfter, fault.IsDone()), true); got != want {
			t.Errorf("moment %d came at step %d, want %d", until, got, want)
		}
		if err := fault.AwaitDone(t); !errors.Is(err, kerr.ProducerFenced) {
			t.Errorf("the broker answered the old commit with %v", err)
		}
	}
}
