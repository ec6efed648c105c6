package history

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"slices"
	"strings"
)

// rowsPerStatement keeps a statement well under the smallest usual max_allowed_packet.
const rowsPerStatement = 1000

// execRows runs a statement for rows, as many times as it takes. In the statement, %s stands for a list of rows such as (1,2),(3,4).
func execRows(ctx context.Context, tx *sql.Tx, statement string, rows [][]any) error {
	for chunk := range slices.Chunk(rows, rowsPerStatement) {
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

// jsonText returns the text of a column that holds JSON. The value's type must be one that always encodes.
func jsonText(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

// transactor is a pool or a connection.
type transactor interface {
	BeginTx(context.Context, *sql.TxOptions) (*sql.Tx, error)
}

// inTransaction runs work in a MySQL transaction, which it commits unless work fails.
func inTransaction(ctx context.Context, db transactor, work func(context.Context, *sql.Tx) error) error {
	ctx, cancel := context.WithTimeout(ctx, mysqlTimeout)
	defer cancel()
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // does nothing after Commit
	if err := work(ctx, tx); err != nil {
		return err
	}
	return tx.Commit()
}

// withQuotesLocked is [inTransaction] for work that reads published figures and then writes them. Only one instance does so at a time.
func (s *Service) withQuotesLocked(ctx context.Context, work func(context.Context, *sql.Tx) error) error {
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	// The lock belongs to the connection, so it must be released even if the client has gone. If this fails, the connection is closed.
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pingTimeout)
		defer cancel()
		_, _ = conn.ExecContext(ctx, "DO RELEASE_LOCK('heaviside_quotes')")
	}()
	var locked sql.NullBool
	if err := conn.QueryRowContext(ctx, "SELECT GET_LOCK('heaviside_quotes', 20)").Scan(&locked); err != nil {
		return err
	}
	if !locked.Bool {
		return errors.New("another import is still writing")
	}
	return inTransaction(ctx, conn, work)
}
