package maxwell

import (
	"encoding/binary"
	"math/rand/v2"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/twmb/murmur3"
)

// Hash is a value of kafka_partition_hash.
type Hash string

// The partition hashes.
const (
	HashDefault Hash = "default" // Java's String.hashCode
	HashMurmur3 Hash = "murmur3"
)

const murmur3Seed = 25342 // Maxwell's

// Sum hashes UTF-8 text, for [Message.Hash].
func (h Hash) Sum(text []byte) int32 {
	if h == HashMurmur3 {
		return int32(murmur3.SeedSum32(murmur3Seed, text))
	}
	var sum int32
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if utf16.RuneLen(r) == 2 {
			var high rune
			high, r = utf16.EncodeRune(r)
			sum = 31*sum + high
		}
		sum = 31*sum + r
		text = text[size:]
	}
	return sum
}

func (e *Encoder) writeHash(m *Message, ev *Event) (err error) {
	mode, text := e.opts.PartitionBy, m.scratch[:0]
	if mode == ByColumn {
		if text, err = appendTexts(text, e.partitionColumns, ev); err != nil {
			return err
		}
		if len(text) == 0 {
			mode = e.opts.PartitionFallback
		}
	}
	switch mode {
	case ByDatabase:
		m.Hash = e.databaseHash
		return nil
	case ByTable:
		m.Hash = e.tableHash
		return nil
	case ByRandom:
		m.Hash = rand.Int32()
		return nil
	case ByPrimaryKey:
		text, err = e.appendKeyText(text, ev)
	case ByTransactionID:
		text = appendNumberOrNull(text, ev.XID, ev.HasXID)
	case ByThreadID:
		text = appendNumberOrNull(text, uint64(ev.ThreadID), ev.HasThreadID)
	case ByColumn:
	}
	m.Hash, m.scratch = e.opts.PartitionHash.Sum(text), text
	return err
}

func (e *Encoder) appendKeyText(text []byte, ev *Event) ([]byte, error) {
	key := e.keyOf(ev)
	if len(key) == 0 {
		return append(append(text, e.database...), e.table...), nil
	}
	text, err := appendTexts(text, key, ev)
	if len(text) == 0 {
		text = append(text, "None"...)
	}
	return text, err
}

// appendTexts joins the values that are neither null nor missing.
func appendTexts(text []byte, columns []column, ev *Event) (_ []byte, err error) {
	for i := range columns {
		if text, err = columns[i].appendText(text, ev.image(columns[i].index)); err != nil {
			break
		}
	}
	return text, err
}

func appendNumberOrNull(text []byte, n uint64, known bool) []byte {
	if !known {
		return append(text, null...)
	}
	return strconv.AppendUint(text, n, 10)
}

// kafkaHash is what Kafka's Java producer partitions a key by: MurmurHash2
// with Kafka's seed, less its sign bit.
func kafkaHash(key []byte) int32 {
	const seed, mix = 0x9747b28c, 0x5bd1e995
	h := seed ^ uint32(len(key))
	for ; len(key) >= 4; key = key[4:] {
		k := binary.LittleEndian.Uint32(key) * mix
		h = h*mix ^ (k^k>>24)*mix
	}
	for i, c := range key {
		h ^= uint32(c) << (8 * i)
	}
	if len(key) > 0 {
		h *= mix
	}
	h = (h ^ h>>13) * mix
	return int32((h ^ h>>15) & 0x7fffffff)
}
