package maxwell

import (
	"heaviside/binlog/format"
	"heaviside/binlog/row"
)

const null = "null"

// column reads one column's values.
type column struct {
	index int
	name  string
	// member is what precedes the value in an object: `,"name":`.
	member []byte
	// nullZero makes a zero date null.
	nullZero bool
}

// isNull reports whether the value is null; a JSON document that is null is not.
// A nil image gives null.
func (c *column) isNull(img *row.Image) bool {
	return img == nil || img.IsNull(c.index) || c.nullZero && img.IsZeroDate(c.index)
}

func (c *column) appendJSON(dst []byte, img *row.Image) ([]byte, error) {
	if c.isNull(img) {
		return append(dst, null...), nil
	}
	return img.AppendJSON(dst, c.index)
}

// appendText appends the value's text, or nothing for a null.
func (c *column) appendText(dst []byte, img *row.Image) ([]byte, error) {
	if c.isNull(img) {
		return dst, nil
	}
	return img.AppendText(dst, c.index)
}

// imagesOf returns the images behind the fields "data" and "old". Maxwell puts a deleted row in "data".
func imagesOf(change *format.Change) (data, old *row.Image) {
	if change.After == nil {
		return change.Before, nil
	}
	return change.After, change.Before
}
