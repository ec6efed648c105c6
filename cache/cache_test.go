package cache_test

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"heaviside/cache"
	"heaviside/internal/kafka"
	"heaviside/test/testenv"
)

type fixture struct {
	t        *testing.T
	kafka    kafka.Config
	client   *kafka.Client
	producer *kafka.Producer
	topic    kafka.Topic
}

func newFixture(t *testing.T, topic kafka.Topic) *fixture {
	f := &fixture{t: t, kafka: kafka.Config{Brokers: testenv.Kafka(t)}, topic: topic}
	f.topic.Name = testenv.Name("cache")
	f.client = testenv.KafkaClient(t, f.kafka.Brokers)
	_, err := f.client.EnsureTopic(t.Context(), f.topic)
	f.must(err)
	f.replaceProducer()
	t.Cleanup(func() { f.producer.Close() })
	return f
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// replaceProducer starts a new producer, which aborts the old one's open transaction.
func (f *fixture) replaceProducer() {
	if f.producer != nil {
		f.producer.Close()
	}
	var err error
	f.producer, err = kafka.NewProducer(f.t.Context(), f.kafka, f.topic.Name)
	f.must(err)
}

// send adds records to the open transaction. Each is written as "key=value", or as "key" for a tombstone.
// A space and a value for the group header may follow, as in "key=value more".
func (f *fixture) send(records ...string) {
	for _, text := range records {
		text, header, _ := strings.Cut(text, " ")
		key, value, hasValue := strings.Cut(text, "=")
		record := kafka.Record{Topic: f.topic.Name, Key: []byte(key)}
		record.Headers = []kafka.Header{{Key: cache.GroupHeader, Value: []byte(header)}}
		if hasValue {
			record.Value = []byte(value)
		}
		f.must(f.producer.Send(f.t.Context(), kafka.ByKey, &record))
	}
}

func (f *fixture) commit(records ...string) {
	f.send(records...)
	f.must(f.producer.Commit(f.t.Context()))
}

func (f *fixture) config() cache.Config[string, int] {
	return cache.Config[string, int]{
		Brokers: f.kafka.Brokers, Topic: f.topic.Name, Log: slog.New(slog.NewTextHandler(f.t.Output(), nil)),
		Key: cache.String, Value: func(b []byte) (int, error) { return strconv.Atoi(string(b)) },
	}
}

// run starts a cache, and waits until it is ready.
func (f *fixture) run(cfg cache.Config[string, int]) *cache.Cache[string, int] {
	c := cache.New(cfg)
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- c.Run(ctx) }()
	f.t.Cleanup(func() {
		stop()
		f.must(<-done)
	})
	select {
	case <-c.Ready():
	case err := <-done:
		f.t.Fatal(err)
	}
	return c
}

func (f *fixture) await(c *cache.Cache[string, int], want map[string]int) {
	f.t.Helper()
	testenv.Eventually(f.t, func() error {
		if got := maps.Collect(c.View().All()); !maps.Equal(got, want) {
			return fmt.Errorf("the cache has %v; want %v", got, want)
		}
		return nil
	})
}

func TestFollowsCommittedRecords(t *testing.T) {
	t.Parallel()
	f := newFixture(t, kafka.Topic{Partitions: 3, Compacted: true})
	f.commit("a=1", "b=2", "c=3", "b")
	f.send("aborted=1")
	f.replaceProducer()
	cfg := f.config()
	cfg.SkipUndecodable = true
	c := f.run(cfg)
	if got := maps.Collect(c.View().All()); !maps.Equal(got, map[string]int{"a": 1, "c": 3}) {
		t.Fatalf("when ready, the cache has %v", got)
	}
	f.commit("a=many", "d=4")
	f.await(c, map[string]int{"c": 3, "d": 4})
	if c.Refused() != 1 {
		t.Fatalf("%d records were refused", c.Refused())
	}
}

func TestLongTopicIsLoadedInOrder(t *testing.T) {
	t.Parallel()
	f := newFixture(t, kafka.Topic{Partitions: 2, Compacted: true})
	want := map[string]int{}
	for i := range 40_000 { // There are enough records for the batches to be recycled.
		if key := strconv.Itoa(i % 3001); i%7 == 0 {
			f.send(key)
			delete(want, key)
		} else {
			f.send(fmt.Sprint(key, "=", i))
			want[key] = i
		}
	}
	f.commit()
	if got := maps.Collect(f.run(f.config()).View().All()); !maps.Equal(got, want) {
		t.Fatalf("when ready, the cache has %d keys, not %d, or other values", len(got), len(want))
	}
}

func TestStopsInTheMiddleOfALoad(t *testing.T) {
	t.Parallel()
	f := newFixture(t, kafka.Topic{Partitions: 1, Compacted: true})
	for i := range 40_000 { // There are more records than all the batches can hold.
		f.send(fmt.Sprint(i, "=", i))
	}
	f.commit()
	ctx, stop := context.WithCancel(t.Context())
	cfg := f.config()
	stall := sync.OnceFunc(func() {
		time.Sleep(3 * time.Second) // This lets polling run out of batches. If it has not, the test is weaker but still passes.
		stop()
		time.Sleep(100 * time.Millisecond)
	})
	cfg.Value = func([]byte) (int, error) {
		stall()
		return 0, nil
	}
	done := make(chan error, 1)
	go func() { done <- cache.New(cfg).Run(ctx) }()
	select {
	case err := <-done:
		f.must(err)
	case <-time.After(time.Minute):
		t.Fatal("Run does not return")
	}
}

func TestGroupIsOneChange(t *testing.T) {
	t.Parallel()
	f := newFixture(t, kafka.Topic{Partitions: 1, Compacted: true})
	const keys, rounds = 10_000, 3
	cfg := f.config()
	cfg.OnChange = func(view *cache.View[string, int], _ []string) {
		first, _ := view.Get("0")
		for key, value := range view.All() {
			if value != first || view.Len() != keys {
				t.Errorf("a view of %d keys has 0=%d and %s=%d", view.Len(), first, key, value)
				return
			}
		}
	}
	c := f.run(cfg)
	want := map[string]int{}
	for round := range rounds {
		for key := range keys - 1 {
			f.send(fmt.Sprintf("%d=%d more", key, round))
			want[fmt.Sprint(key)] = round
		}
		// The final group has no last record, as after compaction.
		f.commit(fmt.Sprintf("end=%d %s", round, []string{cache.Last, cache.Last, cache.More}[round]))
		want["end"] = round
	}
	f.await(c, want)
}

func TestRecreatedTopic(t *testing.T) {
	t.Parallel()
	f := newFixture(t, kafka.Topic{Partitions: 1, Compacted: true})
	f.commit("old=1")
	c := f.run(f.config())
	testenv.DeleteTopic(t, f.kafka.Brokers, f.topic.Name)
	_, err := f.client.EnsureTopic(t.Context(), f.topic)
	f.must(err)
	f.replaceProducer()
	f.commit("a=1", "b=2", "c=3", "d=4") // The new topic ends past the old offset, so only its id reveals the change.
	f.await(c, map[string]int{"a": 1, "b": 2, "c": 3, "d": 4})
}

func TestRefusesTopicThatIsNotCompacted(t *testing.T) {
	t.Parallel()
	f := newFixture(t, kafka.Topic{Partitions: 1})
	if err := cache.New(f.config()).Run(t.Context()); err == nil || !strings.Contains(err.Error(), "cleanup.policy=delete") {
		t.Fatalf("got %v", err)
	}
}
