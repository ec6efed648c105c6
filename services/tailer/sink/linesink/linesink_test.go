package linesink_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"heaviside/binlog/format"
	"heaviside/services/tailer/sink"
	"heaviside/services/tailer/sink/filestore"
	"heaviside/services/tailer/sink/linesink"
	"heaviside/services/tailer/sink/sinktest"
)

func TestContract(t *testing.T) {
	sinktest.Run(t, func(t *testing.T) sinktest.Target {
		folder := t.TempDir()
		messages := filepath.Join(folder, "messages")
		return sinktest.Target{
			Connect: func() (sink.Destination, error) {
				store, err := filestore.Open(filepath.Join(folder, "position"))
				if err != nil {
					return nil, err
				}
				lines, err := linesink.OpenFile(messages)
				if err != nil {
					return nil, err
				}
				return sink.Join(t.Context(), lines, store)
			},
			Received: func() []string {
				text, err := os.ReadFile(messages)
				if err != nil {
					t.Fatal(err)
				}
				return strings.Fields(string(text))
			},
		}
	})
}

func TestTombstoneIsNull(t *testing.T) {
	var out strings.Builder
	lines := linesink.New(&out)
	if err := errors.Join(lines.Send(t.Context(), &format.Message{Key: []byte("k")}), lines.Flush(t.Context())); err != nil {
		t.Fatal(err)
	}
	if out.String() != "null\n" {
		t.Errorf("got %q; want a line of JSON", out.String())
	}
}
