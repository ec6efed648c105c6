package row

import (
	"bytes"
	"slices"
)

// Image is one row, split into cells that are not yet decoded. Its methods take an index into the table's Columns.
//
// The zero value is ready to be passed to a decoder. Reuse it from row to row. An Image points into the data that it
// was read from, so it is valid only as long as that data is.
//
// The typed readers are [Image.Int], [Image.Uint], [Image.Float], [Image.AppendDecimal], [Image.DateTime], [Image.Duration],
// [Image.AppendUTF8], [Image.AppendBytes], [Image.Geometry] and [Image.AppendVector]. Each returns an error if the column
// is of another [Kind], if the cell is malformed, or if [Image.HasValue] is false. After an error, an Append method returns
// dst unchanged. The readers do not allocate, apart from a few rare cases: MariaDB's COMPRESSED columns, characters of three or
// four bytes in a character set that is not Unicode, and dates, blobs or very long numbers in the text of a selected cell.
type Image struct {
	table *Table
	plans []plan
	cells []cell
	// patched holds the JSON text of the documents that were rebuilt from a partial update.
	patched []byte
}

// cell is the value of one column in an Image.
type cell struct {
	data  []byte
	state cellState
}

type cellState uint8

const (
	cellAbsent cellState = iota // the image does not have the column
	cellNull                    // the value is SQL NULL
	cellRaw                     // data is as the server sent it, and the column's plan decodes it
	cellJSON                    // data is the JSON text of a document that was rebuilt from a partial update
)

// reset gives the image one cell for each plan. The caller must set every cell.
func (img *Image) reset(table *Table, plans []plan) {
	img.table = table
	img.plans = plans
	img.cells = slices.Grow(img.cells[:0], len(plans))[:len(plans)]
}

// Has reports whether the image holds column i. Under binlog_row_image=MINIMAL or NOBLOB, the server leaves columns out.
func (img *Image) Has(i int) bool {
	return i < len(img.cells) && img.cells[i].state != cellAbsent
}

// IsNull reports whether column i is SQL NULL, or a value that Maxwell treats as NULL, such as an ENUM's index 0.
// A JSON column that holds JSON's null is not NULL.
func (img *Image) IsNull(i int) bool {
	if !img.Has(i) {
		return false
	}
	if img.cells[i].state == cellNull {
		return true
	}
	treatAsNull := img.plans[i].treatAsNull
	return treatAsNull != nil && treatAsNull(img.cells[i].data)
}

// IsZeroDate reports whether column i is a DATE, DATETIME or TIMESTAMP whose digits are all zero.
func (img *Image) IsZeroDate(i int) bool {
	if !img.Has(i) || img.cells[i].state != cellRaw {
		return false
	}
	isZeroDate := img.plans[i].isZeroDate
	return isZeroDate != nil && isZeroDate(img.cells[i].data)
}

// SameRaw reports whether two images from one decoder have the same bytes for column i.
// Cells with different bytes can still give the same JSON.
func (img *Image) SameRaw(other *Image, i int) bool {
	if !img.Has(i) || !other.Has(i) {
		return img.Has(i) == other.Has(i)
	}
	a, b := &img.cells[i], &other.cells[i]
	return a.state == b.state && bytes.Equal(a.data, b.data)
}

// AppendJSON appends the value of column i as Maxwell writes it, or null if the image lacks the column.
// After an error, dst is returned unchanged.
func (img *Image) AppendJSON(dst []byte, i int) ([]byte, error) {
	if i >= len(img.cells) {
		return append(dst, "null"...), nil
	}
	cell := &img.cells[i]
	if cell.state == cellRaw {
		out, err := img.plans[i].writeJSON(dst, cell.data)
		if err != nil {
			return dst, img.table.columnError(i, err)
		}
		return out, nil
	}
	if cell.state == cellJSON {
		return append(dst, cell.data...), nil
	}
	return append(dst, "null"...), nil
}

// AppendText appends the text of column i that Maxwell hashes and filters on: a number as in JSON, a string without
// quotes or escapes, a SET as [x, y] and a document as JSON. It appends nothing for a column that is NULL or missing.
//
// For the value of a text column, apart from Maxwell's conventions, use [Image.AppendUTF8].
func (img *Image) AppendText(dst []byte, i int) ([]byte, error) {
	if !img.Has(i) || img.IsNull(i) {
		return dst, nil
	}
	out, err := img.AppendJSON(dst, i)
	if err != nil || img.plans[i].isDocument {
		return out, err
	}
	// The text is never longer than the JSON, so it can overwrite the JSON as that is read.
	unread := out[len(dst):]
	out = out[:len(dst)]
	for len(unread) > 0 {
		switch unread[0] {
		case '"':
			out, unread = appendUnquoted(out, unread)
		case ',':
			out = append(out, ", "...)
			unread = unread[1:]
		default:
			out = append(out, unread[0])
			unread = unread[1:]
		}
	}
	return out, nil
}
