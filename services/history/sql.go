package history

import (
	"context"
	"database/sql"
	"slices"
	"strings"
)

// rowsPerInsert keeps a statement well under the smallest usual max_allowed_packet.
const rowsPerInsert = 1000

// insertRows inserts rows with as many multi-row statements as it takes. In the
// statement, %s stands for the list of rows after VALUES.
func insertRows(ctx context.Context, tx *sql.Tx, statement string, rows [][]any) error {
	for chunk := range slices.Chunk(rows, rowsPerInsert) {
		row := placeholders(len(chunk[0]))
		values := row + strings.Repeat(","+row, len(chunk)-1)
		if _, err := tx.ExecContext(ctx, strings.Replace(statement, "%s", values, 1), slices.Concat(chunk...)...); err != nil {
			return err
		}
	}
	return nil
}

// placeholders returns a list such as "(?,?,?)". count must be at least 1.
func placeholders(count int) string { return "(?" + strings.Repeat(",?", count-1) + ")" }

// inTransaction runs work in a MySQL transaction, which it commits unless work fails.
func (s *Service) inTransaction(ctx context.Context, work func(context.Context, *sql.Tx) error) error {
	ctx, cancel := context.WithTimeout(ctx, mysqlTimeout)
	defer cancel()
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // does nothing after Commit
	if err := work(ctx, tx); err != nil {
		return err
	}
	return tx.Commit()
}
