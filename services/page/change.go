package page

import (
	"bytes"
	"encoding/json"
	"math"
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
	Rate   []byte
}

func imageOf(row []changes.Member) (image rowImage) {
	for _, column := range row {
		switch strings.ToLower(string(column.Name)) {
		case "symbol":
			_ = json.Unmarshal(column.Value, &image.Symbol) // A symbol that is no string is shown as empty.
		case "rate":
			image.Rate = column.Value
		}
	}
	return image
}

// plainRate returns the rate in plain units, or "" if it is missing or not a number.
func (r rowImage) plainRate() json.Number {
	text, _ := rate.FromThousandths(r.Rate)
	return json.Number(text)
}

// parseChange reads a record of the change topic. It returns false unless the record is a row change in the given table.
func parseChange(table binlog.TableName, record *kafka.Record) (change, bool) {
	if !bytes.Contains(record.Value, []byte(table.Table)) { // This rules out most other tables, and is far cheaper than parsing.
		return change{}, false
	}
	var message changes.Message
	if err := message.Decode(record, changes.Only(table)); err != nil || message.Kind() != marks.Row || message.RowError != nil {
		return change{}, false
	}
	data, old := imageOf(message.Data), imageOf(message.Old)
	return change{
		Type:      message.Type,
		Time:      time.Unix(min(max(message.Time, 0), math.MaxUint32), 0).UTC(),
		Symbol:    strings.ToUpper(data.Symbol),
		Rate:      data.plainRate(),
		OldSymbol: strings.ToUpper(old.Symbol),
		OldRate:   old.plainRate(),
	}, true
}
