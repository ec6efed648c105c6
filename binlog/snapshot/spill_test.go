package snapshot

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"heaviside/binlog"
)

// fixedRows is a rowSource that returns its rows, and then ends with err.
type fixedRows struct {
	rows [][][]byte
	err  error
}

func (f *fixedRows) Next() bool { return len(f.rows) > 0 }

func (f *fixedRows) Err() error { return f.err }

func (f *fixedRows) Cells() ([][]byte, error) {
	cells := f.rows[0]
	f.rows = f.rows[1:]
	return cells, nil
}

func TestSpillReturnsTheSameRows(t *testing.T) {
	largerThanTheBuffer := [][]byte{[]byte("before"), bytes.Repeat([]byte("x"), 2*spillBufferBytes), []byte("after")}
	for _, rows := range [][][][]byte{nil, slices.Concat(awkwardRows, [][][]byte{largerThanTheBuffer}, awkwardRows)} {
		dir := t.TempDir()
		file, err := spillToDisk(t.Context(), dir, &fixedRows{rows: rows})
		check(t, err)
		if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
			t.Errorf("the folder has %v, which a crash would leave behind: %v", entries, err)
		}
		for i, want := range rows {
			if !file.Next() {
				t.Fatalf("the file ends after %d rows of %d", i, len(rows))
			}
			got, err := file.Cells()
			check(t, err)
			if !reflect.DeepEqual(got, want) {
				t.Errorf("row %d: got %.20q, want %.20q", i, got, want)
			}
		}
		if file.Next() {
			t.Error("the file has an extra row")
		}
	}
}

func TestSpillTellsDiskErrorsFromQueryErrors(t *testing.T) {
	_, err := spillToDisk(t.Context(), filepath.Join(t.TempDir(), "missing"), &fixedRows{})
	if !errors.Is(err, binlog.ErrSpill) {
		t.Errorf("with a missing folder, got %v", err)
	}

	lost := errors.New("the connection was lost")
	_, err = spillToDisk(t.Context(), t.TempDir(), &fixedRows{rows: awkwardRows, err: lost})
	if !errors.Is(err, lost) || errors.Is(err, binlog.ErrSpill) {
		t.Errorf("with a query that fails part of the way, got %v", err)
	}
}
