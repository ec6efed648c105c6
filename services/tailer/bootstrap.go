package tailer

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"heaviside/binlog"
	"heaviside/binlog/snapshot"
	"heaviside/internal/retry"
	"heaviside/services/tailer/requests"
)

const (
	pollEvery = time.Second
	// pollTimeout bounds how long a slow state server holds up the stream,
	// and pollPause is how long that server is then left alone.
	pollTimeout = 2 * time.Second
	pollPause   = 30 * time.Second
)

func (s *session) takesRequests() bool { return s.cfg.Bootstrapper != BootstrapNone && !s.cfg.Replay }

func (s *session) requests() requests.Store {
	return requests.Store{DB: s.state, Schema: s.cfg.SchemaDatabase, ClientID: s.cfg.ClientID}
}

// mayWrite is false on a read-only server, where a write would be a transaction that its primary lacks.
func (s *session) mayWrite() bool { return !s.server.ReadOnly || s.state != s.server.DB }

// ensureRequests creates the bootstrap table, where the account may.
func (s *session) ensureRequests(ctx context.Context) {
	if !s.takesRequests() || s.started || !s.mayWrite() {
		return
	}
	if err := s.requests().Ensure(ctx); err != nil {
		s.cfg.Log.Info("bootstrap requests are off until their table exists; --snapshot works without it", "cause", err.Error())
	}
}

// pollRequests brings the bootstrap table and the jobs into step. All that has been sent is committed.
func (s *session) pollRequests(ctx context.Context) error {
	if !s.takesRequests() || time.Since(s.snapshots.polledAt) < pollEvery {
		return nil
	}
	s.snapshots.polledAt = time.Now()
	running := slices.IndexFunc(s.cp.Jobs, func(j *job) bool { return j.RequestID != 0 })
	due, err := s.syncRequests(ctx, running)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		s.cfg.Log.Warn("bootstrap requests cannot be read", "cause", err.Error())
		s.snapshots.polledAt = time.Now().Add(pollPause)
		return nil
	}
	if running >= 0 {
		j := s.cp.Jobs[running]
		if slices.ContainsFunc(due, func(r requests.Request) bool { return r.ID == j.RequestID }) {
			return nil
		}
		s.cfg.Log.Info("a bootstrap request was withdrawn", "id", j.RequestID)
		return s.abandon(ctx, j)
	}
	for _, r := range due {
		table := s.server.Name(binlog.TableName{Database: r.Database, Table: r.Table})
		if _, done := s.cp.Finished[r.ID]; !done && s.jobFor(table) == nil {
			return s.admit(ctx, &job{Request: snapshot.Request{TableName: table, Where: r.Where}, RequestID: r.ID, Comment: r.Comment})
		}
	}
	return nil
}

// syncRequests writes progress and returns what is due. An account that may only
// read still serves requests: the checkpoint remembers which are done.
func (s *session) syncRequests(ctx context.Context, running int) ([]requests.Request, error) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	store := s.requests()
	if s.mayWrite() {
		for id, rows := range s.cp.Finished {
			if rows == failed && store.Refuse(ctx, id) == nil || rows != failed && store.Complete(ctx, id, rows) == nil {
				delete(s.cp.Finished, id)
			}
		}
		if running >= 0 {
			j := s.cp.Jobs[running]
			if store.Started(ctx, j.RequestID) == nil {
				_ = store.Progress(ctx, j.RequestID, j.Rows) // only for show, and written again in a second
			}
		}
	}
	return store.Due(ctx)
}

func (s *session) admit(ctx context.Context, j *job) error {
	cause, err := s.refusalCause(ctx, j)
	if binlog.RefusedConnection(err) {
		s.cfg.Log.Warn("a bootstrap request waits, while the stream goes on", "id", j.RequestID, "cause", err.Error())
		s.snapshots.polledAt = time.Now().Add(busyPause)
		return nil
	}
	if err != nil {
		return err
	}
	if cause != "" {
		s.cfg.Log.Warn("a bootstrap request was refused", "id", j.RequestID, "table", j.String(), "cause", cause)
		s.noteFinished(j.RequestID, failed)
		return nil
	}
	s.cp.Jobs = append(s.cp.Jobs, j)
	if s.mayWrite() {
		_ = s.requests().Started(ctx, j.RequestID) // written again at the next poll
	}
	return s.beginJobs(ctx)
}

