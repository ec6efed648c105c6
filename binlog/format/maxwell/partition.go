package maxwell

import (
	"math/rand/v2"
	"strconv"

	"github.com/twmb/murmur3"

	"heaviside/binlog/format"
)

// Hash is a value of kafka_partition_hash.
type Hash string

// The partition hashes.
const (
	HashDefault Hash = "default" // Java's String.hashCode
	HashMurmur3 Hash = "murmur3"
)

// murmur3Seed is the seed that Maxwell uses. With another, rows would move to other partitions.
const murmur3Seed = 25342

// Sum hashes UTF-8 text, for [format.Message.Hash].
func (h Hash) Sum(text []byte) int32 {
	if h == HashMurmur3 {
		return int32(murmur3.SeedSum32(murmur3Seed, text))
	}
	return format.JavaHash(text)
}

// writeHash sets the hash that chooses the message's partition. It hashes the same text as Maxwell,
// oddities included, so that a row stays on its partition when a user moves from Maxwell.
func (e *encoder) writeHash(buf *buffers, change *format.Change) error {
	mode := e.opts.PartitionBy
	text := buf.hashInput[:0]
	var err error
	if mode == ByColumn {
		text, err = appendColumnTexts(text, e.partitionColumns, change)
		if err != nil {
			return err
		}
		if len(text) == 0 {
			mode = e.opts.PartitionFallback
		}
	}
	switch mode {
	case ByDatabase:
		buf.Hash = e.databaseHash
		return nil
	case ByTable:
		buf.Hash = e.tableHash
		return nil
	case ByRandom:
		buf.Hash = rand.Int32()
		return nil
	case ByPrimaryKey:
		text, err = e.appendPrimaryKeyText(text, change)
	case ByTransactionID:
		text = appendNumberOrNull(text, change.XID, change.HasXID)
	case ByThreadID:
		text = appendNumberOrNull(text, uint64(change.ThreadID), change.HasThreadID)
	case ByColumn:
		// The text was written above.
	}
	buf.Hash = e.opts.PartitionHash.Sum(text)
	buf.hashInput = text
	return err
}

// appendPrimaryKeyText appends the text that producer_partition_by=primary_key hashes.
func (e *encoder) appendPrimaryKeyText(text []byte, change *format.Change) ([]byte, error) {
	keyColumns := e.keyColumnsOf(change)
	if len(keyColumns) == 0 {
		text = append(text, e.database...)
		return append(text, e.table...), nil
	}
	text, err := appendColumnTexts(text, keyColumns, change)
	if len(text) == 0 {
		text = append(text, "None"...)
	}
	return text, err
}

// appendColumnTexts appends the columns' values with no separator. It skips a value that is NULL or was not logged.
func appendColumnTexts(text []byte, columns []column, change *format.Change) ([]byte, error) {
	for i := range columns {
		col := &columns[i]
		var err error
		text, err = col.appendText(text, change.ImageWith(col.index))
		if err != nil {
			return text, err
		}
	}
	return text, nil
}

func appendNumberOrNull(text []byte, number uint64, known bool) []byte {
	if !known {
		return append(text, null...)
	}
	return strconv.AppendUint(text, number, 10)
}
