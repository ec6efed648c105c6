package tailer

import (
	"context"
	"fmt"
	"time"

	"heaviside/binlog"
	"heaviside/internal/retry"
)

const (
	// A running Maxwell writes a heartbeat at least every 10 seconds.
	heartbeatWatch = 12 * time.Second
	// firstHeartbeatWatch is enough for a Maxwell that has only just started, which writes its first one within about a second.
	firstHeartbeatWatch = 4 * time.Second
	// heartbeatStale is the age past which a heartbeat is not that of a running Maxwell, even if the clocks disagree.
	heartbeatStale = 5 * time.Minute
	// heartbeatPoll is how often a streaming tailer looks for a Maxwell that started later.
	heartbeatPoll = 2 * time.Second
)

// maxwellHeartbeat returns the latest heartbeat of a Maxwell with our client id, in Unix milliseconds, or 0.
func (s *session) maxwellHeartbeat(ctx context.Context) (beat int64, err error) {
	err = s.state.QueryRowContext(ctx, "SELECT COALESCE(MAX(heartbeat), 0) FROM "+s.stateTable("heartbeats")+
		" WHERE client_id = ? AND server_id IN (0, ?)", s.cfg.ClientID, s.server.ServerID).Scan(&beat)
	return beat, err
}

func (s *session) maxwellIsRunning() error {
	return retry.Stopf("a Maxwell with client_id %q is still running, since its heartbeat moves: stop it first, or give this tailer its own --client_id", s.cfg.ClientID)
}

// refuseLiveMaxwell is awaitSilence for a tailer that has a position. It waits only after a heartbeat as recent as a running Maxwell's.
func (s *session) refuseLiveMaxwell(ctx context.Context) error {
	beat, err := s.maxwellHeartbeat(ctx)
	if err != nil || s.cfg.Replay || time.Since(time.UnixMilli(beat)) > heartbeatWatch {
		return nil // watchForMaxwell goes on looking
	}
	return s.awaitSilence(ctx)
}

// awaitSilence fails if a Maxwell with our client id is running. It returns at once where Maxwell has never run.
func (s *session) awaitSilence(ctx context.Context) error {
	first, err := s.maxwellHeartbeat(ctx)
	switch {
	case binlog.Missing(err), binlog.Denied(err):
		return nil
	case err != nil:
		return fmt.Errorf("read Maxwell's heartbeat: %w", err)
	}
	watch := heartbeatWatch
	if time.Since(time.UnixMilli(first)) > heartbeatStale {
		watch = firstHeartbeatWatch
	}
	s.cfg.Log.Info("watching Maxwell's heartbeat, to be sure that it has stopped", "for", watch)
	for began := time.Now(); time.Since(began) < watch; {
		if !retry.Sleep(ctx, 500*time.Millisecond) {
			return context.Cause(ctx)
		}
		beat, err := s.maxwellHeartbeat(ctx)
		if err != nil {
			return fmt.Errorf("read Maxwell's heartbeat: %w", err)
		}
		if beat != first {
			return s.maxwellIsRunning()
		}
	}
	return nil
}

// watchForMaxwell fails when a Maxwell with our client id writes a heartbeat, since every row
// would then be sent twice. That catches one that was slow to start, or is started later.
func (s *session) watchForMaxwell(ctx context.Context) error {
	var last int64
	for known := false; !s.cfg.Replay; {
		// Any other error is no reason to end a healthy stream.
		if beat, err := s.maxwellHeartbeat(ctx); err == nil || binlog.Missing(err) {
			if known && beat > last {
				return s.maxwellIsRunning()
			}
			last, known = beat, true
		}
		if !retry.Sleep(ctx, heartbeatPoll) {
			break
		}
	}
	return nil
}
