// Package sinktest is the suite of tests that every destination must pass.
// A destination's own test calls [Run]; linesink has the shortest example.
package sinktest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"

	"heaviside/binlog/format"
	"heaviside/internal/progress"
	"heaviside/services/tailer/sink"
)

// Target is an empty place for one test's messages and state, on a real server or disk.
type Target struct {
	// Connect returns a destination that writes there, as a newly started tailer would.
	Connect func() (sink.Destination, error)
	// Received returns the values of the messages that a consumer finds there, in order.
	Received func() []string
	// Topic goes into each message.
	Topic string
	// ExactlyOnce is set for a destination that commits messages and state together.
	ExactlyOnce bool
}

// Run tests a destination. It calls newTarget once for each test.
func Run(t *testing.T, newTarget func(*testing.T) Target) {
	for name, test := range map[string]func(*testing.T, Target){
		"committed messages arrive in order":    committedMessagesArriveInOrder,
		"committed state survives a restart":    committedStateSurvivesARestart,
		"an abandoned batch is sent again":      abandonedBatchIsSentAgain,
		"a new writer fences the one before it": newWriterFencesTheOld,
		"the last commit outlasts its context":  lastCommitOutlastsItsContext,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newTarget(t))
		})
	}
}

func committedMessagesArriveInOrder(t *testing.T, target Target) {
	tailer := start(t, target)
	defer tailer.stop()
	var values []string
	for i := range 20_000 { // more than fits into one write or request
		values = append(values, fmt.Sprint("message-", i))
	}
	for batch := range slices.Chunk(values, 15_000) {
		tailer.send(batch...)
		tailer.commit(sink.State{"": []byte(`1`)})
	}
	if got := target.Received(); !slices.Equal(got, values) {
		t.Errorf("%d messages arrived, which differ from the %d that were sent", len(got), len(values))
	}
}

func committedStateSurvivesARestart(t *testing.T, target Target) {
	first := start(t, target)
	first.wantState(nil)
	first.commit(sink.State{"": []byte(`1`), "/schema/kept": []byte(`"a"`), "/schema/dropped": []byte(`"b"`)})
	first.commit(sink.State{"": []byte(`2`), "/schema/dropped": nil})
	first.stop()

	second := start(t, target)
	defer second.stop()
	want := map[string]string{"": `2`, "/schema/kept": `"a"`}
	second.wantState(want)
	peeked, err := second.destination.Peek(t.Context())
	must(t, err)
	if got := asText(peeked); !maps.Equal(got, want) {
		t.Errorf("Peek returns %q, want %q", got, want)
	}
}

// lastCommitOutlastsItsContext does what the tailer does when it is asked to stop.
func lastCommitOutlastsItsContext(t *testing.T, target Target) {
	first := start(t, target)
	first.send("a")
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	must(t, first.writer.Commit(ended, sink.State{"": []byte(`1`)}))
	first.stop()

	second := start(t, target)
	defer second.stop()
	second.wantState(map[string]string{"": `1`})
	if got := target.Received(); !slices.Equal(got, []string{"a"}) {
		t.Errorf("received %q", got)
	}
}

// abandonedBatchIsSentAgain does what the tailer does after a fault: it opens a new writer, and resumes from the state.
func abandonedBatchIsSentAgain(t *testing.T, target Target) {
	tailer := start(t, target)
	defer tailer.stop()
	tailer.send("a")
	tailer.commit(sink.State{"": []byte(`1`)})
	tailer.send("b")
	tailer.writer.Close()

	tailer.open()
	tailer.wantState(map[string]string{"": `1`})
	tailer.send("b", "c")
	tailer.commit(sink.State{"": []byte(`3`)})

	got := target.Received()
	if !target.ExactlyOnce {
		got = slices.Compact(got)
	}
	if want := []string{"a", "b", "c"}; !slices.Equal(got, want) {
		t.Errorf("received %q, want %q", got, want)
	}
}

// newWriterFencesTheOld checks that two writers never both move the state.
// A destination may refuse the second tailer, or stop the first writer from committing.
func newWriterFencesTheOld(t *testing.T, target Target) {
	tailer := start(t, target)
	defer tailer.stop()
	if !target.ExactlyOnce {
		second, err := target.Connect()
		if err == nil {
			second.Close()
			t.Fatal("a second tailer was admitted beside the first")
		}
		return
	}
	tailer.send("stale")
	stale := tailer.writer
	defer stale.Close()

	tailer.open()
	if err := stale.Commit(t.Context(), sink.State{"": []byte(`"stale"`)}); err == nil {
		t.Error("the earlier writer could still commit")
	}
	tailer.send("fresh")
	tailer.commit(sink.State{"": []byte(`"fresh"`)})
	if got := target.Received(); !slices.Equal(got, []string{"fresh"}) {
		t.Errorf("received %q", got)
	}
}

// fakeTailer drives a destination in the order in which the tailer does.
type fakeTailer struct {
	t           *testing.T
	destination sink.Destination
	writer      sink.Writer
	// opened is the state that came with the writer.
	opened sink.State
	// message is reused for every message, as a format reuses its buffers.
	message format.Message
}

func start(t *testing.T, target Target) *fakeTailer {
	t.Helper()
	destination, err := target.Connect()
	must(t, err)
	f := &fakeTailer{t: t, destination: destination, message: format.Message{Topic: target.Topic, Key: []byte("key")}}
	f.open()
	return f
}

func (f *fakeTailer) open() {
	f.t.Helper()
	_, err := f.destination.Lead(f.t.Context(), func() {})
	must(f.t, err)
	f.writer, f.opened, err = f.destination.Open(f.t.Context())
	must(f.t, err)
	must(f.t, f.writer.Report(f.t.Context(), progress.TailerReport{}))
}

func (f *fakeTailer) send(values ...string) {
	f.t.Helper()
	for _, value := range values {
		f.message.Value = append(f.message.Value[:0], value...)
		must(f.t, f.writer.Send(f.t.Context(), &f.message))
	}
}

func (f *fakeTailer) commit(changes sink.State) {
	f.t.Helper()
	must(f.t, f.writer.Commit(f.t.Context(), changes))
}

func (f *fakeTailer) wantState(want map[string]string) {
	f.t.Helper()
	if got := asText(f.opened); !maps.Equal(got, want) {
		f.t.Errorf("the writer was opened with the state %q, want %q", got, want)
	}
}

func (f *fakeTailer) stop() {
	f.t.Helper()
	f.writer.Close()
	must(f.t, f.destination.Close())
}

func asText(state sink.State) map[string]string {
	text := map[string]string{}
	for key, value := range state {
		text[key] = string(value)
	}
	return text
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
