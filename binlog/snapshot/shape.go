package snapshot

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"heaviside/binlog"
	"heaviside/binlog/row"
	"heaviside/internal/infoschema"
	"heaviside/internal/sqlrows"
)

// shape is what a Reader knows about its table. It is kept for as long as the table's definition stays the same.
type shape struct {
	// definition is the result of SHOW CREATE TABLE, without the AUTO_INCREMENT counter, which changes with every insert.
	definition string
	engine     string
	table      *row.Table
	decoder    *row.SelectDecoder
	// index is nil for a table that needs a full scan.
	index *primaryIndex
}

func (s *shape) tableIsMissing() bool { return s.table.Columns == nil }

const innoDB = "InnoDB"

var errNoColumnsListed = errors.New("the table can be selected from, but information_schema lists no columns for it")

var (
	autoIncrementOption = regexp.MustCompile(` AUTO_INCREMENT=\d+`)
	engineOption        = regexp.MustCompile(`(?m)^\).*? ENGINE=(\w+)`)
)

// Shape returns the table's current shape. A missing table has no columns, and a view gives [ErrView].
func (r *Reader) Shape(ctx context.Context) (*row.Table, error) {
	conn, err := r.connect(ctx)
	if err != nil {
		return nil, r.wrapError(err)
	}
	defer conn.Close()
	table, err := r.describeTable(ctx, conn)
	return table, r.wrapError(err)
}

// SortsLikeItsIndex reports whether the primary index is known to serve an ascending ORDER BY of its columns.
// It also returns true for a table that is missing or has no primary key.
func (r *Reader) SortsLikeItsIndex(ctx context.Context) (bool, error) {
	conn, err := r.connect(ctx)
	if err != nil {
		return false, r.wrapError(err)
	}
	defer conn.Close()
	if err := r.refreshShape(ctx, conn); err != nil {
		return false, r.wrapError(err)
	}
	if len(r.shape.table.PrimaryKey) == 0 {
		return true, nil
	}
	return r.shape.index != nil && r.shape.index.servesOrder(nil), nil
}

// RefuseView returns [ErrView] if name is the name of a view.
func RefuseView(ctx context.Context, db binlog.Querier, name binlog.TableName) error {
	isView, err := infoschema.IsView(ctx, db, name.Database, name.Table)
	if err != nil {
		return err
	}
	if isView {
		return ErrView
	}
	return nil
}

// queries returns the builder of queries for the current shape, whose table must not be missing.
func (r *Reader) queries() queryBuilder {
	return queryBuilder{request: r.request, selectList: r.shape.decoder.Columns(), index: r.shape.index}
}

// refreshShape brings r.shape up to date. Inside a transaction, it takes a metadata lock that blocks DDL until the transaction ends.
func (r *Reader) refreshShape(ctx context.Context, db sqlrows.Querier) error {
	_, err := sqlrows.AllText(ctx, db, r.request.probeQuery())
	if r.meansTableIsMissing(ctx, db, err) {
		r.shape = &shape{table: r.missingTable()}
		return nil
	}
	if err != nil {
		return r.preferViewError(ctx, db, err)
	}
	definition, err := r.readDefinition(ctx, db)
	if err != nil {
		return r.preferViewError(ctx, db, err)
	}
	if r.shape != nil && r.shape.definition == definition {
		return nil
	}
	current, err := r.readShape(ctx, db, definition)
	if err != nil {
		return err
	}
	r.shape = current
	return nil
}

// meansTableIsMissing reports whether the probe query's error is about the request's table,
// and not about another table that the request's condition names.
func (r *Reader) meansTableIsMissing(ctx context.Context, db sqlrows.Querier, probeErr error) bool {
	if !binlog.Missing(probeErr) {
		return false
	}
	if r.request.Where == "" {
		return true
	}
	withoutCondition := Request{TableName: r.request.TableName}
	_, err := sqlrows.AllText(ctx, db, withoutCondition.probeQuery())
	return binlog.Missing(err)
}

