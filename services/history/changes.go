package history

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"heaviside/internal/rate"
	"heaviside/internal/sqlrows"
)

// rateChange is a row of heaviside_changes, with its row of heaviside_change_details.
type rateChange struct {
	// id is 0 until the change is stored.
	id     int64
	symbol string
	// rate is empty for a delete.
	rate         string
	unixTime     int64
	base, source string
	// message is "TOPIC_ID:PARTITION:OFFSET" of the message that made the change.
	message string
	detail  changeDetail
	// deleted is set for a DELETE that is being recorded.
	deleted *deletedRow
}

func (c rateChange) time() time.Time { return time.Unix(c.unixTime, 0).UTC() }

// date is the day that the changed rate is of, which is that of the change unless its detail has another.
func (c rateChange) date() string { return cmp.Or(c.detail.Date, c.time().Format(time.DateOnly)) }

// changeDetail says what day a changed rate is of, and where the change came from. It is zero if neither is known.
type changeDetail struct {
	rate.Fixing
	rate.Origin
	// Undated is [rate.Detail.Undated].
	Undated bool `json:"undated,omitempty"`
}

// origin returns nil if the origin is not known.
func (d changeDetail) origin() *rate.Origin {
	if d.Via == "" {
		return nil
	}
	return &d.Origin
}

func insertChanges(ctx context.Context, tx *sql.Tx, changes []rateChange) error {
	rows := make([][]any, len(changes))
	for i, change := range changes {
		rateOrNull := sql.NullString{String: change.rate, Valid: change.rate != ""}
		rows[i] = []any{change.symbol, change.unixTime, rateOrNull, change.base, change.source, change.message}
	}
	return execRows(ctx, tx, "INSERT INTO heaviside_changes (symbol, unix_time, rate, base, source, origin) VALUES %s", rows)
}

// insertDetails stores the details of the changes that tx has just inserted. Those have the highest ids, because tx has locked the checkpoint.
func insertDetails(ctx context.Context, tx *sql.Tx, changes []rateChange) error {
	var rows [][]any
	index := len(changes)
	err := sqlrows.EachText(ctx, tx, "SELECT id FROM heaviside_changes ORDER BY id DESC LIMIT ?", []any{len(changes)}, func(row []string) {
		index--
		if detail := changes[index].detail; detail.Via != "" {
			rows = append(rows, []any{row[0], string(detail.Via), detail.Import, jsonText(detail)})
		}
	})
	if err != nil {
		return err
	}
	// A detail can outlive its change, if the user has emptied heaviside_changes.
	return execRows(ctx, tx, "REPLACE INTO heaviside_change_details (change_id, via, import_id, detail) VALUES %s", rows)
}

// readChanges reads recorded changes. clauses is the SQL that follows "FROM heaviside_changes".
func (s *Service) readChanges(ctx context.Context, clauses string, args ...any) ([]rateChange, error) {
	granted, err := s.hasOptionalTables(ctx)
	if err != nil {
		return nil, err
	}
	detailColumn := "NULL"
	if granted {
		detailColumn = "(SELECT detail FROM heaviside_change_details WHERE change_id = heaviside_changes.id)"
	}
	query := "SELECT id, symbol, COALESCE(rate, ''), unix_time, base, source, origin, " + detailColumn + " FROM heaviside_changes " + clauses
	var changes []rateChange
	err = sqlrows.Each(ctx, s.db, query, args, func(row *sqlrows.Result) error {
		var change rateChange
		var detail []byte
		err := row.Scan(&change.id, &change.symbol, &change.rate, &change.unixTime, &change.base, &change.source, &change.message, &detail)
		if err == nil && detail != nil {
			err = json.Unmarshal(detail, &change.detail)
		}
		changes = append(changes, change)
		return err
	})
	return changes, err
}
