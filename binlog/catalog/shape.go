package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"

	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/row"
)

const (
	typeBlob     = gomysql.MYSQL_TYPE_BLOB
	typeChar     = gomysql.MYSQL_TYPE_STRING
	typeVarchar  = gomysql.MYSQL_TYPE_VARCHAR
	typeGeometry = gomysql.MYSQL_TYPE_GEOMETRY
	// MariaDB's COMPRESSED columns.
	typeBlobCompressed    = 140
	typeVarcharCompressed = 141
)

// binlogTypes gives each type's code in a TABLE_MAP.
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

// fixedBytes has the MariaDB types that the binlog shows as BINARY.
var fixedBytes = map[string]int{"uuid": 16, "inet4": 4, "inet6": 16}

// plainType returns a logged column's type and parameter, whichever way it is
// stored. The old temporal formats log no parameter, which is then -1.
func plainType(c *row.Column) (code byte, meta int) {
	switch c.Type {
	case typeBlobCompressed:
		return typeBlob, int(c.Meta)
	case typeVarcharCompressed:
		return typeVarchar, int(c.Meta) - 1
	case gomysql.MYSQL_TYPE_TIME:
		return gomysql.MYSQL_TYPE_TIME2, -1
	case gomysql.MYSQL_TYPE_DATETIME:
		return gomysql.MYSQL_TYPE_DATETIME2, -1
	case gomysql.MYSQL_TYPE_TIMESTAMP:
		return gomysql.MYSQL_TYPE_TIMESTAMP2, -1
	}
	return c.Type, int(c.Meta)
}

// metaOf returns the parameter that a TABLE_MAP gives the column, or -1 if it tells nothing.
func metaOf(c schema.Column) int {
	switch c.Type {
	case "char", "varchar", "binary", "varbinary":
		return c.Length * charBytes(c.Charset)
	case "bit", "time", "datetime", "timestamp":
		return c.Length
	case "decimal":
		return c.Length<<8 | c.Scale
	case "enum":
		return 1 + min(len(c.Labels)/256, 1)
	case "set":
		if len(c.Labels) > 32 {
			return 8
		}
		return (len(c.Labels) + 7) / 8
	}
	return cmp.Or(lengthBytes(c.Type), fixedBytes[c.Type], -1)
}

// periodColumns are what implicit system versioning adds.
var periodColumns = []schema.Column{
	{Name: "row_start", Type: "timestamp", Length: 6},
	{Name: "row_end", Type: "timestamp", Length: 6, RowEnd: true},
}

// loggedColumns lists the columns of a row image, but for those behind indexes.
func loggedColumns(def *schema.Table) []schema.Column {
	if def.Versioning == schema.Implicit {
		return slices.Concat(def.Columns, periodColumns)
	}
	return def.Columns
}

// compare returns the first difference between a TABLE_MAP and a definition.
func (c *Catalog) compare(t *row.Table, def *schema.Table) error {
	columns, hidden := loggedColumns(def), 0
	for _, index := range def.Indexes {
		hidden += index.Hidden
	}
	miscount := fmt.Errorf("the row has %d columns and the definition %d", len(t.Columns), len(columns))
	if extra := len(t.Columns) - len(columns); extra < 0 || extra > hidden {
		return miscount
	}
	for _, extra := range t.Columns[len(columns):] {
		if t.Named && !extra.Hidden || c.server.MariaDB && extra.Type != gomysql.MYSQL_TYPE_LONGLONG {
			return miscount
		}
	}
	// MINIMAL metadata, like FULL, has signedness. MySQL 8 and later always log it,
	// and 5.7 never does. MariaDB gives itself away by a character set or an unsigned column.
	signed := t.Named || c.logsCharsets() ||
		slices.ContainsFunc(t.Columns, func(c row.Column) bool { return c.Unsigned || c.Charset != "" })
	for i, want := range columns {
		got := &t.Columns[i]
		if !fits(got, want, signed) || t.Named && (got.Name != want.Name || !slices.Equal(got.Labels, want.Labels)) {
			return fmt.Errorf("column %d is %s in the row, and %q %s in the definition", i+1, typeName(columnOf(got)), want.Name, typeName(want))
		}
	}
	return nil
}

