package history

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"heaviside/internal/changes"
	"heaviside/internal/marks"
	"heaviside/internal/rate"
	"heaviside/internal/sqlrows"
)

// maxSymbolLength is the width of heaviside_changes.symbol, in characters.
const maxSymbolLength = 191

// The sources of a point in the history.
const (
	sourceChange    = "change"
	sourceSnapshot  = "snapshot"
	sourcePublished = "published"
)

// lastRate is a row of heaviside_last_rates.
type lastRate struct {
	// rate is empty after a delete.
	rate     string
	unixTime int64
	// generation is the checkpoint's generation when the symbol was last written.
	generation uint64
}

// changeDetector finds the messages that change a rate, by comparing each with the
// symbol's last rate. Many change nothing: a repeated message, an update of another
// column, or a snapshot's row that is already known.
//
// Unlike a mirror, it does not wait for the end of a transaction or a snapshot,
// because the history lists every change and not only the net result.
//
// For each MySQL transaction, call begin, then apply for each message, then save.
type changeDetector struct {
	base       rate.Symbol
	checkpoint *checkpoint
	// lastRates is a copy of heaviside_last_rates as of the checkpoint, by symbol.
	lastRates map[string]lastRate

	// dirty has the symbols whose last rate must be saved, and changes has the changes found since begin.
	dirty   map[string]bool
	changes []rateChange
}

// begin starts a batch at a checkpoint that tx has locked. It reads the last rates
// again if another instance has written them since the previous batch.
func (d *changeDetector) begin(ctx context.Context, tx *sql.Tx, locked *checkpoint) error {
	upToDate := d.checkpoint != nil && d.checkpoint.Revision == locked.Revision
	d.checkpoint = locked
	d.dirty = map[string]bool{}
	d.changes = nil
	if upToDate {
		return nil
	}
	d.lastRates = map[string]lastRate{}
	var symbol string
	var last lastRate
	return sqlrows.Each(ctx, tx, "SELECT symbol, rate, unix_time, snapshots FROM heaviside_last_rates", nil, func(row *sqlrows.Result) error {
		if err := row.Scan(&symbol, &last.rate, &last.unixTime, &last.generation); err != nil {
			return err
		}
		if last.generation > locked.Generation {
			last.generation = 0 // it is from a checkpoint that has been deleted
		}
		d.lastRates[symbol] = last
		return nil
	})
}

// apply collects the changes that a message makes. An error concerns only that
// message, and the batch can continue.
func (d *changeDetector) apply(m *message) error {
	if m.Spread != (marks.Spread{}) && m.Mark.Snapshot != 0 {
		if completed := d.checkpoint.observeSpreadMarker(m); completed != nil {
			d.deleteStaleSymbols(m, completed.Generation)
		}
		return nil
	}
	tracker := d.checkpoint.tracker(m.partition)
	event := tracker.Observe(m.Kind(), m.Mark)
	d.checkpoint.setTracker(m.partition, tracker)
	switch event {
	case marks.UnmarkedRow, marks.PendingRow, marks.LastRow:
		return d.applyRow(m)
	case marks.SnapshotStarted:
		d.checkpoint.Spread = nil
	case marks.SnapshotCompleted:
		d.deleteStaleSymbols(m, tracker.Generation)
	}
	return nil
}

func (d *changeDetector) applyRow(m *message) error {
	// Of rows, only cascades have copies. The partitions are read in no order, so a copy could undo a later change.
	if m.Spread != (marks.Spread{}) {
		return errors.New("a cascade cannot be recorded while the table is spread over partitions; " +
			"send the table again with `heaviside snapshot`")
	}
	writes, err := rate.AppendWrites(nil, &m.Message, func(symbol string) string { return d.lastRates[symbol].rate })
	for _, write := range writes {
		if utf8.RuneCountInString(write.Symbol) > maxSymbolLength {
			err = errors.Join(err, fmt.Errorf("the symbol %.40q is over %d characters long", write.Symbol, maxSymbolLength))
			continue
		}
		// Only a snapshot's row is sure to have all the columns.
		d.checkpoint.HasDetailColumn = write.HasDetailColumn || (d.checkpoint.HasDetailColumn && m.Type != changes.BootstrapInsert)
		d.applyWrite(m, write)
	}
	return err
}

// deleteStaleSymbols records the deletes that had no row event, such as those of a
// TRUNCATE. end is the message that completed the snapshot which began that generation.
func (d *changeDetector) deleteStaleSymbols(end *message, generation uint64) {
	for _, symbol := range slices.Sorted(maps.Keys(d.lastRates)) {
		if last := d.lastRates[symbol]; last.rate != "" && last.generation < generation {
			d.applyWrite(end, rate.Write{Symbol: symbol})
		}
	}
}

func (d *changeDetector) applyWrite(m *message, write rate.Write) {
	last := d.lastRates[write.Symbol]
	if last.rate != write.Rate {
		// A clock change or a long transaction can give a later commit an earlier
		// time. The history must follow commit order, so a symbol's times never decrease.
		last.unixTime = max(last.unixTime, m.Time)
		source := sourceChange
		if strings.HasPrefix(m.Type, "bootstrap-") {
			source = sourceSnapshot
		}
		change := rateChange{
			symbol: write.Symbol, rate: write.Rate, unixTime: last.unixTime, base: string(d.base), source: source,
			message: fmt.Sprintf("%s:%d:%d", d.checkpoint.TopicID, m.partition, m.offset),
		}
		d.describe(&change, m, write, last.rate)
		d.changes = append(d.changes, change)
		last.rate = write.Rate
	}
	last.generation = max(last.generation, d.checkpoint.generationOn(m.partition))
	d.lastRates[write.Symbol] = last
	d.dirty[write.Symbol] = true
}

// save writes the batch's changes, the last rates and the checkpoint. If withDetails is set, it writes the changes' details too.
func (d *changeDetector) save(ctx context.Context, tx *sql.Tx, withDetails bool) error {
	if err := insertChanges(ctx, tx, d.changes); err != nil {
		return err
	}
	if withDetails && len(d.changes) > 0 {
		if err := findDeleters(ctx, tx, d.changes); err != nil {
			return err
		}
		if err := insertDetails(ctx, tx, d.changes); err != nil {
			return err
		}
	}
	if err := d.saveLastRates(ctx, tx); err != nil {
		return err
	}
	return d.checkpoint.save(ctx, tx)
}

func (d *changeDetector) saveLastRates(ctx context.Context, tx *sql.Tx) error {
	if len(d.dirty) == 0 {
		return nil
	}
	d.checkpoint.Revision++
	rows := make([][]any, 0, len(d.dirty))
	for symbol := range d.dirty {
		last := d.lastRates[symbol]
		rows = append(rows, []any{symbol, last.rate, last.unixTime, last.generation})
	}
	return execRows(ctx, tx, `INSERT INTO heaviside_last_rates (symbol, rate, unix_time, snapshots) VALUES %s
		ON DUPLICATE KEY UPDATE rate = VALUES(rate), unix_time = VALUES(unix_time), snapshots = VALUES(snapshots)`, rows)
}
