package snapshot

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"slices"

	"heaviside/binlog"
)

const spillBufferBytes = 256 << 10

// spilled is a query's rows in a temporary file. Each cell follows its length plus one, and 0 stands for NULL.
type spilled struct {
	in    *bufio.Reader
	left  int64
	cells [][]byte
	// data holds the current row's cells end to end.
	data []byte
}

// spill reads all of a query's rows as fast as the server sends them. The file lasts until ctx ends.
func spill(ctx context.Context, dir string, rows *result) (*spilled, error) {
	file, err := os.CreateTemp(dir, "heaviside-snapshot-")
	if err != nil {
		return nil, spillError(err)
	}
	context.AfterFunc(ctx, func() { _ = file.Close() }) // its content is no longer wanted
	// With no name, the file cannot outlive the process.
	if err := os.Remove(file.Name()); err != nil {
		return nil, spillError(err)
	}
	s := &spilled{cells: make([][]byte, len(rows.cells)), data: []byte{}}
	out := bufio.NewWriterSize(file, spillBufferBytes)
	for ; rows.Next(); s.left++ {
		cells, err := rows.row()
		if err != nil {
			return nil, err
		}
		if _, err := out.Write(appendCells(out.AvailableBuffer(), cells)); err != nil {
			return nil, spillError(err)
		}
	}
	if err := rows.Err(); err != nil {
		return nil, err
	}
	if err := out.Flush(); err != nil {
		return nil, spillError(err)
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return nil, spillError(err)
	}
	s.in = bufio.NewReaderSize(file, spillBufferBytes)
	return s, nil
}

func spillError(err error) error {
	return &binlog.Error{Kind: binlog.Setup, Cause: fmt.Errorf("copy its rows: %w: %w", binlog.ErrSpill, err)}
}

func appendCells(to []byte, cells [][]byte) []byte {
	for _, cell := range cells {
		if cell == nil {
			to = append(to, 0)
		} else {
			to = append(binary.AppendUvarint(to, uint64(len(cell))+1), cell...)
		}
	}
	return to
}

// Next reports whether there is another row, which must then be read with one call to row.
func (s *spilled) Next() bool { return s.left > 0 }

// Err returns nil, since row reports every error.
func (s *spilled) Err() error { return nil }

func (s *spilled) row() (_ [][]byte, err error) {
	s.left--
	s.data = s.data[:0]
	for i := range s.cells {
		if s.cells[i], err = s.cell(); err != nil {
			return nil, fmt.Errorf("read its rows back from disk: %w", err)
		}
	}
	return s.cells, nil
}

func (s *spilled) cell() ([]byte, error) {
	mark, err := binary.ReadUvarint(s.in)
	if err != nil || mark == 0 {
		return nil, err
	}
	start, size := len(s.data), int(mark-1)
	s.data = slices.Grow(s.data, size)[:start+size]
	_, err = io.ReadFull(s.in, s.data[start:])
	return s.data[start:], err
}
