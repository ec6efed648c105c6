// Package linesink writes each message's value on a line of its own, to standard output or to a file.
package linesink

import (
	"context"
	"errors"
	"io"
	"os"
	"syscall"

	"heaviside/binlog/format"
	"heaviside/internal/retry"
)

// flushAt is how many bytes are gathered for one write. A write always holds whole lines.
const flushAt = 64 << 10

// Sink is a sink.Sink and a sink.Syncer.
type Sink struct {
	out io.Writer
	// file is out, if this sink opened it, and otherwise nil.
	file    *os.File
	pending []byte
}

// New returns a sink that writes to out, and does not close it.
func New(out io.Writer) *Sink { return &Sink{out: out} }

// OpenFile returns a sink that appends to a file, which it creates if need be.
func OpenFile(path string) (*Sink, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o640) //nolint:gosec // a log shipper in the group may read it
	if err != nil {
		return nil, err
	}
	s := &Sink{out: file, file: file}
	if err := s.finishLastLine(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return s, nil
}

// finishLastLine makes sure that the next message is not joined to half a line that a crash left in the file.
func (s *Sink) finishLastLine() error {
	size, _ := s.file.Seek(0, io.SeekEnd) // a pipe cannot seek, and has no last line
	if size <= 0 {
		return nil
	}
	var last [1]byte
	if _, err := s.file.ReadAt(last[:], size-1); err != nil {
		return err
	}
	if last[0] != '\n' {
		s.pending = append(s.pending, '\n')
	}
	return nil
}

// Send queues the message's line.
func (s *Sink) Send(ctx context.Context, message *format.Message) error {
	if message.Value == nil {
		s.pending = append(s.pending, "null"...) // a tombstone, which a transform may make the only sign of a delete
	}
	s.pending = append(s.pending, message.Value...)
	s.pending = append(s.pending, '\n')
	if len(s.pending) >= flushAt {
		return s.Flush(ctx)
	}
	return nil
}

// Flush writes the queued lines.
func (s *Sink) Flush(context.Context) error {
	if len(s.pending) == 0 {
		return nil
	}
	if _, err := s.out.Write(s.pending); err != nil {
		return retry.Stopf("write messages: %w", err)
	}
	s.pending = s.pending[:0]
	return nil
}

// Sync makes the lines written to a file survive a power cut.
func (s *Sink) Sync() error {
	if s.file == nil {
		return nil
	}
	// A pipe or a device answers EINVAL, and has nothing to sync.
	if err := s.file.Sync(); err != nil && !errors.Is(err, syscall.EINVAL) {
		return retry.Stopf("write messages: %w", err)
	}
	return nil
}

// Close closes the file, if this sink opened one.
func (s *Sink) Close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}
