package debezium

import (
	"slices"
	"strings"

	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/format"
	"heaviside/binlog/format/debezium/connect"
)

// notice has the values of a schema-change notice.
type notice struct {
	database, tables, ddl, tableChanges connect.Value
}

func (f *Format) planNotice() (err error) {
	if f.opts.notices == format.NoNotices {
		return nil
	}
	n := &f.notice
	schemas := "io.debezium.connector." + f.opts.connector()
	database := variable(required(connect.String), &n.database)
	f.schemaChange, err = f.newPlan(&connect.Record{
		Topic: f.opts.TopicPrefix,
		Key:   structOf(schemas+".SchemaChangeKey", 1, field("databaseName", database)),
		Value: structOf(schemas+".SchemaChangeValue", 1,
			field("source", f.sourceNode(database, variable(optional(connect.String), &n.tables))),
			field("ts_ms", variable(required(connect.Int64), &f.clock.millis)),
			field("databaseName", variable(optional(connect.String), &n.database)),
			field("schemaName", optional(connect.String).WithConstant(connect.Null)),
			field("ddl", variable(optional(connect.String), &n.ddl)),
			field("tableChanges", variable(&connect.Node{Type: connect.Array, Items: tableChangeSchema()}, &n.tableChanges)),
		),
		Headers:   f.contextHeaders,
		Partition: required(connect.Int32).WithConstant(connect.Integer(0)),
	})
	return err
}

// EncodeSchemaChange implements [format.Format].
func (f *Format) EncodeSchemaChange(change *format.SchemaChange, emit format.Emit) error {
	f.clock.tick()
	from := origin{
		micros: change.Time * microsPerSecond, offset: change.Offset, serverID: change.ServerID, threadID: change.ThreadID,
		hasThreadID: change.HasThreadID, file: change.File, gtid: change.GTID,
	}
	if change.InSnapshot() {
		from.micros, from.snapshot = f.clock.micros.Int, snapshotWords[change.Place]
		f.source.row.Int = 0
	} else if change.CommitMicros != 0 {
		from.micros = statementMicros(change.CommitMicros)
	}
	f.source.setOrigin(&from)
	// As in Debezium, source.row of a statement is still that of the last row that was sent.
	f.source.query = *connect.Null

	f.notice = notice{
		database: *wellFormed(change.NewName.Database), tables: *sourceTables(change),
		ddl: *wellFormed(change.SQL), tableChanges: *f.tableChanges(change),
	}
	return f.send(f.schemaChange, emit)
}

// sourceTables returns source.table.
func sourceTables(change *format.SchemaChange) *connect.Value {
	if change.Kind == schema.DatabaseCreate || change.Kind == schema.DatabaseDrop || change.Kind == "" && change.InSnapshot() {
		return connect.Null
	}
	tables := slices.Clone(change.Together)
	sortAsJavaHashMap(tables, func(table string) string { return change.NewName.Database + "." + table })
	return wellFormed(strings.Join(tables, ","))
}

// wellFormed replaces each byte that is not UTF-8, as in a binary literal, with U+FFFD.
func wellFormed(text string) *connect.Value { return connect.Text(string([]rune(text))) }
