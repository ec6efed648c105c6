package maxwell

import (
	"iter"
	"slices"

	"heaviside/binlog/format"
	"heaviside/binlog/row"
)

// smallValue is the size in bytes up to which leaving a value out of "old" gains too little to try.
const smallValue = 256

// Smaller returns encoders that write the event with more and more of its largest values left out,
// for a row that is too large to send whole. Values go from "old" first, since "data" is then still
// the whole row. The primary key stays.
//
// Their messages name what they lack, as in "omitted":{"data":["body"],"old":["body"]}.
func (e *encoder) Smaller(change *format.Change) iter.Seq[format.Encoder] {
	return func(yield func(format.Encoder) bool) {
		data, old := imagesOf(change)
		var fromData, fromOld []column
		changed := func(c column) bool {
			return old != nil && old.Has(c.index) && data.Has(c.index) && !old.SameRaw(data, c.index)
		}
		for _, c := range e.largestFirst(func(int) *row.Image { return old }, smallValue) {
			if changed(c) {
				fromOld = append(fromOld, c)
				if !yield(e.without(fromData, fromOld)) {
					return
				}
			}
		}
		for _, c := range e.largestFirst(change.ImageWith, 0) {
			fromData = append(fromData, c)
			if changed(c) && !hasColumn(fromOld, c) {
				fromOld = append(fromOld, c)
			}
			if !yield(e.without(fromData, fromOld)) {
				return
			}
		}
	}
}

// largestFirst lists the columns outside the key whose values have more than least bytes.
func (e *encoder) largestFirst(image func(column int) *row.Image, least int) []column {
	var columns []column
	var value []byte
	sizes := make([]int, e.width)
	for _, c := range e.data {
		if img := image(c.index); !c.isNull(img) && !hasColumn(e.key, c) {
			value, _ = img.AppendJSON(value[:0], c.index) // Encode reports a value that cannot be written
			sizes[c.index] = len(value)
		}
		if sizes[c.index] > least {
			columns = append(columns, c)
		}
	}
	slices.SortStableFunc(columns, func(a, b column) int { return sizes[b.index] - sizes[a.index] })
	return columns
}

// without returns a copy of the encoder that leaves out the given columns.
func (e *encoder) without(fromData, fromOld []column) *encoder {
	smaller := *e
	smaller.data = slices.DeleteFunc(slices.Clone(e.data), func(c column) bool { return hasColumn(fromData, c) })
	smaller.old = slices.DeleteFunc(slices.Clone(smaller.data), func(c column) bool { return hasColumn(fromOld, c) })

	name := func(b []byte, c column) []byte { return append(b, c.member[1:len(c.member)-1]...) }
	omitted := appendArray([]byte(`,"omitted":{"data":`), fromData, name)
	omitted = appendArray(append(omitted, `,"old":`...), fromOld, name)
	smaller.tail = append(omitted, "}}"...)
	return &smaller
}

func hasColumn(columns []column, c column) bool {
	return slices.ContainsFunc(columns, func(other column) bool { return other.index == c.index })
}
