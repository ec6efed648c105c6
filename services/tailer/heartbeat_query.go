package tailer

import (
	"context"
	"sync"
	"time"

	"heaviside/binlog"
	"heaviside/internal/retry"
)

// HeartbeatQuery is a statement that the leader runs at intervals, as a connector runs its heartbeat.action.query.
// Users mostly write a row with it, and watch for that row downstream.
type HeartbeatQuery struct {
	SQL   string
	Every time.Duration
}

// heartbeatWarningEvery is the least time between two warnings about a statement that keeps failing.
const heartbeatWarningEvery = time.Minute

// startHeartbeatQuery runs the connector's statement on the server, until stop is called. A failure is only logged, as in Debezium.
func (s *Service) startHeartbeatQuery(ctx context.Context, server *binlog.Server) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	switch connector := s.cfg.Connector; {
	case connector == nil || connector.HeartbeatQuery.SQL == "" || s.cfg.Replay:
	case server.ReadOnly:
		// A write there would be a transaction that the server's primary lacks.
		s.cfg.Log.Warn("heartbeat.action.query is not run, because the server is read-only")
	default:
		running.Go(func() { s.runHeartbeatQuery(ctx, server.Addr, connector.HeartbeatQuery) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// runHeartbeatQuery has a connection of its own, since the statement may change its session.
func (s *Service) runHeartbeatQuery(ctx context.Context, addr string, query HeartbeatQuery) {
	db, err := s.cfg.Source.OpenDB(addr)
	if err != nil {
		s.cfg.Log.Warn("heartbeat.action.query cannot be run", "cause", err.Error())
		return
	}
	defer db.Close()
	var warnedAt time.Time
	for retry.Sleep(ctx, query.Every) {
		_, err := db.ExecContext(ctx, query.SQL)
		if err != nil && ctx.Err() == nil && time.Since(warnedAt) > heartbeatWarningEvery {
			s.cfg.Log.Warn("heartbeat.action.query has failed", "cause", err.Error())
			warnedAt = time.Now()
		}
	}
}