// refusalCause says why a request cannot be served, or returns "".
func (s *session) refusalCause(ctx context.Context, j *job) (string, error) {
	if cause := s.forbidden(j.TableName); cause != "" {
		return cause, nil
	}
	table, err := s.readerFor(j).Shape(ctx)
	switch {
	case refused(err) && !binlog.RefusedConnection(err):
		return err.Error(), nil
	case err != nil:
		return "", err
	case len(table.Columns) == 0:
		return "it names no table that this account can read", nil
	}
	// The server may know the table by another spelling than the request's.
	return s.forbidden(binlog.TableName{Database: table.Database, Table: table.Name}), nil
}

// failed stands for the row count of a request that did not run to its end.
const failed = -1

func (s *session) noteFinished(id, rows int64) {
	if s.cp.Finished == nil {
		s.cp.Finished = map[int64]int64{}
	}
	s.cp.Finished[id], s.snapshots.polledAt = rows, time.Time{}
}

// refused reports whether the server turned a query down for what it says, and would again.
func refused(err error) bool {
	const (
		killed, idleTimeout = 1927, 4031
		// A proxy passes on a client's errors, and ProxySQL numbers its own from 9000.
		firstClientError, lastClientError, firstProxyError = 2000, 2999, 9000
	)
	switch code := binlog.Code(err); code {
	case 0:
		return retry.Permanent(err) || errors.Is(err, snapshot.ErrView)
	case mysql.ER_SERVER_SHUTDOWN, mysql.ER_QUERY_INTERRUPTED, mysql.ER_CON_COUNT_ERROR, mysql.ER_TOO_MANY_USER_CONNECTIONS,
		mysql.ER_USER_LIMIT_REACHED, mysql.ER_TABLE_DEF_CHANGED, mysql.ER_OUT_OF_RESOURCES, mysql.ER_OUTOFMEMORY,
		mysql.ER_LOCK_WAIT_TIMEOUT, mysql.ER_LOCK_DEADLOCK, mysql.ER_CANT_CREATE_THREAD, mysql.ER_NEED_REPREPARE,
		mysql.ER_MAX_PREPARED_STMT_COUNT_REACHED, mysql.ER_UNKNOWN_COM_ERROR, mysql.ER_HANDSHAKE_ERROR,
		mysql.ER_ABORTING_CONNECTION, mysql.ER_NEW_ABORTING_CONNECTION, mysql.ER_NET_PACKETS_OUT_OF_ORDER,
		mysql.ER_NET_READ_ERROR, mysql.ER_NET_READ_INTERRUPTED, mysql.ER_NET_ERROR_ON_WRITE, mysql.ER_NET_WRITE_INTERRUPTED,
		killed, idleTimeout:
		return false
	default:
		return (code < firstClientError || code > lastClientError) && code < firstProxyError
	}
}

// stopIfRefused makes an error of a --snapshot table permanent, if every retry would meet it again.
func stopIfRefused(err error) error {
	if !refused(err) {
		return err
	}
	return retry.Stopf("%w. Fix that, or take the table out of --snapshot", err)
}

// refuse deals with a snapshot query's error. A bad request ends; it must not stop the stream.
func (s *session) refuse(ctx context.Context, j *job, err error) error {
	if j.RequestID == 0 || !refused(err) {
		return stopIfRefused(err)
	}
	s.cfg.Log.Error("a bootstrap request was refused", "id", j.RequestID, "cause", err.Error())
	return s.abandon(ctx, j)
}

func (s *session) abandon(ctx context.Context, j *job) error {
	j.Rows = failed
	return s.finishJob(ctx, j, j.nameOnly(), false)
}
