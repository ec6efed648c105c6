package transform

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"heaviside/binlog/format/debezium/connect"
	"heaviside/binlog/format/debezium/settings"
)

// The properties that name an outbox table's columns.
const (
	idProperty        = "table.field.event.id"
	keyProperty       = "table.field.event.key"
	payloadProperty   = "table.field.event.payload"
	timestampProperty = "table.field.event.timestamp"
	versionProperty   = "table.field.event.schema.version"
	routeProperty     = "route.by.field"
	placementProperty = "table.fields.additional.placement"
)

// outbox is EventRouter, which sends each row that is inserted into an outbox table as the event that the row holds.
type outbox struct {
	own settings.Settings
	// columns has the name of a column for each property that names one. It is empty for an optional one that is not set.
	columns       map[string]string
	placements    []placement
	ignoreMissing bool
	topic         renamer
	// emptyAsTombstone sends a tombstone for a payload that is null or blank.
	emptyAsTombstone bool
	onUpdate         string
	// inference is nil unless payloads are expanded.
	inference *inference
	// wrapperNames is shared by all tables: see [eventPlanner.wrapperName].
	wrapperNames cache[string]
}

// placement says where else in the message a column goes.
type placement struct{ column, place, name string }

const (
	inHeader    = "header"
	inEnvelope  = "envelope"
	asPartition = "partition"
)

func readOutbox(own settings.Settings) step {
	o := &outbox{
		own: own,
		columns: map[string]string{
			idProperty: "id", keyProperty: "aggregateid", payloadProperty: "payload", routeProperty: "aggregatetype",
			timestampProperty: "", versionProperty: "",
		},
		placements:       readPlacements(own),
		ignoreMissing:    own.Choice("table.field.additional.missing", "error", "ignore") == "ignore",
		topic:            readRenamer(own, "route.topic.", "(?<routedByValue>.*)", "outbox.event.${routedByValue}"),
		emptyAsTombstone: own.Bool("route.tombstone.on.empty.payload", false),
		onUpdate:         own.Choice("table.op.invalid.behavior", "warn", "error", "fatal"),
	}
	for property, fallback := range o.columns {
		o.columns[property] = own.Text(property, fallback)
	}
	if rules := readInference(own); own.Bool("table.expand.json.payload", false) {
		o.inference = rules
	}
	if !o.wraps() {
		warnIgnored(own, versionProperty, "it counts only if a column is placed in the envelope")
		o.columns[versionProperty] = ""
	}
	warnIgnored(own, "table.field.event.type", "to send that column, list it in "+placementProperty)
	warnIgnored(own, "table.field.event.payload.id", "table.field.event.key has replaced it")
	warnIgnored(own, "debezium.op.invalid.behavior", "table.op.invalid.behavior has replaced it")
	warnIgnored(own, "table.fields.additional.error.on.missing", "table.field.additional.missing has replaced it")
	return o.apply
}

func readPlacements(own settings.Settings) []placement {
	var placements []placement
	envelopeNames := []string{"payload"}
	for _, item := range own.List(placementProperty) {
		parts := strings.Split(item, ":")
		for i := range parts {
			parts[i] = strings.TrimSpace(parts[i])
		}
		if len(parts) == 2 {
			parts = append(parts, parts[0])
		}
		if len(parts) != 3 || slices.Contains(parts, "") || !slices.Contains([]string{inHeader, inEnvelope, asPartition}, strings.ToLower(parts[1])) {
			own.Failf(placementProperty, "%.100q is not of the form column:place or column:place:name, where place is header, envelope or partition", item)
			continue
		}
		p := placement{column: parts[0], place: strings.ToLower(parts[1]), name: parts[2]}
		if p.place == inEnvelope {
			if slices.Contains(envelopeNames, p.name) {
				own.Failf(placementProperty, "the envelope would have two fields named %.100q", p.name)
			}
			envelopeNames = append(envelopeNames, p.name)
		}
		placements = append(placements, p)
	}
	return placements
}

// wraps reports whether a message's value is a struct around the payload, and not the payload itself.
func (o *outbox) wraps() bool {
	return slices.ContainsFunc(o.placements, func(p placement) bool { return p.place == inEnvelope })
}

func (o *outbox) apply(record *connect.Record, rest stage) (*connect.Record, error) {
	switch {
	case isNull(record.Value):
		return nil, nil
	case !isEnvelope(record.Value):
		return rest(record), nil
	case isNull(record.Value.Field("after")): // a delete or a truncate
		return nil, nil
	case !isNull(record.Value.Field("before")):
		return o.refuseUpdate(record.Topic)
	}
	planner, err := newEventPlanner(o, record, rest)
	if err != nil {
		return nil, err
	}
	return choose(planner.identify, planner.plan), nil
}

func (o *outbox) refuseUpdate(table string) (*connect.Record, error) {
	level := slog.LevelWarn
	switch o.onUpdate {
	case "fatal":
		return nil, fmt.Errorf("%s: a row of the outbox %s was updated; to pass over updates, set this to warn", o.own.FullName("table.op.invalid.behavior"), table)
	case "error":
		level = slog.LevelError
	}
	return &connect.Record{Choose: func() (*connect.Record, error) {
		rowLog().Log(context.Background(), level, "a row of an outbox was updated, and no event is sent for that", "table", table)
		return nil, nil
	}}, nil
}
