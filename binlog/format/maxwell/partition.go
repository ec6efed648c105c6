package maxwell

import (
	"math/rand/v2"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"heaviside/binlog/format"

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

// Sum hashes UTF-8 text, for [format.Message.Hash].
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

func (e *encoder) writeHash(m *buffers, change *format.Change) (err error) {
	mode, text := e.opts.PartitionBy, m.hashed[:0]
	if mode == ByColumn {
		if text, err = appendTexts(text, e.partitionColumns, change); err != nil {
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
		text, err = e.appendKeyText(text, change)
	case ByTransactionID:
		text = appendNumberOrNull(text, change.XID, change.HasXID)
	case ByThreadID:
		text = appendNumberOrNull(text, uint64(change.ThreadID), change.HasThreadID)
	case ByColumn:
	}
	m.Hash, m.hashed = e.opts.PartitionHash.Sum(text), text
	return err
}

func (e *encoder) appendKeyText(text []byte, change *format.Change) ([]byte, error) {
	key := e.keyOf(change)
	if len(key) == 0 {
		return append(append(text, e.database...), e.table...), nil
	}
	text, err := appendTexts(text, key, change)
	if len(text) == 0 {
		text = append(text, "None"...)
	}
	return text, err
}

// appendTexts joins the values that are neither null nor missing.
func appendTexts(text []byte, columns []column, change *format.Change) (_ []byte, err error) {
	for i := range columns {
		if text, err = columns[i].appendText(text, change.ImageWith(columns[i].index)); err != nil {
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
