package snapshot

import (
	"bytes"
	"context"
	"errors"
	"strconv"
	"time"

	"heaviside/binlog"
	"heaviside/internal/retry"
)

// commitWait is how long the stream stands still for commits that have not finished.
const commitWait = 5 * time.Second

// committedEnd returns the end of the binlog, once a read with no locks would see every change before it.
//
// A transaction is logged, and even sent to us, before its rows are visible. The gap is long
// under semi-synchronous replication or a group commit delay. A row that was read within it would
// undo a change that the stream has already sent.
func (r *Reader) committedEnd(ctx context.Context, q binlog.Querier) (binlog.Point, error) {
	end, err := r.server.Place(ctx, q)
	if err != nil {
		return end, err
	}
	committed := mysqlCommitted(ctx, q)
	if r.server.MariaDB {
		committed = func() (bool, error) {
			visible, err := r.visibleEnd(ctx, q)
			return visible.Compare(end) >= 0, err
		}
	}
	for began := time.Now(); time.Since(began) < commitWait; {
		if done, err := committed(); done || err != nil {
			return end, err
		}
		if !retry.Sleep(ctx, time.Since(began)/10) {
			return end, context.Cause(ctx)
		}
	}
	return end, ErrBusy
}

// mysqlCommitted returns a test of whether the transactions that were committing at its first call have finished.
// They finish in the binlog's order. So that is certain once their number has fallen by as much as it first was,
// whatever it has gained meanwhile, and a busy server need never be idle.
func mysqlCommitted(ctx context.Context, q binlog.Querier) func() (bool, error) {
	awaited, last := -1, 0
	return func() (bool, error) {
		now, err := countCommitting(ctx, q)
		if awaited < 0 {
			awaited = now
		}
		awaited = max(awaited-max(last-now, 0), 0)
		last = now
		return awaited == 0, err
	}
}

// countCommitting counts MySQL's transactions that own a GTID or are anonymous. A transaction
// is one of them from before it is logged until after its rows are visible.
func countCommitting(ctx context.Context, q binlog.Querier) (count int, err error) {
	if err := eachRow(ctx, q, "SELECT @@GLOBAL.gtid_owned", func(cells [][]byte) {
		count += bytes.Count(cells[0], []byte("#")) // each is written NUMBER#THREAD
	}); err != nil {
		return 0, err
	}
	err = eachRow(ctx, q, "SHOW GLOBAL STATUS LIKE 'Ongoing_anonymous_transaction_count'", func(cells [][]byte) {
		anonymous, _ := strconv.Atoi(string(cells[1])) // it is a counter
		count += anonymous
	})
	return count, err
}

// visibleEnd asks MariaDB up to which point a consistent read sees the binlog's changes.
func (r *Reader) visibleEnd(ctx context.Context, q binlog.Querier) (binlog.Point, error) {
	status := map[string]string{}
	if err := eachRow(ctx, q, "SHOW SESSION STATUS LIKE 'Binlog_snapshot_%'", func(cells [][]byte) {
		status[string(bytes.ToLower(cells[0]))] = string(cells[1])
	}); err != nil {
		return binlog.Point{}, err
	}
	offset, err := strconv.ParseUint(status["binlog_snapshot_position"], 10, 64)
	if err != nil {
		return binlog.Point{}, &binlog.Error{Kind: binlog.Setup, Cause: errors.New("the server does not report Binlog_snapshot_position")}
	}
	return binlog.Point{Server: r.server.ID, File: status["binlog_snapshot_file"], Offset: offset}, nil
}
