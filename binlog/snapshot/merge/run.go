package merge

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync/atomic"

	"heaviside/internal/tempfile"
)

const (
	entryBytes = 12
	// A look-up reads one block of a run.
	blockEntries = 256
	bufferBytes  = 64 << 10
)

// entry is a hash with its count.
type entry struct {
	hash  uint64
	count int32
}

func decodeEntry(data []byte) entry {
	return entry{hash: binary.LittleEndian.Uint64(data), count: int32(binary.LittleEndian.Uint32(data[8:]))}
}

// run is a temporary file of entries, in the order of their hashes.
type run struct {
	file    *os.File
	entries int64
	// firstHashes has the first hash of each block.
	firstHashes []uint64
	block       [blockEntries * entryBytes]byte
	// otherUsers is the number of counters that have the run, less one. The last closes the file.
	otherUsers atomic.Int32
}

func (r *run) count(hash uint64) (int32, error) {
	index, startsBlock := slices.BinarySearch(r.firstHashes, hash)
	if !startsBlock {
		index--
	}
	if index < 0 {
		return 0, nil
	}
	length, err := r.file.ReadAt(r.block[:], int64(index)*int64(len(r.block)))
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, spillError(err)
	}
	for offset := 0; offset < length; offset += entryBytes {
		if found := decodeEntry(r.block[offset:]); found.hash == hash {
			return found.count, nil
		}
	}
	return 0, nil
}

func (r *run) close() {
	if r.otherUsers.Add(-1) < 0 {
		_ = r.file.Close()
	}
}

// runWriter makes a run from entries that come in order.
type runWriter struct {
	run    *run
	buffer *bufio.Writer
}

func newRunWriter(dir string) (*runWriter, error) {
	file, err := tempfile.Unnamed(dir)
	if err != nil {
		return nil, spillError(err)
	}
	return &runWriter{run: &run{file: file}, buffer: bufio.NewWriterSize(file, bufferBytes)}, nil
}

func (w *runWriter) write(next entry) {
	if next.count == 0 {
		return
	}
	if w.run.entries%blockEntries == 0 {
		w.run.firstHashes = append(w.run.firstHashes, next.hash)
	}
	w.run.entries++
	data := binary.LittleEndian.AppendUint64(w.buffer.AvailableBuffer(), next.hash)
	data = binary.LittleEndian.AppendUint32(data, uint32(next.count))
	_, _ = w.buffer.Write(data) // Flush reports the error
}

func (w *runWriter) finish() (*run, error) {
	if err := w.buffer.Flush(); err != nil {
		w.run.close()
		return nil, spillError(err)
	}
	return w.run, nil
}

// runReader reads a run from its start. current is valid until done is set.
type runReader struct {
	buffer  *bufio.Reader
	data    [entryBytes]byte
	current entry
	done    bool
	err     error
}

func newRunReader(source *run) *runReader {
	r := &runReader{buffer: bufio.NewReaderSize(io.NewSectionReader(source.file, 0, source.entries*entryBytes), bufferBytes)}
	r.advance()
	return r
}

func (r *runReader) advance() {
	_, err := io.ReadFull(r.buffer, r.data[:])
	r.current = decodeEntry(r.data[:])
	r.done = err != nil
	if r.done && !errors.Is(err, io.EOF) {
		r.err = err
	}
}

// mergePair writes a run with the sums of two runs. It gives up once stop is set.
func mergePair(dir string, first, second *run, stop *atomic.Bool) (*run, error) {
	writer, err := newRunWriter(dir)
	if err != nil {
		return nil, err
	}
	lower, higher := newRunReader(first), newRunReader(second)
	for (!lower.done || !higher.done) && !stop.Load() {
		if lower.done || (!higher.done && higher.current.hash < lower.current.hash) {
			lower, higher = higher, lower
		}
		sum := lower.current
		lower.advance()
		if !higher.done && higher.current.hash == sum.hash {
			sum.count += higher.current.count
			higher.advance()
		}
		writer.write(sum)
	}
	err = errors.Join(lower.err, higher.err)
	if stop.Load() {
		err = os.ErrClosed
	}
	if err != nil {
		writer.run.close()
		return nil, err
	}
	return writer.finish()
}

func spillError(cause error) error {
	return fmt.Errorf("keep count of a full scan's rows in a temporary file: %w", cause)
}
