package coltype

import (
	"cmp"
	"strings"

	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/row"
	"heaviside/internal/sqltext"
)

// Description is what a schema-change notice says of a column. A nil stands for a null.
type Description struct {
	JDBCType                  int
	TypeName                  string
	Length, Scale             *int
	Optional, AutoIncremented bool
	Charset, Comment, Default *string
	// EnumValues has the labels of an ENUM or a SET as SQL literals.
	EnumValues []string
}

// The numbers of java.sql.Types that Debezium uses.
const (
	jdbcBit, jdbcBoolean                                     = -7, 16
	jdbcTinyint, jdbcSmallint, jdbcInteger, jdbcBigint       = -6, 5, 4, -5
	jdbcNumeric, jdbcDecimal                                 = 2, 3
	jdbcFloat, jdbcReal, jdbcDouble                          = 6, 7, 8
	jdbcChar, jdbcVarchar, jdbcNChar, jdbcNVarchar           = 1, 12, -15, -9
	jdbcBinary, jdbcVarbinary, jdbcBlob                      = -2, -3, 2004
	jdbcDate, jdbcTime, jdbcTimestamp, jdbcTimestampWithZone = 91, 92, 93, 2014
	jdbcOther                                                = 1111
)

// jdbcTypes is keyed by the first word of a type's name.
var jdbcTypes = map[string]int{
	"BIT": jdbcBit, "BOOL": jdbcBoolean, "BOOLEAN": jdbcBoolean,
	"TINYINT": jdbcTinyint, "INT1": jdbcTinyint, "SMALLINT": jdbcSmallint, "INT2": jdbcSmallint, "BIGINT": jdbcBigint, "INT8": jdbcBigint,
	"MEDIUMINT": jdbcInteger, "MIDDLEINT": jdbcInteger, "INT3": jdbcInteger,
	"INT": jdbcInteger, "INTEGER": jdbcInteger, "INT4": jdbcInteger, "YEAR": jdbcInteger,
	"NUMERIC": jdbcNumeric, "DECIMAL": jdbcDecimal, "DEC": jdbcDecimal, "FIXED": jdbcDecimal,
	"FLOAT": jdbcFloat, "FLOAT4": jdbcFloat, "REAL": jdbcReal, "DOUBLE": jdbcDouble, "FLOAT8": jdbcDouble,
	"CHAR": jdbcChar, "CHARACTER": jdbcChar, "ENUM": jdbcChar, "SET": jdbcChar,
	"NCHAR": jdbcNChar, "NATIONAL": jdbcNChar, "NVARCHAR": jdbcNVarchar, "VARCHAR": jdbcVarchar, "LONG": jdbcVarchar,
	"TINYTEXT": jdbcVarchar, "TEXT": jdbcVarchar, "MEDIUMTEXT": jdbcVarchar, "LONGTEXT": jdbcVarchar,
	"BINARY": jdbcBinary, "VARBINARY": jdbcVarbinary, "TINYBLOB": jdbcBlob, "BLOB": jdbcBlob, "MEDIUMBLOB": jdbcBlob, "LONGBLOB": jdbcBlob,
	"DATE": jdbcDate, "TIME": jdbcTime, "DATETIME": jdbcTimestamp, "TIMESTAMP": jdbcTimestampWithZone,
}

func jdbcTypeOf(typeName string) int {
	first, rest, _ := strings.Cut(typeName, " ")
	jdbcType := cmp.Or(jdbcTypes[first], jdbcOther)
	varies := strings.Contains(rest, "VAR")
	switch {
	case rest == "VARBINARY":
		return jdbcBlob
	case varies && jdbcType == jdbcChar:
		return jdbcVarchar
	case varies && jdbcType == jdbcNChar:
		return jdbcNVarchar
	default:
		return jdbcType
	}
}

// sizedKinds has the types whose dimensions have rules of their own.
var sizedKinds = map[string]row.Kind{
	"decimal": row.KindDecimal, "bit": row.KindBit, "enum": row.KindEnum, "set": row.KindSet,
	"time": row.KindTime, "datetime": row.KindDatetime, "timestamp": row.KindTimestamp,
}

// Describe takes a column of a catalogue that keeps declarations.
func (o *Options) Describe(column *schema.Column) Description {
	declared := column.Declared
	described := Description{
		JDBCType: jdbcTypeOf(declared.TypeName), TypeName: declared.TypeName, Optional: declared.Nullable, AutoIncremented: declared.AutoIncrement,
		Comment: o.Comment(declared.Comment), EnumValues: o.labelLiterals(column),
	}
	meta := max(column.Length, 1)
	if column.Type == "decimal" {
		meta = column.Length<<8 | column.Scale
	}
	length, scale := o.dimensionsOf(declared, cmp.Or(sizedKinds[column.Type], row.KindText), uint16(meta), len(column.Labels))
	if length != unset {
		described.Length = &length
	}
	if scale != unset {
		described.Scale = &scale
	}
	switch described.JDBCType {
	case jdbcNChar, jdbcNVarchar:
		described.Charset = new("utf8")
	case jdbcChar, jdbcVarchar:
		if column.Charset != "" {
			described.Charset = &column.Charset
		}
	}
	if text, ok := defaultText(declared.Default); ok {
		described.Default = new(cmp.Or(declared.Default.Keyword, text))
	}
	return described
}

// Comment returns a table's or a column's comment if there is one, and messages are to have it.
func (o *Options) Comment(text string) *string {
	if !o.comments || text == "" {
		return nil
	}
	return &text
}

func (o *Options) labelLiterals(column *schema.Column) (literals []string) {
	for _, literal := range column.Declared.Literals {
		if !o.mariaDB {
			literal = sqltext.SingleQuoted(literal)
		}
		literals = append(literals, literal)
	}
	if literals != nil {
		return literals
	}
	for _, label := range column.Labels {
		literals = append(literals, "'"+strings.ReplaceAll(labelEscaper.Replace(label), "'", "''")+"'")
	}
	return literals
}
