package tailer

import (
	"context"
	"errors"
	"sync"
	"time"

	"heaviside/binlog"
	"heaviside/internal/retry"
)

const (
	// resignAfter is how long a leader may be without its primary server before it lets a standby try.
	resignAfter = 5 * time.Second
	// standbyHeadStart is how long a leader that has resigned stays out of the election.
	standbyHeadStart = 3 * time.Second
	// A tailer that is elected again while it still reaches only a replica has no better standby, and follows that
	// replica. It offers leadership again after firstOfferPause, and then less and less often.
	firstOfferPause   = 30 * time.Second
	longestOfferPause = 10 * time.Minute
)

var errStranded = errors.New("this tailer reaches only a read-only server, and another of its hosts may be taking writes")

// handover decides when a leader that reaches only a replica offers leadership to the standbys.
type handover struct {
	// due is when the next offer is made. It is zero while the tailer is not stranded.
	due   time.Time
	pause time.Duration
}

// observe notes whether the tailer is stranded on a replica, and reports whether it should resign now.
func (h *handover) observe(stranded bool, now time.Time) bool {
	switch {
	case !stranded:
		*h = handover{}
	case h.due.IsZero():
		h.due = now.Add(resignAfter)
	case !now.Before(h.due):
		h.pause = min(max(2*h.pause, firstOfferPause), longestOfferPause)
		h.due = now.Add(h.pause)
		return true
	}
	return false
}

// unlessStranded runs a leader's work, and ends it with errStranded when it is time to offer leadership.
func (s *Service) unlessStranded(ctx context.Context, server *binlog.Server, work func(context.Context) error) error {
	if s.electedOutput() == nil || len(s.cfg.Source.Addrs) < 2 {
		return work(ctx)
	}
	due := s.handover.observe(server.ReadOnly && len(server.Unreachable) > 0, time.Now())
	if due {
		return errStranded
	}
	return watched(ctx, work, func(ctx context.Context) error {
		for retry.Sleep(ctx, time.Second) {
			stranded := server.Stranded(ctx)
			if ctx.Err() != nil {
				break
			}
			due := s.handover.observe(stranded, time.Now())
			if due {
				return errStranded
			}
		}
		return nil
	})
}

// watched runs work beside a watcher. An error from the watcher ends the work, and is returned in place of the work's.
func watched(ctx context.Context, work, watch func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	var fault error
	var watcher sync.WaitGroup
	watcher.Go(func() {
		fault = watch(ctx)
		if fault != nil {
			cancel(fault)
		}
	})
	err := work(ctx)
	cancel(nil)
	watcher.Wait()
	if fault != nil {
		return fault
	}
	return err
}

// resign leaves the election until this tailer has validated a server again.
func (s *Service) resign() {
	s.out.resign()
	s.vetted, s.lastCheckpoint = false, nil
}
