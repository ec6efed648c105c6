package pipeline

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"heaviside/internal/kafka"
	"heaviside/test/testenv"
)

// A fixture is an input topic of one partition on a real broker, and unique names for a pipeline that reads it.
type fixture struct {
	t      *testing.T
	cfg    Config
	client *kafka.Client

	group, input, output, state string
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	brokers := testenv.Kafka(t)
	name := testenv.Name("pipeline")
	f := &fixture{
		t:      t,
		cfg:    Config{Brokers: brokers, Partitions: 1, Log: slog.New(slog.NewTextHandler(t.Output(), nil))},
		client: testenv.KafkaClient(t, brokers),
		group:  name, input: name + ".in", output: name + ".out", state: name + ".state",
	}
	if _, err := f.client.EnsureTopic(t.Context(), kafka.Topic{Name: f.input, Partitions: 1}); err != nil {
		t.Fatal(err)
	}
	return f
}

// send puts values on the input topic.
func (f *fixture) send(values ...string) {
	f.t.Helper()
	for _, value := range values {
		if err := f.client.Send(f.t.Context(), kafka.Record{Topic: f.input, Value: []byte(value)}); err != nil {
			f.t.Fatal(err)
		}
	}
}

// start runs a pipeline until stop is called or the test ends, and returns once it is ready.
func (f *fixture) start(p Runnable) (stop func()) {
	f.t.Helper()
	runner, err := NewRunner(f.cfg, p)
	if err != nil {
		f.t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(f.t.Context())
	ended := make(chan error, 1)
	go func() { ended <- runner.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			f.t.Error(err)
		}
	})
	f.t.Cleanup(stop)
	testenv.Eventually(f.t, runner.Ready)
	return stop
}

// runUntilError runs a pipeline that must stop by itself, and returns its error.
func (f *fixture) runUntilError(p Runnable) error {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), 90*time.Second)
	defer cancel()
	err := Run(ctx, f.cfg, p)
	if err == nil {
		f.t.Fatal("the pipeline did not stop with an error")
	}
	return err
}

// waitForValues waits until a topic holds exactly these committed values, and returns its records.
func (f *fixture) waitForValues(topic string, want ...string) []kafka.Record {
	f.t.Helper()
	var records []kafka.Record
	testenv.Eventually(f.t, func() error {
		records = testenv.ReadTopic(f.t, f.cfg.Brokers, topic)
		var got []string
		for _, r := range records {
			got = append(got, string(r.Value))
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("%s holds %q, want %q", topic, got, want)
		}
		return nil
	})
	return records
}

// committedOffset returns the group's offset on the input, which is negative if it has none.
func (f *fixture) committedOffset() int64 {
	f.t.Helper()
	var offset int64
	testenv.Eventually(f.t, func() error {
		offsets, err := f.client.StableOffsets(f.t.Context(), f.group, f.input, 1)
		offset = offsets[0]
		return err
	})
	return offset
}
