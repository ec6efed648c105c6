package transform

import (
	"fmt"
	"slices"
	"strconv"

	"heaviside/binlog/format/debezium/connect"
	"heaviside/binlog/format/debezium/settings"
)

// The values of delete.tombstone.handling.mode.
const (
	deleteAsNullRow      = "tombstone"
	deleteAsTombstone    = "delete-to-tombstone"
	dropDelete           = "drop"
	rewriteDelete        = "rewrite"
	rewriteWithTombstone = "rewrite-with-tombstone"
)

// unwrap is ExtractNewRecordState, which sends the row in place of the envelope.
type unwrap struct {
	own             settings.Settings
	deleteMode      string
	fields, headers []reference
	routeBy         string
	// defaultForNull counts only in the two modes that rewrite.
	defaultForNull bool
}

func readUnwrap(own settings.Settings) step {
	u := &unwrap{
		own:            own,
		deleteMode:     own.Choice("delete.tombstone.handling.mode", deleteAsNullRow, deleteAsTombstone, dropDelete, rewriteDelete, rewriteWithTombstone),
		fields:         readReferences(own, "add.fields"),
		headers:        readReferences(own, "add.headers"),
		routeBy:        own.Text("route.by.field", ""),
		defaultForNull: own.Bool("replace.null.with.default", true),
	}
	for _, removed := range []string{"drop.tombstones", "delete.handling.mode"} {
		warnIgnored(own, removed, "delete.tombstone.handling.mode has replaced it, and is "+u.deleteMode)
	}
	warnIgnored(own, "operation.header", "add.headers=op has replaced it")
	warnIgnored(own, "add.source.fields", "add.fields has replaced it")
	if own.Text("drop.fields.header.name", "") != "" {
		own.Failf("drop.fields.header.name", "this is not supported, because no supported transform writes a header that lists fields")
	}
	for _, dependent := range []string{"drop.fields.from.key", "drop.fields.keep.schema.compatible"} {
		warnIgnored(own, dependent, "it counts only with drop.fields.header.name")
	}
	return u.apply
}

func (u *unwrap) apply(record *connect.Record, rest stage) (*connect.Record, error) {
	if isNull(record.Value) {
		return u.applyToTombstone(record, rest), nil
	}
	if !isEnvelope(record.Value) {
		return rest(record), nil
	}
	envelope := record.Value
	record.Headers = slices.Concat(record.Headers, resolve(u.headers, envelope))
	row := envelope.Field("after")
	deleted := isNull(row)
	if deleted {
		row = envelope.Field("before")
	}
	if truncated := isNull(row); truncated || deleted && u.deleteMode == dropDelete {
		return nil, nil
	}

	flat := *record
	switch {
	case deleted && u.deleteMode == deleteAsTombstone:
		flat.Value = nil
	case deleted && u.deleteMode == deleteAsNullRow:
		flat.Value = envelope.Field("after")
	default:
		var err error
		flat.Value, err = u.flatten(envelope, row, deleted)
		if err != nil {
			return nil, err
		}
	}
	if u.routeBy == "" {
		return rest(&flat), nil
	}
	return u.route(&flat, row, deleted, rest)
}

func (u *unwrap) applyToTombstone(record *connect.Record, rest stage) *connect.Record {
	if u.deleteMode != rewriteWithTombstone {
		return nil
	}
	tombstone := *record
	tombstone.Headers = slices.Clone(record.Headers)
	for _, header := range u.headers {
		if header.field == "op" {
			op := &connect.Node{Type: connect.String, Constant: connect.Text("d")}
			tombstone.Headers = append(tombstone.Headers, connect.Field{Name: header.newName, Node: op})
		}
	}
	return rest(&tombstone)
}

func (u *unwrap) rewrites() bool {
	return u.deleteMode == rewriteDelete || u.deleteMode == rewriteWithTombstone
}

// flatten returns the row with the added fields.
func (u *unwrap) flatten(envelope, row *connect.Node, deleted bool) (*connect.Node, error) {
	flat := opened(row)
	flat.Optional = false
	if u.rewrites() {
		if u.defaultForNull {
			for i, field := range flat.Fields {
				flat.Fields[i].Node = withDefaultForNull(field.Node)
			}
		}
		mark := &connect.Node{Type: connect.String, Optional: true, Constant: connect.Text(strconv.FormatBool(deleted))}
		if err := addField(flat, "__deleted", mark); err != nil {
			return nil, fmt.Errorf("%s: %w", u.own.FullName("delete.tombstone.handling.mode"), err)
		}
	}
	for _, field := range resolve(u.fields, envelope) {
		if err := addField(flat, field.Name, field.Node); err != nil {
			return nil, fmt.Errorf("%s: %w; give the added one another name", u.own.FullName("add.fields"), err)
		}
	}
	return flat, nil
}

// route sends each row to the topic that its column names. A blank or a null leaves the topic as it is.
func (u *unwrap) route(flat *connect.Record, row *connect.Node, deleted bool, rest stage) (*connect.Record, error) {
	field, err := column(opened(row), u.own.FullName("route.by.field"), u.routeBy, connect.String)
	if err != nil {
		return nil, err
	}
	if u.rewrites() && u.defaultForNull && !deleted {
		field = withDefaultForNull(field)
	}
	read := field.Reader()
	var topic []byte
	return choose(
		func(key []byte) (_ []byte, err error) {
			topic, err = textOf(read)
			if isBlank(topic) {
				topic = nil
			}
			return append(key, topic...), err
		},
		func() (*connect.Record, error) { return rest(withTopic(flat, string(topic))), nil },
	), nil
}
