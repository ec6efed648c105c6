package binlog

import (
	"context"
	"database/sql"
	"fmt"
	"sync"

	"heaviside/internal/retry"
	"heaviside/internal/sqlrows"
)

// monitor is the one connection on which all periodic checks of a server run, one at a time.
//
// The connection is never replaced, because a new one would say nothing about the stream's. A new login
// could be refused while the stream is healthy, or succeed while the older connections are dead.
type monitor struct {
	db *sql.DB
	// ctx ends when the server is closed.
	ctx  context.Context
	stop context.CancelFunc

	mu sync.Mutex
	// conn is nil until the first check.
	conn *sql.Conn
}

func newMonitor(db *sql.DB) *monitor {
	ctx, stop := context.WithCancel(context.Background())
	return &monitor{db: db, ctx: ctx, stop: stop}
}

func (m *monitor) close() {
	m.stop()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.conn != nil {
		_ = m.conn.Close()
	}
}

// run calls check with the monitor's connection, and gives it at most netTimeout. If ctx ends first, run returns
// and lets check finish in the background, because the driver cancels a query by closing its connection.
func (m *monitor) run(ctx context.Context, check func(context.Context, *sql.Conn) error) error {
	done := make(chan error, 1)
	go func() { done <- m.runExclusively(check) }() //nolint:contextcheck // ctx must not cancel the query
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (m *monitor) runExclusively(check func(context.Context, *sql.Conn) error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	ctx, cancel := context.WithTimeout(m.ctx, netTimeout)
	defer cancel()
	if m.conn == nil {
		conn, err := m.db.Conn(ctx)
		if err != nil {
			return err
		}
		m.conn = conn
	}
	return check(ctx, m.conn)
}

// runOnMonitor is [monitor.run] for a check that has a result.
func runOnMonitor[T any](ctx context.Context, m *monitor, check func(context.Context, *sql.Conn) (T, error)) (T, error) {
	var result T
	err := m.run(ctx, func(ctx context.Context, conn *sql.Conn) (err error) {
		result, err = check(ctx, conn)
		return err
	})
	if err != nil {
		var zero T // check may still be running, so result must not be read
		return zero, err
	}
	return result, nil
}

func (m *monitor) query(ctx context.Context, statement string) ([][]string, error) {
	return runOnMonitor(ctx, m, func(ctx context.Context, conn *sql.Conn) ([][]string, error) {
		return sqlrows.AllText(ctx, conn, statement)
	})
}

func (m *monitor) ping(ctx context.Context) error {
	return m.run(ctx, func(ctx context.Context, conn *sql.Conn) error { return conn.PingContext(ctx) })
}

// Guard calls work with a context that is cancelled if the server stops answering pings, and then returns an error
// that says so. Queries have no timeout of their own, because some are slow for good reason.
// Without Guard, a query would wait for ever on a half-open connection.
func (s *Server) Guard(ctx context.Context, work func(context.Context) error) error {
	if err := s.monitor.ping(ctx); err != nil {
		return fmt.Errorf("connect to MySQL at %s: %w", s.Addr, err)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	var pingErr error
	var pinger sync.WaitGroup
	pinger.Go(func() {
		for retry.Tick(ctx, probeInterval) {
			if err := s.monitor.ping(ctx); err != nil && ctx.Err() == nil {
				pingErr = fmt.Errorf("MySQL at %s has stopped answering: %w", s.Addr, err)
				cancel(pingErr)
			}
		}
	})
	err := work(ctx)
	cancel(nil)
	pinger.Wait()
	if pingErr != nil {
		return pingErr
	}
	return err
}
