package binlog

import (
	"bytes"
	"errors"
	"io"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/klauspost/compress/zstd"
)

// handleCompressedTransaction takes a TRANSACTION_PAYLOAD event, which MySQL writes under binlog_transaction_compression.
// It handles the events inside one at a time, so that the decompressed transaction is never in memory as a whole.
func (s *Stream) handleCompressedTransaction(outer *event) error {
	payload, err := s.openPayload(outer)
	if err != nil {
		return err
	}
	if s.pending.commitMicros == 0 { // the server makes the outer event at the commit
		s.pending.commitMicros = time.Unix(int64(outer.time), 0).UnixMicro()
	}
	var header replication.EventHeader
	var body bytes.Buffer
	var inner event
	rawHeader := make([]byte, replication.EventHeaderSize)
	for {
		_, err := io.ReadFull(payload, rawHeader)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil || header.Decode(rawHeader) != nil {
			return s.malformed(outer)
		}
		if header.EventType == outer.kind { // payloads do not nest
			return s.malformed(outer)
		}
		body.Reset()
		if _, err := io.CopyN(&body, payload, int64(header.EventSize)-replication.EventHeaderSize); err != nil {
			return s.malformed(outer)
		}
		inner = event{
			kind: header.EventType, time: header.Timestamp, serverID: header.ServerID, flags: header.Flags,
			offset: outer.offset, body: body.Bytes(),
		}
		if err := s.handleEvent(&inner); err != nil {
			return err
		}
	}
}

// openPayload returns a reader of the decompressed events in a TRANSACTION_PAYLOAD event.
func (s *Stream) openPayload(outer *event) (io.Reader, error) {
	var compression uint64
	payload, ok := eachField(outer.body, func(field uint64, value []byte) {
		if field == replication.OTW_PAYLOAD_COMPRESSION_TYPE_FIELD {
			compression, _, _ = readLengthEncodedInt(value)
		}
	})
	if !ok {
		return nil, s.malformed(outer)
	}
	if compression == replication.NONE {
		return bytes.NewReader(payload), nil
	}
	if compression != replication.ZSTD {
		return nil, s.gapError(outer, "a transaction is compressed by method %d, which is not understood", compression)
	}
	if s.decompressor == nil {
		decompressor, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		s.decompressor = decompressor
	}
	if err := s.decompressor.Reset(bytes.NewReader(payload)); err != nil {
		return nil, s.malformed(outer)
	}
	return s.decompressor, nil
}
