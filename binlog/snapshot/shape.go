package snapshot

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"heaviside/binlog"
	"heaviside/binlog/row"
	"heaviside/internal/sqlrows"
)

// shape is what a Reader knows about its table. It is kept for as long as the table's definition stays the same.
// Its fields do not change, so that several goroutines can use it.
type shape struct {
	// definition is the result of SHOW CREATE TABLE, without the AUTO_INCREMENT counter, which changes with every insert.
	definition string
	engine     string
	table      *row.Table
	decoder    *row.SelectDecoder
	// index is nil for a table that needs a full scan.
	index *primaryIndex
	// keyList selects the columns of the index, in the same form as the decoder does.
	keyList string
	// identity and virtual are the values for [Info.Identity] and [Info.Virtual].
	identity, virtual []string
	size              *chunkSize
}

func (s *shape) tableIsMissing() bool { return s.table.Columns == nil }

const innoDB = "InnoDB"

var errNoColumnsListed = errors.New("the table can be selected from, but information_schema lists no columns for it")

var (
	autoIncrementOption = regexp.MustCompile(` AUTO_INCREMENT=\d+`)
	engineOption        = regexp.MustCompile(`(?m)^\).*? ENGINE=(\w+)`)
)

// queries returns the builder of queries for a shape.
func (r *Reader) queries(shape *shape) queryBuilder {
	if shape.tableIsMissing() {
		return queryBuilder{}
	}
	return queryBuilder{request: r.request, selectList: shape.decoder.Columns(), keyList: shape.keyList, index: shape.index}
}

// currentShape returns the table's shape. It takes a metadata lock, which blocks DDL until db's transaction ends.
func (r *Reader) currentShape(ctx context.Context, db sqlrows.Querier) (*shape, error) {
	_, err := sqlrows.AllText(ctx, db, r.request.probeQuery())
	if r.meansTableIsMissing(ctx, db, err) {
		return &shape{table: r.missingTable()}, nil
	}
	if err != nil {
		return nil, r.preferViewError(ctx, db, err)
	}
	definition, err := r.readDefinition(ctx, db)
	if err != nil {
		return nil, r.preferViewError(ctx, db, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.shape != nil && r.shape.definition == definition {
		return r.shape, nil
	}
	r.shape, err = r.readShape(ctx, db, definition)
	return r.shape, err
}

// forgetIndex records that a table of this shape needs a full scan after all.
func (r *Reader) forgetIndex(old *shape) {
	withoutIndex := *old
	withoutIndex.index = nil
	r.mu.Lock()
	defer r.mu.Unlock()
	r.shape = &withoutIndex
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
	result := &shape{definition: definition, table: table, decoder: decoder, size: newChunkSize(table)}
	if match := engineOption.FindStringSubmatch(definition); match != nil {
		result.engine = match[1]
	}
	result.identity, result.virtual, err = r.readIdentity(ctx, db, table)
	if err != nil {
		return nil, err
	}
	if !result.mayBeWalkable() {
		return result, nil
	}
	parts, err := r.readKeyParts(ctx, db)
	if err != nil {
		return nil, err
	}
	result.index = result.walkableIndex(parts, r.request.Where)
	result.keyList, err = selectKey(table)
	if err != nil {
		return nil, &binlog.Error{Kind: binlog.Setup, Cause: err}
	}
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
	return r.narrow(tables[0]), nil
}

func (r *Reader) missingTable() *row.Table {
	return &row.Table{Database: r.request.Database, Name: r.request.Table, Named: true}
}

// selectKey returns the select list for the columns of the primary key.
func selectKey(table *row.Table) (string, error) {
	key := &row.Table{Database: table.Database, Name: table.Name, Named: true}
	for _, i := range table.PrimaryKey {
		key.Columns = append(key.Columns, table.Columns[i])
	}
	decoder, err := row.NewSelectDecoder(key)
	if err != nil {
		return "", err
	}
	return decoder.Columns(), nil
}

// These are the positions of fields in SHOW FULL COLUMNS and SHOW INDEX.
// Unlike a query of information_schema with parameters, each of those takes one round trip.
const (
	columnName, columnType, columnCollation, columnKey, columnExtra        = 0, 1, 2, 4, 6
	indexName, indexColumn, indexDirection, indexPrefixLength, indexMethod = 2, 4, 5, 7, 10
)

// readIdentity returns the values for [Info.Identity] and [Info.Virtual].
func (r *Reader) readIdentity(ctx context.Context, db sqlrows.Querier, table *row.Table) (identity, virtual []string, err error) {
	key := table.PrimaryKey
	if len(key) == 0 {
		// PRI also marks the columns of the UNIQUE NOT NULL index that the server uses as the primary key.
		err = sqlrows.EachText(ctx, db, "SHOW FULL COLUMNS FROM "+r.request.SQL(), nil, func(cells []string) {
			i := slices.IndexFunc(table.Columns, func(column row.Column) bool { return column.Name == cells[columnName] })
			if i >= 0 && cells[columnKey] == "PRI" {
				key = append(key, i)
			}
			if strings.Contains(cells[columnExtra], "VIRTUAL") {
				virtual = append(virtual, cells[columnName])
			}
		})
	}
	for _, i := range key {
		if !table.Columns[i].RowEnd {
			identity = append(identity, table.Columns[i].Name)
		}
	}
	return identity, virtual, err
}

// readKeyParts describes the columns of the primary key, by name.
func (r *Reader) readKeyParts(ctx context.Context, db sqlrows.Querier) (map[string]keyPart, error) {
	// The two statements may spell a column's name in different cases.
	byLowerCaseName := map[string]keyPart{}
	err := sqlrows.EachText(ctx, db, "SHOW INDEX FROM "+r.request.SQL(), nil, func(cells []string) {
		if cells[indexName] == "PRIMARY" {
			byLowerCaseName[strings.ToLower(cells[indexColumn])] = keyPart{
				descending: cells[indexDirection] == "D", prefix: cells[indexPrefixLength] != "", hash: cells[indexMethod] != "BTREE",
			}
		}
	})
	if err != nil {
		return nil, err
	}
	parts := map[string]keyPart{}
	err = sqlrows.EachText(ctx, db, "SHOW FULL COLUMNS FROM "+r.request.SQL(), nil, func(cells []string) {
		name := cells[columnName]
		if part, inKey := byLowerCaseName[strings.ToLower(name)]; inKey {
			part.columnType = cells[columnType]
			part.collation = cells[columnCollation]
			parts[name] = part
		}
	})
	return parts, err
}
