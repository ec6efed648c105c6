package row

import (
	"bytes"
	"unicode/utf8"
)

// View returns the value of column i without a copy, if the server has sent it in a form that needs no decoding:
// bytes that need no padding, well-formed UTF-8, or a selected JSON document, spelled as the server prints it.
// Otherwise ok is false, and the caller must use [Image.AppendBytes] or [Image.AppendUTF8].
//
// The result points into the data that the image was read from, and must not be changed.
func (img *Image) View(i int) (value []byte, ok bool) {
	if !img.Has(i) || img.cells[i].state != cellRaw || img.plans[i].view == nil {
		return nil, false
	}
	value, ok = img.plans[i].view(img.cells[i].data)
	return value[:len(value):len(value)], ok // appending to the value cannot overwrite the next cell
}

// IsEmpty reports whether column i has a value that takes no bytes. Apart from an empty string,
// that is what the binlog has for a JSON or spatial column that is NOT NULL and was given no value.
func (img *Image) IsEmpty(i int) bool { return img.HasValue(i) && isEmpty(img.cells[i].data) }

func viewBytes(cell []byte) ([]byte, bool) { return cell, true }

func viewUTF8(cell []byte) ([]byte, bool) { return cell, utf8.Valid(cell) }

func viewJSONText(cell []byte) ([]byte, bool) {
	return viewUTF8(bytes.TrimPrefix(cell, []byte(opaqueMark)))
}
