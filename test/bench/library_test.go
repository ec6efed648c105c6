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

// goBenchmarks runs a package's Go benchmarks, and records each under its name without "Benchmark".
// timeUnit is the metric to record as the time, such as "ns/op".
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
			must(t, err)
		}
		name := strings.TrimPrefix(fields[0], "Benchmark")
		b.record(t, measure, name, figures{nanos: values[timeUnit], allocs: values["allocs/op"]})
	}
}

func (b *bench) measureRowDecoding(t *testing.T) {
	b.goBenchmarks(t, "row", "./binlog/row", "Rows/(binlog|go-mysql)", "1", "ns/row")
}

// measureCache runs the cache's Go benchmarks, and then times a cold start on a topic of a million keys.
func (b *bench) measureCache(t *testing.T) {
	b.goBenchmarks(t, "reads", "./cache", "Get/cache", "1,2", "ns/op")
	b.goBenchmarks(t, "updates", "./cache", "Update", "1", "ns/op")

	keys := scaled(1_000_000)
	input := newTopic(t, b.brokers, kafka.Topic{Compacted: true})
	client := newFranz(t, input)
	must(t, client.BeginTransaction())
	for i := range keys {
		client.Produce(t.Context(), kgo.KeyStringRecord(fmt.Sprint("key-", i), strconv.Itoa(i)), nil)
	}
	must(t, commitFranz(t.Context(), client))

	timed := func(read topicReader) func(*testing.T) figures {
		return func(t *testing.T) figures {
			runtime.GC()
			began := time.Now()
			stop := read(t, input, keys)
			measured := figures{rate: float64(keys) / time.Since(began).Seconds()}
			if count, sum := stop(); count != keys || sum != keys*(keys-1)/2 {
				t.Fatalf("read %d of %d keys, and their values add up to %d", count, keys, sum)
			}
			return measured
		}
	}
	b.compete(t, "cold", rate, contestant{name: heaviside, run: timed(fillCache)}, contestant{name: baseline, run: timed(consumeBare)})
}

// A topicReader returns once it has read all the keys of input. stop, which is not timed, cleans up and says what was read.
type topicReader func(t *testing.T, input *topic, keys int) (stop func() (count, sum int))

func atoi(text []byte) (int, error) { return strconv.Atoi(string(text)) }

func fillCache(t *testing.T, input *topic, _ int) func() (count, sum int) {
	liveMap := cache.New(cache.Config[string, int]{Brokers: input.brokers, Topic: input.name, Key: cache.String, Value: atoi})
	ctx, stop := context.WithTimeout(t.Context(), waitTimeout)
	ended := make(chan error, 1)
	go func() { ended <- liveMap.Run(ctx) }()
	select {
	case <-liveMap.Ready():
	case <-ctx.Done():
	}
	return func() (count, sum int) {
		stop()
		must(t, <-ended)
		for _, value := range liveMap.View().All() {
			sum += value
		}
		return liveMap.View().Len(), sum
	}
}

// consumeBare is the baseline for a cold start: it reads the records and keeps none.
// It shortens librdkafka's back-offs just as the cache does.
func consumeBare(t *testing.T, input *topic, keys int) func() (count, sum int) {
	consumer, err := confluent.NewConsumer(&confluent.ConfigMap{
		"bootstrap.servers": input.brokers, "group.id": "bare", "enable.auto.commit": false, "log_level": 0,
		"fetch.queue.backoff.ms": 5, "reconnect.backoff.ms": 20,
	})
	must(t, err)
	_, err = consumer.GetMetadata(&input.name, false, int(waitTimeout.Milliseconds()))
	must(t, err)
	must(t, consumer.Assign([]confluent.TopicPartition{{Topic: &input.name, Offset: confluent.OffsetBeginning}}))
	var count, sum int
	for deadline := time.Now().Add(waitTimeout); count < keys; {
		if message, ok := consumer.Poll(100).(*confluent.Message); ok {
			value, _ := atoi(message.Value) // a bad value shows in the sum
			count++
			sum += value
		} else if time.Now().After(deadline) {
			break
		}
	}
	return func() (int, int) {
		must(t, consumer.Close())
		return count, sum
	}
}
