package debezium

import (
	"context"
	"fmt"
	"slices"

	"heaviside/binlog/format"
	"heaviside/binlog/format/debezium/coltype"
	"heaviside/binlog/format/debezium/connect"
	"heaviside/binlog/row"
	"heaviside/internal/topicname"
)

// The values of the envelope's field op.
const (
	opCreate   = "c"
	opUpdate   = "u"
	opDelete   = "d"
	opRead     = "r"
	opTruncate = "t"
)

// kind is one kind of message about a table.
type kind int

const (
	read kind = iota
	created
	updated
	deleted
	tombstone
	truncated
	// An update that changes the key gives these three.
	oldKeyDeleted
	oldKeyTombstone
	newKeyCreated

	kindCount
)

// opOfKind is empty for a tombstone.
var opOfKind = [kindCount]string{
	read: opRead, created: opCreate, updated: opUpdate, deleted: opDelete, truncated: opTruncate, oldKeyDeleted: opDelete, newKeyCreated: opCreate,
}

// side is the row before a change, or the row after it.
type side struct {
	valueRow, keyRow coltype.Row
	// value and key are structs of columns that are read from those rows. key is nil if the table has none.
	value, key *connect.Node
}

// Plan implements [format.Format].
func (f *Format) Plan(_ context.Context, table *row.Table) (format.Encoder, error) {
	e := &encoder{format: f, table: table, collection: table.Database + "." + table.Name}
	var err error
	e.keyColumns, err = f.opts.keyOf(keyTable(table))
	if err != nil {
		return nil, err
	}
	f.warnOfClearKey(table, e.keyColumns)
	if err := e.planSide(&e.after); err != nil {
		return nil, err
	}
	e.skips = [...]bool{format.Insert: f.opts.skips(opCreate), format.Update: f.opts.skips(opUpdate), format.Delete: f.opts.skips(opDelete)}
	// Each kind is planned when it first occurs. This plan is not kept: it makes the table's schemas known before its first row.
	_, err = f.newPlan(e.record(read))
	return e, err
}

func (e *encoder) planSide(s *side) (err error) {
	var visible []int
	for i := range e.table.Columns {
		if !e.table.Columns[i].Hidden {
			visible = append(visible, i)
		}
	}
	s.value, err = e.columnStruct("Value", e.format.opts.types.Node, e.table, visible, &s.valueRow)
	if err != nil {
		return err
	}
	s.value.Optional = true
	if len(e.keyColumns) > 0 {
		s.key, err = e.columnStruct("Key", e.format.opts.types.KeyNode, keyTable(e.table), e.keyColumns, &s.keyRow)
	}
	return err
}

// columnPlanner is [coltype.Options.Node] or [coltype.Options.KeyNode].
type columnPlanner func(*row.Table, int, *coltype.Row) (*connect.Node, error)

// columnStruct returns a struct with a field for each of the columns.
func (e *encoder) columnStruct(name string, nodeOf columnPlanner, table *row.Table, columns []int, source *coltype.Row) (*connect.Node, error) {
	opts := e.format.opts
	node := structOf(e.schemaName(name), 0)
	for _, i := range columns {
		column, err := nodeOf(table, i, source)
		if err != nil {
			return nil, err
		}
		if column == nil {
			continue
		}
		fieldName := opts.fieldNames.Field(table.Columns[i].Name)
		if node.Field(fieldName) != nil {
			return nil, fmt.Errorf("field.name.adjustment.mode gives two columns the name %q; use the mode avro_unicode", fieldName)
		}
		node.Fields = append(node.Fields, field(fieldName, column))
	}
	return node, nil
}

func (e *encoder) topic() string {
	return topicname.ForTable(e.format.opts.topicTemplate(), e.table.Database, e.table.Name)
}

func (e *encoder) schemaName(suffix string) string {
	return e.format.opts.schemaNames.Schema(e.topic() + "." + suffix)
}

// planOf returns the plan of one kind of message, and makes it if need be.
func (e *encoder) planOf(k kind) (_ *compiledRecord, err error) {
	if e.plans[k] == nil {
		e.plans[k], err = e.format.newPlan(e.record(k))
	}
	return e.plans[k], err
}

// record returns one kind of message as the connector would hand it to Kafka Connect.
func (e *encoder) record(k kind) *connect.Record {
	record := &connect.Record{Topic: e.topic(), Value: e.envelope(opOfKind[k])}
	switch k {
	case read, created, updated:
		record.Key = e.after.key
	case deleted, tombstone:
		record.Key = e.before.key
	case oldKeyDeleted, oldKeyTombstone:
		record.Key = e.before.key
		record.Headers = []connect.Field{field("__debezium.newkey", e.after.key)}
	case newKeyCreated:
		record.Key = e.after.key
		record.Headers = []connect.Field{field("__debezium.oldkey", e.before.key)}
	}
	record.Headers = slices.Concat(record.Headers, e.format.contextHeaders)
	if record.Value == nil {
		record.Delete = &connect.Record{Topic: record.Topic, Key: record.Key, Value: e.envelope(opDelete), Headers: record.Headers}
	}
	return record
}

// envelope returns the value of the messages with this op, or nil for a tombstone's.
func (e *encoder) envelope(op string) *connect.Node {
	if op == "" {
		return nil
	}
	f := e.format
	before, after, transaction := e.before.value, e.after.value, f.transactionBlock()
	if op != opUpdate && op != opDelete {
		before = after.WithConstant(connect.Null) // the two have the same schema
	}
	if op == opDelete || op == opTruncate {
		after = after.WithConstant(connect.Null)
	}
	if op == opRead || op == opTruncate || !f.opts.transactions {
		transaction = transaction.WithConstant(connect.Null)
	}
	return structOf(e.schemaName("Envelope"), 2,
		field("before", before),
		field("after", after),
		field("source", f.sourceNode(constantText(e.table.Database), optional(connect.String).WithConstant(connect.Text(e.table.Name)))),
		field("transaction", transaction),
		field("op", constantText(op)),
		field("ts_ms", variable(optional(connect.Int64), &f.clock.millis)),
		field("ts_us", variable(optional(connect.Int64), &f.clock.micros)),
		field("ts_ns", variable(optional(connect.Int64), &f.clock.nanos)),
	)
}