// preferViewError returns ErrView if the request names a view, and otherwise err.
// A view that is broken, or whose definition the account may not see, fails with errors that would mislead the user.
func (r *Reader) preferViewError(ctx context.Context, db sqlrows.Querier, err error) error {
	if errors.Is(RefuseView(ctx, db, r.request.TableName), ErrView) {
		return ErrView
	}
	return err
}

func (r *Reader) readDefinition(ctx context.Context, db sqlrows.Querier) (definition string, err error) {
	err = sqlrows.EachText(ctx, db, "SHOW CREATE TABLE "+r.request.SQL(), nil, func(cells []string) {
		definition = autoIncrementOption.ReplaceAllString(cells[1], "")
	})
	return definition, err
}

// readShape describes a table that exists, and decides how to read it.
func (r *Reader) readShape(ctx context.Context, db sqlrows.Querier, definition string) (*shape, error) {
	table, err := r.describeTable(ctx, db)
	if err != nil {
		return nil, err
	}
	if len(table.Columns) == 0 {
		return nil, &binlog.Error{Kind: binlog.Setup, Cause: errNoColumnsListed}
	}
	decoder, err := row.NewSelectDecoder(table)
	if err != nil {
		return nil, &binlog.Error{Kind: binlog.Setup, Cause: err}
	}
	result := &shape{definition: definition, table: table, decoder: decoder}
	if match := engineOption.FindStringSubmatch(definition); match != nil {
		result.engine = match[1]
	}
	if !result.mayBeWalkable() {
		return result, nil
	}
	parts, err := r.readKeyParts(ctx, db)
	if err != nil {
		return nil, err
	}
	result.index = result.walkableIndex(parts, r.request.Where)
	return result, nil
}

// describeTable returns a table with no columns if the table is missing.
func (r *Reader) describeTable(ctx context.Context, db sqlrows.Querier) (*row.Table, error) {
	tables, err := row.Describe(ctx, db, r.request.Database, r.request.Table)
	if err != nil {
		return nil, err
	}
	if len(tables) == 0 {
		return r.missingTable(), RefuseView(ctx, db, r.request.TableName)
	}
	return tables[0], nil
}

func (r *Reader) missingTable() *row.Table {
	return &row.Table{Database: r.request.Database, Name: r.request.Table, Named: true}
}

// readKeyParts describes the columns of the primary key, by name.
func (r *Reader) readKeyParts(ctx context.Context, db sqlrows.Querier) (map[string]keyPart, error) {
	const (
		indexQuery = "SELECT COLUMN_NAME, COLLATION, SUB_PART, INDEX_TYPE FROM information_schema.STATISTICS" +
			" WHERE INDEX_NAME = 'PRIMARY' AND TABLE_SCHEMA = ? AND TABLE_NAME = ?"
		columnsQuery = "SELECT COLUMN_NAME, COLUMN_TYPE, COLLATION_NAME FROM information_schema.COLUMNS" +
			" WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?"
	)
	args := []any{r.request.Database, r.request.Table}

	// The two views may spell a column's name in different cases.
	byLowerCaseName := map[string]keyPart{}
	err := sqlrows.EachText(ctx, db, indexQuery, args, func(cells []string) {
		name, direction, prefixLength, indexType := cells[0], cells[1], cells[2], cells[3]
		byLowerCaseName[strings.ToLower(name)] = keyPart{descending: direction == "D", prefix: prefixLength != "", hash: indexType != "BTREE"}
	})
	if err != nil {
		return nil, err
	}
	parts := map[string]keyPart{}
	err = sqlrows.EachText(ctx, db, columnsQuery, args, func(cells []string) {
		name := cells[0]
		if part, inKey := byLowerCaseName[strings.ToLower(name)]; inKey {
			part.columnType = cells[1]
			part.collation = cells[2]
			parts[name] = part
		}
	})
	return parts, err
}
