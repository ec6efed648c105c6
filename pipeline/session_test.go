package pipeline

import (
	"fmt"
	"testing"

	"heaviside/test/testenv"
)

func TestInputThatGainedPartitions(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	stateful := Pipeline[Record, string]{
		Group: f.group, Input: Topic{Name: f.input}, Handle: ignore[Record, string],
		State: State[string]{Topic: f.state, Codec: String()},
	}
	stop := f.start(stateful)
	stop()
	testenv.GrowTopic(t, f.cfg.Brokers, f.input, 3)

	for advice, remedy := range map[string]string{
		"":              "the only fix is to start again under new topic and group names",
		"start it anew": "start it anew",
	} {
		stateful.State.ResetAdvice = advice
		want := fmt.Sprintf("topic %s has 3 partitions and its state in %s has 1, so keys have moved away from their state; %s",
			f.input, f.state, remedy)
		if err := f.runUntilError(stateful); err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}

	// A pipeline with no state accepts the new partitions, and becomes ready.
	f.start(Pipeline[Record, None]{Group: f.group, Input: Topic{Name: f.input}, Handle: ignore[Record, None]})
}
