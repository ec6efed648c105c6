package snapshot

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"strconv"
	"strings"
	"time"

	"heaviside/binlog"
	"heaviside/internal/retry"
)

// These bound how long the stream stands still, at each try, for commits that have not finished.
const (
	minCommitWait = 100 * time.Millisecond
	maxCommitWait = 5 * time.Second
)

// commits are the transactions that were logged before a point, and may not be visible yet.
type commits struct {
	end binlog.Point
	// gtids has those of the GTIDs that were owned at first which still are. It is nil until the server is asked.
	gtids map[string]bool
	// anonymousDone is set once the server has had no anonymous transaction.
	anonymousDone bool
	// later is a lower bound on the transactions that were logged from end to latest.
	later  int
	latest binlog.Point
}

// committedEnd returns the end of the binlog, once a read with no locks would see every change before it.
//
// A transaction is logged, and even sent to us, before its rows are visible. The gap is long
// under semi-synchronous replication or a group commit delay. A row that was read within it would
// undo a change that the stream has already sent.
func (r *Reader) committedEnd(ctx context.Context, q binlog.Querier) (binlog.Point, error) {
	if err := r.adjustCommitWait(ctx, q); err != nil {
		return binlog.Point{}, err
	}
	// The stream has moved since the last try, so the end of that try will not do.
	end, err := r.server.Place(ctx, q)
	if err != nil {
		return end, err
	}
	awaited := &commits{end: end, latest: end}
	for began := time.Now(); ; {
		later := awaited.later
		if done, err := r.finished(ctx, q, awaited); done || err != nil {
			return end, err
		}
		if time.Since(began) >= r.commitWait {
			r.overdue = awaited
			return end, ErrBusy
		}
		if awaited.later == later && !retry.Sleep(ctx, min(time.Since(began), minCommitWait)/10) {
			return end, context.Cause(ctx)
		}
	}
}

// adjustCommitWait looks at the commits that outlasted the last try. If they have finished, a longer
// wait will succeed. If not, they may be a transaction that stays open, and the wait is kept short.
func (r *Reader) adjustCommitWait(ctx context.Context, q binlog.Querier) error {
	if r.overdue == nil {
		return nil
	}
	done, err := r.finished(ctx, q, r.overdue)
	if done {
		r.commitWait = min(2*r.commitWait, maxCommitWait)
	} else {
		r.commitWait = minCommitWait
	}
	r.overdue = nil
	return err
}

// finished reports whether the commits are certain to be visible.
//
// On MySQL a transaction owns a GTID, or counts as anonymous, from before it is logged until after its
// rows are visible. One that set gtid_next, as a replica's applier does, is an owner for as long as it is open.
// But commits finish in the binlog's order, so an unfinished one keeps every later one an owner too.
// Hence none is left once there are no more owners than later transactions, and a busy server need never be idle.
func (r *Reader) finished(ctx context.Context, q binlog.Querier, c *commits) (bool, error) {
	if r.server.MariaDB {
		visible, err := r.visibleEnd(ctx, q)
		return err == nil && visible.Compare(c.end) >= 0, err
	}
	if c.gtids != nil {
		latest, err := r.server.Place(ctx, q)
		if err != nil {
			return false, err
		}
		if latest.File == c.latest.File && latest.Offset > c.latest.Offset {
			c.later++
		}
		c.latest = latest
	}
	gtids, anonymous, err := owners(ctx, q)
	if err != nil {
		return false, err
	}
	if c.gtids == nil {
		c.gtids = gtids
	}
	maps.DeleteFunc(c.gtids, func(gtid string, _ bool) bool { return !gtids[gtid] })
	c.anonymousDone = c.anonymousDone || anonymous == 0
	return len(c.gtids) == 0 && c.anonymousDone || len(gtids)+anonymous <= c.later, nil
}

// owners returns the GTIDs that MySQL's transactions own, and the number of anonymous transactions.
func owners(ctx context.Context, q binlog.Querier) (gtids map[string]bool, anonymous int, err error) {
	if err := eachRow(ctx, q, "SELECT @@GLOBAL.gtid_owned", func(cells [][]byte) { gtids = parseOwned(string(cells[0])) }); err != nil {
		return nil, 0, err
	}
	err = eachRow(ctx, q, "SHOW GLOBAL STATUS LIKE 'Ongoing_anonymous_transaction_count'", func(cells [][]byte) {
		anonymous, _ = strconv.Atoi(string(cells[1])) // it is a counter
	})
	return gtids, anonymous, err
}

// parseOwned splits a list such as UUID:7#THREAD:8#THREAD,UUID:TAG:1#THREAD into its GTIDs, each with its thread.
func parseOwned(list string) map[string]bool {
	gtids := map[string]bool{}
	for group := range strings.SplitSeq(list, ",") {
		uuid, rest, _ := strings.Cut(strings.TrimSpace(group), ":")
		var tag string
		for part := range strings.SplitSeq(rest, ":") {
			if strings.Contains(part, "#") {
				gtids[uuid+":"+tag+":"+part] = true
			} else {
				tag = part
			}
		}
	}
	return gtids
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
