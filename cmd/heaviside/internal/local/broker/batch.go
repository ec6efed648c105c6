package broker

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// From Kafka's record batch format.
const (
	lengthEnd     = 12 // the length field counts the bytes after it
	checksumEnd   = 21 // and so does the checksum cover them
	codecBits     = 0x07
	transactional = 0x10
	control       = 0x20
)

var (
	castagnoli   = crc32.MakeTable(crc32.Castagnoli)
	decompressor = kgo.DefaultDecompressor()
)

type batch struct {
	kmsg.RecordBatch
	aborted bool
}

// readBatch returns nil unless data starts with a whole, undamaged batch.
func readBatch(data []byte) (b *batch, rest []byte) {
	if len(data) < checksumEnd {
		return nil, data
	}
	size := lengthEnd + int(binary.BigEndian.Uint32(data[lengthEnd-4:]))
	b = &batch{}
	if size < checksumEnd || size > len(data) || b.ReadFrom(data[:size]) != nil ||
		uint32(b.CRC) != crc32.Checksum(data[checksumEnd:size], castagnoli) {
		return nil, data
	}
	return b, data[size:]
}

func (b *batch) isMarker() bool      { return b.Attributes&control != 0 }
func (b *batch) inTransaction() bool { return b.Attributes&(transactional|control) == transactional }

func (b *batch) isCommit() bool {
	var record kmsg.Record
	var key kmsg.ControlRecordKey
	return b.isMarker() && record.ReadFrom(b.Records) == nil && key.ReadFrom(record.Key) == nil &&
		key.Type == kmsg.ControlRecordKeyTypeCommit
}

func (b *batch) keys() ([]string, error) {
	data, err := decompressor.Decompress(b.Records, kgo.CompressionCodecType(b.Attributes&codecBits))
	if err != nil {
		return nil, fmt.Errorf("batch at offset %d: %w", b.FirstOffset, err)
	}
	var keys []string
	for len(data) > 0 {
		var record kmsg.Record
		length, n := binary.Varint(data)
		if n <= 0 || length < 0 || length > int64(len(data)-n) || record.ReadFrom(data[:n+int(length)]) != nil {
			return nil, fmt.Errorf("batch at offset %d: malformed record", b.FirstOffset)
		}
		keys, data = append(keys, string(record.Key)), data[n+int(length):]
	}
	return keys, nil
}

// abortMarker ends the transaction that member belongs to.
func abortMarker(member *batch, offset int64, now time.Time) *batch {
	key, value := kmsg.ControlRecordKey{Type: kmsg.ControlRecordKeyTypeAbort}, kmsg.EndTxnMarker{}
	record := kmsg.Record{Key: key.AppendTo(nil), Value: value.AppendTo(nil)}
	record.Length = int32(len(record.AppendTo(nil)) - 1) // less the length's own byte
	b := &batch{RecordBatch: kmsg.RecordBatch{
		FirstOffset: offset, PartitionLeaderEpoch: member.PartitionLeaderEpoch, Magic: 2, Attributes: transactional | control,
		FirstTimestamp: now.UnixMilli(), MaxTimestamp: now.UnixMilli(),
		ProducerID: member.ProducerID, ProducerEpoch: member.ProducerEpoch, FirstSequence: -1,
		NumRecords: 1, Records: record.AppendTo(nil),
	}}
	encoded := b.AppendTo(nil)
	b.Length = int32(len(encoded) - lengthEnd)
	b.CRC = int32(crc32.Checksum(encoded[checksumEnd:], castagnoli))
	return b
}
