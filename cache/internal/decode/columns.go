package decode

import "heaviside/binlog/row"

// columnClass is a set of column types, with a bit for each group of types that the converters treat alike.
type columnClass uint8

const (
	numberColumn columnClass = 1 << iota
	textColumn
	binaryColumn
	dateColumn
	timeColumn
	listColumn // SET and VECTOR, which a record has as arrays
	jsonColumn

	// textualColumns are those whose text, as MySQL prints it, can be had from a record without knowing the column's type.
	textualColumns = numberColumn | textColumn | dateColumn | timeColumn | jsonColumn
	everyColumn    = textualColumns | binaryColumn | listColumn
)

func classOf(kind row.Kind) columnClass {
	switch kind {
	case row.KindInt, row.KindUint, row.KindFloat, row.KindDouble, row.KindDecimal, row.KindBit, row.KindYear:
		return numberColumn
	case row.KindBytes:
		return binaryColumn
	case row.KindDate, row.KindDatetime, row.KindTimestamp:
		return dateColumn
	case row.KindTime:
		return timeColumn
	case row.KindSet, row.KindVector:
		return listColumn
	case row.KindJSON:
		return jsonColumn
	default:
		return textColumn
	}
}

// adviceFor says what to do about a field that does not accept its column.
var adviceFor = map[columnClass]string{
	numberColumn: "use a number, a bool, a string or a decimal type",
	textColumn:   `use a string, or add the tag db:",text" to get the text as bytes`,
	binaryColumn: `use []byte or an array of bytes, or add the tag db:",binary"`,
	dateColumn:   "use time.Time or a string",
	timeColumn:   "use time.Duration or a string",
	listColumn:   "use []string for a SET, and []float32 for a VECTOR",
	jsonColumn:   "use a struct, a map, a slice, a string or json.RawMessage",
}
