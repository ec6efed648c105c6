// Package decode fills a program's own types with a table's rows. A row comes either as an image, from the binlog
// or a snapshot, or as a record of a mirror's topic.
//
// Both routes match fields to columns in the same way (fields.go), turn each cell into the same [value] (value.go), and
// store it with the same [converter] (convert.go). A record does not say what types its columns have, so the field's type
// and tag alone decide how a value is read. An image does say, and is refused wherever a record would be read differently.
//
// Reflection is used to plan. For each row, the converters write straight to the fields' addresses.
package decode

import (
	"fmt"
	"reflect"

	"heaviside/binlog/row"
)

// maxPlans limits how many shapes, and how many lists of member names, a decoder keeps plans for.
const maxPlans = 256

// Decoder decodes the rows of one table into keys of type K and values of type V. It is not safe for concurrent use.
// Nothing that it returns points into the data that it was given. After an error, the key or value may be partly set.
type Decoder[K comparable, V any] struct {
	keys   *keyType
	values *rowType

	shapes    map[*row.Table]*shapePlan
	lastShape *shapePlan

	records    recordReader
	recordKeys *recordKeyReader

	// cell and key are here so that they are not allocated for each row.
	cell value
	key  K
}

// New returns a decoder, or an error that says which part of K or V no column could fill.
//
// V is a struct, a pointer to one, or a map[string]any. K is a single value, or else a struct or an array for a composite key.
func New[K comparable, V any]() (*Decoder[K, V], error) {
	keys, err := newKeyType(reflect.TypeFor[K]())
	if err != nil {
		return nil, fmt.Errorf("key type %s: %w", reflect.TypeFor[K](), err)
	}
	values, err := newRowType(reflect.TypeFor[V](), columnTag)
	if err != nil {
		return nil, fmt.Errorf("row type %s: %w", reflect.TypeFor[V](), err)
	}
	d := &Decoder[K, V]{keys: keys, values: values, shapes: map[*row.Table]*shapePlan{}}
	d.Reset()
	return d, nil
}

// Reset forgets what earlier records have shown about the table. Call it before a topic is read again from its start.
func (d *Decoder[K, V]) Reset() {
	d.records = newRecordReader(d.values)
	d.recordKeys = newRecordKeyReader(d.keys)
}
