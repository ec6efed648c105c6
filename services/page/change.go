package page

import (
	"bytes"
	"encoding/json"
	"strings"
	"time"

	"heaviside/binlog"
	"heaviside/internal/changes"
	"heaviside/internal/kafka"
	"heaviside/internal/marks"
	"heaviside/internal/rate"
)

// change is what the page shows of a row change. Anyone who can reach the port can read it,
// so it has only the columns that GET /currencies already exposes.
type change struct {
	// Type is the type of the Maxwell message, such as "update".
	Type   string    `json:"type"`
	Time   time.Time `json:"time"`
	Symbol string    `json:"symbol"`
	// Rate and OldRate are in plain units.
	Rate json.Number `json:"rate,omitempty"`
	// OldSymbol and OldRate are set only if an update changed them.
	OldSymbol string      `json:"old_symbol,omitempty"`
	OldRate   json.Number `json:"old_rate,omitempty"`
}

// rowImage is the currency table's columns in a Maxwell message's "data" or "old".
type rowImage struct {
	Symbol string
	Rate   json.RawMessage
}

// plainRate returns the rate in plain units, or "" if it is missing or not a number.
func (r rowImage) plainRate() json.Number {
	text, _ := rate.FromThousandths(string(r.Rate))
	return json.Number(text)
}

// parseChange reads a record of the change topic. It returns false unless the record is a row change in the given table.
func parseChange(table binlog.TableName, record *kafka.Record) (change, bool) {
	if !bytes.Contains(record.Value, []byte(table.Table)) { // This rules out most other tables, and is far cheaper than parsing.
		return change{}, false
	}
	// The fields Data and Old hide the undecoded ones in Message.
	var message struct {
		changes.Message
		TS   uint32   `json:"ts"`
		Data rowImage `json:"data"`
		Old  rowImage `json:"old"`
	}
	if err := changes.Decode(record, table, &message); err != nil || message.Kind() != marks.Row {
		return change{}, false
	}
	return change{
		Type:      message.Type,
		Time:      time.Unix(int64(message.TS), 0).UTC(),
		Symbol:    strings.ToUpper(message.Data.Symbol),
		Rate:      message.Data.plainRate(),
		OldSymbol: strings.ToUpper(message.Old.Symbol),
		OldRate:   message.Old.plainRate(),
	}, true
}
