package tailer

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"testing"

	"heaviside/binlog/format"
	"heaviside/binlog/format/maxwell"
	"heaviside/internal/marks"
	"heaviside/services/tailer/internal/batch"
	"heaviside/services/tailer/sink"
)

// recordingWriter is a batch's writer and its source. It refuses a message whose value is "large".
type recordingWriter struct {
	sink.Writer  // only Send and Commit are called
	batch.Source // only Checkpoint and Committed are called

	sent, committed []string
}

func (w *recordingWriter) Send(_ context.Context, message *format.Message) error {
	if string(message.Value) == "large" {
		return sink.ErrTooLarge
	}
	w.sent = append(w.sent, string(message.Value))
	return nil
}

func (w *recordingWriter) Commit(context.Context, sink.State) error {
	w.committed = slices.Clone(w.sent)
	return nil
}

func (*recordingWriter) Checkpoint() (batch.Checkpoint, error) { return batch.Checkpoint{}, nil }
func (*recordingWriter) Committed(batch.Counts)                {}

// listEncoder emits a message for each of its values, and fails at the value "unencodable".
type listEncoder []string

func (values listEncoder) Encode(_ *format.Change, emit format.Emit) error {
	for _, value := range values {
		if value == "unencodable" {
			return errors.New(value)
		}
		if err := emit(&format.Message{Value: []byte(value)}); err != nil {
			return err
		}
	}
	return nil
}

func TestTheMessagesOfOneRowAreCommittedTogetherOrNotAtAll(t *testing.T) {
	messageFormat, err := maxwell.New(maxwell.DefaultOptions())
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		encoder       listEncoder
		wantErr       bool
		wantCommitted []string
	}{
		"both are sent":                {listEncoder{"a", "b"}, false, []string{"earlier", "a", "b"}},
		"the first is too large":       {listEncoder{"large", "b"}, true, []string{"earlier"}},
		"the first cannot be encoded":  {listEncoder{"unencodable", "b"}, true, []string{"earlier"}},
		"the second is too large":      {listEncoder{"a", "large"}, true, nil},
		"the second cannot be encoded": {listEncoder{"a", "unencodable"}, true, nil},
	} {
		t.Run(name, func(t *testing.T) {
			writer := new(recordingWriter)
			batcher := batch.New(writer, writer)
			rows := newRowSender(&Config{Log: slog.Default()}, batcher, messageFormat)
			send := func(encoder listEncoder) error {
				// A row with a query is encoded a second time, without it, if it is too large.
				return rows.send(t.Context(), &tablePlan{encoder: encoder}, &format.Change{Query: []byte("INSERT")}, marks.Mark{})
			}
			if err := send(listEncoder{"earlier"}); err != nil {
				t.Fatal(err)
			}
			if err := send(c.encoder); (err != nil) != c.wantErr {
				t.Errorf("send returns %v", err)
			}
			if err := batcher.CommitIfSafe(t.Context()); err != nil {
				t.Fatal(err)
			}
			if !slices.Equal(writer.committed, c.wantCommitted) {
				t.Errorf("committed %q, want %q", writer.committed, c.wantCommitted)
			}
		})
	}
}
