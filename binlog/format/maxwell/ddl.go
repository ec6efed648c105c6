package maxwell

import (
	"cmp"
	"strconv"

	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/format"
	"heaviside/binlog/row"
)

// EncodeSchemaChange emits the one DDL message for a change. A definition that is not known is written as null.
func (f *Format) EncodeSchemaChange(d *format.SchemaChange, emit format.Emit) error {
	o, m := &f.opts, &f.buffers
	hashed := d.Change.Name.Database
	if o.PartitionBy == ByTable {
		hashed = cmp.Or(d.Change.Name.Table, hashed)
	}
	m.Topic = cmp.Or(o.DDLTopic, o.Topic)
	m.PartitionByKey = false
	m.Key = appendRandomUUID(m.Key[:0])
	m.Hash = o.PartitionHash.Sum([]byte(hashed))

	b := appendChange(m.Value[:0], d.Change)
	b = strconv.AppendInt(append(b, `,"ts":`...), d.Time*1000, 10)
	b = row.AppendString(append(b, `,"sql":`...), d.SQL)
	if o.OutputBinlogPosition {
		b = row.AppendString(append(b, `,"position":`...), d.File+":"+strconv.FormatUint(d.Offset, 10))
	}
	if o.OutputGTIDPosition {
		b = appendStringOrNull(append(b, `,"gtid":`...), d.GTID)
	}
	if o.OutputSchemaID {
		b = strconv.AppendInt(append(b, `,"schema_id":`...), d.SchemaID, 10)
	}
	m.Value = append(b, '}')
	return emit(&m.Message)
}

func appendChange(b []byte, c schema.Change) []byte {
	b = row.AppendString(append(b, `{"type":`...), string(c.Kind))
	b = row.AppendString(append(b, `,"database":`...), c.Name.Database)
	if c.Name.Table != "" {
		b = row.AppendString(append(b, `,"table":`...), c.Name.Table)
	}
	switch c.Kind {
	case schema.DatabaseCreate, schema.DatabaseAlter:
		b = appendStringOrNull(append(b, `,"charset":`...), c.Charset)
	case schema.TableAlter:
		b = appendDefinition(append(b, `,"old":`...), c.Name, c.Old)
		fallthrough
	case schema.TableCreate:
		b = appendDefinition(append(b, `,"def":`...), c.NewName, c.New)
	case schema.DatabaseDrop, schema.TableDrop:
	}
	return b
}

func appendDefinition(b []byte, name schema.Name, t *schema.Table) []byte {
	if t == nil {
		return append(b, null...)
	}
	b = row.AppendString(append(b, `{"database":`...), name.Database)
	b = appendStringOrNull(append(b, `,"charset":`...), t.Charset)
	b = row.AppendString(append(b, `,"table":`...), name.Table)
	b = appendArray(append(b, `,"columns":`...), t.Columns, appendColumnDefinition)
	b = appendArray(append(b, `,"primary-key":`...), t.PrimaryKey, row.AppendString)
	return append(b, '}')
}

func appendColumnDefinition(b []byte, c schema.Column) []byte {
	if c.JSON {
		c = schema.Column{Name: c.Name, Type: "json"}
	}
	b = row.AppendString(append(b, `{"type":`...), c.Type)
	b = row.AppendString(append(b, `,"name":`...), c.Name)
	switch c.Type {
	case "tinyint", "smallint", "mediumint", "int", "bigint":
		b = strconv.AppendBool(append(b, `,"signed":`...), !c.Unsigned)
	case "enum", "set":
		b = appendArray(append(b, `,"enum-values":`...), c.Labels, row.AppendString)
	case "time", "datetime", "timestamp":
		b = strconv.AppendInt(append(b, `,"column-length":`...), int64(c.Length), 10)
	default:
		if c.Charset != "" {
			b = row.AppendString(append(b, `,"charset":`...), c.Charset)
		}
	}
	return append(b, '}')
}

func appendArray[T any](b []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	b = append(b, '[')
	for i, item := range items {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendItem(b, item)
	}
	return append(b, ']')
}

func appendStringOrNull(b []byte, s string) []byte {
	if s == "" {
		return append(b, null...)
	}
	return row.AppendString(b, s)
}
