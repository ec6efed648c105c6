package verify

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/go-sql-driver/mysql"

	"heaviside/binlog"
	"heaviside/binlog/row"
	"heaviside/internal/mysqlconn"
	"heaviside/internal/rate"
)

// ForReader returns a verifier of the currency table and a reader. It does not connect to any server.
func ForReader(cfg Config) (*Verifier, error) {
	if cfg.Timeout <= 0 {
		return nil, errTimeout
	}
	client, err := newReaderClient(cfg.URL, cfg.Timeout)
	if err != nil {
		return nil, err
	}
	config := cfg.MySQL.Clone()
	config.Logger = &mysql.NopLogger{}
	db, err := mysqlconn.Open(config)
	if err != nil {
		return nil, err
	}
	currency := newTable(db, config.Addr, binlog.TableName{Database: config.DBName, Table: rate.TableName})
	v := &Verifier{cfg: cfg, table: currency, source: currencyRows{currency}, copy: client, words: readerWording}
	v.resend = v.resendByRequest
	return v, nil
}

// currencyRows is the [rowSource] of the currency table. It decodes each row as the tailer and the listener would.
// It reads with one plain query, which on a server with GTIDs needs no grant but SELECT.
type currencyRows struct{ table *table }

// open returns the columns symbol and rate, in that order.
func (c currencyRows) open(ctx context.Context) (*row.Table, error) {
	name := c.table.name
	definitions, err := row.Describe(ctx, c.table.db, name.Database, name.Table)
	if err != nil {
		return nil, fmt.Errorf("MySQL at %s: %w", c.table.addr, err)
	}
	if len(definitions) == 0 {
		return nil, c.table.missingError()
	}
	selected := &row.Table{Database: name.Database, Name: name.Table, Named: true, PrimaryKey: []int{0}}
	for _, column := range []string{"symbol", "rate"} {
		i := definitions[0].ColumnIndex(column)
		if i < 0 {
			return nil, fmt.Errorf("table %s has no column %s", name, column)
		}
		selected.Columns = append(selected.Columns, definitions[0].Columns[i])
	}
	return selected, nil
}

func (c currencyRows) scan(ctx context.Context, use func(*row.Table, *row.Image) error) error {
	conn, err := c.table.connect(ctx, row.SelectSession, "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
	if err != nil {
		return err
	}
	defer conn.Close()
	return c.table.read(ctx, conn, "", use)
}

func (currencyRows) record(_ context.Context, _ *row.Table, image *row.Image) (key, value []byte, err error) {
	symbol, plainRate, ok := decodeRate(image)
	if !ok {
		return nil, nil, nil
	}
	return []byte(strings.ToUpper(symbol)), []byte(plainRate), nil
}

func (currencyRows) hidesKey(*row.Table) bool { return false }

func (currencyRows) close() {}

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
	value, err = rate.FromThousandths(rateJSON)
	return symbol, value, err == nil
}
