package pipeline

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
)

// Codec converts values of one type to and from the bytes in a Kafka record.
// [String], [Int64] and [JSON] return ready-made ones.
type Codec[T any] struct {
	Encode func(T) ([]byte, error)
	Decode func([]byte) (T, error)
}

// DecodeValue decodes a record's value, and returns an error for a tombstone. It fits [Pipeline.Decode]:
//
//	Decode: pipeline.JSON[order]().DecodeValue,
func (c Codec[T]) DecodeValue(r Record) (T, error) {
	if r.Value == nil {
		var zero T
		return zero, errors.New("the record has no value")
	}
	return c.Decode(r.Value)
}

func (c Codec[T]) complete() bool { return c.Encode != nil && c.Decode != nil }

// encodeValue never returns nil for a value, because Kafka would take that record for a tombstone.
func (c Codec[T]) encodeValue(value T) ([]byte, error) {
	data, err := c.Encode(value)
	if data == nil {
		data = []byte{}
	}
	return data, err
}

// String returns the codec that stores a string's bytes as they are.
func String() Codec[string] {
	return Codec[string]{
		Encode: func(text string) ([]byte, error) { return []byte(text), nil },
		Decode: func(data []byte) (string, error) { return string(data), nil },
	}
}

// Int64 returns the codec that stores an integer in 8 big-endian bytes, as Java's LongSerializer does.
// For decimal text, use [JSON] with an integer type.
func Int64() Codec[int64] {
	return Codec[int64]{
		Encode: func(n int64) ([]byte, error) { return binary.BigEndian.AppendUint64(nil, uint64(n)), nil },
		Decode: func(data []byte) (int64, error) {
			if len(data) != 8 {
				return 0, fmt.Errorf("an integer has 8 bytes, not %d", len(data))
			}
			return int64(binary.BigEndian.Uint64(data)), nil
		},
	}
}

// JSON returns the codec that uses encoding/json.
func JSON[T any]() Codec[T] {
	return Codec[T]{
		Encode: func(value T) ([]byte, error) { return json.Marshal(value) },
		Decode: func(data []byte) (T, error) {
			var value T
			err := json.Unmarshal(data, &value)
			return value, err
		},
	}
}
