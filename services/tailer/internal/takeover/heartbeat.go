package takeover

import (
	"context"
	"fmt"
	"time"

	"heaviside/binlog"
	"heaviside/internal/retry"
)

const (
	// heartbeatGap is longer than the 10 seconds that a running Maxwell lets pass between two heartbeats.
	heartbeatGap = 12 * time.Second
	// firstHeartbeatGap is enough for a Maxwell that has only just started, which writes its first heartbeat within about a second.
	firstHeartbeatGap = 4 * time.Second
	// staleHeartbeat is the age past which a heartbeat cannot be that of a running Maxwell, even if the clocks disagree.
	staleHeartbeat = 5 * time.Minute

	// confirmEvery is how often the heartbeat is read while the tailer waits to start, and watchEvery while it streams.
	confirmEvery = 500 * time.Millisecond
	watchEvery   = 2 * time.Second
)

// RefuseIfRunning fails if Maxwell is running. It is for a tailer that has a position,
// and does not delay that tailer's start unless the last heartbeat is recent.
func (m *Maxwell) RefuseIfRunning(ctx context.Context) error {
	heartbeat, err := m.lastHeartbeat(ctx)
	if err != nil || m.Replay || time.Since(time.UnixMilli(heartbeat)) > heartbeatGap {
		return nil // Watch goes on looking
	}
	return m.confirmStopped(ctx)
}

// Watch runs beside the stream until ctx ends, and fails as soon as Maxwell writes a heartbeat.
// That catches a Maxwell that was slow to start, or that someone starts later.
func (m *Maxwell) Watch(ctx context.Context) error {
	if m.Replay {
		return nil
	}
	var previous int64
	hasPrevious := false
	for {
		heartbeat, err := m.lastHeartbeat(ctx)
		// A missing table counts as no heartbeat. Any other error is no reason to end a healthy stream.
		if err == nil || binlog.Missing(err) {
			if hasPrevious && heartbeat > previous {
				return m.stillRunningError()
			}
			previous = heartbeat
			hasPrevious = true
		}
		if !retry.Sleep(ctx, watchEvery) {
			return nil
		}
	}
}

// confirmStopped watches the heartbeat until it is clear that it has stopped, and fails if it moves.
// It returns at once where Maxwell has never run.
func (m *Maxwell) confirmStopped(ctx context.Context) error {
	first, err := m.lastHeartbeat(ctx)
	switch {
	case binlog.Missing(err), binlog.Denied(err):
		return nil
	case err != nil:
		return fmt.Errorf("read Maxwell's heartbeat: %w", err)
	}
	duration := heartbeatGap
	if time.Since(time.UnixMilli(first)) > staleHeartbeat {
		duration = firstHeartbeatGap
	}
	m.Log.Info("watching Maxwell's heartbeat, to be sure that it has stopped", "for", duration)
	deadline := time.Now().Add(duration)
	for time.Now().Before(deadline) {
		if !retry.Sleep(ctx, confirmEvery) {
			return context.Cause(ctx)
		}
		heartbeat, err := m.lastHeartbeat(ctx)
		if err != nil {
			return fmt.Errorf("read Maxwell's heartbeat: %w", err)
		}
		if heartbeat != first {
			return m.stillRunningError()
		}
	}
	return nil
}

// lastHeartbeat returns the time of Maxwell's latest heartbeat in Unix milliseconds, or 0 if it has written none.
func (m *Maxwell) lastHeartbeat(ctx context.Context) (int64, error) {
	query := "SELECT COALESCE(MAX(heartbeat), 0) FROM " + m.table("heartbeats") + " WHERE client_id = ? AND server_id IN (0, ?)"
	var heartbeat int64
	err := m.DB.QueryRowContext(ctx, query, m.ClientID, m.Source.ServerID).Scan(&heartbeat)
	return heartbeat, err
}

func (m *Maxwell) stillRunningError() error {
	return retry.Stopf("a Maxwell with client_id %q is still running, since its heartbeat moves: "+
		"stop it first, or give this tailer its own --client_id", m.ClientID)
}
