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

// keyPlan is the fixed text of a Kafka key, around its values.
type keyPlan struct {
	head   []byte
	before [][]byte // one for each key column
	tail   string
}

func (e *encoder) newKeyPlan() keyPlan {
	if e.opts.KeyFormat == KeyHash {
		p := keyPlan{head: e.head, tail: "}"}
		for _, c := range e.key {
			p.before = append(p.before, member("pk."+strings.ToLower(c.name)))
		}
		return p
	}
	head := row.AppendString([]byte{'['}, e.database)
	head = row.AppendString(append(head, ','), e.table)
	p := keyPlan{head: append(head, ",["...), tail: "}]]"}
	opening := []byte("{")
	for _, c := range e.key {
		p.before = append(p.before, slices.Concat(opening, member(strings.ToLower(c.name))[1:]))
		opening = []byte("},{")
	}
	return p
}

// keyOf returns the key columns of change. Maxwell keys the end of a bootstrap as
// if its table had none, and the start with nulls.
func (e *encoder) keyOf(change *format.Change) []column {
	if change.Op == format.SnapshotEnd {
		return nil
	}
	return e.key
}

func (e *encoder) writeKey(m *buffers, change *format.Change) error {
	b := append(m.Key[:0], e.keyPlan.head...)
	key := e.keyOf(change)
	switch {
	case len(key) > 0:
		for i := range key {
			var err error
			if b, err = key[i].appendJSON(append(b, e.keyPlan.before[i]...), change.ImageWith(key[i].index)); err != nil {
				return err
			}
		}
		m.Key = append(b, e.keyPlan.tail...)
	case e.opts.KeyFormat == KeyArray:
		m.Key = append(b, "]]"...)
	default:
		m.Key = append(appendRandomUUID(append(b, `,"_uuid":"`...)), `"}`...)
	}
	return nil
}

// appendRandomUUID appends a version 4 UUID. It has to be unique, not secret.
func appendRandomUUID(b []byte) []byte {
	var id [16]byte
	binary.LittleEndian.PutUint64(id[:8], rand.Uint64())
	binary.LittleEndian.PutUint64(id[8:], rand.Uint64())
	id[6] = id[6]&0x0f | 0x40
	id[8] = id[8]&0x3f | 0x80
	b = hex.AppendEncode(b, id[:4])
	for i := 4; i < 10; i += 2 {
		b = hex.AppendEncode(append(b, '-'), id[i:i+2])
	}
	return hex.AppendEncode(append(b, '-'), id[10:])
}
