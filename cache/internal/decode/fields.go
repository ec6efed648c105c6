package decode

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"unsafe"
)

// field is a place in a row or a key that one column fills.
type field struct {
	tag
	converter
	// path names the field in messages, as in Item.Price.
	path string
	typ  reflect.Type
	// The field lies at offset in the struct that the rowType's bases[base] points to.
	base   int
	offset uintptr
	// depth counts the embedded structs that the field is in.
	depth int
}

const noColumnAdvice = `Name the column in a db tag, or add db:"-" or db:",optional"`

var errNull = errors.New(`use a pointer or an sql.Null type, or add the tag db:",nullzero" to get the zero value`)

// convert sets the field in the struct at base.
func (f *field) convert(base unsafe.Pointer, v *value) error {
	p := unsafe.Add(base, f.offset)
	switch {
	case v.kind != nullValue:
		return f.set(p, v)
	case f.setNull != nil:
		return f.setNull(p)
	default:
		return errNull
	}
}

func (f *field) String() string { return fmt.Sprintf("%s (%s)", f.path, f.typ) }

// tag says which column a field wants, and how to read it.
type tag struct {
	options
	// name is the column's name, or the Go field's if no tag gives one.
	name string
	// named reports that a tag gives the name.
	named bool
	// exact requires the name's underscores to match too. Letter case never matters, as in MySQL.
	exact bool
	skip  bool
}

// A tagReader reads a struct field's tags.
type tagReader func(reflect.StructField) (tag, error)

// columnTag takes the name from the db tag, or else from the json tag, or else from the field.
func columnTag(structField reflect.StructField) (tag, error) {
	result, _ := jsonTag(structField)
	result.exact = false
	result.skip = false // json:"-" hides a field from an API, and says nothing about its column.
	text, ok := structField.Tag.Lookup("db")
	if !ok {
		return result, nil
	}
	result.skip = text == "-"
	name, words, _ := strings.Cut(text, ",")
	if name != "" {
		result.name, result.named, result.exact = name, true, true
	}
	for word := range strings.SplitSeq(words, ",") {
		switch word {
		case "nullzero":
			result.nullZero = true
		case "optional":
			result.optional = true
		case "binary":
			result.binary = true
		case "text":
			result.text = true
		case "json":
			result.json = true
		case "", "omitempty": // other libraries use omitempty when they write rows
		default:
			return tag{}, fmt.Errorf("the db tag has the option %q; the options are nullzero, optional, binary, text and json", word)
		}
	}
	if result.binary && result.text {
		return tag{}, errors.New("the db tag has both binary and text")
	}
	if result.json && (result.binary || result.text) {
		return tag{}, errors.New("the db tag has json beside binary or text")
	}
	return result, nil
}

// jsonTag names a field as encoding/json does.
func jsonTag(structField reflect.StructField) (tag, error) {
	text := structField.Tag.Get("json")
	result := tag{name: structField.Name, exact: true, skip: text == "-"}
	if name, _, _ := strings.Cut(text, ","); name != "" && !result.skip {
		result.name, result.named = name, true
	}
	return result, nil
}

// find returns the index of the tag's column among the names, or -1. A name that matches with its underscores is preferred.
func (t *tag) find(names []string) (int, error) {
	for i, name := range names {
		if strings.EqualFold(name, t.name) {
			return i, nil
		}
	}
	found := -1
	for i, name := range names {
		if t.exact || !equalWithoutUnderscores(name, t.name) {
			continue
		}
		if found >= 0 {
			return -1, fmt.Errorf("it matches both column %q and column %q; name one in a db tag", names[found], name)
		}
		found = i
	}
	return found, nil
}

func equalWithoutUnderscores(a, b string) bool {
	return strings.EqualFold(strings.ReplaceAll(a, "_", ""), strings.ReplaceAll(b, "_", ""))
}
