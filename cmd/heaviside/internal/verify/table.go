package verify

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"

	"heaviside/binlog"
	"heaviside/binlog/row"
	"heaviside/internal/mysqlconn"
	"heaviside/internal/rate"
	"heaviside/internal/sqlrows"
)

// currencyTable reads the currency table. It decodes each row as the tailer and the
// listener would, so that a correct reader has exactly the same text for each rate.
type currencyTable struct {
	db   *sql.DB
	addr string
	name binlog.TableName
	// decoder reads the columns symbol and rate, in that order. loadColumns sets it.
	decoder *row.SelectDecoder
	// storedSymbols has, by key, the symbols that are not stored in upper case as keys are.
	storedSymbols map[string]string
}

func openTable(config *mysql.Config) (*currencyTable, error) {
	config = config.Clone()
	config.InterpolateParams = true // the decoder reads only the text protocol
	config.Logger = &mysql.NopLogger{}
	db, err := mysqlconn.Open(config)
	if err != nil {
		return nil, err
	}
	db.SetMaxIdleConns(0) // each use sets its own session variables, so no connection is used again
	return &currencyTable{
		db: db, addr: config.Addr, name: binlog.TableName{Database: config.DBName, Table: rate.TableName},
		storedSymbols: map[string]string{},
	}, nil
}

// loadColumns reads the table's definition. It must be called before any rows are read.
func (t *currencyTable) loadColumns(ctx context.Context) error {
	definitions, err := row.Describe(ctx, t.db, t.name.Database, t.name.Table)
	if err != nil {
		return fmt.Errorf("MySQL at %s: %w", t.addr, err)
	}
	if len(definitions) == 0 {
		return fmt.Errorf("MySQL at %s has no table %s that this account may read", t.addr, t.name)
	}
	columns := definitions[0].Columns
	selected := &row.Table{Database: t.name.Database, Name: t.name.Table, Named: true}
	for _, name := range []string{"symbol", "rate"} {
		i := slices.IndexFunc(columns, func(column row.Column) bool { return strings.EqualFold(column.Name, name) })
		if i < 0 {
			return fmt.Errorf("table %s has no column %s", t.name, name)
		}
		selected.Columns = append(selected.Columns, columns[i])
	}
	t.decoder, err = row.NewSelectDecoder(selected)
	return err
}

// connect opens a connection, and runs the given statements on it.
func (t *currencyTable) connect(ctx context.Context, statements ...string) (*sql.Conn, error) {
	conn, err := t.db.Conn(ctx)
	if err != nil {
		return nil, fmt.Errorf("MySQL at %s: %w", t.addr, err)
	}
	for _, statement := range statements {
		if _, err := conn.ExecContext(ctx, statement); err != nil {
			return nil, errors.Join(err, conn.Close())
		}
	}
	return conn, nil
}

// readAll reads the whole table, and takes no locks.
func (t *currencyTable) readAll(ctx context.Context) (rates, error) {
	conn, err := t.connect(ctx, row.SelectSession, "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return t.read(ctx, conn, "")
}

// read selects rates. clauses is the SQL that follows the table's name.
func (t *currencyTable) read(ctx context.Context, db sqlrows.Querier, clauses string, args ...any) (rates, error) {
	found := rates{}
	var image row.Image
	query := "SELECT " + t.decoder.Columns() + " FROM " + t.name.SQL() + clauses
	err := sqlrows.Each(ctx, db, query, args, func(result *sqlrows.Result) error {
		cells, err := result.Cells()
		if err != nil {
			return err
		}
		t.decoder.Read(&image, cells)
		symbol, value, ok := decodeRate(&image)
		if !ok {
			return nil
		}
		key := strings.ToUpper(symbol)
		found[key] = value
		if key != symbol {
			t.storedSymbols[key] = symbol
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", t.name, err)
	}
	return found, nil
}

// decodeRate returns a row's symbol, and its rate in plain units. It returns false for
// a row that has no symbol or no numeric rate, which the listener leaves out too.
func decodeRate(image *row.Image) (symbol, value string, ok bool) {
	symbolJSON, err := image.AppendJSON(nil, 0)
	if err != nil {
		return "", "", false
	}
	if err := json.Unmarshal(symbolJSON, &symbol); err != nil || symbol == "" {
		return "", "", false
	}
	rateJSON, err := image.AppendJSON(nil, 1)
	if err != nil {
		return "", "", false
	}
	value, err = rate.FromThousandths(string(rateJSON))
	return symbol, value, err == nil
}
