package maxwell

import (
	"context"
	"fmt"
	"strings"
	"unicode"

	"heaviside/binlog/format"
	"heaviside/binlog/row"
)

// encoder writes the messages of one table shape. All its fixed text is worked out by [Format.Plan].
type encoder struct {
	opts            *Options
	buffers         *buffers
	database, table string
	width           int // columns in a row image

	topics [len(typeNames)]string
	head   []byte                 // `{"database":…,"table":…`
	types  [len(typeNames)][]byte // `,"type":…,"ts":`
	names  envelopeNames
	tail   []byte // ends the message

	data     []column // those that are not hidden, in table order
	old      []column // those of data that "old" may have
	key      []column // in key order
	keyNames []byte   // the key's names as a JSON array
	keyPlan  keyPlan

	partitionColumns        []column
	databaseHash, tableHash int32
}

// envelopeNames holds the fields that a naming strategy changes, as `,"name":`.
type envelopeNames struct {
	serverID, threadID, schemaID, pushTS, primaryKey, primaryKeyColumns []byte
}

// Plan implements [format.Format].
func (f *Format) Plan(_ context.Context, t *row.Table) (format.Encoder, error) {
	o := &f.opts
	e := &encoder{
		opts:         o,
		buffers:      &f.buffers,
		database:     t.Database,
		table:        t.Name,
		width:        len(t.Columns),
		databaseHash: o.PartitionHash.Sum([]byte(t.Database)),
		tableHash:    o.PartitionHash.Sum([]byte(t.Name)),
	}
	e.planEnvelope()
	e.planData(t)
	if err := e.planKey(t); err != nil {
		return nil, e.wrap(err)
	}
	return e, nil
}

func (e *encoder) planEnvelope() {
	e.tail = []byte("}")
	e.head = row.AppendString([]byte(`{"database":`), e.database)
	e.head = row.AppendString(append(e.head, `,"table":`...), e.table)
	for i, name := range typeNames {
		e.types[i] = []byte(`,"type":"` + name + `","ts":`)
		e.topics[i] = expandTopic(e.opts.Topic, e.database, e.table, format.Op(i))
	}
	e.names = envelopeNames{
		serverID:          e.renamed("server_id"),
		threadID:          e.renamed("thread_id"),
		schemaID:          e.renamed("schema_id"),
		pushTS:            e.renamed("push_ts"),
		primaryKey:        e.renamed("primary_key"),
		primaryKeyColumns: e.renamed("primary_key_columns"),
	}
}

func (e *encoder) planData(t *row.Table) {
	for i := range t.Columns {
		if t.Columns[i].Hidden {
			continue
		}
		c := e.column(t, i)
		c.member = e.renamed(c.name)
		e.data = append(e.data, c)
	}
	e.old = e.data
	for _, name := range e.opts.PartitionColumns {
		for _, c := range e.data {
			if c.name == name {
				e.partitionColumns = append(e.partitionColumns, c)
			}
		}
	}
}

func (e *encoder) planKey(t *row.Table) error {
	e.keyNames = []byte{'['}
	for _, i := range t.PrimaryKey {
		if i < 0 || i >= len(t.Columns) {
			return fmt.Errorf("the primary key names column %d of %d", i+1, len(t.Columns))
		}
		if t.Columns[i].RowEnd {
			continue // the server adds it to tell history rows apart, and those are never sent
		}
		if len(e.key) > 0 {
			e.keyNames = append(e.keyNames, ',')
		}
		c := e.column(t, i)
		c.member = member(c.name)
		e.key = append(e.key, c)
		e.keyNames = row.AppendString(e.keyNames, c.name)
	}
	e.keyNames = append(e.keyNames, ']')
	e.keyPlan = e.newKeyPlan()
	return nil
}

func (e *encoder) column(t *row.Table, i int) column {
	return column{index: i, name: t.Columns[i].Name, nullZero: e.opts.OutputNullZeroDates}
}

func (e *encoder) wrap(err error) error {
	return fmt.Errorf("table %q.%q: %w", e.database, e.table, err)
}

// renamed is member under the naming strategy.
func (e *encoder) renamed(name string) []byte {
	if e.opts.NamingStrategy == CamelCase {
		name = camelCase(name)
	}
	return member(name)
}

// member returns `,"name":`.
func member(name string) []byte {
	return append(row.AppendString([]byte{','}, name), ':')
}

// camelCase drops underscores and upper-cases what follows an inner one.
func camelCase(name string) string {
	var b strings.Builder
	upper := false
	for _, r := range name {
		switch {
		case r == '_':
			upper = b.Len() > 0
		case upper:
			b.WriteRune(unicode.ToUpper(r))
			upper = false
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}
