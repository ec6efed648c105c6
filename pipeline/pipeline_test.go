package pipeline

import (
	"context"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
)

// ignore is a handler that does nothing.
func ignore[In, S any](*Task[S], In) error { return nil }

type counter = Pipeline[string, int64]

func validCounter() counter {
	return counter{
		Group: "counts", Input: Topic{Name: "in"}, Outputs: []Topic{{Name: "out"}},
		Decode: String().DecodeValue,
		State:  State[int64]{Topic: "state", Codec: Int64()},
		Handle: ignore[string, int64],
	}
}

func emptyHandler(context.Context, *Task[int64]) (Handler[string], error) {
	return Handler[string]{}, nil
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func TestAWrongDeclarationIsExplained(t *testing.T) {
	if _, err := NewRunner(Config{}, validCounter()); err != nil {
		t.Fatalf("the valid declaration was refused: %v", err)
	}
	for _, c := range []struct {
		want   string
		change func(*counter)
	}{
		{"a pipeline has no Group", func(p *counter) { p.Group = "" }},
		{"pipeline counts: it has no Input", func(p *counter) { p.Input = Topic{} }},
		{"no handler", func(p *counter) { p.Handle = nil }},
		{"both Handle and NewHandler", func(p *counter) { p.NewHandler = emptyHandler }},
		{"no Decode", func(p *counter) { p.Decode = nil }},
		{"one of its Outputs has no Name", func(p *counter) { p.Outputs = []Topic{{Compacted: true}} }},
		{"both its Input and its DeadLetters", func(p *counter) { p.DeadLetters = "in" }},
		{"topic in has the Partitions -1", func(p *counter) { p.Input.Partitions = -1 }},
		{"topic out has the Partitions -1", func(p *counter) { p.Outputs[0].Partitions = -1 }},
		{"state has no topic", func(p *counter) { p.State.Topic = "" }},
		{"state has no topic", func(p *counter) { p.State = State[int64]{} }},
		{"state has no codec", func(p *counter) { p.State.Codec.Decode = nil }},
		{"give the state its own", func(p *counter) { p.State.Topic = "in" }},
		{"give the state its own", func(p *counter) { p.State.Topic = "out" }},
		{"give the state its own", func(p *counter) { p.State.Topic = "counts.dead-letters" }},
	} {
		declaration := validCounter()
		c.change(&declaration)
		_, err := NewRunner(Config{}, declaration)
		wantError(t, err, c.want)
	}
}

func TestAHandlerWithNoHandleIsExplained(t *testing.T) {
	declaration := counter{Group: "counts", NewHandler: emptyHandler}
	_, err := declaration.handlerFor(t.Context(), NewTask[int64](0))
	wantError(t, err, "a Handler with no Handle")
}

func TestAWrongRunIsExplained(t *testing.T) {
	renamed := validCounter()
	renamed.Group = "other"
	wantError(t, Run(t.Context(), Config{}), "no pipeline to run")
	wantError(t, Run(t.Context(), Config{}, validCounter()), "no Kafka brokers")
	wantError(t, Run(t.Context(), Config{}, validCounter(), validCounter()), "two pipelines have the Group counts")
	wantError(t, Run(t.Context(), Config{}, validCounter(), renamed), "both have the State.Topic state")
	wantError(t, Run(t.Context(), Config{}, nil), "one of the pipelines is nil")

	writer := validCounter()
	writer.Group = "writer"
	writer.State.Topic = "writer-state"
	writer.Outputs = []Topic{{Name: "state"}}
	const want = "pipeline writer writes to state, which is the State.Topic of pipeline counts"
	wantError(t, Run(t.Context(), Config{}, validCounter(), writer), want)
	wantError(t, Run(t.Context(), Config{}, writer, validCounter()), want)
}

func TestAnIncompleteRepartitionIsExplained(t *testing.T) {
	add := func(a, b int64) int64 { return a + b }
	for want, repartition := range map[string]Repartition[int64]{
		"has no Topic": {Merge: add, Codec: Int64()},
		"has no Merge": {Topic: "by-key", Codec: Int64()},
		"has no Codec": {Topic: "by-key", Merge: add},
	} {
		_, err := NewRunner(Config{}, repartition.Totals("totals", "state"))
		wantError(t, err, "pipeline totals: its Repartition "+want)
	}
}

func TestRunnersShareARegistryIfTheirGroupsDiffer(t *testing.T) {
	cfg := Config{Metrics: prometheus.NewRegistry()}
	renamed := validCounter()
	renamed.Group = "other"
	for _, declaration := range []counter{validCounter(), renamed} {
		if _, err := NewRunner(cfg, declaration); err != nil {
			t.Fatal(err)
		}
	}
	_, err := NewRunner(cfg, renamed)
	wantError(t, err, "pipeline other: register its metrics")
}
