package decode

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"
	"reflect"
	"unsafe"

	"github.com/go-faster/jx"
)

// RecordKey decodes the key of a mirror's record, which is the bare value of one column or a JSON array of several.
// value is the record's row. A key struct needs it, because only the row has the names of the columns.
func (d *Decoder[K, V]) RecordKey(key, value []byte) (K, error) {
	err := d.recordKeys.split(key)
	if err == nil && d.keys.byName {
		err = d.recordKeys.learnOrder(value, &d.cell)
	}
	if err == nil {
		err = d.recordKeys.fill(unsafe.Pointer(&d.key), &d.cell)
	}
	if err != nil {
		var zero K
		return zero, fmt.Errorf("the key %.200s does not fit key type %s: %w", key, d.keys.typ, err)
	}
	return d.key, nil
}

// DeletedKey decodes the key of a tombstone. ok is false if [Decoder.RecordKey] cannot have accepted that key,
// so that there is no row to delete.
func (d *Decoder[K, V]) DeletedKey(key []byte) (deleted K, ok bool) {
	if d.recordKeys.split(key) != nil || d.recordKeys.fill(unsafe.Pointer(&d.key), &d.cell) != nil {
		return deleted, false
	}
	return d.key, true
}

// recordKeyReader reads the keys of records.
//
// A key lists values without names, and a struct's fields may be in any order. So the reader learns the order by comparing
// each key with its row. While several orders agree with every row so far, as when all keys are like [1,1], any of them
// decodes those rows' keys correctly, and gives any other key a result that none of those rows has.
type recordKeyReader struct {
	target *keyType
	rows   recordReader
	parser jx.Decoder
	// elements has the values of the latest key: each as JSON, or the only one bare.
	elements [][]byte

	// possible has, for each field, a bit for each position in the key that has always held the field's column.
	possible []uint64
	// positions has the position that each field is read from.
	positions []int
}

func newRecordKeyReader(target *keyType) *recordKeyReader {
	r := &recordKeyReader{target: target, rows: newRecordReader(target.rowType)}
	for i := range target.fields {
		r.possible = append(r.possible, 1<<len(target.fields)-1)
		r.positions = append(r.positions, i)
	}
	return r
}

func (r *recordKeyReader) isBare() bool { return len(r.positions) == 1 }

func (r *recordKeyReader) split(key []byte) error {
	r.elements = r.elements[:0]
	if r.isBare() {
		r.elements = append(r.elements, key)
		return nil
	}
	r.parser.ResetBytes(key)
	if r.parser.Next() != jx.Array {
		return errors.New("the primary key has only one column")
	}
	err := r.parser.Arr(func(parser *jx.Decoder) error {
		raw, err := parser.Raw()
		r.elements = append(r.elements, bytes.TrimSpace(raw))
		return err
	})
	if err != nil {
		return err
	}
	if len(r.elements) != len(r.positions) {
		return fmt.Errorf("the primary key has %d columns", len(r.elements))
	}
	return expectEnd(&r.parser)
}

// learnOrder rules out the positions at which the latest key differs from each field's column in the row.
func (r *recordKeyReader) learnOrder(record []byte, cell *value) error {
	plan, err := r.rows.read(record)
	if err != nil {
		return err
	}
	if len(plan.unbound) > 0 {
		return fmt.Errorf("no column matches field %s; the row has %s", plan.unbound[0].path, listNames(plan.names))
	}
	var taken uint64
	for i, b := range plan.bound {
		matching, err := r.positionsOf(r.rows.members[b.column].raw, cell)
		if err != nil {
			return err
		}
		free := r.possible[i] & matching &^ taken
		if free == 0 {
			return fmt.Errorf("field %s matches column %q, which is not in the primary key, or the primary key has changed", b.field.path, b.name)
		}
		r.possible[i] &= matching
		r.positions[i] = bits.TrailingZeros64(free)
		taken |= 1 << r.positions[i]
	}
	return nil
}

// positionsOf returns a bit for each position at which the latest key has this JSON value.
func (r *recordKeyReader) positionsOf(raw []byte, cell *value) (positions uint64, err error) {
	if r.isBare() && raw[0] == '"' {
		err = cell.setQuoted(raw)
		raw = cell.data
	}
	for position, element := range r.elements {
		if bytes.Equal(element, raw) {
			positions |= 1 << position
		}
	}
	return positions, err
}

// fill stores the latest key at p.
func (r *recordKeyReader) fill(p unsafe.Pointer, cell *value) error {
	for i, f := range r.target.fields {
		element := r.elements[r.positions[i]]
		if r.isBare() {
			r.setBare(cell, element, f.typ)
		} else if err := cell.setJSON(element); err != nil {
			return err
		}
		if err := f.convert(p, cell); err != nil {
			return fmt.Errorf("%s does not fit %s: %w", cell, f, err)
		}
	}
	return nil
}

// setBare reads a key that has no quotes to say whether it is text. It is a number if it looks like one and t could hold one.
func (r *recordKeyReader) setBare(cell *value, key []byte, t reflect.Type) {
	cell.kind, cell.data = textValue, key
	if t.Kind() == reflect.String || t.Kind() == reflect.Array {
		return
	}
	if integer, ok := parseInteger(key); ok {
		cell.kind, cell.integer = integerValue, integer
		return
	}
	r.parser.ResetBytes(key)
	if r.parser.Next() == jx.Number && !bytes.ContainsAny(key, " :") && r.parser.Validate() == nil {
		cell.kind = numberValue
	}
}
