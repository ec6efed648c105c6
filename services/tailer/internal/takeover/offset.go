package takeover

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"heaviside/binlog"
)

// Offset is the value of a connector's offset. Each record of its schema history has one too.
type Offset struct {
	File  string `json:"file"`
	Pos   uint64 `json:"pos"`
	GTIDs string `json:"gtids,omitempty"`
	Event uint32 `json:"event,omitempty"`
	Row   uint32 `json:"row,omitempty"`
	// ServerID is that of the server on which the last transaction first ran.
	ServerID uint32 `json:"server_id,omitempty"`
	// TransactionID is set under provide.transaction.metadata, once the transaction's BEGIN message has been sent.
	TransactionID string `json:"transaction_id,omitempty"`

	// Snapshot is INITIAL, BLOCKING or INCREMENTAL while a snapshot is sent. Before Debezium 3.0.1 it was true.
	Snapshot          any `json:"snapshot,omitempty"`
	SnapshotCompleted any `json:"snapshot_completed,omitempty"`
	// IncrementalTables lists the tables that an incremental snapshot has yet to finish.
	IncrementalTables string `json:"incremental_snapshot_collections,omitempty"`
}

// The kinds of snapshot.
const (
	initialSnapshot     = "INITIAL"
	blockingSnapshot    = "BLOCKING"
	incrementalSnapshot = "INCREMENTAL"
)

// parseOffset returns nil for an offset that has been reset.
func parseOffset(value []byte) (*Offset, error) {
	if len(value) == 0 {
		return nil, nil
	}
	var offset *Offset
	if err := json.Unmarshal(unwrap(value), &offset); err != nil {
		return nil, fmt.Errorf("the offset cannot be read: %w", err)
	}
	if offset != nil && (offset.File == "" || offset.Pos == 0) {
		return nil, errors.New(`the offset lacks "file" or "pos", so it is not that of a connector for MySQL or MariaDB`)
	}
	return offset, nil
}

// unwrap takes off the envelope that older workers put around a key or value.
func unwrap(text []byte) []byte {
	var envelope struct{ Payload json.RawMessage }
	if json.Unmarshal(text, &envelope) == nil && envelope.Payload != nil {
		return envelope.Payload
	}
	return text
}

// String returns the offset as JSON.
func (o *Offset) String() string {
	text, _ := json.Marshal(o) // its fields have come from JSON, or are plain
	return string(text)
}

// Cursor returns the place in the binlog. includesQueries is the connector's include.query.
func (o *Offset) Cursor(includesQueries bool) binlog.Cursor {
	return binlog.Cursor{
		File: o.File, Offset: o.Pos, GTIDs: o.GTIDs, Events: int(o.Event), Rows: int(o.Row), ServerID: o.ServerID, Annotated: includesQueries,
	}
}

// snapshot returns the kind of snapshot that was being sent, or "".
func (o *Offset) snapshot() string {
	switch kind := fmt.Sprint(o.Snapshot); {
	case o.Snapshot == nil, kind == "false":
		return ""
	case kind == "true":
		return initialSnapshot
	default:
		return kind
	}
}

// InInitialSnapshot reports whether the connector stopped before it had sent all of its initial snapshot.
func (o *Offset) InInitialSnapshot() bool {
	return o.snapshot() == initialSnapshot && fmt.Sprint(o.SnapshotCompleted) != "true"
}

// incrementalTables returns the names in IncrementalTables. That is JSON text, or before Debezium 2.0 a list with commas.
func (o *Offset) incrementalTables() string {
	var tables []struct {
		Name string `json:"incremental_snapshot_collections_id"`
	}
	if json.Unmarshal([]byte(o.IncrementalTables), &tables) != nil {
		return o.IncrementalTables
	}
	names := make([]string, len(tables))
	for i, table := range tables {
		names[i] = table.Name
	}
	return strings.Join(names, ",")
}

// partition is what Connect files a connector's offset under, beside the connector's name.
type partition struct {
	Server string `json:"server"`
}

// restOffsets is the body of Connect's GET and PATCH /connectors/NAME/offsets.
type restOffsets struct {
	Offsets []restOffset `json:"offsets"`
}

type restOffset struct {
	Partition partition       `json:"partition"`
	Offset    json.RawMessage `json:"offset"`
}

// offsetIn returns the offset for a topic prefix in the JSON of Connect's REST API, or nil.
func offsetIn(text []byte, topicPrefix string) (*Offset, error) {
	var body restOffsets
	if err := json.Unmarshal(text, &body); err != nil || body.Offsets == nil {
		return nil, errors.Join(errors.New(`this is not the JSON of Connect's GET /connectors/NAME/offsets, which starts with {"offsets":[`), err)
	}
	for _, entry := range body.Offsets {
		if entry.Partition.Server == topicPrefix {
			return parseOffset(entry.Offset)
		}
	}
	return nil, nil
}

// RESTBody returns the JSON with which Connect's PATCH /connectors/NAME/offsets gives a connector this offset.
func (o *Offset) RESTBody(topicPrefix string) ([]byte, error) {
	return json.Marshal(restOffsets{[]restOffset{{partition{topicPrefix}, json.RawMessage(o.String())}}})
}
