package binlog

import (
	"bytes"
	"errors"
	"io"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/klauspost/compress/zstd"
)

// inflate handles the events inside a compressed transaction one at a time,
// so that it never stands in memory whole.
func (s *Stream) inflate(outer *event) (err error) {
	payload, compression, ok := payloadOf(outer.body)
	if !ok {
		return s.malformed(outer)
	}
	var in io.Reader = bytes.NewReader(payload)
	switch compression {
	case replication.NONE:
	case replication.ZSTD:
		if s.inflater == nil {
			if s.inflater, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)); err != nil {
				return err
			}
		}
		if err := s.inflater.Reset(in); err != nil {
			return s.malformed(outer)
		}
		in = s.inflater
	default:
		return s.stop(outer.offset, "a transaction is compressed by method %d, which is not understood", compression)
	}

	var header replication.EventHeader
	var body bytes.Buffer
	raw := make([]byte, replication.EventHeaderSize)
	for {
		if _, err := io.ReadFull(in, raw); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil || header.Decode(raw) != nil || header.EventType == outer.kind {
			return s.malformed(outer)
		}
		body.Reset()
		if _, err := io.CopyN(&body, in, int64(header.EventSize)-replication.EventHeaderSize); err != nil {
			return s.malformed(outer)
		}
		if err := s.handle(&event{header.EventType, header.Timestamp, header.ServerID, outer.offset, body.Bytes(), header.Flags}); err != nil {
			return err
		}
	}
}

// payloadOf reads the fields that head the payload.
func payloadOf(body []byte) (payload []byte, compression uint64, ok bool) {
	payload, ok = eachField(body, func(field uint64, value []byte) {
		if field == replication.OTW_PAYLOAD_COMPRESSION_TYPE_FIELD {
			compression, _, _ = packedInt(value)
		}
	})
	return payload, compression, ok
}

// eachField reads a list of (type, length, value) fields, and returns what follows its end mark.
func eachField(body []byte, use func(field uint64, value []byte)) (after []byte, ok bool) {
	for {
		field, rest, ok := packedInt(body)
		if !ok || field == replication.OTW_PAYLOAD_HEADER_END_MARK {
			return rest, ok
		}
		size, rest, ok := packedInt(rest)
		if !ok || size > uint64(len(rest)) {
			return nil, false
		}
		use(field, rest[:size])
		body = rest[size:]
	}
}

// packedInt reads MySQL's length-encoded integer.
func packedInt(b []byte) (n uint64, rest []byte, ok bool) {
	var padded [9]byte // go-mysql reads past the end of a short one
	copy(padded[:], b)
	n, _, size := gomysql.LengthEncodedInt(padded[:])
	if size > len(b) {
		return 0, nil, false
	}
	return n, b[size:], true
}
