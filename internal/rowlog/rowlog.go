// Package rowlog is the format in which a mirror stores a table in its state topic.
//
// A log is a sequence of entries. It begins with a copy of every row, and then has each change. Its bytes are cut into
// blocks, and each block is one Kafka record, so that a row costs far less than a record of its own would. When the
// changes outweigh the copy, the mirror writes a new log and deletes the old one's blocks.
//
// A start reads only from the log's first block, so its time does not depend on the topic's age. A cache can
// do the same for the output topic, with [ReadCopy].
package rowlog

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"heaviside/internal/kafka"
)

// Op says what an entry does. The values are stored, and must not change.
type Op byte

// The entries of the copy. Each has a key and a value. Its Op is Row, plus any of the flags.
const (
	Row Op = 0
	// Pending marks a row, or with no value a delete, that is not on the output topic yet.
	Pending Op = 1
	// Fresh marks a row that has been written since the latest snapshot began.
	Fresh Op = 2
)

// The entries that follow the copy.
const (
	// Write sets a key, or with no value deletes it. The write is pending and fresh.
	// A write that leaves its row stale has the Op Pending.
	Write = Row | Pending | Fresh
	// PublishedKey says that one key's pending write is on the output topic, and PublishedAll that all are.
	PublishedKey Op = 4
	PublishedAll Op = 5
	// BeginSnapshot makes every row stale.
	BeginSnapshot Op = 6
	// DeleteStale makes a pending delete of every row that is not fresh.
	DeleteStale Op = 7
	// Republish makes every row pending.
	Republish Op = 8
)

// WithheldPrefix begins a value that the mirror needs for later messages, but that consumers must not see.
const WithheldPrefix = "withheld "

// IsVisible reports whether consumers get a value, and not a tombstone in its place.
func IsVisible(value []byte) bool {
	return len(value) > 0 && !bytes.HasPrefix(value, []byte(WithheldPrefix))
}

// BlockBytes is the size of a full block. An entry may span blocks. It is below any message.max.bytes that is likely to be set.
const BlockBytes = 16 << 10

// Append appends an entry: its Op, and then its key and its value, each after its length.
func Append(dst []byte, op Op, key, value []byte) []byte {
	dst = append(dst, byte(op))
	dst = append(binary.AppendUvarint(dst, uint64(len(key))), key...)
	return append(binary.AppendUvarint(dst, uint64(len(value))), value...)
}

// Log locates a log on partition 0 of a state topic. It is stored as JSON.
type Log struct {
	// ID tells the log from the topic's others.
	ID int64 `json:"id"`
	// Offset is at or before the first block.
	Offset int64 `json:"offset"`
	Blocks int   `json:"blocks"`
}

// KeyPrefix begins the key of every block.
const KeyPrefix = "rows/"

// Key returns the record key of a block. The first block's number is 0.
func (l Log) Key(block int) []byte { return fmt.Appendf(nil, "%s%d/%d", KeyPrefix, l.ID, block) }

// ErrDamaged means that a log's blocks are not all there, in order.
var ErrDamaged = errors.New("the stored rows are not whole")

// Use gets one entry. Its slices are valid only during the call.
type Use func(op Op, key, value []byte) error

// Read calls use with each entry of a log, all of whose blocks lie below the offset end.
func Read(ctx context.Context, cfg kafka.Config, stateTopic string, log Log, end int64, use Use) error {
	decoder := Decoder{Log: log, Use: use}
	if err := kafka.ReadRange(ctx, cfg, kafka.Partition{Topic: stateTopic}, log.Offset, end, decoder.Add); err != nil {
		return err
	}
	return decoder.Finish()
}

// Decoder picks one log's blocks from a state topic's records, and calls Use with each entry.
type Decoder struct {
	Log Log
	Use Use

	blocks int
	// rest is the start of an entry that continues in the next block.
	rest []byte
}

// Add takes the topic's next record.
func (d *Decoder) Add(record *kafka.Record) error {
	if record.Value == nil || !strings.HasPrefix(string(record.Key), KeyPrefix) {
		return nil
	}
	want := string(d.Log.Key(d.blocks))
	if key := string(record.Key); key != want {
		if strings.HasPrefix(key, want[:strings.LastIndexByte(want, '/')+1]) {
			return fmt.Errorf("%w: offset %d of %s has %s, and not %s", ErrDamaged, record.Offset, record.Topic, key, want)
		}
		return nil // It belongs to a log that was never finished.
	}
	d.blocks++
	d.rest = append(d.rest, record.Value...)
	unread, err := d.readEntries(d.rest)
	if len(unread) < len(d.rest) {
		d.rest = append(d.rest[:0], unread...)
	}
	return err
}

// readEntries passes on the whole entries at the start of data, and returns what follows them.
func (d *Decoder) readEntries(data []byte) (unread []byte, err error) {
	for len(data) > 0 {
		key, rest, hasKey := cutField(data[1:])
		value, rest, hasValue := cutField(rest)
		if !hasKey || !hasValue {
			break
		}
		if err := d.Use(Op(data[0]), key, value); err != nil {
			return nil, err
		}
		data = rest
	}
	return data, nil
}

func cutField(data []byte) (field, rest []byte, isWhole bool) {
	length, size := binary.Uvarint(data)
	if size <= 0 || length > uint64(len(data)-size) {
		return nil, nil, false
	}
	end := size + int(length)
	return data[size:end], data[end:], true
}

// Finish returns an error unless the whole log has been added.
func (d *Decoder) Finish() error {
	if d.blocks != d.Log.Blocks || len(d.rest) > 0 {
		return fmt.Errorf("%w: %d of %d blocks were found", ErrDamaged, d.blocks, d.Log.Blocks)
	}
	return nil
}
