package binlog

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"sync"
	"time"
)

const (
	probeEvery = 500 * time.Millisecond
	// electEvery is how many probes pass between looks for a server that takes writes.
	electEvery = 4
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
	ctx, cancel := context.WithTimeout(s.dump.ctx, netTimeout)
	defer cancel()
	at := time.Now()
	conn, err := s.server.DB.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	end, err := s.server.Place(ctx, conn)
	if err == nil {
		s.probe.CompareAndSwap(nil, &probe{at, end})
	}
	return err
}

// Guard runs work under a context that ends when the server falls silent, and
// then returns that as the fault. Queries have no time-out of their own, since
// some are rightly slow; without a guard they would wait for ever on a half-open connection.
func (s *Server) Guard(ctx context.Context, work func(context.Context) error) error {
	dial, cancel := context.WithTimeout(ctx, netTimeout)
	defer cancel()
	// One connection throughout: a new one could get through where the older ones are lost.
	conn, err := s.DB.Conn(dial)
	if err != nil {
		return fmt.Errorf("connect to MySQL at %s: %w", s.Addr, err)
	}
	defer conn.Close()
	ctx, stop := context.WithCancelCause(ctx)
	var silence error
	var pinger sync.WaitGroup
	pinger.Go(func() {
		if err := keepPinging(ctx, conn); ctx.Err() == nil {
			silence = fmt.Errorf("MySQL at %s has stopped answering: %w", s.Addr, err)
			stop(silence)
		}
	})
	err = work(ctx)
	stop(nil)
	pinger.Wait()
	return cmp.Or(silence, err)
}

func keepPinging(ctx context.Context, conn *sql.Conn) (err error) {
	for err == nil {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(probeEvery):
		}
		ping, cancel := context.WithTimeout(ctx, netTimeout)
		err = conn.PingContext(ping)
		cancel()
	}
	return err
}
