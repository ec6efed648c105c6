package row

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"strconv"

	"heaviside/internal/digits"
)

// This file converts MySQL's binary JSON, which is what the binlog has for a JSON column, to text.

// These are the type codes of binary JSON. A large object or array has counts and offsets of four bytes, and a small one of two.
const (
	jsonSmallObject = iota
	jsonLargeObject
	jsonSmallArray
	jsonLargeArray
	jsonLiteral
	jsonInt16
	jsonUint16
	jsonInt32
	jsonUint32
	jsonInt64
	jsonUint64
	jsonDouble
	jsonString
	jsonOpaque = 15
)

// maxNesting bounds the recursion into JSON and geometry. MySQL's own limit for JSON is 100.
const maxNesting = 128

var (
	errBadJSON  = errors.New("malformed binary JSON")
	errDeepJSON = fmt.Errorf("JSON is nested more than %d deep", maxNesting)

	jsonLiterals = [...]string{"null", "true", "false"}
	// jsonScalarSizes gives the size in bytes of each type that has a fixed size, and 0 for the others.
	jsonScalarSizes = [256]int{
		jsonLiteral: 1, jsonInt16: 2, jsonUint16: 2, jsonInt32: 4, jsonUint32: 4,
		jsonInt64: 8, jsonUint64: 8, jsonDouble: 8,
	}
)

// jsonValue is a value in a binary document. data starts with the value, and may continue past its end.
type jsonValue struct {
	typeCode byte
	data     []byte
}

// jsonRoot returns the outermost value of a document. MySQL reads an empty document as null.
func jsonRoot(document []byte) jsonValue {
	if len(document) == 0 {
		return jsonValue{typeCode: jsonLiteral, data: []byte{0}}
	}
	return jsonValue{typeCode: document[0], data: document[1:]}
}

func (v jsonValue) isObject() bool {
	return v.typeCode == jsonSmallObject || v.typeCode == jsonLargeObject
}

func (v jsonValue) isArray() bool {
	return v.typeCode == jsonSmallArray || v.typeCode == jsonLargeArray
}

// brackets returns the opening and the closing bracket of an object or array.
func (v jsonValue) brackets() string {
	if v.isObject() {
		return "{}"
	}
	return "[]"
}

// jsonContainer is an object or an array. Its data has, in order:
//
//   - the number of members, and the size of the data
//   - for an object, a table with the offset and the two-byte length of each key
//   - a table with the type code and the offset of each value
//   - the keys and the values, whose offsets count from the start of the data
type jsonContainer struct {
	data  []byte
	count int
	// offsetSize is the size in bytes of a count or an offset.
	offsetSize int
	// valueTable is the offset of the table of values.
	valueTable int
}

// container reads the header of an object or array, and checks that its tables lie within the data.
func (v jsonValue) container() (jsonContainer, error) {
	offsetSize := uint64(2)
	if v.typeCode == jsonLargeObject || v.typeCode == jsonLargeArray {
		offsetSize = 4
	}
	header := byteReader{data: v.data}
	count := header.uint(offsetSize)
	size := header.uint(offsetSize)
	valueTable := 2 * offsetSize
	if v.isObject() {
		valueTable += count * (offsetSize + 2)
	}
	if size > uint64(len(v.data)) || valueTable+count*(1+offsetSize) > size {
		return jsonContainer{}, errBadJSON
	}
	return jsonContainer{data: v.data[:size], count: int(count), offsetSize: int(offsetSize), valueTable: int(valueTable)}, nil
}

func (c *jsonContainer) valueTableSize() int { return c.count * (1 + c.offsetSize) }

func (c *jsonContainer) key(i int) ([]byte, error) {
	entry := c.data[2*c.offsetSize+i*(c.offsetSize+2):]
	offset := littleEndian(entry[:c.offsetSize])
	size := littleEndian(entry[c.offsetSize : c.offsetSize+2])
	if offset+size > uint64(len(c.data)) {
		return nil, errBadJSON
	}
	return c.data[offset : offset+size], nil
}

func (c *jsonContainer) value(i int) (jsonValue, error) {
	entry := c.data[c.valueTable+i*(1+c.offsetSize):]
	typeCode := entry[0]
	field := entry[1 : 1+c.offsetSize]
	if size := jsonScalarSizes[typeCode]; size > 0 && size <= c.offsetSize {
		return jsonValue{typeCode: typeCode, data: field}, nil // a value that is small enough is stored instead of its offset
	}
	offset := littleEndian(field)
	if offset > uint64(len(c.data)) {
		return jsonValue{}, errBadJSON
	}
	return jsonValue{typeCode: typeCode, data: c.data[offset:]}, nil
}

func writeBinaryJSON(dst, cell []byte) ([]byte, error) {
	writer := jsonWriter{out: dst, unreadBytes: len(cell)}
	err := writer.writeValue(jsonRoot(cell), 0)
	return writer.out, err
}

// jsonWriter converts binary JSON to compact text.
type jsonWriter struct {
	out []byte
	// unreadBytes is how much more input may be read. A valid document has each byte read once. In a corrupt one,
	// many offsets can point at the same bytes, which without this limit would make a small document's text enormous.
	unreadBytes int
}

// countRead records that size bytes of input were read, and fails if that is more than the document has.
func (w *jsonWriter) countRead(size int) error {
	w.unreadBytes -= size
	if w.unreadBytes < 0 {
		return errBadJSON
	}
	return nil
}

