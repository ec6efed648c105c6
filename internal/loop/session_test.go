package loop

import (
	"context"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"heaviside/internal/kafka"
	"heaviside/test/testenv"
)

func TestInputThatGainedPartitions(t *testing.T) {
	kafkaConfig, name := kafka.Config{Brokers: testenv.Kafka(t)}, testenv.Name("grown")
	env := Env{Kafka: kafkaConfig, Client: testenv.KafkaClient(t, kafkaConfig.Brokers), Log: slog.New(slog.NewTextHandler(t.Output(), nil)), Metrics: NewMetrics(nil, "test")}
	step := Step[None, None]{
		Group: name, Input: kafka.Topic{Name: name}, DeadLetters: name + ".dead",
		State: &State[None]{Topic: name + ".state"},
	}
	work := func(step Step[None, None]) {
		t.Helper()
		ctx, stop := context.WithCancel(t.Context())
		l, ended := New(step), make(chan error)
		go func() { ended <- l.Run(ctx, env) }()
		defer func() {
			stop()
			if err := <-ended; err != nil {
				t.Error(err)
			}
		}()
		testenv.Eventually(t, l.Ready)
	}
	work(step)
	testenv.GrowTopic(t, kafkaConfig.Brokers, name, 3)

	for rebuild, remedy := range map[string]string{
		"":              "only counting afresh, under new topic and group names, mends that",
		"start it anew": "start it anew",
	} {
		step.State.Rebuild = rebuild
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		err := New(step).Run(ctx, env)
		cancel()
		want := fmt.Sprintf("topic %[1]s has 3 partitions and its state in %[1]s.state has 1, so keys have moved away from their state; %s", name, remedy)
		if err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}

	step.State = nil // with no state there is nothing to move away from
	work(step)
}
