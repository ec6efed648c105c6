package maxwell

import (
	"cmp"
	"strconv"

	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/format"
	"heaviside/binlog/row"
)

// EncodeSchemaChange emits the one DDL message for a change. A table definition that is not known is written as null.
func (f *Format) EncodeSchemaChange(change *format.SchemaChange, emit format.Emit) error {
	hashedName := change.Name.Database
	if f.opts.PartitionBy == ByTable && change.Name.Table != "" {
		hashedName = change.Name.Table
	}
	message := &f.buffers.Message
	message.Topic = cmp.Or(f.opts.DDLTopic, f.opts.Topic)
	message.PartitionByKey = false
	message.Hash = f.opts.PartitionHash.Sum([]byte(hashedName))
	message.Key = appendRandomUUID(message.Key[:0])
	message.Value = f.appendSchemaChange(message.Value[:0], change)
	return emit(message)
}

func (f *Format) appendSchemaChange(dst []byte, change *format.SchemaChange) []byte {
	dst = row.AppendString(append(dst, `{"type":`...), string(change.Kind))
	dst = row.AppendString(append(dst, `,"database":`...), change.Name.Database)
	if change.Name.Table != "" {
		dst = row.AppendString(append(dst, `,"table":`...), change.Name.Table)
	}
	dst = appendDefinitions(dst, change.Change)

	// Maxwell's "ts" is in milliseconds for DDL, though in seconds for a row.
	dst = strconv.AppendInt(append(dst, `,"ts":`...), change.Time*1000, 10)
	dst = row.AppendString(append(dst, `,"sql":`...), change.SQL)
	if f.opts.OutputBinlogPosition {
		dst = appendPosition(dst, change.File, change.Offset)
	}
	if f.opts.OutputGTIDPosition {
		dst = appendStringOrNull(append(dst, `,"gtid":`...), change.GTID)
	}
	if f.opts.OutputSchemaID {
		dst = strconv.AppendInt(append(dst, `,"schema_id":`...), change.SchemaID, 10)
	}
	return append(dst, '}')
}

// appendDefinitions appends the fields that describe the database or table.
func appendDefinitions(dst []byte, change schema.Change) []byte {
	switch change.Kind {
	case schema.DatabaseCreate, schema.DatabaseAlter:
		dst = appendStringOrNull(append(dst, `,"charset":`...), change.Charset)
	case schema.TableCreate:
		dst = appendTableDefinition(append(dst, `,"def":`...), change.NewName, change.New)
	case schema.TableAlter:
		dst = appendTableDefinition(append(dst, `,"old":`...), change.Name, change.Old)
		dst = appendTableDefinition(append(dst, `,"def":`...), change.NewName, change.New)
	case schema.DatabaseDrop, schema.TableDrop:
		// Maxwell only names what was dropped.
	}
	return dst
}

func appendTableDefinition(dst []byte, name schema.Name, table *schema.Table) []byte {
	if table == nil {
		return append(dst, null...)
	}
	dst = row.AppendString(append(dst, `{"database":`...), name.Database)
	dst = appendStringOrNull(append(dst, `,"charset":`...), table.Charset)
	dst = row.AppendString(append(dst, `,"table":`...), name.Table)
	dst = appendArray(append(dst, `,"columns":`...), table.Columns, appendColumnDefinition)
	dst = appendArray(append(dst, `,"primary-key":`...), table.PrimaryKey, row.AppendString)
	return append(dst, '}')
}

func appendColumnDefinition(dst []byte, definition schema.Column) []byte {
	if definition.JSON {
		// MariaDB stores a JSON column as LONGTEXT, but the message gives the type that the user declared.
		definition = schema.Column{Name: definition.Name, Type: "json"}
	}
	dst = row.AppendString(append(dst, `{"type":`...), definition.Type)
	dst = row.AppendString(append(dst, `,"name":`...), definition.Name)
	switch definition.Type {
	case "tinyint", "smallint", "mediumint", "int", "bigint":
		dst = strconv.AppendBool(append(dst, `,"signed":`...), !definition.Unsigned)
	case "enum", "set":
		dst = appendArray(append(dst, `,"enum-values":`...), definition.Labels, row.AppendString)
	case "time", "datetime", "timestamp":
		dst = strconv.AppendInt(append(dst, `,"column-length":`...), int64(definition.Length), 10)
	default:
		if definition.Charset != "" {
			dst = row.AppendString(append(dst, `,"charset":`...), definition.Charset)
		}
	}
	return append(dst, '}')
}
