package snapshot

import (
	"reflect"
	"slices"
	"testing"

	"heaviside/binlog"
	"heaviside/binlog/row"
)

// awkwardRows has NULLs and empty values at the start and the end of rows, where they are easiest to confuse.
var awkwardRows = [][][]byte{
	{{}, nil, {}},
	{nil, []byte("a"), nil},
	{[]byte("bc"), {}, {0}},
	{nil, nil, nil},
	{[]byte("d"), nil, []byte("e")},
}

func TestChunkKeepsNullApartFromEmpty(t *testing.T) {
	var chunk Chunk
	for range 2 { // the second round reuses the buffers
		chunk.reset(&shape{table: &row.Table{Columns: make([]row.Column, 3)}})
		for _, cells := range awkwardRows {
			chunk.addRow(cells)
			if got := chunk.lastRow(); !reflect.DeepEqual(got, cells) {
				t.Errorf("got %#v, want %#v", got, cells)
			}
		}
		if chunk.rowCount != len(awkwardRows) {
			t.Errorf("got %d rows", chunk.rowCount)
		}
	}
}

func TestNullsFillAChunk(t *testing.T) {
	var chunk Chunk
	chunk.addRow([][]byte{make([]byte, maxChunkBytes-2)})
	if chunk.isFull() {
		t.Error("the chunk is full too early")
	}
	chunk.addRow([][]byte{nil})
	if !chunk.isFull() {
		t.Error("the chunk is not full")
	}
}

func TestSnapshotEndsAtItsNewestRow(t *testing.T) {
	at := binlog.Point{File: "binlog.000001", Offset: 100}
	later := binlog.Point{File: "binlog.000001", Offset: 200}

	exact := Chunk{At: at}
	exact.markEnd(at)
	if !exact.Last {
		t.Error("a chunk that is exact at its point is not the last")
	}

	ahead := Chunk{At: at}
	ahead.markEnd(later)
	reader := NewReader(nil, Request{}) // the final chunk needs no server
	reader.shape = &shape{}
	final, err := reader.Read(t.Context(), ahead.Next)
	check(t, err)
	if ahead.Last || !final.Last || final.At != later || final.rowCount != 0 {
		t.Errorf("got %+v, and then %+v", ahead, final)
	}
}

func TestChunksOfNarrowRowsDoubleUpToTheLimit(t *testing.T) {
	size := newChunkSize(maxChunkRows)
	var got []int
	for range 6 {
		got = append(got, size.rows)
		size.adapt(size.rows, 20*size.rows)
	}
	if want := []int{1024, 2048, 4096, 8192, 16384, 16384}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestChunksOfWideRowsFitTheByteLimit(t *testing.T) {
	for _, rowBytes := range []int{1000, 10_000, 100_000} {
		size := newChunkSize(maxChunkRows)
		for range 5 {
			rows := min(size.rows, maxChunkBytes/rowBytes+1) // a chunk takes no more rows once it is full
			size.adapt(rows, rows*rowBytes)
			if bytes := size.rows * rowBytes; bytes > maxChunkBytes || bytes < maxChunkBytes*3/4 {
				t.Errorf("rows of %d bytes: the next chunk has %d bytes", rowBytes, bytes)
			}
		}
	}
}

func TestChunkSizeNeverReachesZero(t *testing.T) {
	size := newChunkSize(maxChunkRows)
	size.adapt(1, 10*maxChunkBytes)
	if size.rows != 1 {
		t.Errorf("after a huge row, got %d rows", size.rows)
	}
	size.adapt(0, 0)
	if size.rows != 2 {
		t.Errorf("after a range with no matching row, got %d rows", size.rows)
	}

	size = newChunkSize(100)
	var got []int
	for range 4 {
		size.shrink()
		got = append(got, size.rows)
	}
	if want := []int{25, 6, 1, 1}; !slices.Equal(got, want) {
		t.Errorf("after lock conflicts, got %v, want %v", got, want)
	}
}
