package updater

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"heaviside/internal/progress"

	"heaviside/binlog"
	"heaviside/internal/rate"
)

// MySQL's and MariaDB's error numbers.
const (
	codeDatabaseDenied     = 1044
	codeNoColumn           = 1054
	codeNameTooLong        = 1059
	codeBadDatabaseName    = 1102
	codeTableDenied        = 1142
	codeDeadlock           = 1213
	codeOutOfRange         = 1264
	codeTruncated          = 1265
	codeBadValue           = 1366
	codeTooLong            = 1406
	codeStillReferenced    = 1451
	codeNoReferencedRow    = 1452
	codeCheckFailed        = 3819
	codeMariaDBCheckFailed = 4025
)

func isCode(err error, codes ...uint16) bool {
	return slices.Contains(codes, binlog.Code(err))
}

var (
	// errUnfit marks a change that the table cannot take exactly.
	errUnfit  = errors.New("the currency table cannot take this")
	errAbsent = errors.New("no such currency")
)

// receipt is the part of a reply that lets its caller read the write.
type receipt struct {
	Token string `json:"token,omitempty"`
	// NoToken says why there is none. The write has committed all the same.
	NoToken string `json:"no_token,omitempty"`
}

func receiptOf(point binlog.Point, err error) receipt {
	switch {
	case err == nil:
		return receipt{Token: progress.Token(point)}
	case binlog.Denied(err):
		return receipt{NoToken: "the updater's MySQL account may not read the binlog position: grant it REPLICATION CLIENT ON *.*"}
	default:
		return receipt{NoToken: err.Error()}
	}
}

// upsert stores rates, given in thousandths, in one transaction, or changes
// nothing if the column would round one. It takes two round trips, and one
// more for the position of a server without GTIDs.
func upsert(ctx context.Context, conn *sql.Conn, thousandths rate.Set) (receipt, error) {
	if err := stage(ctx, conn, thousandths); err != nil {
		abandon(ctx, conn)
		return receipt{}, withLimit(ctx, conn, err, thousandths)
	}
	commit := &committer{conn: conn}
	point, err := binlog.Latest(ctx, commit)
	if !commit.done {
		abandon(ctx, conn)
		return receipt{}, err
	}
	return receiptOf(point, err), nil
}

// stage opens a transaction and writes. Reading the values back is right for
// every column type, also after an ALTER. Rows are locked in the order of
// their symbols, so that two writes cannot each wait for the other.
func stage(ctx context.Context, conn *sql.Conn, thousandths rate.Set) error {
	var pairs, symbols []any
	for _, symbol := range slices.Sorted(maps.Keys(thousandths)) {
		pairs, symbols = append(pairs, string(symbol), thousandths[symbol].String()), append(symbols, string(symbol))
	}
	rows, err := conn.QueryContext(ctx, "START TRANSACTION; INSERT INTO currency (symbol, rate) VALUES (?, ?)"+strings.Repeat(", (?, ?)", len(symbols)-1)+
		" ON DUPLICATE KEY UPDATE symbol = VALUES(symbol), rate = VALUES(rate);"+
		" SELECT symbol, CONCAT(rate) FROM currency WHERE symbol IN (?"+strings.Repeat(", ?", len(symbols)-1)+")", append(pairs, symbols...)...)
	if err != nil {
		return err
	}
	defer rows.Close()
	found := 0
	for ; rows.Next(); found++ {
		var symbol, stored string
		if err := rows.Scan(&symbol, &stored); err != nil {
			return err
		}
		given := thousandths[rate.Symbol(strings.ToUpper(symbol))]
		if kept, err := rate.ParseStored(stored); err != nil || kept != given {
			return fmt.Errorf("%w: its rate column, in thousandths, would round %s to %s for %s", errUnfit, given, stored, symbol)
		}
	}
	if err := rows.Err(); err != nil || found == len(symbols) {
		return err
	}
	return fmt.Errorf("%w: its symbol column does not keep a symbol as it was given", errUnfit)
}

// committer sends COMMIT in the same round trip as its first query.
type committer struct {
	conn *sql.Conn
	done bool
}

func (c *committer) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if !c.done {
		query = "COMMIT; " + query
	}
	rows, err := c.conn.QueryContext(ctx, query, args...)
	c.done = c.done || err == nil
	return rows, err
}

// abandon keeps an open transaction from going back to the pool.
func abandon(ctx context.Context, conn *sql.Conn) {
	if _, err := conn.ExecContext(ctx, "ROLLBACK"); err != nil {
		_ = conn.Raw(func(any) error { return driver.ErrBadConn }) // closes it
	}
}

func remove(ctx context.Context, conn *sql.Conn, symbol rate.Symbol) (receipt, error) {
	result, err := conn.ExecContext(ctx, "DELETE FROM currency WHERE symbol = ?", string(symbol))
	if err != nil {
		return receipt{}, err
	}
	if n, _ := result.RowsAffected(); n == 0 { // this driver always knows
		return receipt{}, fmt.Errorf("%w: %s", errAbsent, symbol)
	}
	return receiptOf(binlog.Latest(ctx, conn)), nil
}

// write runs one change, again if MySQL rolled it back to end a deadlock with
// another program's transaction. The change has one connection, so that its
// position comes from the server that committed it.
func write[T any](ctx context.Context, s *Service, change func(context.Context, *sql.Conn, T) (receipt, error), what T) (receipt, error) {
	if err := s.unprepared.Load(); err != nil {
		return receipt{}, *err
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return receipt{}, err
	}
	defer conn.Close()
	done, err := change(ctx, conn, what)
	for isCode(err, codeDeadlock) {
		done, err = change(ctx, conn, what)
	}
	if isCode(err, codeOutOfRange, codeTruncated, codeBadValue, codeTooLong,
		codeStillReferenced, codeNoReferencedRow, codeCheckFailed, codeMariaDBCheckFailed) {
		err = fmt.Errorf("%w: %w", errUnfit, err)
	}
	return done, err
}

// describe reads how fine a rate the column keeps today.
func (s *Service) describe(ctx context.Context) (rate.Table, error) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	var kind string
	table := rate.Table{Base: s.base}
	// A column with no scale is treated as having that of our own table.
	err := s.db.QueryRowContext(ctx, `SELECT LOWER(data_type), COALESCE(numeric_scale, 9) + 3 FROM information_schema.columns
		WHERE table_schema = DATABASE() AND table_name = 'currency' AND column_name = 'rate'`).Scan(&kind, &table.Places)
	table.Digits = map[string]int{"float": 6, "double": 15}[kind]
	return table, err
}
