package row

import (
	"cmp"
	"database/sql"
	"strings"
)

// definition is a row of information_schema.COLUMNS.
type definition struct {
	name, dataType, columnType         string
	charset                            sql.NullString
	octets, precision, scale, fraction sql.NullInt64
}

// sqlTypes gives the binlog type of each DATA_TYPE, and Meta where that is fixed.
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

func (def *definition) column() Column {
	c := Column{Name: def.name, SQLType: strings.ToLower(def.dataType)}
	c.Type, c.Meta = sqlTypes[c.SQLType].code, sqlTypes[c.SQLType].meta
	switch c.Type {
	case typeTiny, typeShort, typeInt24, typeLong, typeLongLong, typeFloat, typeDouble, typeDecimal:
		c.Unsigned = strings.Contains(def.columnType, " unsigned")
	case typeChar, typeVarchar, typeBlob, typeEnum, typeSet:
		c.Charset = cmp.Or(def.charset.String, binaryCharset)
	}
	switch c.Type {
	case typeDecimal:
		c.Meta = uint16(def.precision.Int64<<8 | def.scale.Int64)
	case typeBit:
		c.Meta = uint16(def.precision.Int64)
	case typeTime, typeDatetime, typeTimestamp:
		c.Meta = uint16(def.fraction.Int64)
	case typeChar, typeVarchar:
		c.Meta = cmp.Or(c.Meta, uint16(def.octets.Int64))
	case typeEnum, typeSet:
		c.Labels = parseLabels(def.columnType, c.Charset)
		c.Meta = labelledSize(c.Type, len(c.Labels))
		return c
	}
	def.applyStorage(&c)
	return c
}

// applyStorage reads the comments with which MariaDB marks other ways to store a type.
func (def *definition) applyStorage(c *Column) {
	compressed, old := strings.Contains(def.columnType, "COMPRESSED"), strings.Contains(def.columnType, "mariadb-5.3")
	switch {
	case compressed && c.Type == typeBlob:
		c.Type = typeBlobCompressed
	case compressed && c.Type == typeVarchar:
		c.Type = typeVarcharCompressed
		c.Meta++ // for the header byte
	case old && c.Type == typeTime:
		c.Type = typeOldTime
	case old && c.Type == typeDatetime:
		c.Type = typeOldDatetime
	case old && c.Type == typeTimestamp:
		c.Type = typeOldTimestamp
	}
}

// labelledSize is the bytes that an ENUM or SET of n labels takes.
func labelledSize(code byte, n int) uint16 {
	switch {
	case code == typeEnum && n < 256:
		return 1
	case code == typeEnum:
		return 2
	case n > 32:
		return 8
	}
	return uint16(bitmapSize(n))
}
