package updater

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"maps"
	"slices"
	"strings"

	"heaviside/binlog"
	"heaviside/internal/rate"
	"heaviside/internal/sqlrows"
	"heaviside/internal/writetoken"
)

// receipt is the part of a response that lets the client read its own write.
type receipt struct {
	// Token encodes a point in the binlog at or after the commit. A read with ?after=TOKEN waits for that point.
	Token string `json:"token,omitempty"`
	// NoToken says why there is no token. The write has committed even so.
	NoToken string `json:"no_token,omitempty"`
}

// newReceipt makes a receipt from the results of [binlog.Latest].
func newReceipt(point binlog.Point, err error) receipt {
	switch {
	case err == nil:
		return receipt{Token: writetoken.Encode(point)}
	case binlog.Denied(err):
		return receipt{NoToken: "the updater's MySQL account may not read the binlog position: grant it REPLICATION CLIENT ON *.*"}
	default:
		return receipt{NoToken: err.Error()}
	}
}

// setRates stores rates, given in thousandths, in one transaction. It changes nothing if the column would round any of them.
// It takes two round trips to MySQL, and a third to read the binlog position of a server without GTIDs.
func (s *Service) setRates(ctx context.Context, thousandths rate.Set) (receipt, error) {
	return s.write(ctx, func(ctx context.Context, conn *sql.Conn) (receipt, error) {
		if err := insertAndVerify(ctx, conn, thousandths); err != nil {
			rollBack(ctx, conn)
			return receipt{}, explainValueError(ctx, conn, err, thousandths)
		}
		querier := &committingQuerier{conn: conn}
		point, err := binlog.Latest(ctx, querier)
		if !querier.committed {
			rollBack(ctx, conn)
			return receipt{}, err
		}
		return newReceipt(point, err), nil
	})
}

func (s *Service) deleteRate(ctx context.Context, symbol rate.Symbol) (receipt, error) {
	return s.write(ctx, func(ctx context.Context, conn *sql.Conn) (receipt, error) {
		result, err := conn.ExecContext(ctx, "DELETE FROM currency WHERE symbol = ?", string(symbol))
		if err != nil {
			return receipt{}, err
		}
		deleted, _ := result.RowsAffected() // The MySQL driver never returns an error here.
		if deleted == 0 {
			return receipt{}, fmt.Errorf("%w: %s", errNoSuchCurrency, symbol)
		}
		return newReceipt(binlog.Latest(ctx, conn)), nil
	})
}

// write runs a transaction, and runs it again if MySQL rolled it back to resolve a deadlock with another program.
// The transaction gets a single connection, so that it reads the binlog position from the server on which it committed.
func (s *Service) write(ctx context.Context, transaction func(context.Context, *sql.Conn) (receipt, error)) (receipt, error) {
	if err := s.prepareErr.Load(); err != nil {
		return receipt{}, *err
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return receipt{}, err
	}
	defer conn.Close()

	written, err := transaction(ctx, conn)
	for hasCode(err, codeDeadlock) {
		written, err = transaction(ctx, conn)
	}
	if isValueError(err) || isConstraintError(err) {
		err = fmt.Errorf("%w: %w", errValueRejected, err)
	}
	return written, err
}

// insertAndVerify starts a transaction, writes the rates and reads them back, all in one round trip. It leaves the transaction open.
//
// MySQL rounds a value to its column's scale without an error, even in strict mode. Reading the values back detects that
// for every column type, and still works after an ALTER TABLE.
func insertAndVerify(ctx context.Context, conn *sql.Conn, thousandths rate.Set) error {
	query, args := insertAndSelectSQL(thousandths)
	rowsFound := 0
	err := sqlrows.Each(ctx, conn, query, args, func(row *sqlrows.Result) error {
		var symbol, storedText string
		if err := row.Scan(&symbol, &storedText); err != nil {
			return err
		}
		rowsFound++
		given := thousandths[rate.Symbol(strings.ToUpper(symbol))]
		stored, err := rate.ParseStored(storedText)
		if err != nil || stored != given {
			return fmt.Errorf("%w: its rate column, in thousandths, would round %s to %s for %s", errValueRejected, given, storedText, symbol)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if rowsFound != len(thousandths) {
		return fmt.Errorf("%w: its symbol column does not keep a symbol as it was given", errValueRejected)
	}
	return nil
}

// insertAndSelectSQL builds the statements for [insertAndVerify].
// Rows are written, and so locked, in the order of their symbols, so that two of these transactions cannot deadlock.
func insertAndSelectSQL(thousandths rate.Set) (query string, args []any) {
	symbols := slices.Sorted(maps.Keys(thousandths))
	for _, symbol := range symbols {
		args = append(args, string(symbol), thousandths[symbol].String())
	}
	for _, symbol := range symbols {
		args = append(args, string(symbol))
	}
	query = "START TRANSACTION;" +
		" INSERT INTO currency (symbol, rate) VALUES (?, ?)" + strings.Repeat(", (?, ?)", len(symbols)-1) +
		" ON DUPLICATE KEY UPDATE symbol = VALUES(symbol), rate = VALUES(rate);" +
		" SELECT symbol, CONCAT(rate) FROM currency WHERE symbol IN (?" + strings.Repeat(", ?", len(symbols)-1) + ")"
	return query, args
}

// committingQuerier puts COMMIT in front of its first query, which saves a round trip.
type committingQuerier struct {
	conn      *sql.Conn
	committed bool
}

func (q *committingQuerier) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if !q.committed {
		query = "COMMIT; " + query
	}
	rows, err := q.conn.QueryContext(ctx, query, args...)
	if err == nil {
		q.committed = true
	}
	return rows, err
}

// rollBack ends the connection's transaction. If that fails it closes the connection, so that no open transaction returns to the pool.
func rollBack(ctx context.Context, conn *sql.Conn) {
	if _, err := conn.ExecContext(ctx, "ROLLBACK"); err != nil {
		_ = conn.Raw(func(any) error { return driver.ErrBadConn }) // This error makes database/sql close the connection.
	}
}
