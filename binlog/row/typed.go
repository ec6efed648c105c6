package row

import (
	"errors"
	"fmt"
	"time"
)

// ErrNoValue means that a typed reader was called for a column that is NULL or is not in the image.
var ErrNoValue = errors.New("the value is NULL, or is not in the row image")

// HasValue reports whether the image holds column i and the column is not SQL NULL. A typed reader needs both.
//
// Unlike [Image.IsNull], it follows SQL and not Maxwell: an ENUM's index 0 and an empty geometry are values.
func (img *Image) HasValue(i int) bool {
	return img.Has(i) && img.cells[i].state != cellNull
}

// Int reads a column of [KindInt] or [KindYear]. The year 0000 is 0.
func (img *Image) Int(i int) (int64, error) {
	return readTyped(img, i, "Int", img.planOf(i).readInt)
}

// Uint reads a column of [KindUint] or [KindBit].
//
// It also reads the number behind an ENUM or SET. For [KindEnum] that is the label's index, counted from 1, or 0 for the
// invalid value. For [KindSet] it is a mask whose lowest bit stands for the first label.
func (img *Image) Uint(i int) (uint64, error) {
	return readTyped(img, i, "Uint", img.planOf(i).readUint)
}

// Float reads a column of [KindFloat] or [KindDouble]. A FLOAT is widened exactly, so converting it to float32 loses nothing.
func (img *Image) Float(i int) (float64, error) {
	return readTyped(img, i, "Float", img.planOf(i).readFloat)
}

// AppendDecimal appends the exact value of a column of [KindDecimal], such as -0.50.
// There is never an exponent, and the number of digits after the point is always the column's scale.
func (img *Image) AppendDecimal(dst []byte, i int) ([]byte, error) {
	return appendTyped(img, dst, i, "AppendDecimal", img.planOf(i).appendDecimal)
}

// DateTime reads a column of [KindDate], [KindDatetime] or [KindTimestamp]. A TIMESTAMP is in UTC.
func (img *Image) DateTime(i int) (DateTime, error) {
	return readTyped(img, i, "DateTime", img.planOf(i).readDateTime)
}

// Duration reads a column of [KindTime], which may be negative or longer than a day.
func (img *Image) Duration(i int) (time.Duration, error) {
	value, err := readTyped(img, i, "Duration", img.planOf(i).readTime)
	return value.duration(), err
}

// AppendUTF8 appends the value of a column as well-formed UTF-8, with no quotes or escapes:
//
//   - [KindText] is converted from the column's character set. A byte that is not valid there becomes U+FFFD.
//   - [KindEnum] gives the label, or nothing for the invalid value.
//   - [KindSet] gives the labels, joined by commas. The server allows no comma inside a label.
//   - [KindJSON] gives the document. MySQL's is compact, and MariaDB's is the text that was stored.
//   - [KindUUID] and [KindInet] give the text that MariaDB prints.
func (img *Image) AppendUTF8(dst []byte, i int) ([]byte, error) {
	if img.Has(i) && img.cells[i].state == cellJSON {
		return append(dst, img.cells[i].data...), nil
	}
	return appendTyped(img, dst, i, "AppendUTF8", img.planOf(i).appendUTF8)
}

// AppendBytes appends the value of a column of [KindBytes]. A BINARY(n) always gives n bytes.
func (img *Image) AppendBytes(dst []byte, i int) ([]byte, error) {
	return appendTyped(img, dst, i, "AppendBytes", img.planOf(i).appendBytes)
}

// Geometry reads a column of [KindGeometry]. The result's WKB points into the data that the image was read from.
func (img *Image) Geometry(i int) (Geometry, error) {
	return readTyped(img, i, "Geometry", img.planOf(i).readGeometry)
}

// AppendVector appends the elements of a column of [KindVector].
func (img *Image) AppendVector(dst []float32, i int) ([]float32, error) {
	return appendTyped(img, dst, i, "AppendVector", img.planOf(i).appendVector)
}

// noPlan has no readers. It stands for the plan of a column that an image does not have.
var noPlan plan

func (img *Image) planOf(i int) *plan {
	if i >= len(img.plans) {
		return &noPlan
	}
	return &img.plans[i]
}

// readTyped applies read, which is nil if the column is of another kind, to cell i.
func readTyped[T any](img *Image, i int, method string, read func(cell []byte) (T, error)) (T, error) {
	var zero T
	if read == nil || !img.HasValue(i) {
		return zero, img.unreadableError(i, method)
	}
	value, err := read(img.cells[i].data)
	if err != nil {
		return zero, img.table.columnError(i, err)
	}
	return value, nil
}

// appendTyped is readTyped for the readers that append to a buffer.
func appendTyped[T any](img *Image, dst []T, i int, method string, appendCell func(dst []T, cell []byte) ([]T, error)) ([]T, error) {
	if appendCell == nil || !img.HasValue(i) {
		return dst, img.unreadableError(i, method)
	}
	out, err := appendCell(dst, img.cells[i].data)
	if err != nil {
		return dst, img.table.columnError(i, err)
	}
	return out, nil
}

// unreadableError explains why the named method cannot read column i.
func (img *Image) unreadableError(i int, method string) error {
	switch {
	case i >= len(img.cells):
		return ErrNoValue
	case !img.HasValue(i):
		return img.table.columnError(i, ErrNoValue)
	default:
		return img.table.columnError(i, fmt.Errorf("%s cannot read a column of kind %s", method, img.table.Columns[i].Kind()))
	}
}
