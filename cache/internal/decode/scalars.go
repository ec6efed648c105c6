package decode

import (
	"bytes"
	"errors"
	"math"
	"reflect"
	"strconv"
	"unsafe"

	"github.com/google/uuid"
)

// numericColumns are those that a number can be read from. Text and documents qualify row by row.
const numericColumns = numberColumn | textColumn | jsonColumn

var scalarConverters = map[reflect.Kind]converter{
	reflect.Bool:    {set: setBool, accepts: numericColumns},
	reflect.Int:     {set: setInt[int], accepts: numericColumns},
	reflect.Int8:    {set: setInt[int8], accepts: numericColumns},
	reflect.Int16:   {set: setInt[int16], accepts: numericColumns},
	reflect.Int32:   {set: setInt[int32], accepts: numericColumns},
	reflect.Int64:   {set: setInt[int64], accepts: numericColumns},
	reflect.Uint:    {set: setUint[uint], accepts: numericColumns},
	reflect.Uint8:   {set: setUint[uint8], accepts: numericColumns},
	reflect.Uint16:  {set: setUint[uint16], accepts: numericColumns},
	reflect.Uint32:  {set: setUint[uint32], accepts: numericColumns},
	reflect.Uint64:  {set: setUint[uint64], accepts: numericColumns},
	reflect.Float32: {set: setFloat[float32], accepts: numericColumns},
	reflect.Float64: {set: setFloat[float64], accepts: numericColumns},
	reflect.String:  {set: setString, accepts: textualColumns},
}

var (
	errRange      = errors.New("it is out of range")
	errNotInteger = errors.New("it is not a whole number")
	errNotNumber  = errors.New("it is not a number")
	errNotBool    = errors.New("it is neither 0 nor 1")
	errLength     = errors.New("it has the wrong length")
)

func setBool(p unsafe.Pointer, v *value) error {
	if v.kind == integerValue && uint64(v.integer) <= 1 {
		*(*bool)(p) = v.integer == 1
		return nil
	}
	switch string(v.text()) {
	case "1", "true":
		*(*bool)(p) = true
	case "0", "false":
		*(*bool)(p) = false
	default:
		return errNotBool
	}
	return nil
}

func setInt[T int | int8 | int16 | int32 | int64](p unsafe.Pointer, v *value) error {
	integer := v.integer
	if v.kind != integerValue {
		digits, err := wholeDigits(v)
		if err != nil {
			return err
		}
		integer, err = strconv.ParseInt(view(digits), 10, 64)
		if err != nil {
			return errRange
		}
	}
	if int64(T(integer)) != integer {
		return errRange
	}
	*(*T)(p) = T(integer)
	return nil
}

func setUint[T uint | uint8 | uint16 | uint32 | uint64](p unsafe.Pointer, v *value) error {
	integer := uint64(v.integer)
	if v.kind != integerValue || v.integer < 0 {
		digits, err := wholeDigits(v)
		if err != nil {
			return err
		}
		integer, err = strconv.ParseUint(view(digits), 10, 64)
		if err != nil {
			return errRange
		}
	}
	if uint64(T(integer)) != integer {
		return errRange
	}
	*(*T)(p) = T(integer)
	return nil
}

// wholeDigits returns the sign and the digits of a whole number, such as the DECIMAL 5.00 or the text "5".
// It refuses the text "05", which would be the same key as "5".
func wholeDigits(v *value) ([]byte, error) {
	text := v.text()
	if v.kind == numberValue {
		whole, fraction, _ := bytes.Cut(text, []byte("."))
		if len(bytes.TrimLeft(fraction, "0")) > 0 {
			return nil, errNotInteger
		}
		return whole, nil
	}
	digits := bytes.TrimPrefix(text, []byte("-"))
	if len(digits) == 0 || len(bytes.TrimLeft(digits, "0123456789")) > 0 || (digits[0] == '0' && len(text) > 1) {
		return nil, errNotInteger
	}
	return text, nil
}

func setFloat[T float32 | float64](p unsafe.Pointer, v *value) error {
	if v.kind == integerValue {
		*(*T)(p) = T(v.integer)
		return nil
	}
	number, err := strconv.ParseFloat(view(v.data), 8*int(unsafe.Sizeof(T(0))))
	switch {
	case math.IsInf(number, 0):
		return errRange
	case err != nil || math.IsNaN(number):
		return errNotNumber
	}
	*(*T)(p) = T(number)
	return nil
}

func setString(p unsafe.Pointer, v *value) error {
	// An update leaves most columns as they were, and the old and the new row can share those strings.
	if text := v.text(); *(*string)(p) != string(text) {
		*(*string)(p) = string(text)
	}
	return nil
}

func setBytes(p unsafe.Pointer, v *value) error {
	text := v.text()
	kept := make([]byte, len(text)) // never nil, which stands for NULL
	copy(kept, text)
	*(*[]byte)(p) = kept
	return nil
}

func byteSliceConverter(opts options) converter {
	conv := converter{set: setBytes, setNull: setZero[[]byte], accepts: textualColumns}
	if !opts.text {
		conv = fromBinary(conv)
		conv.accepts |= jsonColumn
	}
	return conv
}

// byteArrayConverter fills an array from a binary column of exactly its length. An array of 16 bytes also takes a UUID's text.
func byteArrayConverter(t reflect.Type, opts options) converter {
	length := t.Len()
	isUUID := length == len(uuid.UUID{})
	set := func(p unsafe.Pointer, v *value) (err error) {
		if !opts.text {
			decodeIfBase64Of(length, v)
		}
		switch {
		case v.kind == bytesValue && len(v.data) == length, v.kind == textValue && opts.text && len(v.data) == length:
			copy(unsafe.Slice((*byte)(p), length), v.data)
		case v.kind == textValue && isUUID:
			*(*uuid.UUID)(p), err = uuid.ParseBytes(v.data)
		default:
			err = errLength
		}
		return err
	}
	switch {
	case opts.text:
		return converter{set: set, accepts: textColumn}
	case isUUID:
		return converter{set: set, accepts: binaryColumn | textColumn}
	default:
		return converter{set: set, accepts: binaryColumn}
	}
}

// decodeIfBase64Of decodes text that is the base64 of so many bytes, and leaves any other value as it is.
func decodeIfBase64Of(length int, v *value) {
	const groupBytes, groupChars = 3, 4
	if v.kind != textValue || len(v.data) != (length+groupBytes-1)/groupBytes*groupChars {
		return
	}
	text := v.data
	if v.decodeBase64() == nil && len(v.data) != length {
		v.kind, v.data = textValue, text
	}
}
