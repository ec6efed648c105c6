package decode

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"
	"unsafe"

	"github.com/google/uuid"
)

// A setter stores a value that is not NULL in the variable at p. It replaces the variable, and never
// writes through a pointer, slice or map in it, since readers may share those.
type setter func(p unsafe.Pointer, v *value) error

// A converter stores values in variables of one Go type.
type converter struct {
	set setter
	// setNull is nil if the type cannot hold NULL.
	setNull func(p unsafe.Pointer) error
	// accepts has the columns that give the same result from an image as from a record.
	accepts columnClass
}

// options are the words that may follow the name in a db tag.
type options struct {
	// nullZero stores the zero value for NULL.
	nullZero bool
	// optional does that too, and also allows the column not to exist.
	optional bool
	// binary and text say which kind of column a field has, where its type suggests the other.
	binary, text bool
	// json reads a JSON column as its JSON text, even if the document is a single string, a number or null.
	json bool
}

var (
	timeType       = reflect.TypeFor[time.Time]()
	durationType   = reflect.TypeFor[time.Duration]()
	uuidType       = reflect.TypeFor[uuid.UUID]()
	nullUUIDType   = reflect.TypeFor[uuid.NullUUID]()
	rawMessageType = reflect.TypeFor[json.RawMessage]()
)

// newConverter returns the converter for a field of type t.
func newConverter(t reflect.Type, opts options) (converter, error) {
	conv, err := converterOf(t, opts)
	if err != nil {
		return converter{}, err
	}
	if opts.nullZero || opts.optional {
		conv.setNull = zeroer(t)
	}
	if opts.binary {
		conv = fromBinary(conv)
	}
	if opts.json {
		conv = fromDocument(conv, t)
	}
	return conv, nil
}

func converterOf(t reflect.Type, opts options) (converter, error) {
	switch {
	case t.Kind() == reflect.Pointer:
		return pointerConverter(t, opts)
	case isNullWrapper(t):
		return nullWrapperConverter(t, opts)
	case t == timeType:
		return timeConverter, nil
	case t == durationType:
		return durationConverter, nil
	case t == uuidType:
		return byteArrayConverter(t, opts), nil
	case t == rawMessageType:
		return rawMessageConverter(opts), nil
	case implements(t, scannerType):
		return scannerConverter(t, opts), nil
	case isUnmarshaler(t) && !opts.binary:
		return unmarshalerConverter(t), nil
	case implements(t, binaryUnmarshalerType) && opts.binary:
		return binaryUnmarshalerConverter(t), nil
	default:
		return kindConverter(t, opts)
	}
}

// kindConverter returns the converter for t's underlying type, whatever methods t has.
func kindConverter(t reflect.Type, opts options) (converter, error) {
	if conv, ok := scalarConverters[t.Kind()]; ok {
		return conv, nil
	}
	switch kind := t.Kind(); {
	case isBytes(t, reflect.Slice):
		return byteSliceConverter(opts), nil
	case isBytes(t, reflect.Array):
		return byteArrayConverter(t, opts), nil
	case kind == reflect.Struct && t.ConvertibleTo(timeType):
		return timeConverter, nil
	case kind == reflect.Interface && t.NumMethod() == 0:
		return anyConverter, nil
	case kind == reflect.Struct, kind == reflect.Map, kind == reflect.Slice, kind == reflect.Array:
		return documentConverter(t), nil
	default:
		return converter{}, fmt.Errorf("no column can be stored in type %s", t)
	}
}

func isBytes(t reflect.Type, kind reflect.Kind) bool {
	return t.Kind() == kind && t.Elem().Kind() == reflect.Uint8
}

func zeroer(t reflect.Type) func(p unsafe.Pointer) error {
	return func(p unsafe.Pointer) error {
		reflect.NewAt(t, p).Elem().SetZero()
		return nil
	}
}

// setZero is zeroer for a type that is known when compiling.
func setZero[T any](p unsafe.Pointer) error {
	var zero T
	*(*T)(p) = zero
	return nil
}

func pointerConverter(t reflect.Type, opts options) (converter, error) {
	target := t.Elem()
	if target.Kind() == reflect.Pointer {
		return converter{}, errors.New("a pointer to a pointer is not supported")
	}
	inner, err := converterOf(target, opts)
	set := func(p unsafe.Pointer, v *value) error {
		fresh := reflect.New(target).UnsafePointer()
		*(*unsafe.Pointer)(p) = fresh
		return inner.set(fresh, v)
	}
	return converter{set: set, setNull: setZero[unsafe.Pointer], accepts: inner.accepts}, err
}

// isNullWrapper recognises sql.NullString, sql.Null[T] and the like, which are a value followed by the field Valid.
// Their Scan methods allocate, and cannot read a date or base64 from text.
func isNullWrapper(t reflect.Type) bool {
	isFromSQL := t.PkgPath() == "database/sql" && strings.HasPrefix(t.Name(), "Null")
	return isFromSQL || t == nullUUIDType
}

func nullWrapperConverter(t reflect.Type, opts options) (converter, error) {
	inner, err := converterOf(t.Field(0).Type, opts)
	validOffset := t.Field(1).Offset
	set := func(p unsafe.Pointer, v *value) error {
		*(*bool)(unsafe.Add(p, validOffset)) = true
		return inner.set(p, v)
	}
	return converter{set: set, setNull: zeroer(t), accepts: inner.accepts}, err
}

// fromBinary adapts a converter to a binary column, which a record has in base64.
func fromBinary(inner converter) converter {
	set := func(p unsafe.Pointer, v *value) error {
		if err := v.decodeBase64(); err != nil {
			return err
		}
		return inner.set(p, v)
	}
	return converter{set: set, setNull: inner.setNull, accepts: binaryColumn}
}
