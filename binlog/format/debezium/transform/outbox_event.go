package transform

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"

	"heaviside/binlog/format/debezium/connect"
)

// eventPlanner plans the events of one shape of an outbox table.
type eventPlanner struct {
	*outbox
	rest stage
	row  *connect.Node
	// common has all that is the same for every event. Its topic is the table's.
	common connect.Record
	// wrapped are the fields that go beside the payload.
	wrapped []connect.Field
	payload *connect.Node
	// readVersion and expander may be nil.
	readRoute, readPayload, readVersion connect.Reader
	expander                            *expander

	current event
}

// event is what the plan of one row depends on.
type event struct {
	route   []byte
	version int32
	payload payloadKind
	// schema is set for an expandedPayload.
	schema *inferred
}

type payloadKind byte

const (
	plainPayload payloadKind = iota
	nullPayload
	blankPayload
	expandedPayload
)

var integerTypes = []connect.Type{connect.Int32, connect.Int8, connect.Int16, connect.Int64}

func newEventPlanner(o *outbox, record *connect.Record, rest stage) (*eventPlanner, error) {
	p := &eventPlanner{outbox: o, rest: rest, row: opened(record.Value.Field("after"))}
	var firstErr error
	find := func(property string, types ...connect.Type) *connect.Node {
		if o.columns[property] == "" || firstErr != nil {
			return nil
		}
		var found *connect.Node
		found, firstErr = column(p.row, o.own.FullName(property), o.columns[property], types...)
		return found
	}
	payload, id, key := find(payloadProperty), find(idProperty), find(keyProperty)
	route, version, timestamp := find(routeProperty, connect.String), find(versionProperty, integerTypes...), find(timestampProperty)
	if firstErr != nil {
		return nil, firstErr
	}

	p.payload = withDefaultForNull(payload)
	p.readPayload, p.readRoute = p.payload.Reader(), route.Reader()
	if version != nil {
		p.readVersion = version.Reader()
	}
	if o.inference != nil {
		p.expander = &expander{inference: o.inference, rootName: o.columns[payloadProperty]}
	}
	p.common = connect.Record{
		Topic:     record.Topic,
		Key:       withDefaultForNull(key),
		Headers:   append(slices.Clip(record.Headers), connect.Field{Name: "id", Node: withDefaultForNull(id)}),
		Timestamp: record.Value.Field("ts_ms"),
	}
	if timestamp != nil {
		var err error
		p.common.Timestamp, err = eventTime(timestamp, p.common.Timestamp)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", o.own.FullName(timestampProperty), err)
		}
	}
	return p, p.placeColumns()
}

func (p *eventPlanner) placeColumns() error {
	for _, placed := range p.placements {
		if p.ignoreMissing && p.row.Field(placed.column) == nil {
			continue
		}
		var types []connect.Type
		if placed.place == asPartition {
			types = integerTypes
		}
		found, err := column(p.row, p.own.FullName(placementProperty), placed.column, types...)
		if err != nil {
			return err
		}
		field := connect.Field{Name: placed.name, Node: withDefaultForNull(found)}
		switch placed.place {
		case inHeader:
			p.common.Headers = append(p.common.Headers, field)
		case inEnvelope:
			p.wrapped = append(p.wrapped, field)
		case asPartition:
			p.common.Partition = mapped(&connect.Node{Type: connect.Int32, Optional: true}, found, partitionNumber)
		}
	}
	return nil
}

// partitionNumber leaves the choice to the key if no partition can have the number.
func partitionNumber(value *connect.Value) *connect.Value {
	if value.Int < 0 || value.Int > math.MaxInt32 {
		return connect.Null
	}
	return value
}

// identify reads the current event, and appends it to the key of its plan.
func (p *eventPlanner) identify(key []byte) (_ []byte, err error) {
	p.current = event{}
	p.current.route, err = textOf(p.readRoute)
	if err != nil {
		return nil, err
	}
	if p.readVersion != nil {
		version, err := p.readVersion()
		if err != nil {
			return nil, err
		}
		if !version.Null {
			p.current.version = int32(version.Int)
		}
	}
	payload, err := p.readPayload()
	if err != nil {
		return nil, err
	}
	p.current.payload, p.current.schema = p.classify(payload)

	key = appendSized(key, p.current.route)
	key = binary.BigEndian.AppendUint32(key, uint32(p.current.version))
	key = append(key, byte(p.current.payload))
	if p.current.schema != nil {
		key = append(key, p.current.schema.identity...)
	}
	return key, nil
}

func (p *eventPlanner) classify(payload *connect.Value) (payloadKind, *inferred) {
	isText := p.payload.Type == connect.String
	switch {
	case payload.Null:
		return nullPayload, nil
	case isText && isBlank(payload.Bytes):
		return blankPayload, nil
	case p.expander == nil:
		return plainPayload, nil
	}
	err := errNotText
	if isText {
		var schema *inferred
		schema, err = p.expander.expand(payload.Bytes)
		if err == nil {
			return expandedPayload, schema
		}
	}
	rowLog().Warn("an outbox event's payload cannot be expanded, so it is sent as it is", "table", p.common.Topic, "cause", err)
	return plainPayload, nil
}

// plan makes the plan of the event that identify has just read.
func (p *eventPlanner) plan() (*connect.Record, error) {
	topic, _, err := p.topic(string(p.current.route))
	if err != nil {
		return nil, err
	}
	record := p.common
	switch p.current.payload {
	case nullPayload:
		record.Value = p.payload.WithConstant(connect.Null)
	case expandedPayload:
		record.Value = p.current.schema.node.WithReader(p.expander.read)
	default:
		record.Value = p.payload
	}
	if p.wraps() {
		record.Value = &connect.Node{
			Type: connect.Struct, Name: p.wrapperName(), Version: int(p.current.version),
			Fields: append([]connect.Field{{Name: "payload", Node: record.Value}}, p.wrapped...),
		}
	}
	if p.emptyAsTombstone && (p.current.payload == nullPayload || p.current.payload == blankPayload) {
		record.Value = nil
	}
	return p.rest(withTopic(&record, topic)), nil
}

// wrapperName returns the row's schema name, with a route before its last part.
//
// As in Debezium, that need not be the current event's route. The first event of each version names the schema for all later ones.
// If no column gives a version, the first event with each schema of payload does.
func (p *eventPlanner) wrapperName() string {
	var key []byte
	switch {
	case p.readVersion != nil:
		key = fmt.Append(nil, p.current.version)
	case p.current.schema != nil:
		key = p.current.schema.identity
	default:
		key = fmt.Append(nil, p.payload.Type, p.payload.Optional, p.payload.Name, p.payload.Parameters, p.payload.Default)
	}
	name, known := p.wrapperNames.get(key)
	if !known {
		lastPart := strings.LastIndexByte(p.row.Name, '.') + 1
		name = p.row.Name[:lastPart] + string(p.current.route) + "." + p.row.Name[lastPart:]
		p.wrapperNames.put(key, name, len(name))
	}
	return name
}

// appendSized appends a text after its length, so that it cannot run into what follows.
func appendSized[T string | []byte](dst []byte, text T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}
