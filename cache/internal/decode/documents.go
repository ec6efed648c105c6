package decode

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strconv"
	"unsafe"
)

// documentConverter fills a struct, map, slice or array with encoding/json. A SET and a VECTOR are JSON arrays.
// Text is read as the document that it spells, since many tables keep JSON in a text column.
func documentConverter(t reflect.Type) converter {
	// NULL gives the zero value, because a record cannot tell it from the document null, which encoding/json accepts.
	conv := converter{accepts: jsonColumn | textColumn, setNull: zeroer(t)}
	conv.set = func(p unsafe.Pointer, v *value) error {
		if v.kind == documentValue {
			return json.Unmarshal(v.data, emptied(t, p))
		}
		return json.Unmarshal(v.text(), emptied(t, p))
	}
	if t.Kind() == reflect.Slice || t.Kind() == reflect.Array {
		conv.accepts |= listColumn
	}
	return conv
}

// fromDocument adapts a converter to the option json. A string, which cannot hold NULL, gets the document null instead.
func fromDocument(inner converter, t reflect.Type) converter {
	conv := converter{setNull: inner.setNull, accepts: jsonColumn}
	conv.set = func(p unsafe.Pointer, v *value) error {
		v.data = v.json()
		v.kind = documentValue
		return inner.set(p, v)
	}
	if conv.setNull == nil && t.Kind() == reflect.String {
		conv.setNull = func(p unsafe.Pointer) error {
			*(*string)(p) = "null"
			return nil
		}
	}
	return conv
}

// rawMessageConverter keeps a document's JSON. A record cannot tell a text column from a document
// that is a single string, so a text column needs the option text.
func rawMessageConverter(opts options) converter {
	if opts.text || opts.binary {
		return converter{set: setBytes, setNull: setZero[[]byte], accepts: textColumn}
	}
	set := func(p unsafe.Pointer, v *value) error {
		*(*[]byte)(p) = bytes.Clone(v.json())
		return nil
	}
	return converter{set: set, setNull: setZero[[]byte], accepts: jsonColumn | listColumn | numberColumn}
}

var anyConverter = converter{
	set: func(p unsafe.Pointer, v *value) (err error) {
		*(*any)(p), err = toAny(v)
		return err
	},
	setNull: setZero[any],
	accepts: everyColumn,
}

// toAny returns a value as an int64, a uint64, a json.Number, a string, or what encoding/json makes of a document.
func toAny(v *value) (result any, err error) {
	switch v.kind {
	case nullValue:
		return nil, nil
	case integerValue:
		return v.integer, nil
	case numberValue:
		if bytes.ContainsAny(v.data, ".Ee") {
			return json.Number(v.text()), nil
		}
		if unsigned, err := strconv.ParseUint(view(v.data), 10, 64); err == nil {
			return unsigned, nil
		}
		return json.Number(v.data), nil
	case bytesValue:
		return bytes.Clone(v.data), nil
	case documentValue:
		decoder := json.NewDecoder(bytes.NewReader(v.data))
		decoder.UseNumber()
		err = decoder.Decode(&result)
		return result, err
	default:
		return string(v.data), nil
	}
}
