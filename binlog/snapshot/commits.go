package snapshot

import (
	"context"
	"errors"
	"maps"
	"strconv"
	"strings"
	"time"

	"heaviside/binlog"
	"heaviside/internal/retry"
	"heaviside/internal/sqlrows"
)

// This file finds a point in the binlog for rows that are read with no locks.
//
// A transaction is written to the binlog, and even sent to the stream, before its rows are visible to other sessions.
// That gap is long under semi-synchronous replication or a group commit delay. A row that was read within the gap
// would undo a change that the stream has already sent. So a read first waits until the logged commits are visible.

// These bound how long one attempt waits for commits, and so how long the stream stays paused for them.
const (
	minCommitTimeout = 100 * time.Millisecond
	maxCommitTimeout = 5 * time.Second
)

// committedEnd returns the end of the binlog, as soon as a read with no locks would see every change before it.
// It returns ErrBusy if that takes longer than r.commitTimeout.
func (r *Reader) committedEnd(ctx context.Context, db sqlrows.Querier) (binlog.Point, error) {
	if err := r.adjustCommitTimeout(ctx, db); err != nil {
		return binlog.Point{}, err
	}
	// Each attempt needs the current end, because the stream may have moved past the end that the last attempt found.
	end, err := r.server.Place(ctx, db)
	if err != nil {
		return binlog.Point{}, err
	}
	pending := newPendingCommits(end)
	began := time.Now()
	for {
		laterCommits := pending.laterCommits
		visible, err := r.commitsAreVisible(ctx, db, pending)
		if err != nil {
			return binlog.Point{}, err
		}
		if visible {
			return end, nil
		}
		waited := time.Since(began)
		if waited >= r.commitTimeout {
			r.timedOutCommits = pending
			return binlog.Point{}, ErrBusy
		}
		if pending.laterCommits > laterCommits {
			continue // a busy server is polled with no pause, since each poll can count only one later commit
		}
		if !retry.Sleep(ctx, min(waited, minCommitTimeout)/10) {
			return binlog.Point{}, context.Cause(ctx)
		}
	}
}

// adjustCommitTimeout checks the commits that the last attempt gave up on. If they are visible now, they were only slow,
// and a longer wait will succeed. If not, one may be a transaction that stays open, so the wait is kept short.
func (r *Reader) adjustCommitTimeout(ctx context.Context, db sqlrows.Querier) error {
	if r.timedOutCommits == nil {
		return nil
	}
	visible, err := r.commitsAreVisible(ctx, db, r.timedOutCommits)
	if visible {
		r.commitTimeout = min(2*r.commitTimeout, maxCommitTimeout)
	} else {
		r.commitTimeout = minCommitTimeout
	}
	r.timedOutCommits = nil
	return err
}

// commitsAreVisible polls the server once, and reports whether the pending commits are certain to be visible.
func (r *Reader) commitsAreVisible(ctx context.Context, db sqlrows.Querier, pending *pendingCommits) (bool, error) {
	if r.server.MariaDB {
		visibleEnd, err := r.mariaDBVisibleEnd(ctx, db)
		if err != nil {
			return false, err
		}
		return visibleEnd.Compare(pending.end) >= 0, nil
	}
	if isFirstPoll := pending.gtids == nil; !isFirstPoll {
		currentEnd, err := r.server.Place(ctx, db)
		if err != nil {
			return false, err
		}
		pending.observeEnd(currentEnd)
	}
	owners, err := readOwners(ctx, db)
	if err != nil {
		return false, err
	}
	return pending.observeOwners(owners), nil
}

// pendingCommits tracks the transactions that were logged before a point, and that may not be visible yet.
//
// MySQL does not list them. But a transaction is an owner (it owns a GTID, or is counted as anonymous) from before it is
// logged until after its rows are visible. So they are all visible once either of these holds:
//
//   - Every transaction that was an owner at the first poll has finished. That may never happen, because a transaction that set
//     gtid_next, as a replica's applier does, is an owner for as long as it stays open, and a busy server always has anonymous ones.
//   - There are no more owners than commits that were logged after the point. Commits finish in the order of the binlog,
//     so an unfinished earlier one would be an owner itself, and would keep every later one an owner too.
type pendingCommits struct {
	end binlog.Point
	// gtids has the GTIDs that have been owned at every poll. It is nil before the first poll.
	gtids map[string]bool
	// sawNoAnonymous is set once a poll has found no anonymous transaction.
	sawNoAnonymous bool
	// laterCommits is a lower bound on the number of transactions that were logged between end and latestEnd.
	laterCommits int
	latestEnd    binlog.Point
}

func newPendingCommits(end binlog.Point) *pendingCommits {
	return &pendingCommits{end: end, latestEnd: end}
}

// observeEnd counts one later commit if the binlog has grown. A new file does not count, since a rotation needs no commit.
func (p *pendingCommits) observeEnd(end binlog.Point) {
	if end.File == p.latestEnd.File && end.Offset > p.latestEnd.Offset {
		p.laterCommits++
	}
	p.latestEnd = end
}

// observeOwners takes the result of a poll, and reports whether the pending commits are certain to be visible.
func (p *pendingCommits) observeOwners(current owners) (visible bool) {
	if p.gtids == nil {
		p.gtids = current.gtids
	}
	maps.DeleteFunc(p.gtids, func(gtid string, _ bool) bool { return !current.gtids[gtid] })
	if current.anonymous == 0 {
		p.sawNoAnonymous = true
	}
	firstOwnersFinished := len(p.gtids) == 0 && p.sawNoAnonymous
	return firstOwnersFinished || len(current.gtids)+current.anonymous <= p.laterCommits
}

// owners describes MySQL's unfinished transactions: the GTIDs that they own, and how many are anonymous.
type owners struct {
	gtids     map[string]bool
	anonymous int
}

func readOwners(ctx context.Context, db sqlrows.Querier) (result owners, err error) {
	err = sqlrows.EachText(ctx, db, "SELECT @@GLOBAL.gtid_owned", nil, func(cells []string) {
		result.gtids = parseOwnedGTIDs(cells[0])
	})
	if err != nil {
		return owners{}, err
	}
	err = sqlrows.EachText(ctx, db, "SHOW GLOBAL STATUS LIKE 'Ongoing_anonymous_transaction_count'", nil, func(cells []string) {
		result.anonymous, _ = strconv.Atoi(cells[1]) // the value is always a number
	})
	return result, err
}

// parseOwnedGTIDs splits a list such as UUID:7#THREAD:8#THREAD,UUID:TAG:1#THREAD into its GTIDs, each with its thread.
func parseOwnedGTIDs(list string) map[string]bool {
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

// mariaDBVisibleEnd asks MariaDB for the point up to which this session's consistent read sees the binlog's changes.
func (r *Reader) mariaDBVisibleEnd(ctx context.Context, db sqlrows.Querier) (binlog.Point, error) {
	status := map[string]string{}
	err := sqlrows.EachText(ctx, db, "SHOW SESSION STATUS LIKE 'Binlog_snapshot_%'", nil, func(cells []string) {
		status[strings.ToLower(cells[0])] = cells[1]
	})
	if err != nil {
		return binlog.Point{}, err
	}
	offset, err := strconv.ParseUint(status["binlog_snapshot_position"], 10, 64)
	if err != nil {
		return binlog.Point{}, &binlog.Error{Kind: binlog.Setup, Cause: errors.New("the server does not report Binlog_snapshot_position")}
	}
	return binlog.Point{Server: r.server.ID, File: status["binlog_snapshot_file"], Offset: offset}, nil
}
