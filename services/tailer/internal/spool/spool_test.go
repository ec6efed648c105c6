package spool

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"heaviside/binlog"
	"heaviside/binlog/format"
)

func message(n int) format.Message {
	return format.Message{Topic: fmt.Sprint("t", n/3), Key: fmt.Append(nil, n), Value: []byte(strings.Repeat("v", 1+n%7*1000)), Hash: int32(-n)}
}

func TestEntriesComeBackInOrder(t *testing.T) {
	spool := New(t.TempDir())
	for _, count := range []int{3, 4000, 0, 5} {
		spool.Reset()
		for n := range count {
			if err := spool.Add(uint64(n), 7, new(message(n))); err != nil {
				t.Fatal(err)
			}
		}
		if hasFile := spool.file != nil; hasFile != (count == 4000) {
			t.Errorf("with %d entries, it has a file: %t", count, hasFile)
		}
		for n := range count {
			got, err := spool.Peek()
			if want := (&Entry{Position: uint64(n), Owner: 7, Message: message(n)}); err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("entry %d of %d is wrong; the error is %v", n, count, err)
			}
			spool.Pop()
		}
		if got, err := spool.Peek(); got != nil || err != nil {
			t.Errorf("after %d entries come %v, %v", count, got, err)
		}
	}
}

func TestAMissingFolderIsASpillError(t *testing.T) {
	err := New(filepath.Join(t.TempDir(), "missing")).Add(0, 0, &format.Message{Value: make([]byte, maxBytesInMemory)})
	if !errors.Is(err, binlog.ErrSpill) {
		t.Errorf("got %v", err)
	}
}
