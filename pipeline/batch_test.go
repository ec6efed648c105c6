package pipeline

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"heaviside/test/testenv"
)

func TestRejectedRecordsBecomeDeadLetters(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	registry := prometheus.NewRegistry()
	f.cfg.Metrics = registry
	f.send("1", "not a number", "-2", "0", "2000000", "3")
	f.start(Pipeline[int, None]{
		Group: f.group, Input: Topic{Name: f.input}, Outputs: []Topic{{Name: f.output}},
		Decode: JSON[int]().DecodeValue,
		Handle: func(task *Task[None], length int) error {
			if length == 0 {
				return ErrSkip
			}
			if length < 0 {
				return errors.New("the length is negative")
			}
			return EmitValue(task, f.output, "key", strings.Repeat("x", length), String())
		},
	})
	f.waitForValues(f.output, "x", "xxx")
	letters := f.waitForValues(f.group+".dead-letters", "not a number", "-2", "2000000")
	for i, want := range []string{"invalid character", "the length is negative", "too large"} {
		if reason := string(letters[i].Header(ReasonHeader)); !strings.Contains(reason, want) {
			t.Errorf("the reason for %s is %q, want %q", letters[i].Value, reason, want)
		}
	}
	if got, want := string(letters[1].Header(SourceHeader)), f.group+" "+f.input+" 0 2"; got != want {
		t.Errorf("the source is %q, want %q", got, want)
	}
	testenv.Eventually(t, func() error {
		families, err := registry.Gather()
		if err != nil {
			return err
		}
		counters := map[string]float64{}
		for _, family := range families {
			counters[family.GetName()] = family.GetMetric()[0].GetCounter().GetValue()
		}
		if counters["heaviside_pipeline_records_total"] != 6 || counters["heaviside_pipeline_dead_letters_total"] != 3 {
			return fmt.Errorf("the counters are %v, want 6 records and 3 dead letters", counters)
		}
		return nil
	})
}

func TestMisuseStopsThePipelineAndCommitsNothing(t *testing.T) {
	t.Parallel()
	// Each case emits a valid record first, so that there is something to roll back.
	stateless := func(f *fixture, misuse func(*Task[None]) error) Runnable {
		return Pipeline[Record, None]{
			Group: f.group, Input: Topic{Name: f.input}, Outputs: []Topic{{Name: f.output}},
			Handle: func(task *Task[None], r Record) error {
				task.Emit(Record{Topic: f.output, Value: r.Value})
				return misuse(task)
			},
		}
	}
	for name, c := range map[string]struct {
		declare func(*fixture) Runnable
		want    string
	}{
		"an undeclared topic": {
			want: `topic "elsewhere", which is not among its Outputs`,
			declare: func(f *fixture) Runnable {
				return stateless(f, func(task *Task[None]) error { return EmitValue(task, "elsewhere", "key", "value", String()) })
			},
		},
		"Set with no state": {
			want: "its state has no topic",
			declare: func(f *fixture) Runnable {
				return stateless(f, func(task *Task[None]) error {
					task.Set("key", None{})
					return nil
				})
			},
		},
		"a permanent error": {
			want: "partition 0: the licence has expired",
			declare: func(f *fixture) Runnable {
				return stateless(f, func(*Task[None]) error { return Permanent(errors.New("the licence has expired")) })
			},
		},
		"state that cannot be encoded": {
			want: `encode the state of key "ratio"`,
			declare: func(f *fixture) Runnable {
				return Pipeline[Record, float64]{
					Group: f.group, Input: Topic{Name: f.input}, Outputs: []Topic{{Name: f.output}},
					State: State[float64]{Topic: f.state, Codec: JSON[float64]()},
					Handle: func(task *Task[float64], r Record) error {
						task.Emit(Record{Topic: f.output, Value: r.Value})
						task.Set("ratio", math.NaN())
						return nil
					},
				}
			},
		},
		"an error from Flush": {
			want: "flush partition 0: out of ink",
			declare: func(f *fixture) Runnable {
				return Pipeline[Record, None]{
					Group: f.group, Input: Topic{Name: f.input}, Outputs: []Topic{{Name: f.output}},
					NewHandler: func(_ context.Context, task *Task[None]) (Handler[Record], error) {
						return Handler[Record]{
							Handle: func(r Record) error { return EmitValue(task, f.output, "key", string(r.Value), String()) },
							Flush:  func() error { return errors.New("out of ink") },
						}, nil
					},
				}
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.send("a")
			if err := f.runUntilError(c.declare(f)); !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
			if offset := f.committedOffset(); offset >= 0 {
				t.Errorf("the group has committed offset %d", offset)
			}
			f.waitForValues(f.output)
		})
	}
}

// The records are all on the topic before the pipeline starts, so they arrive as one batch.
func TestASlowBatchIsCommittedInPartsAndResumesAfterTheLastOne(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.send("a", "slow", "b", "fatal", "c")
	echo := func(fatal error) Pipeline[Record, None] {
		return Pipeline[Record, None]{
			Group: f.group, Input: Topic{Name: f.input}, Outputs: []Topic{{Name: f.output}},
			Handle: func(task *Task[None], r Record) error {
				task.Emit(Record{Topic: f.output, Value: r.Value})
				switch string(r.Value) {
				case "slow":
					time.Sleep(maxTransactionAge + time.Millisecond)
				case "fatal":
					return fatal
				}
				return nil
			},
		}
	}
	_ = f.runUntilError(echo(Permanent(errors.New("stop here"))))
	f.waitForValues(f.output, "a", "slow")
	if offset := f.committedOffset(); offset != 2 {
		t.Errorf("the group has committed offset %d, want 2", offset)
	}

	f.start(echo(nil))
	f.waitForValues(f.output, "a", "slow", "b", "fatal", "c")
}
