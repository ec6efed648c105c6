package row

import "slices"

// Mask is the text that stands for every value of a masked column.
const Mask = "***"

// Replacement says how a column's values have been replaced. The zero value means that they have not.
type Replacement struct {
	// Masked is set for asterisks and for a hash. Hashed asks the format to cut a hash to the column's length.
	Masked, Hashed bool
	// Truncated asks the format to cut values to the length TruncatedTo. The images have them whole.
	Truncated   bool
	TruncatedTo int
}

// maxReplacementBytes is the declared length of a column whose values are replaced.
const maxReplacementBytes = 256

var (
	replacedTextPlan = plan{writeJSON: writeUTF8, appendUTF8: appendUnchanged}
	maskPlan         = plan{
		writeJSON:  func(dst, _ []byte) ([]byte, error) { return append(dst, `"`+Mask+`"`...), nil },
		appendUTF8: func(dst, _ []byte) ([]byte, error) { return append(dst, Mask...), nil },
	}
)

// AsText returns a VARCHAR column with the same name, for values that [Image.SetText] or [Image.SetMask] has replaced.
func (c *Column) AsText() Column {
	return Column{
		Name: c.Name, Type: typeVarchar, Meta: maxReplacementBytes, SQLType: "varchar", Charset: "utf8mb4",
		Hidden: c.Hidden, RowEnd: c.RowEnd,
	}
}

// Clone returns a copy of the table whose columns can be changed.
func (t *Table) Clone() *Table {
	clone := *t
	clone.Columns = slices.Clone(t.Columns)
	return &clone
}

// CopyFrom makes img a copy of source whose cells can be replaced. table describes the columns as they will be afterwards.
// The copy is valid as long as the source's data is. An image that is used for this must never be given to a decoder.
func (img *Image) CopyFrom(source *Image, table *Table) {
	img.table = table
	img.cells = append(img.cells[:0], source.cells...)
	img.plans = append(img.plans[:0], source.plans...)
}

// SetText replaces the value of column i, in an image from [Image.CopyFrom], by UTF-8 text. It does not copy the text.
func (img *Image) SetText(i int, text []byte) {
	img.cells[i] = cell{data: text, state: cellRaw}
	img.plans[i] = replacedTextPlan
}

// SetNull replaces the value of column i, in an image from [Image.CopyFrom], by NULL.
func (img *Image) SetNull(i int) {
	img.cells[i] = cell{state: cellNull}
	img.plans[i] = replacedTextPlan
}

// SetMask makes column i, in an image from [Image.CopyFrom], read as [Mask]. [Image.SameRaw] still compares the real values.
func (img *Image) SetMask(i int) {
	img.cells[i].state = cellRaw
	img.plans[i] = maskPlan
}