func fits(got *row.Column, want schema.Column, withSignedness bool) bool {
	code, meta := plainType(got)
	wantMeta := metaOf(want)
	return code == binlogTypes[want.Type] && !got.Hidden &&
		(meta == wantMeta || meta < 0 || wantMeta < 0) &&
		(!withSignedness || !isNumber(want.Type) || got.Unsigned == want.Unsigned) &&
		(got.Charset == "" || !hasCharset(want.Type) || canonical(got.Charset) == canonical(want.Charset))
}

// fill completes a TABLE_MAP from a definition that fits it.
func fill(t *row.Table, def *schema.Table) {
	columns := loggedColumns(def)
	for i, c := range columns {
		got := &t.Columns[i]
		got.RowEnd = c.RowEnd
		if c.JSON {
			got.SQLType = "json"
		} else if fixedBytes[c.Type] > 0 {
			got.SQLType, got.Charset = c.Type, binary
		}
		if _, meta := plainType(got); meta < 0 {
			got.Meta = uint16(c.Length)
		}
		if t.Named {
			continue
		}
		got.Name, got.Labels = c.Name, slices.Clone(c.Labels)
		got.Unsigned, got.Charset = got.Unsigned || c.Unsigned, cmp.Or(got.Charset, canonical(c.Charset))
	}
	if t.Named {
		// Full metadata puts a UNIQUE NOT NULL index in a missing key's place. Maxwell and snapshots do not.
		if len(def.PrimaryKey) == 0 {
			t.PrimaryKey = nil
		}
		return
	}
	for i := len(columns); i < len(t.Columns); i++ {
		t.Columns[i].Hidden = true
	}
	t.Named, t.PrimaryKey = true, nil
	for _, name := range def.PrimaryKey {
		t.PrimaryKey = append(t.PrimaryKey, findColumn(columns, name))
	}
	if def.Versioning == schema.Implicit && t.PrimaryKey != nil {
		t.PrimaryKey = append(t.PrimaryKey, len(columns)-1)
	}
}

// definitionOf is the definition that a Named table shows. It lacks the default character set.
func definitionOf(t *row.Table, versioning schema.Versioning) *schema.Table {
	def := &schema.Table{Versioning: versioning}
	hidden := 0
	for i := range t.Columns {
		if t.Columns[i].Hidden {
			hidden++
		} else {
			def.Columns = append(def.Columns, columnOf(&t.Columns[i]))
		}
	}
	if hidden > 0 {
		def.Indexes = []schema.Index{{Hidden: hidden}}
	}
	if versioning == schema.Implicit {
		def.Columns = def.Columns[:max(len(def.Columns)-len(periodColumns), 0)]
	}
	for _, i := range t.PrimaryKey {
		if name := t.Columns[i].Name; findColumn(def.Columns, name) >= 0 {
			def.PrimaryKey = append(def.PrimaryKey, name)
		}
	}
	return def
}

func columnOf(got *row.Column) schema.Column {
	code, meta := plainType(got)
	c := schema.Column{Name: got.Name, Type: ownTypeName(got.SQLType), Labels: slices.Clone(got.Labels), RowEnd: got.RowEnd}
	if c.JSON = c.Type == "json" && code != gomysql.MYSQL_TYPE_JSON; c.JSON || c.Type == "" {
		c.Type = typeOfCode(code, meta, got.Charset)
	}
	c.Unsigned = got.Unsigned && isNumber(c.Type)
	if hasCharset(c.Type) {
		c.Charset = canonical(got.Charset)
	}
	switch c.Type {
	case "char", "varchar", "binary", "varbinary":
		c.Length = meta / max(charBytes(c.Charset), 1)
	case "bit", "time", "datetime", "timestamp":
		c.Length = int(got.Meta)
	case "decimal":
		c.Length, c.Scale = meta>>8, meta&0xff
	}
	return c
}

func typeOfCode(code byte, meta int, charset string) string {
	var name string
	switch code {
	case typeChar:
		name = "char"
	case typeVarchar:
		name = "varchar"
	case typeBlob:
		name = textTypes[min(max(meta, 1), len(textTypes))-1]
	case typeGeometry:
		return "geometry"
	default:
		for name, other := range binlogTypes {
			if other == code {
				return name
			}
		}
		return fmt.Sprintf("type %d", code)
	}
	return inCharset(name, charset)
}

// inCharset turns a text type into its counterpart for bytes, if that is what the column holds.
func inCharset(typ, charset string) string {
	if canonical(charset) != binary {
		return typ
	}
	return strings.Replace(strings.Replace(typ, "char", "binary", 1), "text", "blob", 1)
}
