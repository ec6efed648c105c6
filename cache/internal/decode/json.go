package decode

import (
	"bytes"
	"encoding/json"
	"reflect"
	"sync"
	"unsafe"

	"heaviside/binlog/row"
)

// JSON decodes data exactly as encoding/json does, if that succeeds. Otherwise each value that encoding/json refuses
// is read as a column of a mirror's record is, such as 1 for a bool or "2024-03-09 08:05:00" for a time.Time.
// Either way, members match fields by encoding/json's rules, and null or a missing member leaves the zero value.
// It is safe for concurrent use.
func JSON[T any](data []byte) (T, error) {
	var standard, lenient T
	refusal := json.Unmarshal(data, &standard)
	if refusal == nil || !json.Valid(data) {
		return standard, refusal
	}
	pool := lenientPool(reflect.TypeFor[T]())
	decoder := pool.Get().(*lenientDecoder)
	defer pool.Put(decoder)
	err := decoder.decode(bytes.TrimSpace(data), &lenient, refusal)
	return lenient, err
}

// lenientPools has a *sync.Pool of lenientDecoders for each reflect.Type.
var lenientPools sync.Map

func lenientPool(t reflect.Type) *sync.Pool {
	pool, ok := lenientPools.Load(t)
	if !ok {
		pool, _ = lenientPools.LoadOrStore(t, &sync.Pool{New: func() any { return newLenientDecoder(t) }})
	}
	return pool.(*sync.Pool)
}

// lenientDecoder decodes the JSON that encoding/json has refused for one type.
type lenientDecoder struct {
	// records has a target if the type is a row. Otherwise whole converts the value, if anything can.
	records recordReader
	whole   converter
	cell    value
	object  []byte
}

func newLenientDecoder(t reflect.Type) *lenientDecoder {
	d := &lenientDecoder{}
	if isPlainStruct(t) || (t.Kind() == reflect.Pointer && isPlainStruct(t.Elem())) {
		if target, err := newRowType(t, lenientTag); err == nil {
			d.records = newRecordReader(target)
		}
	} else {
		d.whole, _ = converterOf(t, options{})
	}
	return d
}

// lenientTag leaves to encoding/json the fields that no converter can fill.
func lenientTag(structField reflect.StructField) (tag, error) {
	result, _ := jsonTag(structField)
	_, err := converterOf(structField.Type, options{})
	result.skip = result.skip || err != nil || (!structField.IsExported() && !structField.Anonymous)
	return result, nil
}

// decode fills the zero value that into points to. It returns refusal if it can do no better than encoding/json.
func (d *lenientDecoder) decode(data []byte, into any, refusal error) error {
	p := reflect.ValueOf(into).UnsafePointer()
	switch {
	case d.records.target != nil && data[0] == '{':
		return d.decodeRow(data, into, p)
	case d.whole.set != nil && d.cell.setJSON(data) == nil && d.cell.kind != nullValue && d.whole.set(p, &d.cell) == nil:
		return nil
	default:
		return refusal
	}
}

// decodeRow offers encoding/json one member at a time, and converts those that it refuses.
func (d *lenientDecoder) decodeRow(data []byte, into any, p unsafe.Pointer) error {
	plan, err := d.records.read(data)
	if err != nil {
		return err
	}
	for column, m := range d.records.members {
		d.object = row.AppendString(append(d.object[:0], '{'), plan.names[column])
		d.object = append(append(append(d.object, ':'), m.raw...), '}')
		err := json.Unmarshal(d.object, into)
		for i := 0; err != nil && i < len(plan.bound); i++ {
			if plan.bound[i].column == column {
				err = d.convert(p, &plan.bound[i], m.raw)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *lenientDecoder) convert(p unsafe.Pointer, b *binding, raw []byte) error {
	if err := d.cell.setJSON(raw); err != nil {
		return err
	}
	d.records.target.open(p, 0)
	return d.records.target.store(b, &d.cell)
}
