package text

import (
	"context"
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"heaviside/cache"
	"heaviside/internal/kafka"
	"heaviside/internal/retry"
	"heaviside/pipeline"
)

// totals holds a whole state topic in memory. The step that sums owns only some of its
// partitions, but with this copy any process can answer a query for any key.
type totals[V any] struct {
	cache *cache.Cache[string, V]
	topic string
}

// totalsReader is a [totals] of any value type.
type totalsReader interface {
	run(context.Context, *kafka.Client) error
	ready() error
}

// addTotals adds the step that sums the values of a repartition into stateTopic, and returns a reader of that topic.
// group and stateTopic are default names. The names in repartition and outputs are used as they are.
func addTotals[V any](b *builder, repartition pipeline.Repartition[V], group, stateTopic string, outputs ...pipeline.Topic) totals[V] {
	step := repartition.Totals(b.name(group), b.name(stateTopic), outputs...)
	step.DeadLetters = b.name(deadLetterTopic)
	b.steps = append(b.steps, step)

	reader := totals[V]{
		topic: step.State.Topic,
		cache: cache.New(cache.Config[string, V]{
			Brokers:  b.cfg.Kafka.Brokers,
			Settings: b.cfg.Kafka.Settings,
			Topic:    step.State.Topic,
			Key:      cache.String,
			Value:    repartition.Codec.Decode,
			Log:      b.cfg.Log,

			Mirror:          cache.NoMirror,
			SkipUndecodable: true,
		}),
	}
	b.totals = append(b.totals, reader)
	return reader
}

func (t totals[V]) run(ctx context.Context, client *kafka.Client) error {
	t.waitForTopic(ctx, client)
	return t.cache.Run(ctx)
}

// waitForTopic keeps the cache from warning of a missing topic on a first start, when the summing step is about to
// create it. Any other error is left for the cache to report.
func (t totals[V]) waitForTopic(ctx context.Context, client *kafka.Client) {
	for {
		if _, err := client.Describe(ctx, t.topic); !errors.Is(err, kafka.ErrNoTopic) {
			return
		}
		if !retry.Sleep(ctx, kafka.PollInterval) {
			return
		}
	}
}

func (t totals[V]) ready() error {
	if t.cache.View() == nil {
		return errors.New("still reading the counts in topic " + t.topic)
	}
	return nil
}

// view returns the current totals, or an HTTP 503 error until they have all been read.
func (t totals[V]) view() (*cache.View[string, V], error) {
	if err := t.ready(); err != nil {
		return nil, echo.NewHTTPError(http.StatusServiceUnavailable, err.Error())
	}
	return t.cache.View(), nil
}
