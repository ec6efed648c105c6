package history

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"

	"heaviside/binlog"
	"heaviside/internal/changes"
	"heaviside/internal/rate"
	"heaviside/internal/sqlrows"
)

const (
	// deletionSeconds is how far the time of a delete's message can be from the time that the updater noted.
	deletionSeconds = 2
	// maxDetailBytes fits a TEXT column even if each byte is escaped as six.
	maxDetailBytes = 10_000
)

// deletedRow identifies a row that a DELETE removed, as the updater does in heaviside_deletions.
type deletedRow struct {
	rate     string
	unixTime int64
	// written is from the row's detail, or 0 if it had none. It is nil if the message does not show the detail.
	written *int64
}

// describe gives a change the detail of the write that made it. previousRate is the symbol's rate before the write.
func (d *changeDetector) describe(change *rateChange, m *message, write rate.Write, previousRate string) {
	var detail rate.Detail
	hasDetail := write.Detail != nil && json.Unmarshal(write.Detail, &detail) == nil && isUpdaters(detail.Origin, write.Detail)
	switch {
	case hasDetail && write.Rate != "" && (write.DetailChanged || change.source == sourceSnapshot):
		change.detail = changeDetail{Fixing: detail.Fixing, Origin: detail.Origin, Undated: detail.Undated}
	case change.source == sourceChange && d.checkpoint.HasDetailColumn:
		// Without that column, a write by the updater looks like any other.
		change.detail.Via = rate.ViaSQL
	}
	if m.Type == changes.Delete {
		change.deleted = &deletedRow{rate: previousRate, unixTime: m.Time}
		if write.HasDetailColumn {
			change.deleted.written = &detail.Written
		}
	}
}

// isUpdaters reports whether the updater could have written an origin, which was read from text. Plain SQL
// can put anything in a detail, and one that does not fit heaviside_change_details would stop the recorder.
func isUpdaters(origin rate.Origin, text []byte) bool {
	isKnown := origin.Via == rate.ViaAPI || origin.Via == rate.ViaImport || origin.Via == rate.ViaUndo
	return isKnown && len(origin.Import) <= rate.MaxImportIDLength && len(text) <= maxDetailBytes
}

// findDeleters gives each delete that the updater made its origin. If the account may not read the updater's notes, no delete has one.
func findDeleters(ctx context.Context, tx *sql.Tx, batch []rateChange) error {
	var deletes []*rateChange
	for i := range batch {
		if batch[i].deleted != nil {
			deletes = append(deletes, &batch[i])
		}
	}
	for chunk := range slices.Chunk(deletes, rowsPerStatement) {
		err := matchDeletions(ctx, tx, chunk)
		if binlog.Denied(err) {
			for _, change := range chunk {
				change.detail = changeDetail{}
			}
		} else if err != nil {
			return err
		}
	}
	return nil
}

// matchDeletions pairs deletes with rows of heaviside_deletions. Both are in commit order, and each is used once.
func matchDeletions(ctx context.Context, tx *sql.Tx, deletes []*rateChange) error {
	unmatched := map[string][]*rateChange{}
	first, last := deletes[0].deleted.unixTime, deletes[0].deleted.unixTime
	var args []any
	for _, change := range deletes {
		unmatched[change.symbol] = append(unmatched[change.symbol], change)
		first, last = min(first, change.deleted.unixTime), max(last, change.deleted.unixTime)
		args = append(args, change.symbol)
	}
	query := "SELECT symbol, rate, written, unix_time, origin FROM heaviside_deletions WHERE symbol IN " + placeholders(len(args)) +
		" AND unix_time BETWEEN ? AND ? ORDER BY id"
	return sqlrows.Each(ctx, tx, query, append(args, first-deletionSeconds, last+deletionSeconds), func(row *sqlrows.Result) error {
		var symbol string
		var noted deletedRow
		var text []byte
		if err := row.Scan(&symbol, &noted.rate, &noted.written, &noted.unixTime, &text); err != nil {
			return err
		}
		var origin rate.Origin
		isOrigin := json.Unmarshal(text, &origin) == nil && isUpdaters(origin, text)
		if i := slices.IndexFunc(unmatched[symbol], func(c *rateChange) bool { return c.deleted.matches(noted) }); i >= 0 && isOrigin {
			unmatched[symbol][i].detail.Origin = origin
			unmatched[symbol] = slices.Delete(unmatched[symbol], i, i+1)
		}
		return nil
	})
}

func (r deletedRow) matches(noted deletedRow) bool {
	isSameTime := max(r.unixTime-noted.unixTime, noted.unixTime-r.unixTime) <= deletionSeconds
	return isSameTime && r.rate == noted.rate && (r.written == nil || *r.written == *noted.written)
}
