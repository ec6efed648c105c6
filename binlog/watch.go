package binlog

import (
	"context"
	"database/sql"
	"time"

	"heaviside/internal/retry"
	"heaviside/internal/sqlrows"
)

const (
	// probeInterval is the time between two checks that a server still answers.
	probeInterval = 500 * time.Millisecond
	// probesPerPrimaryCheck is how many probes pass between two checks for another server that accepts writes.
	probesPerPrimaryCheck = 4
	// addressCheckInterval is how soon it is noticed that an address leads to another server.
	addressCheckInterval = 5 * time.Second
	// maxAddressCheckInterval limits the back-off after refused logins.
	// The back-off protects an account whose password has changed, since failed logins can lock it.
	maxAddressCheckInterval = 5 * time.Minute
)

// endProbe records where the binlog ended at one moment of the local clock.
type endProbe struct {
	at  time.Time
	end Point
}

// CurrentAt returns the latest time such that every transaction committed before it has been emitted, so the time
// since then is the stream's lag. It uses the local clock when the stream is near the end of the binlog, and
// the server's timestamps while the stream works through a backlog. It is zero until it is known.
func (s *Stream) CurrentAt() time.Time {
	if probe := s.probe.Load(); probe != nil && s.Reached(probe.end) {
		s.probe.Store(nil)
		if probe.at.After(s.currentAt) {
			s.currentAt = probe.at
		}
	}
	return s.currentAt
}

// watchServer asks the server for the end of its binlog at every probeInterval, until the stream ends.
// It returns an error when the server stops answering, or when another server has become the primary.
func (s *Stream) watchServer() error {
	ctx := s.Context()
	for probes := 1; ; probes++ {
		if err := s.probeEnd(ctx); err != nil {
			return err
		}
		if probes%probesPerPrimaryCheck == 0 {
			if err := s.server.checkNoOtherPrimary(ctx); err != nil {
				return err
			}
		}
		if !retry.Tick(ctx, probeInterval) {
			return nil
		}
	}
}

// probeEnd finds the end of the binlog for CurrentAt. It keeps an earlier probe that the stream has not reached yet,
// because a stream that is always a little behind would never reach the latest one.
func (s *Stream) probeEnd(ctx context.Context) error {
	askedAt := time.Now()
	end, err := runOnMonitor(ctx, s.server.monitor, func(ctx context.Context, conn *sql.Conn) (Point, error) {
		return s.server.Place(ctx, conn)
	})
	if err != nil {
		return err
	}
	s.probe.CompareAndSwap(nil, &endProbe{at: askedAt, end: end})
	if s.opts.WakeForCurrentAt {
		s.Wake()
	}
	return nil
}

// watchAddress opens a new connection now and then, until the stream ends. It returns an error when the
// address leads to another server. A failed login is only a warning, because the stream itself still works.
func (s *Stream) watchAddress() error {
	ctx := s.Context()
	interval := addressCheckInterval
	var alreadyWarned bool
	for retry.Sleep(ctx, interval) {
		id, err := s.server.idAtAddress(ctx)
		if err == nil && id != s.server.ID {
			return s.server.checkSameServer(id)
		}
		if err != nil && !alreadyWarned && ctx.Err() == nil {
			s.opts.Log.Warn("MySQL takes no new connection; the stream goes on, but could not connect again",
				"server", s.server.Addr, "cause", err.Error())
		}
		alreadyWarned = err != nil
		if Denied(err) {
			interval = min(2*interval, maxAddressCheckInterval)
		} else {
			interval = addressCheckInterval
		}
	}
	return nil
}

// idAtAddress returns the ID of the server that a new connection reaches, or "" if that server lacks the variable.
func (s *Server) idAtAddress(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, netTimeout)
	defer cancel()
	db, err := s.source.openPool(s.Addr)
	if err != nil {
		return "", err
	}
	defer db.Close()
	// Unlike SELECT, SHOW does not fail if the address has moved from MySQL to MariaDB.
	rows, err := sqlrows.AllText(ctx, db, "SHOW GLOBAL VARIABLES LIKE '"+s.idVariable()+"'")
	if err != nil || len(rows) == 0 {
		return "", err
	}
	return rows[0][1], nil
}
