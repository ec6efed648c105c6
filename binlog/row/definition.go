package row

import (
	"cmp"
	"database/sql"
	"strings"
)

// columnDefinition is a row of information_schema.COLUMNS.
type columnDefinition struct {
	// dataType is the bare name of the type, such as "int". columnType is the whole type, such as "int(10) unsigned".
	name, dataType, columnType                    string
	charset, generationExpression                 sql.NullString
	octetLength, precision, scale, fractionDigits sql.NullInt64
	notNull                                       bool
}

// sqlTypes gives the binlog's type code for each DATA_TYPE, and the column's Meta where the type alone decides it.
var sqlTypes = map[string]struct {
	code byte
	meta uint16
}{
	"tinyint": {typeTiny, 0}, "smallint": {typeShort, 0}, "mediumint": {typeInt24, 0},
	"int": {typeLong, 0}, "bigint": {typeLongLong, 0}, "year": {typeYear, 0}, "bit": {typeBit, 0},
	"float": {typeFloat, 4}, "double": {typeDouble, 8}, "decimal": {typeDecimal, 0},
	"date": {typeDate, 0}, "time": {typeTime, 0}, "datetime": {typeDatetime, 0}, "timestamp": {typeTimestamp, 0},
	"char": {typeChar, 0}, "binary": {typeChar, 0}, "varchar": {typeVarchar, 0}, "varbinary": {typeVarchar, 0},
	"tinytext": {typeBlob, 1}, "text": {typeBlob, 2}, "mediumtext": {typeBlob, 3}, "longtext": {typeBlob, 4},
	"tinyblob": {typeBlob, 1}, "blob": {typeBlob, 2}, "mediumblob": {typeBlob, 3}, "longblob": {typeBlob, 4},
	"enum": {typeEnum, 0}, "set": {typeSet, 0}, "json": {typeJSON, 4}, "vector": {typeVector, 4},
	"uuid": {typeChar, 16}, "inet4": {typeChar, 4}, "inet6": {typeChar, 16},
	"geometry": {typeGeometry, 4}, "point": {typeGeometry, 4}, "linestring": {typeGeometry, 4},
	"polygon": {typeGeometry, 4}, "multipoint": {typeGeometry, 4}, "multilinestring": {typeGeometry, 4},
	"multipolygon": {typeGeometry, 4}, "geometrycollection": {typeGeometry, 4}, "geomcollection": {typeGeometry, 4},
}

// column returns the column as a TABLE_MAP with full metadata would describe it, with SQLType and RowEnd added.
func (def *columnDefinition) column() Column {
	sqlType := strings.ToLower(def.dataType)
	column := Column{
		Name: def.name, SQLType: sqlType, Type: sqlTypes[sqlType].code, Meta: sqlTypes[sqlType].meta,
		RowEnd: def.generationExpression.String == "ROW END", NotNull: def.notNull,
	}
	switch column.Type {
	case typeTiny, typeShort, typeInt24, typeLong, typeLongLong, typeFloat, typeDouble, typeDecimal:
		column.Unsigned = strings.Contains(def.columnType, " unsigned")
	case typeChar, typeVarchar, typeBlob, typeEnum, typeSet:
		column.Charset = cmp.Or(def.charset.String, binaryCharset)
	}
	switch column.Type {
	case typeDecimal:
		column.Meta = uint16(def.precision.Int64<<8 | def.scale.Int64)
	case typeBit:
		column.Meta = uint16(def.precision.Int64)
	case typeTime, typeDatetime, typeTimestamp:
		column.Meta = uint16(def.fractionDigits.Int64)
	case typeChar, typeVarchar:
		column.Meta = cmp.Or(column.Meta, uint16(def.octetLength.Int64))
	case typeEnum, typeSet:
		column.Labels = parseLabels(def.columnType, column.Charset)
		column.Meta = enumOrSetSize(column.Type, len(column.Labels))
	}
	def.applyStorageFormat(&column)
	return column
}

// applyStorageFormat changes the type of a column that MariaDB stores compressed, or in the format of its version 5.3.
// MariaDB marks both with a comment in COLUMN_TYPE.
func (def *columnDefinition) applyStorageFormat(column *Column) {
	compressed := strings.Contains(def.columnType, "COMPRESSED")
	oldFormat := strings.Contains(def.columnType, "mariadb-5.3")
	switch {
	case compressed && column.Type == typeBlob:
		column.Type = typeBlobCompressed
	case compressed && column.Type == typeVarchar:
		column.Type = typeVarcharCompressed
		column.Meta++ // for the header byte
	case oldFormat && column.Type == typeTime:
		column.Type = typeOldTime
	case oldFormat && column.Type == typeDatetime:
		column.Type = typeOldDatetime
	case oldFormat && column.Type == typeTimestamp:
		column.Type = typeOldTimestamp
	}
}

// enumOrSetSize returns the size in bytes of a value of an ENUM or SET that has the given number of labels.
func enumOrSetSize(typeCode byte, labels int) uint16 {
	switch {
	case typeCode == typeEnum && labels < 256:
		return 1
	case typeCode == typeEnum:
		return 2
	case labels > 32:
		return 8
	default:
		return uint16(bitmapSize(labels))
	}
}
