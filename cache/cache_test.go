package cache_test

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"runtime/pprof"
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
	f.topic.Name = cmp.Or(topic.Name, testenv.Name("cache"))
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

// start runs a cache until the test ends.
func start[K comparable, V any](t *testing.T, cfg cache.Config[K, V]) *cache.Cache[K, V] {
	c := cache.New(cfg)
	var running sync.WaitGroup
	running.Go(func() {
		if err := c.Run(t.Context()); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(running.Wait)
	return c
}

func awaitReady[K comparable, V any](t *testing.T, c *cache.Cache[K, V]) *cache.Cache[K, V] {
	t.Helper()
	select {
	case <-c.Ready():
	case <-time.After(time.Minute):
		t.Fatal("the cache is not ready: ", c.Waiting())
	}
	return c
}

// run starts a cache, and waits until it is ready.
func (f *fixture) run(cfg cache.Config[string, int]) *cache.Cache[string, int] {
	return awaitReady(f.t, start(f.t, cfg))
}

// awaitWaiting waits until a cache gives a reason that has the text, and checks that its view is then as wanted.
func (f *fixture) awaitWaiting(c *cache.Cache[string, int], text string, want map[string]int) {
	f.t.Helper()
	testenv.Eventually(f.t, func() error {
		if reason := c.Waiting(); !strings.Contains(reason, text) {
			return fmt.Errorf("the cache is waiting for %q; want %q", reason, text)
		}
		return nil
	})
	if got := maps.Collect(c.View().All()); !maps.Equal(got, want) || (c.View() == nil) != (want == nil) {
		f.t.Fatalf("while waiting, the cache has %v; want %v", got, want)
	}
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

// TestRunClosesItsClients is not parallel, because it looks at every goroutine of the process.
// A librdkafka client that is still open can crash a program as it exits.
func TestRunClosesItsClients(t *testing.T) {
	t.Run("run and stop", func(t *testing.T) {
		f := newFixture(t, kafka.Topic{Partitions: 1, Compacted: true})
		f.commit("a=1")
		f.run(f.config())
	})
	var stacks strings.Builder
	if err := pprof.Lookup("goroutine").WriteTo(&stacks, 1); err != nil {
		t.Fatal(err)
	}
	if strings.Contains(stacks.String(), "kafka.(*Consumer)") {
		t.Errorf("after Run has returned, a consumer is still in use:\n%s", &stacks)
	}
}

func TestStopsInTheMiddleOfALoad(t *testing.T) {
	t.Parallel()
	f := newFixture(t, kafka.Topic{Partitions: 1, Compacted: true})
	for i := range 40_000 { // There are more records than the subscription's batches can hold.
		f.send(fmt.Sprint(i, "=", i))
	}
	f.commit()
	ctx, stop := context.WithCancel(t.Context())
	cfg := f.config()
	stall := sync.OnceFunc(func() {
		time.Sleep(2 * time.Second) // This lets polling run out of batches. If it has not, the test is weaker but still passes.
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

func TestGroupSpansTransactions(t *testing.T) {
	t.Parallel()
	f := newFixture(t, kafka.Topic{Partitions: 1, Compacted: true})
	early := f.run(f.config())
	f.commit("a=1 last", "a=2 part")
	f.commit("planted more") // `heaviside verify --repair` can write this in the middle of a group.
	f.commit("b=2 part")
	f.commit("plain")
	late := start(t, f.config())
	f.awaitWaiting(early, "only part", map[string]int{"a": 1})
	f.awaitWaiting(late, "only part", nil)
	time.Sleep(500 * time.Millisecond) // This lets both reach the end of the partition. If they have not, the test is weaker but still passes.
	f.awaitWaiting(early, "only part", map[string]int{"a": 1})
	f.awaitWaiting(late, "only part", nil)

	f.commit("c=2 more", "d=2 last")
	for _, c := range []*cache.Cache[string, int]{early, late} {
		f.await(c, map[string]int{"a": 2, "b": 2, "c": 2, "d": 2})
	}
}

func TestUndecodableRecordEndsRun(t *testing.T) {
	t.Parallel()
	f := newFixture(t, kafka.Topic{Partitions: 1, Compacted: true})
	f.commit("a=old", "b=old", "a=1", "b") // A record that has been replaced does not count.
	c := cache.New(f.config())
	done := make(chan error)
	go func() { done <- c.Run(t.Context()) }()
	f.await(c, map[string]int{"a": 1})
	f.commit("c=3 more", "a=many last")
	wantError(t, <-done, f.topic.Name, `key "a"`, "many", "SkipUndecodable")
	f.awaitWaiting(c, "many", map[string]int{"a": 1})

	// The only bad record that is left is one of those that have not kept their own error.
	const keys = 1500
	for key := range keys {
		f.send(fmt.Sprint(key, "=bad"))
	}
	for key := range keys - 1 {
		f.send(fmt.Sprint(key))
	}
	f.commit("a")
	c = cache.New(f.config())
	wantError(t, c.Run(t.Context()), `key "1499"`, "bad")
	f.awaitWaiting(c, "1499", nil)
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v; want one with %q", err, part)
		}
	}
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

func TestRefusesTwoDecodersOfValues(t *testing.T) {
	cfg := cache.Config[string, string]{
		Key: cache.String, Value: cache.String, DetailedValue: func(_, detail []byte) (string, error) { return string(detail), nil },
	}
	if err := cache.New(cfg).Run(t.Context()); err == nil || !strings.Contains(err.Error(), "only one") {
		t.Fatalf("got %v", err)
	}
}
