package decode

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"heaviside/binlog/row"
)

// shapePlan says how to read the images of one table shape.
type shapePlan struct {
	shape       *row.Table
	key, values []imageBinding
	err         error
}

type imageBinding struct {
	binding
	read cellReader
}

// Check returns an error if the table's rows cannot be decoded, whatever their values: if a field has no column or
// the wrong type for it, if the key does not fit the primary key, or if there is no primary key.
// A shape must not change once the decoder has seen it.
func (d *Decoder[K, V]) Check(shape *row.Table) error { return d.planOf(shape).err }

// Reads reports whether a field of the value takes a column of this shape.
func (d *Decoder[K, V]) Reads(shape *row.Table, column int) bool {
	return slices.ContainsFunc(d.planOf(shape).values, func(b imageBinding) bool { return b.column == column })
}

// ImageKey sets those parts of the key whose columns the image has.
func (d *Decoder[K, V]) ImageKey(shape *row.Table, img *row.Image, key *K) error {
	plan := d.planOf(shape)
	if plan.err != nil {
		return plan.err
	}
	return fill(d.keys.rowType, unsafe.Pointer(key), plan.key, img, &d.cell)
}

// Image sets the fields whose columns the image has. It never writes through a pointer, slice or map that is already in *value.
func (d *Decoder[K, V]) Image(shape *row.Table, img *row.Image, value *V) error {
	plan := d.planOf(shape)
	if plan.err != nil {
		return plan.err
	}
	return fill(d.values, unsafe.Pointer(value), plan.values, img, &d.cell)
}

func fill(target *rowType, p unsafe.Pointer, bindings []imageBinding, img *row.Image, cell *value) error {
	target.open(p, len(bindings))
	for i := range bindings {
		b := &bindings[i]
		if !img.Has(b.column) {
			continue
		}
		if img.IsNull(b.column) {
			cell.kind = nullValue
		} else if err := b.read(img, b.column, cell); err != nil {
			return err
		}
		if err := target.store(&b.binding, cell); err != nil {
			return err
		}
	}
	return nil
}

func (d *Decoder[K, V]) planOf(shape *row.Table) *shapePlan {
	if d.lastShape != nil && d.lastShape.shape == shape {
		return d.lastShape
	}
	plan := d.shapes[shape]
	if plan == nil {
		if len(d.shapes) >= maxPlans {
			clear(d.shapes)
		}
		plan = &shapePlan{shape: shape}
		plan.key, plan.err = d.keys.plan(shape)
		if plan.err == nil {
			plan.values, plan.err = planValues(d.values, shape)
		}
		d.shapes[shape] = plan
	}
	d.lastShape = plan
	return plan
}

func planValues(target *rowType, shape *row.Table) ([]imageBinding, error) {
	names := make([]string, len(shape.Columns))
	for i := range shape.Columns {
		if !shape.Columns[i].Hidden {
			names[i] = shape.Columns[i].Name
		}
	}
	bound, unbound, err := target.bind(names)
	if err != nil {
		return nil, err
	}
	for _, f := range unbound {
		if !f.optional {
			return nil, fmt.Errorf("no column matches field %s; the table has %s. %s", f.path, listNames(names), noColumnAdvice)
		}
	}
	return withReaders(bound, shape)
}

func listNames(names []string) string {
	visible := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "" })
	return "(" + strings.Join(visible, ", ") + ")"
}

// withReaders checks each field's type against its column's, and chooses how to read the column.
func withReaders(bound []binding, shape *row.Table) ([]imageBinding, error) {
	result := make([]imageBinding, len(bound))
	for i, b := range bound {
		kind := shape.Columns[b.column].Kind()
		class := classOf(kind)
		if b.field.accepts&class == 0 {
			return nil, fmt.Errorf("column %q, of type %s, does not fit %s: %s", b.name, kind, b.field, adviceFor[class])
		}
		result[i] = imageBinding{binding: b, read: readerOf(kind, b.field)}
	}
	return result, nil
}

// A cellReader reads a column that is not NULL, and gives the value that the column's JSON in a record would give.
type cellReader func(img *row.Image, column int, v *value) error

// readerOf returns readJSON, or a shorter way to the same result.
func readerOf(kind row.Kind, f *field) cellReader {
	switch {
	case kind == row.KindInt || kind == row.KindYear:
		return readInt
	case kind == row.KindUint || kind == row.KindBit:
		return readUint
	case kind == row.KindText || kind == row.KindEnum:
		return readText
	case kind == row.KindBytes && f.accepts != everyColumn: // a field of type any gets base64
		return readBytes
	default:
		return readJSON
	}
}

func readJSON(img *row.Image, column int, v *value) (err error) {
	v.buffer, err = img.AppendJSON(v.buffer[:0], column)
	if err != nil {
		return err
	}
	return v.setJSON(bytes.TrimSpace(v.buffer)) // MariaDB keeps the white space around a document
}

func readInt(img *row.Image, column int, v *value) (err error) {
	v.kind = integerValue
	v.integer, err = img.Int(column)
	return err
}

func readUint(img *row.Image, column int, v *value) error {
	unsigned, err := img.Uint(column)
	v.kind, v.integer = integerValue, int64(unsigned)
	if unsigned > math.MaxInt64 {
		v.buffer = strconv.AppendUint(v.buffer[:0], unsigned, 10)
		v.kind, v.data = numberValue, v.buffer
	}
	return err
}

func readText(img *row.Image, column int, v *value) (err error) {
	v.buffer, err = img.AppendUTF8(v.buffer[:0], column)
	v.kind, v.data = textValue, v.buffer
	return err
}

func readBytes(img *row.Image, column int, v *value) (err error) {
	v.buffer, err = img.AppendBytes(v.buffer[:0], column)
	v.kind, v.data = bytesValue, v.buffer
	return err
}
