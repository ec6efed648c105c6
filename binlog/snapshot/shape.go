package snapshot

import (
	"cmp"
	"context"
	"errors"
	"regexp"

	"heaviside/binlog"
	"heaviside/binlog/row"
)

// shape is how a table is read. It is kept for as long as the table's definition stays the same.
type shape struct {
	definition string
	engine     string
	table      *row.Table
	decoder    *row.SelectDecoder
	// index is nil for a table that needs a full scan.
	index *index
}

const innoDB = "InnoDB"

var errUnlisted = errors.New("the table can be selected from, but information_schema lists no columns for it")

var (
	autoIncrement = regexp.MustCompile(` AUTO_INCREMENT=\d+`)
	engineOption  = regexp.MustCompile(`(?m)^\).*? ENGINE=(\w+)`)
)

// Shape returns the table's shape today. A missing table has no columns, and a view gives [ErrView].
func (r *Reader) Shape(ctx context.Context) (*row.Table, error) {
	conn, err := r.connect(ctx)
	if err != nil {
		return nil, r.wrap(err)
	}
	defer conn.Close()
	table, err := r.describe(ctx, conn)
	return table, r.wrap(err)
}

// SortsLikeItsIndex reports whether the primary index is known to serve an ascending
// ORDER BY of its columns. That is also true of a table that is missing or has no key.
func (r *Reader) SortsLikeItsIndex(ctx context.Context) (bool, error) {
	conn, err := r.connect(ctx)
	if err != nil {
		return false, r.wrap(err)
	}
	defer conn.Close()
	if err := r.inspect(ctx, conn); err != nil {
		return false, r.wrap(err)
	}
	index := r.shape.index
	return len(r.shape.table.PrimaryKey) == 0 || index != nil && index.follows(nil), nil
}

// RefuseView returns [ErrView] if the name is a view's.
func RefuseView(ctx context.Context, q binlog.Querier, name binlog.TableName) error {
	const query = "SELECT 1 FROM information_schema.TABLES WHERE TABLE_TYPE LIKE '%VIEW' AND TABLE_SCHEMA = ? AND TABLE_NAME = ?"
	var isView bool
	if err := eachRow(ctx, q, query, func([][]byte) { isView = true }, name.Database, name.Table); err != nil {
		return err
	}
	if isView {
		return ErrView
	}
	return nil
}

// inspect brings the shape up to date. In a transaction, it holds off DDL until that ends.
func (r *Reader) inspect(ctx context.Context, q binlog.Querier) error {
	err := eachRow(ctx, q, r.emptyQuery(), nil)
	if binlog.Missing(err) && !r.exists(ctx, q) {
		r.shape = &shape{table: r.missing()}
		return nil
	}
	s := new(shape)
	if err == nil {
		err = eachRow(ctx, q, "SHOW CREATE TABLE "+r.request.SQL(), func(cells [][]byte) {
			s.definition = autoIncrement.ReplaceAllString(string(cells[1]), "")
		})
	}
	if err != nil {
		return cmp.Or(r.viewError(ctx, q), err)
	}
	if r.shape != nil && r.shape.definition == s.definition {
		return nil
	}
	if match := engineOption.FindStringSubmatch(s.definition); match != nil {
		s.engine = match[1]
	}
	if s.table, err = r.describe(ctx, q); err != nil {
		return err
	}
	if len(s.table.Columns) == 0 {
		return &binlog.Error{Kind: binlog.Setup, Cause: errUnlisted}
	}
	if s.decoder, err = row.NewSelectDecoder(s.table); err != nil {
		return &binlog.Error{Kind: binlog.Setup, Cause: err}
	}
	if s.index, err = r.describeIndex(ctx, q, s); err != nil {
		return err
	}
	r.shape = s
	return nil
}

// viewError gives the better cause for a view that is broken, or whose definition the account may not see.
func (r *Reader) viewError(ctx context.Context, q binlog.Querier) error {
	if err := RefuseView(ctx, q, r.request.TableName); errors.Is(err, ErrView) {
		return err
	}
	return nil
}

// exists tells a missing table from a missing one that the request's condition names.
func (r *Reader) exists(ctx context.Context, q binlog.Querier) bool {
	return r.request.Where != "" && !binlog.Missing(eachRow(ctx, q, "SELECT 1 FROM "+r.request.SQL()+" LIMIT 0", nil))
}

func (r *Reader) describe(ctx context.Context, q binlog.Querier) (*row.Table, error) {
	tables, err := row.Describe(ctx, q, r.request.Database, r.request.Table)
	if err != nil {
		return nil, err
	}
	if len(tables) == 0 {
		return r.missing(), RefuseView(ctx, q, r.request.TableName)
	}
	return tables[0], nil
}

func (r *Reader) missing() *row.Table {
	return &row.Table{Database: r.request.Database, Name: r.request.Table, Named: true}
}
