package catalog

import (
	"cmp"
	"fmt"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"

	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/row"
)

// A TABLE_MAP gives each column a type code, and for most types a parameter that the protocol calls its metadata,
// such as a length or a precision. This file converts between those and SQL's types.

const (
	typeBlob     = gomysql.MYSQL_TYPE_BLOB
	typeChar     = gomysql.MYSQL_TYPE_STRING
	typeVarchar  = gomysql.MYSQL_TYPE_VARCHAR
	typeGeometry = gomysql.MYSQL_TYPE_GEOMETRY
	// The codes of MariaDB's COMPRESSED columns.
	typeBlobCompressed    = 140
	typeVarcharCompressed = 141
)

// noMeta stands for metadata that is not logged, or that a definition does not determine.
const noMeta = -1

// binlogTypes gives each SQL type's code.
var binlogTypes = map[string]byte{
	"tinyint": gomysql.MYSQL_TYPE_TINY, "smallint": gomysql.MYSQL_TYPE_SHORT, "mediumint": gomysql.MYSQL_TYPE_INT24,
	"int": gomysql.MYSQL_TYPE_LONG, "bigint": gomysql.MYSQL_TYPE_LONGLONG, "bit": gomysql.MYSQL_TYPE_BIT,
	"float": gomysql.MYSQL_TYPE_FLOAT, "double": gomysql.MYSQL_TYPE_DOUBLE, "decimal": gomysql.MYSQL_TYPE_NEWDECIMAL,
	"year": gomysql.MYSQL_TYPE_YEAR, "date": gomysql.MYSQL_TYPE_DATE, "time": gomysql.MYSQL_TYPE_TIME2,
	"datetime": gomysql.MYSQL_TYPE_DATETIME2, "timestamp": gomysql.MYSQL_TYPE_TIMESTAMP2,
	"enum": gomysql.MYSQL_TYPE_ENUM, "set": gomysql.MYSQL_TYPE_SET,
	"json": gomysql.MYSQL_TYPE_JSON, "vector": gomysql.MYSQL_TYPE_VECTOR,
	"char": typeChar, "binary": typeChar, "uuid": typeChar, "inet4": typeChar, "inet6": typeChar,
	"varchar": typeVarchar, "varbinary": typeVarchar,
	"tinytext": typeBlob, "text": typeBlob, "mediumtext": typeBlob, "longtext": typeBlob,
	"tinyblob": typeBlob, "blob": typeBlob, "mediumblob": typeBlob, "longblob": typeBlob,
	"geometry": typeGeometry, "point": typeGeometry, "linestring": typeGeometry, "polygon": typeGeometry,
	"multipoint": typeGeometry, "multilinestring": typeGeometry, "multipolygon": typeGeometry, "geometrycollection": typeGeometry,
}

// loggedAsBinary has the MariaDB types that a TABLE_MAP shows as BINARY(n), each with its n.
var loggedAsBinary = map[string]int{"uuid": 16, "inet4": 4, "inet6": 16}

// loggedType returns a logged column's code and metadata. For a column that is compressed, or in one of the temporal
// formats from before MySQL 5.6, it returns those of the ordinary form. The old formats have noMeta.
func loggedType(column *row.Column) (code byte, meta int) {
	switch column.Type {
	case typeBlobCompressed:
		return typeBlob, int(column.Meta)
	case typeVarcharCompressed:
		return typeVarchar, int(column.Meta) - 1 // the logged length includes a header byte
	case gomysql.MYSQL_TYPE_TIME:
		return gomysql.MYSQL_TYPE_TIME2, noMeta
	case gomysql.MYSQL_TYPE_DATETIME:
		return gomysql.MYSQL_TYPE_DATETIME2, noMeta
	case gomysql.MYSQL_TYPE_TIMESTAMP:
		return gomysql.MYSQL_TYPE_TIMESTAMP2, noMeta
	}
	return column.Type, int(column.Meta)
}

// expectedMeta returns the metadata that a TABLE_MAP should give a column, or noMeta.
func expectedMeta(column schema.Column) int {
	switch column.Type {
	case "char", "varchar", "binary", "varbinary":
		return column.Length * maxBytesPerChar(column.Charset)
	case "bit", "time", "datetime", "timestamp":
		return column.Length
	case "decimal":
		return column.Length<<8 | column.Scale
	case "enum": // the bytes that hold a label's number
		if len(column.Labels) > 255 {
			return 2
		}
		return 1
	case "set": // the bytes that hold a bit for each label: 1, 2, 3, 4 or 8
		if len(column.Labels) > 32 {
			return 8
		}
		return (len(column.Labels) + 7) / 8
	}
	return cmp.Or(lengthPrefixBytes(column.Type), loggedAsBinary[column.Type], noMeta)
}

// sqlTypeOf returns the SQL type that a code and its metadata stand for. Of several that are logged alike, it returns the most general.
func sqlTypeOf(code byte, meta int, charset string) string {
	switch code {
	case typeChar:
		return typeInCharset("char", charset)
	case typeVarchar:
		return typeInCharset("varchar", charset)
	case typeBlob:
		prefixBytes := min(max(meta, 1), len(textTypes))
		return typeInCharset(textTypes[prefixBytes-1], charset)
	case typeGeometry:
		return "geometry"
	}
	for sqlType, other := range binlogTypes { // each of the other codes has only one type
		if other == code {
			return sqlType
		}
	}
	return fmt.Sprintf("type %d", code)
}
