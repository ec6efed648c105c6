package maxwell

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"slices"
	"strings"

	"heaviside/binlog/format"
	"heaviside/binlog/row"
)

// keyTemplate is the fixed text of a Kafka key, which surrounds the values of the primary key. [KeyFormat] has examples.
type keyTemplate struct {
	start []byte
	// prefixes has the text that precedes each key column's value.
	prefixes [][]byte
	end      string
}

func (e *encoder) hashKeyTemplate() keyTemplate {
	template := keyTemplate{start: e.valueStart, end: "}"}
	for _, col := range e.keyColumns {
		template.prefixes = append(template.prefixes, fieldPrefix("pk."+strings.ToLower(col.name)))
	}
	return template
}

func (e *encoder) arrayKeyTemplate() keyTemplate {
	start := row.AppendString([]byte{'['}, e.database)
	start = row.AppendString(append(start, ','), e.table)
	template := keyTemplate{start: append(start, ",["...), end: "}]]"}
	opening := []byte("{")
	for _, col := range e.keyColumns {
		name := row.AppendString(nil, strings.ToLower(col.name))
		template.prefixes = append(template.prefixes, slices.Concat(opening, name, []byte(":")))
		opening = []byte("},{")
	}
	return template
}

// keyColumnsOf returns the columns that identify a change. Maxwell gives "bootstrap-complete" the key of a table
// that has no primary key, whereas "bootstrap-start" has the key columns, with null values. A cascade is about no one key.
func (e *encoder) keyColumnsOf(change *format.Change) []column {
	if change.Op == format.SnapshotEnd || change.Op.IsCascade() {
		return nil
	}
	return e.keyColumns
}

// writeKey sets the message's key.
func (e *encoder) writeKey(buf *buffers, change *format.Change) error {
	key := append(buf.Key[:0], e.keyTemplate.start...)
	keyColumns := e.keyColumnsOf(change)
	switch {
	case len(keyColumns) > 0:
		for i := range keyColumns {
			col := &keyColumns[i]
			var err error
			key, err = col.appendJSON(append(key, e.keyTemplate.prefixes[i]...), change.ImageWith(col.index))
			if err != nil {
				return err
			}
		}
		buf.Key = append(key, e.keyTemplate.end...)
	case e.opts.KeyFormat == KeyArray:
		buf.Key = append(key, "]]"...)
	default:
		// In the hash format, Maxwell gives each row without a primary key a random key.
		key = appendRandomUUID(append(key, `,"_uuid":"`...))
		buf.Key = append(key, `"}`...)
	}
	return nil
}

// appendRandomUUID appends a version 4 UUID without allocating. The UUID has to be unique but not secret,
// so math/rand is good enough.
func appendRandomUUID(dst []byte) []byte {
	var id [16]byte
	binary.LittleEndian.PutUint64(id[:8], rand.Uint64())
	binary.LittleEndian.PutUint64(id[8:], rand.Uint64())
	id[6] = id[6]&0x0f | 0x40 // the version
	id[8] = id[8]&0x3f | 0x80 // the variant
	dst = hex.AppendEncode(dst, id[:4])
	for i := 4; i < 10; i += 2 {
		dst = hex.AppendEncode(append(dst, '-'), id[i:i+2])
	}
	return hex.AppendEncode(append(dst, '-'), id[10:])
}
