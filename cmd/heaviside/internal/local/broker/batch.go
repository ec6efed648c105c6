package broker

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// These are byte offsets in the header of a Kafka record batch.
const (
	lengthStart = 8
	// lengthEnd is the end of the length field, which counts all the bytes after it.
	lengthEnd = 12
	// checksumEnd is the end of the CRC field, which covers all the bytes after it.
	checksumEnd = 21
)

// These are bits in a record batch's attributes.
const (
	codecMask        = 0x07
	appendTimeBit    = 0x08
	transactionalBit = 0x10
	controlBit       = 0x20
)

var (
	castagnoli    = crc32.MakeTable(crc32.Castagnoli)
	decompressor  = kgo.DefaultDecompressor()
	compressor, _ = kgo.DefaultCompressor(kgo.Lz4Compression()) // It fails only for an unknown codec.
)

// batch is a Kafka record batch. It holds either records, or a marker that commits or aborts a producer's transaction.
type batch struct{ kmsg.RecordBatch }

// readBatch decodes the batch at the start of data. It returns nil if that batch is incomplete or damaged.
func readBatch(data []byte) (b *batch, rest []byte) {
	if len(data) < checksumEnd {
		return nil, data
	}
	size := lengthEnd + int(binary.BigEndian.Uint32(data[lengthStart:]))
	if size < checksumEnd || size > len(data) {
		return nil, data
	}
	b = &batch{}
	if err := b.ReadFrom(data[:size]); err != nil {
		return nil, data
	}
	if uint32(b.CRC) != crc32.Checksum(data[checksumEnd:size], castagnoli) {
		return nil, data
	}
	return b, data[size:]
}

func (b *batch) size() int { return lengthEnd + int(b.Length) }

// end returns the offset after the batch.
func (b *batch) end() int64 { return b.FirstOffset + int64(b.LastOffsetDelta) + 1 }

func (b *batch) offsetOf(record *kmsg.Record) int64 { return b.FirstOffset + int64(record.OffsetDelta) }

func (b *batch) timestampOf(record *kmsg.Record) int64 {
	if b.Attributes&appendTimeBit != 0 {
		return b.MaxTimestamp
	}
	return b.FirstTimestamp + record.TimestampDelta64
}

func (b *batch) isMarker() bool { return b.Attributes&controlBit != 0 }

// inTransaction reports whether the batch holds records of a transaction. It is false for a marker.
func (b *batch) inTransaction() bool { return b.Attributes&transactionalBit != 0 && !b.isMarker() }

func (b *batch) isCommitMarker() bool {
	if !b.isMarker() {
		return false
	}
	var record kmsg.Record
	if err := record.ReadFrom(b.Records); err != nil {
		return false
	}
	var key kmsg.ControlRecordKey
	if err := key.ReadFrom(record.Key); err != nil {
		return false
	}
	return key.Type == kmsg.ControlRecordKeyTypeCommit
}

// records decodes the batch's records.
func (b *batch) records() ([]kmsg.Record, error) {
	data, err := decompressor.Decompress(b.Records, kgo.CompressionCodecType(b.Attributes&codecMask))
	if err != nil {
		return nil, fmt.Errorf("batch at offset %d: %w", b.FirstOffset, err)
	}
	var records []kmsg.Record
	for len(data) > 0 {
		record, rest, ok := readRecord(data)
		if !ok {
			return nil, fmt.Errorf("batch at offset %d: malformed record", b.FirstOffset)
		}
		records = append(records, record)
		data = rest
	}
	return records, nil
}

// deleteRecords removes the records for which isDeleted is true. The others keep their offsets, and so does the batch.
func (b *batch) deleteRecords(isDeleted func(*kmsg.Record) bool) error {
	records, err := b.records()
	if err != nil {
		return err
	}
	var kept []byte
	var count int32
	for i := range records {
		if !isDeleted(&records[i]) {
			kept = records[i].AppendTo(kept)
			count++
		}
	}
	if count == b.NumRecords {
		return nil
	}
	wasCompressed := b.Attributes&codecMask != 0
	b.Attributes &^= codecMask
	b.NumRecords = count
	b.Records = kept
	const smallestWorthCompressing = 512
	if wasCompressed && len(kept) >= smallestWorthCompressing {
		if compressed, codec := compressor.Compress(new(bytes.Buffer), kept); codec > 0 {
			b.Attributes |= int16(codec)
			b.Records = compressed
		}
	}
	b.seal()
	return nil
}

// leaveTransaction turns a committed batch into one that was sent outside any transaction, and so needs no marker.
func (b *batch) leaveTransaction() {
	if !b.inTransaction() {
		return
	}
	b.Attributes &^= transactionalBit
	b.ProducerID, b.ProducerEpoch, b.FirstSequence = -1, -1, -1
	b.seal()
}

// readRecord decodes the record at the start of data, which begins with its own length as a varint.
func readRecord(data []byte) (record kmsg.Record, rest []byte, ok bool) {
	length, lengthBytes := binary.Varint(data)
	if lengthBytes <= 0 || length < 0 || length > int64(len(data)-lengthBytes) {
		return record, data, false
	}
	size := lengthBytes + int(length)
	err := record.ReadFrom(data[:size])
	return record, data[size:], err == nil
}

// newAbortMarker returns a marker, at offset, that aborts a producer's open transaction.
func newAbortMarker(producerID int64, open openTransaction, offset int64, now time.Time) *batch {
	key := kmsg.ControlRecordKey{Type: kmsg.ControlRecordKeyTypeAbort}
	value := kmsg.EndTxnMarker{}
	marker := &batch{RecordBatch: kmsg.RecordBatch{
		FirstOffset:          offset,
		PartitionLeaderEpoch: open.leaderEpoch,
		Magic:                2,
		Attributes:           transactionalBit | controlBit,
		FirstTimestamp:       now.UnixMilli(),
		MaxTimestamp:         now.UnixMilli(),
		ProducerID:           producerID,
		ProducerEpoch:        open.producerEpoch,
		FirstSequence:        -1,
	}}
	marker.setOnlyRecord(key.AppendTo(nil), value.AppendTo(nil))
	return marker
}

// setOnlyRecord gives the batch one record, and computes its length and checksum. Every other field must already be set.
func (b *batch) setOnlyRecord(key, value []byte) {
	record := kmsg.Record{Key: key, Value: value}
	// The length does not count its own field, which takes one byte while it is still zero.
	record.Length = int32(len(record.AppendTo(nil)) - 1)
	b.NumRecords = 1
	b.Records = record.AppendTo(nil)
	b.seal()
}

// seal computes the batch's length and checksum.
func (b *batch) seal() {
	encoded := b.AppendTo(nil)
	b.Length = int32(len(encoded) - lengthEnd)
	b.CRC = int32(crc32.Checksum(encoded[checksumEnd:], castagnoli))
}
