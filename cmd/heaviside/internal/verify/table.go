package verify

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"heaviside/internal/progress"

	"github.com/go-sql-driver/mysql"

	"heaviside/binlog"
	"heaviside/binlog/row"
	"heaviside/internal/rate"
	"heaviside/services/listener"
)

// session makes the server drop our locks soon if this process freezes.
const session = "SET SESSION wait_timeout = 3, innodb_lock_wait_timeout = 1, lock_wait_timeout = 1"

// errBusy means that these keys cannot be locked now, or not together.
var errBusy = errors.New("the keys are locked")

// table reads the currency table as the tailer and the listener would.
type table struct {
	db      *sql.DB
	addr    string
	name    binlog.TableName
	decoder *row.SelectDecoder
	// spelling has the symbols that are stored in another letter case than their keys.
	spelling map[string]string
}

func openTable(config *mysql.Config) (*table, error) {
	t := &table{addr: config.Addr, name: binlog.TableName{Database: config.DBName, Table: listener.Table}, spelling: map[string]string{}}
	config = config.Clone()
	config.InterpolateParams = true // the decoder reads the text protocol
	config.Logger = &mysql.NopLogger{}
	connector, err := binlog.NewConnector(config)
	if err != nil {
		return nil, err
	}
	t.db = sql.OpenDB(connector)
	t.db.SetMaxIdleConns(0) // each use sets its session up in its own way
	return t, nil
}

func (t *table) describe(ctx context.Context) error {
	found, err := row.Describe(ctx, t.db, t.name.Database, t.name.Table)
	if err != nil {
		return fmt.Errorf("MySQL at %s: %w", t.addr, err)
	}
	if len(found) == 0 {
		return fmt.Errorf("MySQL at %s has no table %s that this account may read", t.addr, t.name)
	}
	shape := &row.Table{Database: t.name.Database, Name: t.name.Table, Named: true}
	for _, name := range []string{"symbol", "rate"} {
		i := slices.IndexFunc(found[0].Columns, func(c row.Column) bool { return strings.EqualFold(c.Name, name) })
		if i < 0 {
			return fmt.Errorf("table %s has no column %s", t.name, name)
		}
		shape.Columns = append(shape.Columns, found[0].Columns[i])
	}
	t.decoder, err = row.NewSelectDecoder(shape)
	return err
}

func (t *table) connect(ctx context.Context, setUp ...string) (*sql.Conn, error) {
	conn, err := t.db.Conn(ctx)
	if err != nil {
		return nil, fmt.Errorf("MySQL at %s: %w", t.addr, err)
	}
	for _, statement := range setUp {
		if _, err := conn.ExecContext(ctx, statement); err != nil {
			return nil, errors.Join(err, conn.Close())
		}
	}
	return conn, nil
}

// scan reads the whole table, with no locks.
func (t *table) scan(ctx context.Context) (rates, error) {
	conn, err := t.connect(ctx, row.SelectSession, "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return t.read(ctx, conn, "")
}

func (t *table) read(ctx context.Context, q binlog.Querier, condition string, args ...any) (found rates, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("read %s: %w", t.name, err)
		}
	}()
	rows, err := q.QueryContext(ctx, "SELECT "+t.decoder.Columns()+" FROM "+t.name.SQL()+condition, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	found = rates{}
	var image row.Image
	for rows.Next() {
		var symbol, thousandths sql.RawBytes
		if err := rows.Scan(&symbol, &thousandths); err != nil {
			return nil, err
		}
		t.decoder.Read(&image, [][]byte{symbol, thousandths})
		t.add(found, &image)
	}
	return found, rows.Err()
}

// add leaves out a row with no symbol or no number for a rate, as the listener does.
func (t *table) add(found rates, image *row.Image) {
	symbolJSON, symbolErr := image.AppendJSON(nil, 0)
	rateJSON, rateErr := image.AppendJSON(nil, 1)
	value, numberErr := rate.FromThousandths(string(rateJSON))
	var symbol string
	if errors.Join(symbolErr, rateErr, numberErr, json.Unmarshal(symbolJSON, &symbol)) != nil || symbol == "" {
		return
	}
	key := strings.ToUpper(symbol)
	if found[key] = value; key != symbol {
		t.spelling[key] = symbol
	}
}

// hold is a shared lock on some keys, present or absent.
type hold struct {
	// ctx ends, and the lock with it, after [MaxHold].
	ctx   context.Context
	tx    *sql.Tx
	rates rates
	// release ends the lock, and reports whether it had lasted until then.
	release func() bool
}

// lock waits only for a single key. Waiting with other locks in hand could make a writer a deadlock's victim.
func (t *table) lock(ctx context.Context, keys []string) (*hold, error) {
	conn, err := t.connect(ctx, row.SelectSession, session)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	// Only at this level does a lock also keep an absent key absent.
	tx, err := conn.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	h := &hold{ctx: ctx, tx: tx, release: sync.OnceValue(func() bool {
		defer conn.Close()
		defer cancel()
		return tx != nil && tx.Commit() == nil
	})}
	if err == nil {
		h.rates, err = t.readLocked(ctx, tx, keys)
	}
	if err != nil {
		h.release()
		return nil, err
	}
	time.AfterFunc(MaxHold, cancel)
	return h, nil
}

func (t *table) readLocked(ctx context.Context, tx *sql.Tx, keys []string) (rates, error) {
	var args []any
	for _, key := range keys {
		args = append(args, key)
		if symbol, ok := t.spelling[key]; ok {
			args = append(args, symbol)
		}
	}
	locking := "LOCK IN SHARE MODE"
	if len(keys) > 1 {
		locking = "/*!50700 FOR SHARE NOWAIT */ /*M! LOCK IN SHARE MODE NOWAIT */"
	}
	found, err := t.read(ctx, tx, " WHERE symbol IN (?"+strings.Repeat(", ?", len(args)-1)+") "+locking, args...)
	const lockTimeout, deadlock, noWait = 1205, 1213, 3572
	const mixOf2, mixOf3, mixOfMany, noConversion = 1267, 1270, 1271, 3988
	const syntax = 1064
	switch binlog.Code(err) {
	case lockTimeout, deadlock, noWait:
		return nil, errBusy
	case syntax: // MySQL 5.7 has no NOWAIT, so there keys are locked one at a time
		if len(keys) > 1 {
			return nil, errBusy
		}
		return nil, err
	case mixOf2, mixOf3, mixOfMany, noConversion:
		if len(keys) > 1 {
			return nil, errBusy
		}
		return rates{}, nil // the column's character set cannot hold this key
	default:
		return found, err
	}
}

// querier is a [sql.DB] or a [sql.Tx].
type querier interface {
	binlog.Querier
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

var owningThread = regexp.MustCompile(`#\d+|\s`)

// token returns a token that covers every transaction whose rows can be seen.
// MySQL frees a transaction's rows a moment before its GTID goes from owned to executed.
func token(ctx context.Context, q querier) (string, error) {
	var owned string
	if err := q.QueryRowContext(ctx, "SELECT /*!50700 @@GLOBAL.gtid_owned */ /*M! '' */").Scan(&owned); err != nil {
		return "", fmt.Errorf("read the server's position: %w", err)
	}
	point, err := binlog.Latest(ctx, q)
	if binlog.Denied(err) {
		return "", fmt.Errorf("%w; on a server without GTIDs, verify needs REPLICATION CLIENT", err)
	}
	if point.ByGTID && owned != "" {
		point.GTIDs = strings.TrimPrefix(point.GTIDs+","+owningThread.ReplaceAllString(owned, ""), ",")
	}
	return progress.Token(point), err
}
