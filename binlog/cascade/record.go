package cascade

import (
	"bytes"
	"encoding/binary"
)

// value is one column of a record: a varint tag, followed by the column's canonical form.
// Two values are the same if their bytes are.
type value []byte

// These are the tags. A larger one is the length of the canonical form, plus firstLengthTag.
const (
	absentTag = iota
	nullTag
	firstLengthTag
)

var (
	// absent stands for a column whose value is not given, as in a partial row image.
	absent = value{absentTag}
	null   = value{nullTag}
)

func appendValue(dst, canonical []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(canonical))+firstLengthTag)
	return append(dst, canonical...)
}

func (v value) isAbsent() bool { return v[0] == absentTag }
func (v value) isNull() bool   { return v[0] == nullTag }

// canonical returns nil for NULL, and for an absent value.
func (v value) canonical() []byte {
	tag, size := binary.Uvarint(v)
	if tag < firstLengthTag {
		return nil
	}
	return v[size:]
}

// record holds the key columns of one row, as a value for each of table.kept. It is never changed once it is built.
type record []byte

// cut splits off the record's first value.
func (r record) cut() (first value, rest record) {
	tag, size := binary.Uvarint(r)
	if tag > firstLengthTag {
		size += int(tag - firstLengthTag)
	}
	return value(r[:size]), r[size:]
}

func (r record) at(column int) value {
	first, rest := r.cut()
	for range column {
		first, rest = rest.cut()
	}
	return first
}

// has reports whether none of the columns is absent.
func (r record) has(columns []int) bool {
	for _, column := range columns {
		if r.at(column).isAbsent() {
			return false
		}
	}
	return true
}

func (r record) isWhole() bool {
	for len(r) > 0 {
		first, rest := r.cut()
		if first.isAbsent() {
			return false
		}
		r = rest
	}
	return true
}

func (r record) hasNull(columns []int) bool {
	for _, column := range columns {
		if r.at(column).isNull() {
			return true
		}
	}
	return false
}

// isChangedBy reports whether patch gives any of the columns a value that r is not known to have.
func (r record) isChangedBy(patch record, columns []int) bool {
	for _, column := range columns {
		if v := patch.at(column); !v.isAbsent() && !bytes.Equal(v, r.at(column)) {
			return true
		}
	}
	return false
}

// scratch is memory for the records that one change needs. They stay valid until it is reset.
type scratch struct{ data []byte }

// maxKeptScratch keeps one large cascade from holding its memory for ever.
const maxKeptScratch = 1 << 20

func (s *scratch) reset() {
	if cap(s.data) > maxKeptScratch {
		s.data = nil
	}
	s.data = s.data[:0]
}

// build returns a record of the given width.
func (s *scratch) build(width int, valueAt func(column int) value) record {
	start := len(s.data)
	for column := range width {
		s.data = append(s.data, valueAt(column)...)
	}
	return s.data[start:]
}

// overlay returns base, with every value that patch has in place of its own.
func (s *scratch) overlay(base, patch record) record {
	start := len(s.data)
	for len(base) > 0 {
		var kept, replacement value
		kept, base = base.cut()
		replacement, patch = patch.cut()
		if !replacement.isAbsent() {
			kept = replacement
		}
		s.data = append(s.data, kept...)
	}
	return s.data[start:]
}
