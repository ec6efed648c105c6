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
	// If a tailer is elected again while it still reaches only a replica, there is no better standby, so it follows that
	// replica. It offers leadership again after firstOfferPause, and then less and less often.
	firstOfferPause   = 30 * time.Second
	longestOfferPause = 10 * time.Minute
)

var errOnlyReplica = errors.New("this tailer reaches only a read-only server, and another of its hosts may be taking writes")

// handover decides when a leader that reaches only a replica offers leadership to the standbys, which may reach the primary.
type handover struct {
	// nextOfferAt is zero while the tailer reaches a primary.
	nextOfferAt time.Time
	pause       time.Duration
}

// observe notes whether the tailer reaches only a replica, and reports whether it should resign now.
func (h *handover) observe(onlyReplica bool, now time.Time) (resign bool) {
	switch {
	case !onlyReplica:
		*h = handover{}
	case h.nextOfferAt.IsZero():
		h.nextOfferAt = now.Add(resignAfter)
	case !now.Before(h.nextOfferAt):
		h.pause = min(max(2*h.pause, firstOfferPause), longestOfferPause)
		h.nextOfferAt = now.Add(h.pause)
		return true
	}
	return false
}

// untilHandover runs a leader's work, and ends it with errOnlyReplica when it is time to offer leadership.
func (s *Service) untilHandover(ctx context.Context, server *binlog.Server, work func(context.Context) error) error {
	if s.election == nil || len(s.cfg.Source.Addrs) < 2 {
		return work(ctx)
	}
	onlyReplica := server.ReadOnly && len(server.Unreachable) > 0
	resign := s.handover.observe(onlyReplica, time.Now())
	if resign {
		return errOnlyReplica
	}
	return runWithWatcher(ctx, work, func(ctx context.Context) error {
		for retry.Sleep(ctx, time.Second) {
			onlyReplica := server.Stranded(ctx)
			if ctx.Err() != nil {
				break
			}
			resign := s.handover.observe(onlyReplica, time.Now())
			if resign {
				return errOnlyReplica
			}
		}
		return nil
	})
}

// runWithWatcher runs work, with watch in a goroutine beside it.
// An error from watch cancels the work, and is returned in place of the work's own error.
func runWithWatcher(ctx context.Context, work, watch func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	var watchErr error
	var watcher sync.WaitGroup
	watcher.Go(func() {
		watchErr = watch(ctx)
		if watchErr != nil {
			cancel(watchErr)
		}
	})
	workErr := work(ctx)
	cancel(nil)
	watcher.Wait()
	if watchErr != nil {
		return watchErr
	}
	return workErr
}
