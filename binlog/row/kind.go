package row

import "strconv"

// Kind is the kind of value that a column holds. It says which of [Image]'s typed readers can read the column.
type Kind uint8

// The comment on each kind gives its SQL types and its readers.
const (
	KindUnknown   Kind = iota // a type that this package cannot read
	KindInt                   // TINYINT to BIGINT: [Image.Int]
	KindUint                  // TINYINT UNSIGNED to BIGINT UNSIGNED: [Image.Uint]
	KindFloat                 // FLOAT: [Image.Float]
	KindDouble                // DOUBLE: [Image.Float]
	KindDecimal               // DECIMAL: [Image.AppendDecimal]
	KindBit                   // BIT: [Image.Uint]
	KindYear                  // YEAR: [Image.Int]
	KindDate                  // DATE: [Image.DateTime]
	KindTime                  // TIME: [Image.Duration]
	KindDatetime              // DATETIME: [Image.DateTime]
	KindTimestamp             // TIMESTAMP: [Image.DateTime]
	KindText                  // CHAR, VARCHAR and TEXT: [Image.AppendUTF8]
	KindBytes                 // BINARY, VARBINARY and BLOB: [Image.AppendBytes]
	KindEnum                  // ENUM: [Image.AppendUTF8] for the label, [Image.Uint] for the index
	KindSet                   // SET: [Image.AppendUTF8] for the labels, [Image.Uint] for the bit mask
	KindJSON                  // JSON: [Image.AppendUTF8]
	KindGeometry              // the spatial types: [Image.Geometry]
	KindVector                // MySQL's VECTOR: [Image.AppendVector]
	KindUUID                  // MariaDB's UUID: [Image.AppendUTF8]
	KindInet                  // MariaDB's INET4 and INET6: [Image.AppendUTF8]
)

var kindNames = [...]string{
	KindUnknown: "unknown", KindInt: "int", KindUint: "uint", KindFloat: "float", KindDouble: "double", KindDecimal: "decimal",
	KindBit: "bit", KindYear: "year", KindDate: "date", KindTime: "time", KindDatetime: "datetime", KindTimestamp: "timestamp",
	KindText: "text", KindBytes: "bytes", KindEnum: "enum", KindSet: "set", KindJSON: "json", KindGeometry: "geometry",
	KindVector: "vector", KindUUID: "uuid", KindInet: "inet",
}

// String returns the kind's name in lower case, such as "decimal".
func (k Kind) String() string {
	if int(k) >= len(kindNames) {
		return "Kind(" + strconv.Itoa(int(k)) + ")"
	}
	return kindNames[k]
}

// Kind returns the kind of the column's values. The column's table must be Named.
//
// MariaDB logs JSON as text, and UUID, INET4 and INET6 as bytes. Those types are recognised only if SQLType is set.
func (c *Column) Kind() Kind {
	switch c.Type {
	case typeTiny, typeShort, typeInt24, typeLong, typeLongLong:
		if c.Unsigned {
			return KindUint
		}
		return KindInt
	case typeFloat:
		return KindFloat
	case typeDouble:
		return KindDouble
	case typeDecimal:
		return KindDecimal
	case typeBit:
		return KindBit
	case typeYear:
		return KindYear
	case typeDate:
		return KindDate
	case typeTime, typeOldTime:
		return KindTime
	case typeDatetime, typeOldDatetime:
		return KindDatetime
	case typeTimestamp, typeOldTimestamp:
		return KindTimestamp
	case typeChar, typeVarchar, typeBlob, typeVarcharCompressed, typeBlobCompressed:
		return c.stringKind()
	case typeEnum:
		return KindEnum
	case typeSet:
		return KindSet
	case typeJSON, typeTypedArray:
		return KindJSON
	case typeGeometry:
		return KindGeometry
	case typeVector:
		return KindVector
	default:
		return KindUnknown
	}
}

// stringKind returns the kind of a column that the binlog shows as a CHAR, VARCHAR or BLOB.
func (c *Column) stringKind() Kind {
	fixed, isFixed := fixedBinaryTypes[c.SQLType]
	switch {
	case c.Hidden:
		return KindBytes // its character set may be unknown, and no message includes its value
	case isFixed && c.Type == typeChar && int(c.Meta) == fixed.size:
		return fixed.kind
	case c.Charset == binaryCharset:
		return KindBytes
	case c.SQLType == "json":
		return KindJSON
	default:
		return KindText
	}
}

// IntegerSize returns the size in bytes of a column of [KindInt] or [KindUint], and 0 for any other.
func (c *Column) IntegerSize() int {
	return map[byte]int{typeTiny: 1, typeShort: 2, typeInt24: 3, typeLong: 4, typeLongLong: 8}[c.Type]
}

// IsBlob reports whether the column has one of the BLOB or TEXT types.
func (c *Column) IsBlob() bool { return c.Type == typeBlob || c.Type == typeBlobCompressed }

// IsPadded reports whether the column is a CHAR or a BINARY, whose values the server pads to a fixed length.
func (c *Column) IsPadded() bool { return c.Type == typeChar }
