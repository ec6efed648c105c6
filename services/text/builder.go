package text

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"unicode/utf8"

	"github.com/labstack/echo/v4"

	"heaviside/cache"
	"heaviside/internal/kafka"
	"heaviside/internal/loop"
	"heaviside/internal/retry"
)

const deadLetters = "text-dead-letters"

// A builder collects what one pipeline runs and serves. Its methods take default
// names of topics and groups, and apply the user's.
type builder struct {
	cfg Config
	// known gathers every default name.
	known   map[string]bool
	runners []loop.Runner
	queries map[string]echo.HandlerFunc
}

// name returns the name in use for a topic or group.
func (b *builder) name(standard string) string {
	b.known[standard] = true
	return b.cfg.Names.of(standard)
}

// addStep runs step on the input topic, in the given consumer group.
func addStep[In, S any](b *builder, group, input string, step loop.Step[In, S]) {
	step.Group, step.Input, step.DeadLetters = b.name(group), kafka.Topic{Name: b.name(input)}, b.name(deadLetters)
	b.runners = append(b.runners, loop.New(step))
}

// mapText sends change(text) for each text on input, with the same key and headers.
func (b *builder) mapText(group, input, output string, change func(string) string) {
	output = b.name(output)
	addStep(b, group, input, loop.Step[kafka.Record, loop.None]{
		Outputs: []kafka.Topic{{Name: output}},
		Decode:  decodeText,
		Handle: func(t *loop.Task[loop.None], r kafka.Record) error {
			t.Emit(kafka.Record{Topic: output, Key: r.Key, Value: []byte(change(string(r.Value))), Headers: r.Headers})
			return nil
		},
	})
}

// logEach logs each text on a topic. A log is no part of a Kafka transaction,
// so a line can repeat after a crash.
func (b *builder) logEach(group, topic string) {
	addStep(b, group, topic, loop.Step[kafka.Record, loop.None]{
		Decode: decodeText,
		Handle: func(_ *loop.Task[loop.None], r kafka.Record) error {
			// As an attribute the text is escaped, so it cannot start a line or reach the terminal raw.
			b.cfg.Log.Info("received", "topic", r.Topic, "text", string(r.Value))
			return nil
		},
		// Lines that were never logged are no reason to stop; the loop warns of them.
		OnGap: func(*loop.Task[loop.None]) error { return nil },
	})
}

func decodeText(r kafka.Record) (kafka.Record, error) {
	if r.Value == nil {
		return r, errors.New("the record has no value")
	}
	return r, checkUTF8(r.Value)
}

func checkUTF8(text []byte) error {
	if utf8.Valid(text) {
		return nil
	}
	at := 0
	for {
		r, size := utf8.DecodeRune(text[at:])
		if r == utf8.RuneError && size == 1 {
			return fmt.Errorf("the text is not valid UTF-8 at byte %d; convert it to UTF-8", at+1)
		}
		at += size
	}
}

// totals is the whole of a compacted topic of counts, so that any process answers for every partition.
type totals[V any] struct {
	*cache.Cache[string, V]
	topic string
}

func addTotals[V any](b *builder, topic string, decode func([]byte) (V, error)) totals[V] {
	t := totals[V]{topic: topic, Cache: cache.New(cache.Config[string, V]{
		Brokers: b.cfg.Kafka.Brokers, Settings: b.cfg.Kafka.Settings, Topic: topic,
		Key: cache.String, Value: decode, Log: b.cfg.Log,
	})}
	b.runners = append(b.runners, t)
	return t
}

// Run implements [loop.Runner].
func (t totals[V]) Run(ctx context.Context, env loop.Env) error {
	// On a first start the summing step is about to create the topic, which needs no warning.
	for {
		_, err := env.Client.Describe(ctx, t.topic)
		if !errors.Is(err, kafka.ErrNoTopic) || !retry.Sleep(ctx, kafka.PollInterval) {
			return t.Cache.Run(ctx)
		}
	}
}

// Ready implements [loop.Runner].
func (t totals[V]) Ready() error {
	if t.View() == nil {
		return errors.New("still reading the counts in topic " + t.topic)
	}
	return nil
}

// current returns the counts, or a 503 while they are incomplete.
func (t totals[V]) current() (*cache.View[string, V], error) {
	if err := t.Ready(); err != nil {
		return nil, echo.NewHTTPError(http.StatusServiceUnavailable, err.Error())
	}
	return t.View(), nil
}
