package decode

import (
	"bytes"
	"encoding/json"
	"reflect"
	"sync"
	"unsafe"

	"github.com/go-faster/jx"

	"heaviside/binlog/row"
)

// JSON decodes data exactly as encoding/json does, if that succeeds. Otherwise each value that encoding/json refuses
// is read as a column of a mirror's record is, such as 1 for a bool or "2024-03-09 08:05:00" for a time.Time.
// Either way, members match fields by encoding/json's rules, and null or a missing member leaves the zero value.
// It is safe for concurrent use.
func JSON[T any](data []byte) (T, error) {
	var standard T
	refusal := json.Unmarshal(data, &standard)
	if refusal == nil || !jx.Valid(data) {
		return standard, refusal
	}
	pool := lenientPool(reflect.TypeFor[T]())
	decoder := pool.Get().(*lenientDecoder)
	defer pool.Put(decoder)
	var lenient T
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

	// These are reused from call to call.
	cell      value
	remaining []int
	object    []byte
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

// decodeRow converts the members that encoding/json refuses, and leaves the others to it.
func (d *lenientDecoder) decodeRow(data []byte, into any, p unsafe.Pointer) error {
	plan, err := d.records.read(data)
	if err != nil {
		return err
	}
	d.remaining = d.remaining[:0]
	for column, m := range d.records.members {
		b := plan.bindingOf(column)
		if b == nil || !isSureRefusal(b.field.typ, m.raw) {
			d.remaining = append(d.remaining, column)
		} else if err := d.convert(p, b, m.raw); err != nil {
			return err
		}
	}
	if d.unmarshal(plan, d.remaining, into) == nil {
		return nil
	}
	// Only an attempt for each member shows which ones are refused.
	for i, column := range d.remaining {
		err := d.unmarshal(plan, d.remaining[i:i+1], into)
		if b := plan.bindingOf(column); err != nil && b != nil {
			err = d.convert(p, b, d.records.members[column].raw)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isSureRefusal recognises MySQL's booleans and dates, which are the usual reasons for a refusal.
func isSureRefusal(t reflect.Type, raw []byte) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch t {
	case reflect.TypeFor[bool]():
		return len(raw) == 1
	case timeType:
		return raw[0] == '"' && bytes.IndexByte(raw, 'T') < 0
	default:
		return false
	}
}

// unmarshal gives encoding/json an object with only these members of the latest record.
func (d *lenientDecoder) unmarshal(plan *recordPlan, columns []int, into any) error {
	object := append(d.object[:0], '{')
	for i, column := range columns {
		if i > 0 {
			object = append(object, ',')
		}
		object = append(row.AppendString(object, plan.names[column]), ':')
		object = append(object, d.records.members[column].raw...)
	}
	d.object = append(object, '}')
	return json.Unmarshal(d.object, into)
}

func (p *recordPlan) bindingOf(column int) *binding {
	for i := range p.bound {
		if p.bound[i].column == column {
			return &p.bound[i]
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
