package row

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"heaviside/binlog/catalog/schema"
	"heaviside/internal/sqltext"
)

// Table is the shape of a table at one point in time.
type Table struct {
	Database string
	Name     string
	// Columns lists every column of the row image in order, hidden ones too.
	Columns []Column
	// PrimaryKey holds indexes into Columns, in key order.
	PrimaryKey []int
	// Named reports that the table has full metadata: the columns' names, signedness, character sets
	// and labels, and the primary key. A TABLE_MAP has them only under binlog_row_metadata=FULL.
	Named bool
	// Declared is nil unless a catalogue that keeps declarations has filled it in, together with those of the columns.
	Declared *schema.TableDeclaration
	// KeySource is nil unless exclude_columns or a Debezium connector's lists or masks apply to the table. Those do not touch
	// a primary key, so Debezium's key is planned from this table. It has the same columns, and hides those that no key may show.
	KeySource *Table
}

// Column is one column of a [Table].
type Column struct {
	Name string
	// Type is the binlog's type code. ENUM and SET have codes of their own, although the binlog lists them as CHAR.
	// Most callers want [Column.Kind] instead.
	Type byte
	// Meta is the type's parameter from the TABLE_MAP. Its meaning depends on the type:
	//
	//	CHAR, VARCHAR               the maximum length in bytes
	//	ENUM, SET                   the size of a value in bytes
	//	BLOB, TEXT, JSON, geometry  the size in bytes of the length that precedes a value
	//	BIT                         the number of bits
	//	TIME, DATETIME, TIMESTAMP   the number of digits in the fraction of a second
	//	DECIMAL                     precision<<8 | scale
	Meta uint16
	// SQLType is information_schema's DATA_TYPE, in lower case. A TABLE_MAP
	// leaves it empty. The decoder needs it only for MariaDB's "json", "uuid",
	// "inet4" and "inet6", which the binlog shows as text or bytes.
	SQLType  string
	Unsigned bool
	NotNull  bool
	// Charset is MySQL's name for the character set, or "binary" for a column of bytes.
	Charset string
	// Labels are the members of an ENUM or SET, in UTF-8.
	Labels []string
	// Hidden marks a column that the server adds for an index. It is in the
	// row image and never in a message. An INVISIBLE column is not hidden.
	Hidden bool
	// Masked marks a column whose values all read as [Mask]. Only [Image.SameRaw] shows whether one has changed.
	Masked bool
	// RowEnd marks the column in which MariaDB's system versioning keeps the end
	// of a row's period. A TABLE_MAP does not show it.
	RowEnd bool
	// Declared is nil if the table's is, and for a hidden column.
	Declared *schema.Declaration
	// Replacement says what one of Debezium's column rules has done to the values, since that shows in the column's schema.
	Replacement Replacement
}

// These are the binlog's type codes. The "old" types are the formats from before MySQL 5.6 and MariaDB 10.1.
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
	typeTypedArray        = 20  // the hidden column of a multi-valued index in MySQL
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

// fullName returns database.table, for messages.
func (t *Table) fullName() string { return t.Database + "." + t.Name }

// quotedName returns the table's name for use in a statement.
func (t *Table) quotedName() string {
	return sqltext.QuoteName(t.Database) + "." + sqltext.QuoteName(t.Name)
}

// columnsOfType returns the columns that have one of the type codes, in the table's order.
func (t *Table) columnsOfType(codes ...byte) []*Column {
	var columns []*Column
	for i := range t.Columns {
		if slices.Contains(codes, t.Columns[i].Type) {
			columns = append(columns, &t.Columns[i])
		}
	}
	return columns
}

// columnError adds the names of column i and of the table to err.
func (t *Table) columnError(i int, err error) error {
	if numberErr, ok := errors.AsType[*strconv.NumError](err); ok {
		err = numberErr.Err // the rest quotes the value, which may be a secret
	}
	return fmt.Errorf("column %q of table %q: %w", t.Columns[i].Name, t.fullName(), err)
}
