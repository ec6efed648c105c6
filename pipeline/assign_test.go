package pipeline

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"heaviside/test/testenv"
)

// setOffset commits an offset on the input for the group, which must have no members.
func (f *fixture) setOffset(offset int64) {
	f.t.Helper()
	consumer, err := confluent.NewConsumer(&confluent.ConfigMap{"bootstrap.servers": f.cfg.Brokers, "group.id": f.group})
	if err != nil {
		f.t.Fatal(err)
	}
	defer consumer.Close()
	testenv.Eventually(f.t, func() error {
		_, err := consumer.CommitOffsets([]confluent.TopicPartition{{Topic: &f.input, Offset: confluent.Offset(offset)}})
		return err
	})
}

// A log that has lost its tail ends before the group's offset.
func TestRecordsAfterATruncationAreHandled(t *testing.T) {
	t.Parallel()
	for name, remaining := range map[string][]string{"some records are left": {"a", "b"}, "none is left": nil} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.send(remaining...)
			f.setOffset(100)

			var toldOfGap atomic.Bool
			f.start(Pipeline[Record, None]{
				Group: f.group, Input: Topic{Name: f.input}, Outputs: []Topic{{Name: f.output}},
				NewHandler: func(_ context.Context, task *Task[None]) (Handler[Record], error) {
					if task.SkippedGap() {
						toldOfGap.Store(true)
					}
					return Handler[Record]{Handle: func(r Record) error {
						task.Emit(Record{Topic: f.output, Value: r.Value})
						return nil
					}}, nil
				},
				OnGap: func(int32) error { return nil },
			})
			f.waitForValues(f.output, remaining...)
			if !toldOfGap.Load() {
				t.Error("SkippedGap was false")
			}
			// If the old offset stayed in Kafka, a restart after the log has grown past it would skip records.
			testenv.Eventually(t, func() error {
				if offset := f.committedOffset(); offset != int64(len(remaining)) {
					return fmt.Errorf("the group is at offset %d, want %d", offset, len(remaining))
				}
				return nil
			})
			f.send("c")
			f.waitForValues(f.output, append(slices.Clone(remaining), "c")...)
		})
	}
}

func TestAGapStopsAPipelineWithNoOnGap(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.setOffset(100)
	err := f.runUntilError(Pipeline[Record, None]{Group: f.group, Input: Topic{Name: f.input}, Handle: ignore[Record, None]})
	if !strings.Contains(err.Error(), "records were lost") || !strings.Contains(err.Error(), "--reset-offsets") {
		t.Errorf("got %v, want the cause and the remedy", err)
	}
}

// An empty value must not be stored as a tombstone, even if the codec encodes it as nil.
func TestStateIsRestoredWithEmptyValuesAndWithoutDeletedKeys(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	codec := String()
	codec.Encode = func(text string) ([]byte, error) { return append([]byte(nil), text...), nil }
	commands := Pipeline[string, string]{
		Group: f.group, Input: Topic{Name: f.input}, Outputs: []Topic{{Name: f.output}},
		Decode: String().DecodeValue,
		State:  State[string]{Topic: f.state, Codec: codec},
		Handle: func(task *Task[string], command string) error {
			verb, key, _ := strings.Cut(command, " ")
			switch verb {
			case "set":
				task.Set(key, "")
			case "delete":
				task.Delete(key)
			}
			_, found := task.Get(key)
			return EmitValue(task, f.output, key, found, JSON[bool]())
		},
	}
	stop := f.start(commands)
	f.send("set kept", "set deleted")
	f.waitForValues(f.output, "true", "true")
	f.send("delete deleted")
	f.waitForValues(f.output, "true", "true", "false")
	stop()

	f.start(commands)
	f.send("get kept", "get deleted")
	f.waitForValues(f.output, "true", "true", "false", "true", "false")
}
