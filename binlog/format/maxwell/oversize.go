package maxwell

import (
	"iter"
	"slices"

	"heaviside/binlog/format"
	"heaviside/binlog/row"
)

var _ format.OversizeEncoder = (*encoder)(nil)

// smallValueBytes is the size up to which leaving a value out of "old" saves too little to be worth a try.
const smallValueBytes = 256

// EncodeDeadLetter emits Maxwell's dead letter for a row that is too large. The dead letter has the row's key,
// and a value with only the reason and the columns of the primary key.
func (e *encoder) EncodeDeadLetter(change *format.Change, topicTemplate string, emit format.Emit) error {
	buf := e.buffers
	if err := e.writeKey(buf, change); err != nil {
		return e.wrapError(err)
	}
	buf.Topic = expandTopic(topicTemplate, e.database, e.table, change.Op)
	buf.PartitionByKey = true

	value := append(buf.Value[:0], e.valueStart...)
	value = row.AppendString(append(value, `,"type":`...), typeNames[change.Op])
	value = append(value, `,"reason":"RecordTooLargeException"`...)
	value = append(value, `,"data":`...)
	start := len(value)
	for _, col := range e.keyColumnsOf(change) {
		var err error
		value, err = col.appendJSON(append(value, col.prefix...), change.ImageWith(col.index))
		if err != nil {
			return e.wrapError(err)
		}
	}
	value = enclose(value, start, '{', '}')
	buf.Value = append(value, '}')
	return emit(&buf.Message)
}

// Smaller yields encoders that write the change with more and more of its largest values left out,
// for a row that is too large to send whole. Values are left out of "old" first, because "data" is then still
// the whole row. The primary key is never left out.
//
// The encoders' messages name what they lack, as in "omitted":{"data":["body"],"old":["body"]}.
func (e *encoder) Smaller(change *format.Change) iter.Seq[format.Encoder] {
	return func(yield func(format.Encoder) bool) {
		data, old := dataAndOld(change)
		changed := func(col column) bool {
			return old != nil && old.Has(col.index) && data.Has(col.index) && !old.SameRaw(data, col.index)
		}
		var omittedData, omittedOld []column

		oldImage := func(int) *row.Image { return old }
		for _, col := range e.largestFirst(oldImage, smallValueBytes) {
			if !changed(col) {
				continue
			}
			omittedOld = append(omittedOld, col)
			if !yield(e.omitting(omittedData, omittedOld)) {
				return
			}
		}

		for _, col := range e.largestFirst(change.ImageWith, 0) {
			omittedData = append(omittedData, col)
			if changed(col) && !hasColumn(omittedOld, col) {
				omittedOld = append(omittedOld, col)
			}
			if !yield(e.omitting(omittedData, omittedOld)) {
				return
			}
		}
	}
}

// largestFirst lists the columns outside the primary key whose JSON is longer than thresholdBytes, the longest first.
// imageWith returns the image from which to read a column.
func (e *encoder) largestFirst(imageWith func(index int) *row.Image, thresholdBytes int) []column {
	var columns []column
	var value []byte
	sizes := make([]int, e.columnCount)
	for _, col := range e.dataColumns {
		image := imageWith(col.index)
		if col.isNull(image) || hasColumn(e.keyColumns, col) {
			continue
		}
		value, _ = image.AppendJSON(value[:0], col.index) // Encode reports a value that cannot be written.
		sizes[col.index] = len(value)
		if len(value) > thresholdBytes {
			columns = append(columns, col)
		}
	}
	slices.SortStableFunc(columns, func(a, b column) int { return sizes[b.index] - sizes[a.index] })
	return columns
}

// omitting returns a copy of the encoder that leaves the given columns out of "data" and "old".
func (e *encoder) omitting(omittedData, omittedOld []column) *encoder {
	smaller := *e
	smaller.dataColumns = withoutColumns(e.dataColumns, omittedData)
	smaller.oldColumns = withoutColumns(smaller.dataColumns, omittedOld)

	appendName := func(dst []byte, col column) []byte { return append(dst, quotedNameIn(col.prefix)...) }
	omitted := appendArray([]byte(`,"omitted":{"data":`), omittedData, appendName)
	omitted = appendArray(append(omitted, `,"old":`...), omittedOld, appendName)
	smaller.valueEnd = append(omitted, "}}"...)
	return &smaller
}

func withoutColumns(columns, unwanted []column) []column {
	return slices.DeleteFunc(slices.Clone(columns), func(col column) bool { return hasColumn(unwanted, col) })
}

func hasColumn(columns []column, wanted column) bool {
	return slices.ContainsFunc(columns, func(col column) bool { return col.index == wanted.index })
}