func (w *jsonWriter) writeValue(value jsonValue, depth int) error {
	size := jsonScalarSizes[value.typeCode]
	if len(value.data) < size {
		return errBadJSON
	}
	switch value.typeCode {
	case jsonSmallObject, jsonLargeObject, jsonSmallArray, jsonLargeArray:
		return w.writeContainer(value, depth)
	case jsonLiteral:
		if int(value.data[0]) >= len(jsonLiterals) {
			return errBadJSON
		}
		w.out = append(w.out, jsonLiterals[value.data[0]]...)
	case jsonInt16, jsonInt32, jsonInt64:
		w.out = digits.AppendInt(w.out, signedLittleEndian(value.data[:size]))
	case jsonUint16, jsonUint32, jsonUint64:
		w.out = digits.AppendUint(w.out, littleEndian(value.data[:size]))
	case jsonDouble:
		w.out = appendJSONDouble(w.out, decodeDouble(value.data))
	case jsonString:
		text, err := w.readString(value.data)
		if err != nil {
			return err
		}
		w.out = appendQuoted(w.out, text, keepSupplementary)
	case jsonOpaque:
		return w.writeOpaque(value.data)
	default:
		return errBadJSON
	}
	return nil
}

func (w *jsonWriter) writeContainer(parent jsonValue, depth int) error {
	if depth >= maxNesting {
		return errDeepJSON
	}
	container, err := parent.container()
	if err != nil {
		return err
	}
	if err := w.countRead(container.valueTableSize()); err != nil {
		return err
	}
	brackets := parent.brackets()
	w.out = append(w.out, brackets[0])
	for i := range container.count {
		key, member, err := w.readMember(parent, &container, i)
		if err != nil {
			return err
		}
		w.beginMember(parent, i, key)
		if err := w.writeValue(member, depth+1); err != nil {
			return err
		}
	}
	w.out = append(w.out, brackets[1])
	return nil
}

// readMember returns member i of parent, whose container is given. The key is nil in an array.
func (w *jsonWriter) readMember(parent jsonValue, container *jsonContainer, i int) (key []byte, member jsonValue, err error) {
	if parent.isObject() {
		key, err = container.key(i)
		if err != nil {
			return nil, jsonValue{}, err
		}
		if err := w.countRead(len(key)); err != nil {
			return nil, jsonValue{}, err
		}
	}
	member, err = container.value(i)
	return key, member, err
}

// beginMember writes what precedes the value of member i: a comma unless it is the first, and in an object the key.
func (w *jsonWriter) beginMember(parent jsonValue, i int, key []byte) {
	if i > 0 {
		w.out = append(w.out, ',')
	}
	if parent.isObject() {
		w.out = appendQuoted(w.out, key, keepSupplementary)
		w.out = append(w.out, ':')
	}
}

// readString reads a varint length, and then that many bytes.
func (w *jsonWriter) readString(data []byte) ([]byte, error) {
	size, lengthSize := binary.Uvarint(data)
	if lengthSize <= 0 || size > uint64(len(data)-lengthSize) {
		return nil, errBadJSON
	}
	return data[lengthSize : lengthSize+int(size)], w.countRead(int(size))
}

// writeOpaque writes what MySQL calls an opaque value: an SQL value for which JSON has no type. It starts with its binlog type code.
func (w *jsonWriter) writeOpaque(data []byte) error {
	if len(data) == 0 {
		return errBadJSON
	}
	value, err := w.readString(data[1:])
	if err != nil {
		return err
	}
	switch typeCode := data[0]; typeCode {
	case typeDecimal:
		w.out, err = appendJSONDecimal(w.out, value)
	case typeDate, typeOldTime, typeOldDatetime, typeOldTimestamp:
		w.out, err = appendJSONTemporal(w.out, typeCode, value)
	default:
		w.out, err = writeBase64(w.out, value)
	}
	return err
}

func appendJSONDecimal(dst, value []byte) ([]byte, error) {
	in := byteReader{data: value}
	precision := int(in.byte())
	scale := int(in.byte())
	layout, err := newDecimalLayout(precision, scale)
	if err != nil || len(in.data) < layout.size() {
		return nil, errBadDecimal
	}
	return layout.appendPlain(dst, in.data)
}

// appendJSONTemporal writes a date or time that is inside a document, with no trailing zeros in its fraction.
// It is stored as a packed date or time, followed by 24 bits of microseconds.
func appendJSONTemporal(dst []byte, typeCode byte, value []byte) ([]byte, error) {
	const fractionBits = 24
	if len(value) != 8 {
		return nil, errBadTime
	}
	packed := signedLittleEndian(value)
	dst = append(dst, '"')
	if typeCode == typeOldTime {
		var clock timeValue
		if err := clock.unpack(packed, fractionBits, 1); err != nil {
			return nil, err
		}
		return append(trimFraction(clock.appendTo(dst, maxFractionDigits)), '"'), nil
	}
	var dateTime DateTime
	if err := dateTime.unpack(uint64(packed)>>fractionBits, int(packed&(1<<fractionBits-1))); err != nil {
		return nil, err
	}
	if typeCode == typeDate {
		return append(dateTime.appendDate(dst), '"'), nil
	}
	return append(trimFraction(dateTime.appendTo(dst, maxFractionDigits)), '"'), nil
}

// appendJSONDouble writes a double that is inside a document. Wherever Java would use an exponent,
// Maxwell writes the double's exact binary value in plain digits.
func appendJSONDouble(dst []byte, value float64) []byte {
	if isPlainInJava(value) || !isFinite(value) {
		return appendJavaFloat(dst, value, 64)
	}
	const mantissaBits = 53
	fraction, exponent := math.Frexp(math.Abs(value))
	mantissa := uint64(math.Ldexp(fraction, mantissaBits))
	// Each binary digit after the point takes exactly one decimal digit.
	decimals := mantissaBits - bits.TrailingZeros64(mantissa) - exponent
	return strconv.AppendFloat(dst, value, 'f', max(decimals, 0), 64)
}
