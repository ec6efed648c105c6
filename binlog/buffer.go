package binlog

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/go-mysql-org/go-mysql/replication"
)

// maxBuffered is how much of a transaction is held in memory before it goes to disk.
const maxBuffered = 8 << 20

// event is a binlog event without its header and checksum.
type event struct {
	kind     replication.EventType
	time     uint32
	serverID uint32
	// offset is where the event, or the compressed one around it, starts in its file.
	offset uint64
	body   []byte
	// flags are the header's. A buffer does not keep them.
	flags uint16
}

// A buffered event is its kind, time, offset and length, then its body.
const frameSize = 1 + 4 + 8 + 4

// buffer holds a transaction's events until it commits, the older ones in a file.
type buffer struct {
	dir     string
	file    *os.File
	spilled int64
	memory  []byte
}

func (b *buffer) size() int64 { return b.spilled + int64(len(b.memory)) }

func (b *buffer) add(e *event) error {
	b.memory = append(b.memory, byte(e.kind))
	b.memory = binary.LittleEndian.AppendUint32(b.memory, e.time)
	b.memory = binary.LittleEndian.AppendUint64(b.memory, e.offset)
	b.memory = binary.LittleEndian.AppendUint32(b.memory, uint32(len(e.body)))
	if len(b.memory)+len(e.body) <= maxBuffered {
		b.memory = append(b.memory, e.body...)
		return nil
	}
	if err := b.spill(b.memory, e.body); err != nil {
		return &Error{Kind: Setup, Cause: fmt.Errorf("hold a large transaction: %w: %w", ErrSpill, err)}
	}
	b.memory = b.memory[:0]
	return nil
}

func (b *buffer) spill(parts ...[]byte) (err error) {
	if b.file == nil {
		if b.file, err = os.CreateTemp(b.dir, "heaviside-spill-"); err != nil {
			return err
		}
		// With no name, the file cannot outlive the process.
		if err := os.Remove(b.file.Name()); err != nil {
			return err
		}
	}
	for _, part := range parts {
		if _, err := b.file.WriteAt(part, b.spilled); err != nil {
			return err
		}
		b.spilled += int64(len(part))
	}
	return nil
}

// truncate goes back to an earlier size.
func (b *buffer) truncate(size int64) {
	b.memory = b.memory[:max(size-b.spilled, 0)]
	b.spilled = min(b.spilled, size)
	if size == 0 && b.file != nil {
		_ = b.file.Close() // its content is no longer wanted
		b.file = nil
	}
}

// each calls use with every event, in order. A body is valid during its call only.
func (b *buffer) each(e *event, use func() error) error {
	if b.spilled > 0 {
		if err := b.eachSpilled(e, use); err != nil {
			return err
		}
	}
	for rest := b.memory; len(rest) > 0; {
		end := frameSize + e.unframe(rest)
		e.body, rest = rest[frameSize:end], rest[end:]
		if err := use(); err != nil {
			return err
		}
	}
	return nil
}

func (b *buffer) eachSpilled(e *event, use func() error) error {
	in := bufio.NewReaderSize(io.NewSectionReader(b.file, 0, b.spilled), 256<<10)
	frame := make([]byte, frameSize)
	var body []byte
	for {
		_, err := io.ReadFull(in, frame)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			size := e.unframe(frame)
			body = slices.Grow(body[:0], size)[:size]
			_, err = io.ReadFull(in, body)
		}
		if err != nil {
			return fmt.Errorf("read a spilled transaction: %w", err)
		}
		e.body = body
		if err := use(); err != nil {
			return err
		}
	}
}

func (e *event) unframe(frame []byte) (bodySize int) {
	e.kind = replication.EventType(frame[0])
	e.time = binary.LittleEndian.Uint32(frame[1:])
	e.offset = binary.LittleEndian.Uint64(frame[5:])
	return int(binary.LittleEndian.Uint32(frame[13:]))
}
