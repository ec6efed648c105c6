package verify

import (
	"bytes"
	"errors"
	"hash/maphash"
	"io"
	"math"
	"strconv"

	"github.com/go-faster/jx"
)

// keyHash stands for a key. Two of ten million keys share one in about three runs of a million.
type keyHash uint64

// valueHash stands for a value. Two different values of a key share one in about one run of four billion.
type valueHash uint32

// absent is the hash of a nil value, and of no other.
const absent valueHash = 0

// seed differs from run to run, so a collision does not repeat.
var seed = maphash.MakeSeed()

func hashKey(key []byte) keyHash { return keyHash(maphash.Bytes(seed, key)) }

// hashValue gives the same hash to all spellings of a row. The order of its members, white space and escapes
// do not count, and a member that is null counts as missing. A value that is not JSON is hashed as it is.
func hashValue(value []byte) valueHash {
	if value == nil {
		return absent
	}
	decoder := jx.GetDecoder()
	defer jx.PutDecoder(decoder)
	decoder.ResetBytes(value)
	hash, err := hashRow(decoder)
	isJSON := err == nil && errors.Is(decoder.Skip(), io.EOF) // nothing may follow the value
	if !isJSON {
		hash = mix(jx.Invalid, maphash.Bytes(seed, value), 0)
	}
	return max(valueHash(hash), absent+1)
}

func hashRow(decoder *jx.Decoder) (uint64, error) {
	if decoder.Next() != jx.Object {
		return hashColumn(decoder)
	}
	var sum uint64
	err := decoder.ObjBytes(func(decoder *jx.Decoder, name []byte) error {
		if decoder.Next() == jx.Null {
			return decoder.Null()
		}
		nameHash := maphash.Bytes(seed, name)
		hash, err := hashColumn(decoder)
		sum += mix(jx.Object, nameHash, hash)
		return err
	})
	return sum, err
}

// hashColumn keeps every digit of a number, which may be a DECIMAL.
func hashColumn(decoder *jx.Decoder) (uint64, error) {
	if decoder.Next() != jx.Number {
		return hashDocument(decoder)
	}
	number, err := decoder.Num()
	return hashDigits(number), err
}

// hashDocument hashes any JSON value. Within a document, order and nulls count.
func hashDocument(decoder *jx.Decoder) (hash uint64, err error) {
	kind := decoder.Next()
	addElement := func(decoder *jx.Decoder) error {
		element, err := hashDocument(decoder)
		hash = mix(kind, hash, element)
		return err
	}
	switch kind {
	case jx.Object:
		err = decoder.ObjBytes(func(decoder *jx.Decoder, name []byte) error {
			hash = mix(kind, hash, maphash.Bytes(seed, name))
			return addElement(decoder)
		})
	case jx.Array:
		err = decoder.Arr(addElement)
	case jx.String:
		var text []byte
		text, err = decoder.StrBytes()
		hash = maphash.Bytes(seed, text)
	case jx.Number:
		var number jx.Num
		number, err = decoder.Num()
		hash = hashNumberInDocument(number)
	default:
		var raw jx.Raw
		raw, err = decoder.Raw()
		hash = maphash.Bytes(seed, bytes.TrimSpace(raw))
	}
	return mix(kind, hash, 0), err
}

// hashNumberInDocument reads a fraction as a double. A snapshot cannot tell a document's DECIMALs
// from its doubles, so it may spell them otherwise than the binlog does.
func hashNumberInDocument(number []byte) uint64 {
	if bytes.ContainsAny(trimFraction(number), ".eE") {
		if double, err := strconv.ParseFloat(string(number), 64); err == nil {
			return math.Float64bits(double)
		}
	}
	return hashDigits(number)
}

func hashDigits(number []byte) uint64 {
	return mix(jx.Number, maphash.Bytes(seed, trimFraction(number)), 0)
}

// trimFraction removes the zeros at the end of a fraction, so that 3.0 becomes 3.
func trimFraction(number []byte) []byte {
	if bytes.IndexByte(number, '.') < 0 || bytes.ContainsAny(number, "eE") {
		return number
	}
	return bytes.TrimSuffix(bytes.TrimRight(number, "0"), []byte("."))
}

func mix(kind jx.Type, first, second uint64) uint64 {
	return maphash.Comparable(seed, [3]uint64{uint64(kind), first, second})
}
