package history

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"heaviside/internal/marks"

	"heaviside/internal/kafka"
	"heaviside/internal/rate"
)

// maxSymbol is the width of heaviside_changes.symbol.
const maxSymbol = 191

// maxTime is the last second of the year 9999.
const maxTime = 253402300799

// Where a point of the history comes from.
const (
	fromChange    = "change"
	fromSnapshot  = "snapshot"
	fromPublished = "published"
)

// message is one of Maxwell's messages about the currency table.
type message struct {
	rate.Row
	Database, Table string
	Time            int64 `json:"ts"`

	mark      marks.Mark
	partition int32
	offset    int64
}

// decode returns nil for a record about anything else.
func decode(database string, r *kafka.Record) (_ *message, err error) {
	if !bytes.Contains(r.Value, []byte(`"currency"`)) {
		return nil, nil
	}
	m := &message{Time: r.Time.Unix(), partition: r.Partition, offset: r.Offset}
	if err := json.Unmarshal(r.Value, m); err != nil {
		return nil, fmt.Errorf("not a Maxwell message: %w", err)
	}
	if m.Database != database || m.Table != "currency" || strings.HasPrefix(m.Type, "table-") {
		return nil, nil
	}
	if m.Time < 0 || m.Time > maxTime {
		m.Time = r.Time.Unix()
	}
	if m.mark, err = marks.Parse(r.Header(marks.Header)); err != nil {
		return nil, err
	}
	return m, nil
}

// lastRate is a row of heaviside_last_rates.
type lastRate struct {
	rate      string
	time      int64
	snapshots uint64
}

// ledger tells a change from a repeat. It holds each symbol's last rate as of a cursor.
type ledger struct {
	*cursor
	base  rate.Symbol
	rates map[string]lastRate

	// What is not yet saved: symbols whose row in rates was touched, and rows for heaviside_changes.
	touched map[string]bool
	changes [][]any
}

// advance takes up a cursor, and reads the rates again if another instance has written them.
func (l *ledger) advance(ctx context.Context, tx *sql.Tx, c *cursor) error {
	current := l.cursor != nil && l.Revision == c.Revision
	if l.cursor, l.touched, l.changes = c, map[string]bool{}, nil; current {
		return nil
	}
	l.rates = map[string]lastRate{}
	var symbol string
	var last lastRate
	return each(ctx, tx, "SELECT symbol, rate, unix_time, snapshots FROM heaviside_last_rates", nil,
		[]any{&symbol, &last.rate, &last.time, &last.snapshots}, func() error {
			l.rates[symbol] = last
			return nil
		})
}

// apply notes what a message changes. Its error is about that message alone.
func (l *ledger) apply(m *message) error {
	if m.mark.Repeats(l.Latest[m.partition]) {
		return nil
	}
	if m.Type == "bootstrap-start" || m.Type == "bootstrap-complete" {
		l.applyMarker(m)
		return nil
	}
	if m.mark.Epoch != 0 && m.mark.Snapshot == 0 {
		if l.Latest[m.partition] = m.mark; l.Snapshot.Epoch != m.mark.Epoch {
			l.Snapshot = marks.Mark{} // its tailer was reset, and will never finish it
		}
	}
	writes, err := m.Writes(func(symbol string) string { return l.rates[symbol].rate })
	for _, w := range writes {
		if utf8.RuneCountInString(w.Symbol) > maxSymbol {
			err = errors.Join(err, fmt.Errorf("the symbol %.40q is over %d characters long", w.Symbol, maxSymbol))
			continue
		}
		l.write(m, w)
	}
	return err
}

// applyMarker finds the deletes that have no row event, such as TRUNCATE's: the
// symbols that were neither in a whole snapshot nor written since its start.
func (l *ledger) applyMarker(m *message) {
	id := marks.Mark{Epoch: m.mark.Epoch, Snapshot: m.mark.Snapshot}
	switch {
	case id.Snapshot == 0: // Maxwell does not say whether its bootstrap was whole
	case m.Type == "bootstrap-start":
		l.Snapshot = id
		l.Snapshots++
	case m.mark.End && l.Snapshot == id:
		for _, symbol := range slices.Sorted(maps.Keys(l.rates)) {
			if last := l.rates[symbol]; last.snapshots != l.Snapshots && last.rate != "" {
				l.write(m, rate.Write{Symbol: symbol})
			}
		}
		fallthrough
	default:
		l.Snapshot = marks.Mark{}
	}
}

func (l *ledger) write(m *message, w rate.Write) {
	last := l.rates[w.Symbol]
	if last.rate != w.Rate {
		// Clocks and long transactions can make times go back. The order of commits wins.
		last.rate, last.time = w.Rate, max(last.time, m.Time)
		source := fromChange
		if strings.HasPrefix(m.Type, "bootstrap-") {
			source = fromSnapshot
		}
		origin := fmt.Sprintf("%s:%d:%d", l.TopicID, m.partition, m.offset)
		l.changes = append(l.changes, []any{w.Symbol, last.time, sql.NullString{String: w.Rate, Valid: w.Rate != ""}, string(l.base), source, origin})
	}
	last.snapshots = l.Snapshots
	l.rates[w.Symbol], l.touched[w.Symbol] = last, true
}

// save writes the changes, the rates and the cursor.
func (l *ledger) save(ctx context.Context, tx *sql.Tx) error {
	if err := insert(ctx, tx, "INSERT INTO heaviside_changes (symbol, unix_time, rate, base, source, origin) VALUES %s", l.changes); err != nil {
		return err
	}
	var rows [][]any
	for symbol := range l.touched {
		last := l.rates[symbol]
		rows = append(rows, []any{symbol, last.rate, last.time, last.snapshots})
	}
	if len(rows) > 0 {
		l.Revision++
	}
	if err := insert(ctx, tx, `INSERT INTO heaviside_last_rates (symbol, rate, unix_time, snapshots) VALUES %s
		ON DUPLICATE KEY UPDATE rate = VALUES(rate), unix_time = VALUES(unix_time), snapshots = VALUES(snapshots)`, rows); err != nil {
		return err
	}
	return l.cursor.save(ctx, tx)
}
