package decode

import (
	"bytes"
	"database/sql"
	"encoding"
	"encoding/json"
	"reflect"
	"time"
	"unsafe"
)

// This file has the converters for types that decode themselves.

var (
	scannerType           = reflect.TypeFor[sql.Scanner]()
	textUnmarshalerType   = reflect.TypeFor[encoding.TextUnmarshaler]()
	binaryUnmarshalerType = reflect.TypeFor[encoding.BinaryUnmarshaler]()
	jsonUnmarshalerType   = reflect.TypeFor[json.Unmarshaler]()
)

func implements(t, iface reflect.Type) bool { return reflect.PointerTo(t).Implements(iface) }

func isUnmarshaler(t reflect.Type) bool {
	return implements(t, textUnmarshalerType) || implements(t, jsonUnmarshalerType)
}

// emptied sets the variable of type t at p to zero, and returns a pointer to it.
// A method then cannot write to memory that the variable shared with an older row.
func emptied(t reflect.Type, p unsafe.Pointer) any {
	pointer := reflect.NewAt(t, p)
	pointer.Elem().SetZero()
	return pointer.Interface()
}

// holdsTime reports whether t is made from a time.Time, as the many variants of sql.NullTime are.
func holdsTime(t reflect.Type) bool {
	if t.Kind() != reflect.Struct {
		return false
	}
	if t.ConvertibleTo(timeType) {
		return true
	}
	for field := range t.Fields() {
		if holdsTime(field.Type) || field.Type == reflect.PointerTo(timeType) {
			return true
		}
	}
	return false
}

// scannerConverter gives Scan what MySQL's driver would: nil, an int64 or bytes. A type that holds a time gets a date as a time.Time.
func scannerConverter(t reflect.Type, opts options) converter {
	wantsTime, isByteArray := holdsTime(t), isBytes(t, reflect.Array) && !opts.binary
	scan := func(p unsafe.Pointer, source any) error { return emptied(t, p).(sql.Scanner).Scan(source) }
	set := func(p unsafe.Pointer, v *value) error {
		if v.kind == integerValue {
			return scan(p, v.integer)
		}
		if wantsTime {
			if parsed, ok := parseTime(v); ok {
				return scan(p, parsed)
			}
		}
		if isByteArray {
			decodeIfBase64Of(t.Len(), v)
			if v.kind == bytesValue && len(v.data) != t.Len() {
				return errLength
			}
		}
		// Scan ought to copy the bytes. One that does not would see them change under the map's readers.
		return scan(p, append([]byte{}, v.text()...))
	}
	conv := converter{set: set, setNull: func(p unsafe.Pointer) error { return scan(p, nil) }, accepts: textualColumns}
	if isByteArray {
		conv.accepts |= binaryColumn
	}
	return conv
}

// unmarshalerConverter calls UnmarshalText or UnmarshalJSON. Those are often written for an API and not for a database.
// So if the method refuses a date, it is offered RFC 3339, and if it refuses an integer, the underlying type takes it.
func unmarshalerConverter(t reflect.Type) converter {
	unmarshal := unmarshalSetter(t)
	wantsTime := holdsTime(t)
	underlying, isScalar := scalarConverters[t.Kind()]
	conv := converter{accepts: textualColumns | listColumn}
	conv.set = func(p unsafe.Pointer, v *value) error {
		err := unmarshal(p, v)
		if err == nil {
			return nil
		}
		if isScalar && v.kind == integerValue && t.Kind() != reflect.String {
			return underlying.set(p, v)
		}
		if parsed, ok := parseTime(v); ok && wantsTime {
			return unmarshal(p, &value{kind: textValue, data: parsed.AppendFormat(nil, time.RFC3339Nano)})
		}
		return err
	}
	switch t.Kind() {
	case reflect.Map, reflect.Slice:
		conv.setNull = zeroer(t)
	}
	return conv
}

func unmarshalSetter(t reflect.Type) setter {
	hasText, hasJSON := implements(t, textUnmarshalerType), implements(t, jsonUnmarshalerType)
	return func(p unsafe.Pointer, v *value) error {
		if hasText && (!hasJSON || v.kind != documentValue) {
			return emptied(t, p).(encoding.TextUnmarshaler).UnmarshalText(v.text())
		}
		err := emptied(t, p).(json.Unmarshaler).UnmarshalJSON(v.json())
		if err != nil && v.kind == textValue && json.Valid(v.data) {
			// The document is in a text column.
			return emptied(t, p).(json.Unmarshaler).UnmarshalJSON(bytes.TrimSpace(v.data))
		}
		return err
	}
}

func binaryUnmarshalerConverter(t reflect.Type) converter {
	return converter{set: func(p unsafe.Pointer, v *value) error {
		return emptied(t, p).(encoding.BinaryUnmarshaler).UnmarshalBinary(v.text())
	}}
}
