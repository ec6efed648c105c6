package kafka_test

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"heaviside/internal/kafka"
	"heaviside/test/testenv"
	"heaviside/test/testenv/kafkaproxy"
)

// fixture is one topic on a broker, which is usually behind a proxy that can observe and delay requests.
type fixture struct {
	t     *testing.T
	proxy *kafkaproxy.Proxy
	cfg   kafka.Config
	// name is the topic's name. It also serves as a transactional id and as a group's name.
	name string
}

// newFixture creates a topic on the shared broker, for clients that have the given settings.
func newFixture(t *testing.T, partitions int, settings map[string]string) *fixture {
	return newProxiedFixture(t, testenv.Kafka(t), partitions, settings)
}

func newProxiedFixture(t *testing.T, brokers string, partitions int, settings map[string]string) *fixture {
	f := &fixture{t: t, proxy: kafkaproxy.New(t, brokers), name: testenv.Name("kafka")}
	f.cfg = kafka.Config{Brokers: f.proxy.Brokers, Settings: settings}
	testenv.CreateTopic(t, f.cfg.Brokers, f.name, partitions)
	return f
}

// onBothProtocols runs a test with and without KIP-890.
func onBothProtocols(t *testing.T, test func(*fixture)) {
	t.Parallel()
	for _, version := range []int{0, 2} {
		t.Run(fmt.Sprint("transaction.version ", version), func(t *testing.T) {
			t.Parallel()
			test(newProxiedFixture(t, testenv.KafkaAt(t, version), 1, nil))
		})
	}
}

// startFakeBroker starts a broker with the topic "topic", and makes the test parallel. A test can replace the broker's
// responses with those that a real broker gives only by chance. The soak test meets the same cases on Apache Kafka.
func startFakeBroker(t *testing.T) (*kfake.Cluster, kafka.Config) {
	t.Parallel()
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "topic"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(broker.Close)
	return broker, kafka.Config{Brokers: broker.ListenAddrs()[0]}
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// newProducer returns a producer that has fenced the fixture's earlier ones.
func (f *fixture) newProducer() *kafka.Producer {
	f.t.Helper()
	var producer *kafka.Producer
	testenv.Eventually(f.t, func() (err error) {
		producer, err = kafka.NewProducer(f.t.Context(), f.cfg, f.name)
		return err
	})
	f.t.Cleanup(producer.Close)
	return producer
}

func (f *fixture) record(value string) *kafka.Record {
	return &kafka.Record{Topic: f.name, Value: []byte(value)}
}

// commit sends one record in a transaction of its own.
func (f *fixture) commit(producer *kafka.Producer, value string) error {
	if err := producer.Send(f.t.Context(), 0, f.record(value)); err != nil {
		return err
	}
	return producer.Commit(f.t.Context())
}

// wantValues checks the values of the topic's committed records.
func (f *fixture) wantValues(want ...string) {
	f.t.Helper()
	var got []string
	for _, record := range testenv.ReadTopic(f.t, f.cfg.Brokers, f.name) {
		got = append(got, string(record.Value))
	}
	if !slices.Equal(got, want) {
		f.t.Errorf("the topic has %q, want %q", got, want)
	}
}

// countRequests returns a live count of the requests of one kind that pass the proxy from now on.
func (f *fixture) countRequests(kind kmsg.Key) *atomic.Int32 {
	var count atomic.Int32
	f.proxy.Observe(func(request kafkaproxy.Request) {
		if request.Kind == kind {
			count.Add(1)
		}
	})
	return &count
}
