package binlog

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"sync"

	"heaviside/internal/retry"
)

// monitor is the one connection on which a server's periodic checks take turns.
// It is never replaced. A new one could be refused while the stream is healthy,
// or get through where the older ones are lost.
type monitor struct {
	db *sql.DB
	// ctx ends when the server is closed.
	ctx  context.Context
	stop context.CancelFunc

	mu   sync.Mutex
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

// monitored runs check on the monitor's connection, for at most netTimeout. When ctx ends
// it returns and lets check finish, since the driver closes a connection to cancel a query.
func monitored[T any](ctx context.Context, m *monitor, check func(context.Context, *sql.Conn) (T, error)) (T, error) {
	var result T
	done := make(chan error, 1)
	go func() { //nolint:contextcheck // see above
		m.mu.Lock()
		defer m.mu.Unlock()
		limited, cancel := context.WithTimeout(m.ctx, netTimeout)
		defer cancel()
		var err error
		if m.conn == nil {
			m.conn, err = m.db.Conn(limited)
		}
		if err == nil {
			result, err = check(limited, m.conn)
		}
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return *new(T), ctx.Err()
	}
}

func (m *monitor) query(ctx context.Context, statement string) ([][]string, error) {
	return monitored(ctx, m, func(ctx context.Context, conn *sql.Conn) ([][]string, error) {
		return query(ctx, conn, statement)
	})
}

func (m *monitor) ping(ctx context.Context) error {
	_, err := monitored(ctx, m, func(ctx context.Context, conn *sql.Conn) (any, error) {
		return nil, conn.PingContext(ctx)
	})
	return err
}

// Guard runs work under a context that ends when the server falls silent, and
// then returns that as the fault. Queries have no time-out of their own, since
// some are rightly slow; without a guard they would wait for ever on a half-open connection.
func (s *Server) Guard(ctx context.Context, work func(context.Context) error) error {
	if err := s.monitor.ping(ctx); err != nil {
		return fmt.Errorf("connect to MySQL at %s: %w", s.Addr, err)
	}
	ctx, stop := context.WithCancelCause(ctx)
	var silence error
	var pinger sync.WaitGroup
	pinger.Go(func() {
		for retry.Sleep(ctx, probeEvery) {
			if err := s.monitor.ping(ctx); err != nil && ctx.Err() == nil {
				silence = fmt.Errorf("MySQL at %s has stopped answering: %w", s.Addr, err)
				stop(silence)
			}
		}
	})
	err := work(ctx)
	stop(nil)
	pinger.Wait()
	return cmp.Or(silence, err)
}
