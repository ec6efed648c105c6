// Package row turns MySQL row images into JSON values, in Maxwell's spelling.
//
// A [Table] is a shape. A [Decoder] is the plan for one shape, built once. It
// splits a raw row into the cells of an [Image], which writes each value
// straight into the caller's buffer.
package row

import "fmt"

// Table is the shape of a table at one point in time.
type Table struct {
	Database string
	Name     string
	// Columns lists every column of the row image in order, hidden ones too.
	Columns []Column
	// PrimaryKey holds indexes into Columns, in key order.
	PrimaryKey []int
	// Named reports that names, signedness, character sets, labels and the key
	// are known. A TABLE_MAP has them only under binlog_row_metadata=FULL.
	Named bool
}

// Column is one column of a [Table].
type Column struct {
	Name string
	// Type is the binlog's type code, with ENUM and SET told apart from CHAR.
	Type byte
	// Meta is the type's parameter from the TABLE_MAP: the most bytes in a CHAR
	// or VARCHAR, the bytes of an ENUM or SET, the bytes of a BLOB's length, the
	// bits of a BIT, a time's fraction digits, a DECIMAL's precision<<8 | scale.
	Meta uint16
	// SQLType is information_schema's DATA_TYPE, in lower case. A TABLE_MAP
	// leaves it empty. The decoder needs it only for MariaDB's "json", "uuid",
	// "inet4" and "inet6", which the binlog shows as text or bytes.
	SQLType  string
	Unsigned bool
	// Charset is MySQL's name for the character set, "binary" for bytes.
	Charset string
	// Labels are the members of an ENUM or SET, in UTF-8.
	Labels []string
	// Hidden marks a column that the server adds for an index. It is in the
	// row image and never in a message. An INVISIBLE column is not hidden.
	Hidden bool
	// RowEnd marks the column in which MariaDB's system versioning keeps the end
	// of a row's period. A TABLE_MAP does not show it.
	RowEnd bool
}

// The binlog's type codes.
const (
	typeTiny              = 1
	typeShort             = 2
	typeLong              = 3
	typeFloat             = 4
	typeDouble            = 5
	typeOldTimestamp      = 7
	typeLongLong          = 8
	typeInt24             = 9
	typeDate              = 10
	typeOldTime           = 11
	typeOldDatetime       = 12
	typeYear              = 13
	typeVarchar           = 15
	typeBit               = 16
	typeTimestamp         = 17
	typeDatetime          = 18
	typeTime              = 19
	typeTypedArray        = 20  // behind one of MySQL's multi-valued indexes
	typeBlobCompressed    = 140 // MariaDB
	typeVarcharCompressed = 141 // MariaDB
	typeVector            = 242
	typeJSON              = 245
	typeDecimal           = 246
	typeEnum              = 247
	typeSet               = 248
	typeBlob              = 252
	typeChar              = 254
	typeGeometry          = 255
)

const binaryCharset = "binary"

// columnError says which column err is about.
func (t *Table) columnError(i int, err error) error {
	return fmt.Errorf("column %q of table %q: %w", t.Columns[i].Name, t.Database+"."+t.Name, err)
}
