// Package spool holds messages until their turn comes, in memory and then in a temporary file.
package spool

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"slices"

	"heaviside/binlog"
	"heaviside/binlog/format"
	"heaviside/internal/tempfile"
)

// maxBytesInMemory is the size beyond which the messages go to the file.
const maxBytesInMemory = 4 << 20

// Entry is a message, with two numbers that mean something only to the spool's user.
type Entry struct {
	Position, Owner uint64
	// Message keeps only its Topic, Key, Value and Hash.
	Message format.Message
}

// headerSize is the size of the six numbers that precede an entry's topic, key and value.
const headerSize = 2*8 + 4*4

// Spool is a queue that is first filled and then read. Use [Spool.Reset] before filling it again.
type Spool struct {
	dir string
	// recent has the entries that follow those in file. file is nil until it is needed.
	recent    []byte
	file      *os.File
	fileBytes int64

	unread int
	// source is nil until reading begins. It reads memory unless there is a file.
	source io.Reader
	memory bytes.Reader
	// entry is the oldest unread entry if isPeeked is set. Its Key and Value point into buffer.
	entry    Entry
	isPeeked bool
	buffer   []byte
}

// New returns an empty spool whose file, if it needs one, is in dir.
func New(dir string) *Spool { return &Spool{dir: dir} }

// Add copies an entry to the end of the queue.
func (s *Spool) Add(position, owner uint64, message *format.Message) error {
	order := binary.LittleEndian
	data := order.AppendUint64(order.AppendUint64(s.recent, position), owner)
	for _, number := range [...]int{int(message.Hash), len(message.Topic), len(message.Key), len(message.Value)} {
		data = order.AppendUint32(data, uint32(number))
	}
	s.recent = append(append(append(data, message.Topic...), message.Key...), message.Value...)
	s.unread++
	if len(s.recent) < maxBytesInMemory {
		return nil
	}
	if err := s.spill(); err != nil {
		return fmt.Errorf("%w: %w", binlog.ErrSpill, err)
	}
	return nil
}

func (s *Spool) spill() (err error) {
	if s.file == nil {
		s.file, err = tempfile.Unnamed(s.dir)
		if err != nil {
			return err
		}
	}
	written, err := s.file.Write(s.recent)
	s.fileBytes += int64(written)
	s.recent = s.recent[:0]
	return err
}

// Peek returns the oldest entry, or nil if there is none. The entry is valid until the next Peek after a [Spool.Pop].
func (s *Spool) Peek() (*Entry, error) {
	if s.unread == 0 {
		return nil, nil
	}
	if !s.isPeeked {
		if err := s.readEntry(); err != nil {
			return nil, fmt.Errorf("read a temporary file: %w", err)
		}
		s.isPeeked = true
	}
	return &s.entry, nil
}

// Pop removes the entry that Peek has returned.
func (s *Spool) Pop() {
	s.isPeeked = false
	s.unread--
}

func (s *Spool) readEntry() error {
	header, err := s.read(headerSize)
	if err != nil {
		return err
	}
	order := binary.LittleEndian
	s.entry.Position = order.Uint64(header)
	s.entry.Owner = order.Uint64(header[8:])
	hash := int32(order.Uint32(header[16:]))
	topicEnd := int(order.Uint32(header[20:]))
	keyEnd := topicEnd + int(order.Uint32(header[24:]))
	body, err := s.read(keyEnd + int(order.Uint32(header[28:])))
	if err != nil {
		return err
	}
	topic := s.entry.Message.Topic
	if topic != string(body[:topicEnd]) { // most entries have the last one's topic, and then need no allocation
		topic = string(body[:topicEnd])
	}
	s.entry.Message = format.Message{Topic: topic, Key: body[topicEnd:keyEnd], Value: body[keyEnd:], Hash: hash}
	return nil
}

// read returns the next bytes, which are valid until the next call.
func (s *Spool) read(count int) ([]byte, error) {
	if s.source == nil {
		s.memory.Reset(s.recent)
		s.source = &s.memory
		if s.file != nil {
			s.source = io.MultiReader(bufio.NewReaderSize(io.NewSectionReader(s.file, 0, s.fileBytes), 64<<10), &s.memory)
		}
	}
	s.buffer = slices.Grow(s.buffer[:0], count)[:count]
	_, err := io.ReadFull(s.source, s.buffer)
	return s.buffer, err
}

// Reset empties the spool, and deletes its file.
func (s *Spool) Reset() {
	if s.file != nil {
		_ = s.file.Close() // nothing in it is needed any more
	}
	s.recent = s.recent[:0]
	s.file, s.fileBytes = nil, 0
	s.unread, s.source, s.isPeeked = 0, nil, false
}
