//go:build peers

package bench

import (
	"context"
	"fmt"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kgo"

	"heaviside/cache"
	"heaviside/internal/kafka"
)

// goBenchmarks runs a package's own benchmarks, and records each under its name without "Benchmark".
func (b *bench) goBenchmarks(t *testing.T, measure, pkg, pattern, cores, timeUnit string) {
	cmd := exec.Command("go", "test", "-C", *source, "-vet=off", "-run=^$", "-bench="+pattern, "-benchmem",
		"-benchtime="+(*window/10).String(), "-cpu="+cores, fmt.Sprint("-count=", *runs), pkg)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	delete(b.results.Runs, measure)
	for line := range strings.Lines(string(out)) {
		fields := strings.Fields(line)
		if len(fields) < 4 || !strings.HasPrefix(line, "Benchmark") {
			continue
		}
		values := map[string]float64{}
		for i := 2; i+1 < len(fields); i += 2 {
			values[fields[i+1]], err = strconv.ParseFloat(fields[i], 64)
			check(t, err)
		}
		b.record(t, measure, strings.TrimPrefix(fields[0], "Benchmark"), figures{nanos: values[timeUnit], allocs: values["allocs/op"]})
	}
}

func (b *bench) row(t *testing.T) {
	b.goBenchmarks(t, "row", "./binlog/row", "Rows/(binlog|go-mysql)", "1", "ns/row")
}

func (b *bench) cache(t *testing.T) {
	b.goBenchmarks(t, "reads", "./cache", "Get/cache", "1,2", "ns/op")
	b.goBenchmarks(t, "updates", "./cache", "Update", "1", "ns/op")

	keys := scaled(1_000_000)
	input := newTopic(t, b.brokers, kafka.Topic{Compacted: true})
	client := newFranz(t, input)
	check(t, client.BeginTransaction())
	for i := range keys {
		client.Produce(t.Context(), kgo.KeyStringRecord(fmt.Sprint("key-", i), strconv.Itoa(i)), nil)
	}
	check(t, commitFranz(t.Context(), client))

	timed := func(read func(*testing.T, *topic, int) (stop func() (count, sum int))) func(*testing.T) figures {
		return func(t *testing.T) figures {
			runtime.GC()
			began := time.Now()
			stop := read(t, input, keys)
			f := figures{rate: float64(keys) / time.Since(began).Seconds()}
			if count, sum := stop(); count != keys || sum != keys*(keys-1)/2 {
				t.Fatalf("read %d of %d keys, and their values add up to %d", count, keys, sum)
			}
			return f
		}
	}
	b.compete(t, "cold", rate, contestant{name: ours, run: timed(fillCache)}, contestant{name: baseline, run: timed(consumeBare)})
}

func atoi(text []byte) (int, error) { return strconv.Atoi(string(text)) }

func fillCache(t *testing.T, input *topic, _ int) func() (count, sum int) {
	c := cache.New(cache.Config[string, int]{Brokers: input.brokers, Topic: input.name, Key: cache.String, Value: atoi})
	ctx, stop := context.WithTimeout(t.Context(), patience)
	ended := make(chan error, 1)
	go func() { ended <- c.Run(ctx) }()
	select {
	case <-c.Ready():
	case <-ctx.Done():
	}
	return func() (count, sum int) {
		stop()
		check(t, <-ended)
		for _, value := range c.View().All() {
			sum += value
		}
		return c.View().Len(), sum
	}
}

// consumeBare reads the records and keeps none. It avoids librdkafka's pauses just as the cache does.
func consumeBare(t *testing.T, input *topic, keys int) func() (count, sum int) {
	consumer, err := confluent.NewConsumer(&confluent.ConfigMap{
		"bootstrap.servers": input.brokers, "group.id": "bare", "enable.auto.commit": false, "log_level": 0,
		"fetch.queue.backoff.ms": 5, "reconnect.backoff.ms": 20,
	})
	check(t, err)
	_, err = consumer.GetMetadata(&input.name, false, int(patience.Milliseconds()))
	check(t, err)
	check(t, consumer.Assign([]confluent.TopicPartition{{Topic: &input.name, Offset: confluent.OffsetBeginning}}))
	var count, sum int
	for deadline := time.Now().Add(patience); count < keys; {
		if message, ok := consumer.Poll(100).(*confluent.Message); ok {
			value, _ := atoi(message.Value) // a bad one shows in the sum
			count, sum = count+1, sum+value
		} else if time.Now().After(deadline) {
			break
		}
	}
	return func() (int, int) {
		check(t, consumer.Close())
		return count, sum
	}
}
