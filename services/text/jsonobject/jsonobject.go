// Package jsonobject reads and writes JSON objects. The values that a program does not set keep their spelling.
package jsonobject

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/go-faster/jx"
)

// Object has the members of a JSON object. Each value is valid JSON, with no space around it.
type Object map[string]json.RawMessage

// Parse returns the members of a JSON object, and an error for any other JSON value.
// Of members with the same name, the last one counts. The values point into data, which must be valid UTF-8.
func Parse(data []byte) (Object, error) {
	object := Object{}
	decoder := jx.GetDecoder()
	defer jx.PutDecoder(decoder)
	decoder.ResetBytes(data)
	err := decoder.Obj(func(d *jx.Decoder, name string) error {
		value, err := d.Raw()
		object[name] = bytes.TrimSpace(value)
		return err
	})
	if err != nil || !errors.Is(decoder.Skip(), io.EOF) {
		return nil, explain(data)
	}
	return object, nil
}

// explain says why data is not an object. Package jx parses faster, but encoding/json has the clearer errors.
func explain(data []byte) error {
	err := json.Unmarshal(data, new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("malformed JSON at byte %d: %w", syntax.Offset, err)
	}
	return errors.New("the JSON must be one object, in braces")
}

// Marshal returns the object on one line, with its members in the order of their names.
func (o Object) Marshal() []byte {
	size := len("{}")
	for name, value := range o {
		size += len(name) + len(value) + len(`"":,`)
	}
	out := jx.Writer{Buf: make([]byte, 0, size)}
	out.ObjStart()
	for i, name := range slices.Sorted(maps.Keys(o)) {
		if i > 0 {
			out.Comma()
		}
		out.FieldStart(name)
		out.Raw(compact(o[name]))
	}
	out.ObjEnd()
	return out.Buf
}

func compact(value json.RawMessage) json.RawMessage {
	if value[0] != '{' && value[0] != '[' {
		return value
	}
	var out bytes.Buffer
	_ = json.Compact(&out, value) // The value is valid.
	return out.Bytes()
}

// String returns a text as a JSON string. Unlike json.Marshal, it does not escape <, > and &.
func String(text string) json.RawMessage {
	out := jx.Writer{Buf: make([]byte, 0, len(text)+len(`""`))}
	out.Str(text)
	return out.Buf
}

// Scalar returns the text of a string or a number, so 123 and "123" give the same. Null and a missing value give "".
// ok is false for a value of any other type.
func Scalar(value json.RawMessage) (text string, ok bool) {
	if len(value) == 0 {
		return "", true
	}
	switch value[0] {
	case '{', '[', 't', 'f':
		return "", false
	case 'n':
		return "", true
	case '"':
		if bytes.IndexByte(value, '\\') < 0 {
			return string(value[1 : len(value)-1]), true
		}
		_ = json.Unmarshal(value, &text) // The value is valid.
		return text, true
	default:
		return string(value), true
	}
}
