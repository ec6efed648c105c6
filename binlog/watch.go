package binlog

import (
	"context"
	"database/sql"
	"time"

	"heaviside/internal/retry"
)

const (
	probeEvery = 500 * time.Millisecond
	// electEvery is how many probes pass between looks for a server that takes writes.
	electEvery = 4
	// addressCheckEvery is how soon an address is noticed to lead to another server.
	addressCheckEvery = 5 * time.Second
	// longestAddressPause spares an account whose password has changed: failed logins can lock it.
	longestAddressPause = 5 * time.Minute
)

// probe is where the binlog ended at a moment of our own clock.
type probe struct {
	at  time.Time
	end Point
}

// CurrentAt returns the latest moment by which every commit has been used. It
// goes by our clock when the stream is near the end of the binlog, and by the
// server's while it works through a backlog. It is zero while unknown.
func (s *Stream) CurrentAt() time.Time {
	if p := s.probe.Load(); p != nil && s.Reached(p.end) {
		s.probe.Store(nil)
		s.noteCurrent(p.at)
	}
	return s.currentAt
}

func (s *Stream) noteCurrent(at time.Time) {
	if at.After(s.currentAt) {
		s.currentAt = at
	}
}

// watch asks the server for the end of its binlog again and again. It returns
// when the server is gone, or another should be followed in its place.
func (s *Stream) watch() error {
	tick := time.NewTicker(probeEvery)
	defer tick.Stop()
	for n := 1; ; n++ {
		if err := s.probeEnd(); err != nil {
			return err
		}
		if n%electEvery == 0 {
			if err := s.server.checkPrimary(s.dump.ctx); err != nil {
				return err
			}
		}
		select {
		case <-s.dump.ctx.Done():
			return nil
		case <-tick.C:
		}
	}
}

func (s *Stream) probeEnd() error {
	at := time.Now()
	end, err := monitored(s.dump.ctx, s.server.monitor, func(ctx context.Context, conn *sql.Conn) (Point, error) {
		return s.server.Place(ctx, conn)
	})
	if err == nil {
		s.probe.CompareAndSwap(nil, &probe{at, end})
	}
	return err
}

// watchAddress logs in afresh now and then, and returns when the server's address
// leads to another. A login that fails is no fault while the stream itself works.
func (s *Stream) watchAddress() error {
	pause := addressCheckEvery
	var warned bool
	for retry.Sleep(s.dump.ctx, pause) {
		id, err := s.server.idAtAddress(s.dump.ctx)
		if err == nil && id != s.server.ID {
			return s.server.same(id)
		}
		if err != nil && !warned && s.dump.ctx.Err() == nil {
			s.opts.Log.Warn("MySQL takes no new connection; the stream goes on, but could not connect again", "server", s.server.Addr, "cause", err.Error())
		}
		warned = err != nil
		if Denied(err) {
			pause = min(2*pause, longestAddressPause)
		} else {
			pause = addressCheckEvery
		}
	}
	return nil
}

// idAtAddress returns the ID of the server that a new connection reaches.
func (s *Server) idAtAddress(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, netTimeout)
	defer cancel()
	db, err := s.source.openPool(s.Addr)
	if err != nil {
		return "", err
	}
	defer db.Close()
	// Unlike SELECT, SHOW does not fail on a server of the other flavour.
	rows, err := query(ctx, db, "SHOW GLOBAL VARIABLES LIKE '"+s.idVariable()+"'")
	if len(rows) == 0 {
		return "", err
	}
	return rows[0][1], err
}
