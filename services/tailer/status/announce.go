package status

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"heaviside/binlog"
	"heaviside/internal/retry"
	"heaviside/services/tailer/sink"
)

const (
	// announceEvery is how often a tailer posts its status. One that has been silent for goneAfter counts as stopped.
	announceEvery = time.Second
	goneAfter     = 5 * time.Second
	// maxErrorLength cuts an error that lists many tables. The log has all of it.
	maxErrorLength = 2000
	// A start is logged once it has taken longStartAfter, and again every longStartLogEvery.
	longStartAfter    = 3 * time.Second
	longStartLogEvery = 10 * time.Second
)

// announcement is what a tailer posts about itself. Its size does not depend on the number of tables.
type announcement struct {
	ID string `json:"id"`
	Instance
	// ProcessSpace says where Instance.PID is valid.
	ProcessSpace string `json:"process_space,omitempty"`
	// Position and Running are set only by a leader that is streaming.
	Position binlog.Point `json:"position,omitzero"`
	Running  []Snapshot   `json:"running,omitempty"`
	// CurrentAt is the time up to which this tailer has committed every change, in Unix milliseconds, or 0.
	CurrentAt int64 `json:"current_at,omitempty"`
}

func (a *announcement) leads() bool { return !a.LeaderSince.IsZero() }

func (s *Tracker) announcement() announcement {
	s.mu.Lock()
	defer s.mu.Unlock()
	own := announcement{ID: s.id, ProcessSpace: processSpace(), CurrentAt: s.reportedAt}
	own.Instance = Instance{Host: s.host, PID: os.Getpid(), StartedAt: s.startedAt, Phase: s.phase, Step: s.step, SeenAt: time.Now()}
	if err := s.trouble(); err != nil {
		own.Error = fmt.Sprintf("%.*s", maxErrorLength, err)
	}
	if s.leads() && s.phase != PhaseStopped {
		own.LeaderSince = s.leaderSince
	}
	if s.leads() && s.phase == PhaseStreaming {
		own.Position = s.position
		own.Running = runningSnapshots(s.snapshots)
	}
	return own
}

// Announce posts this tailer's status, and logs a long start, in the background.
// Call stop with the tailer's last error, or nil, before the board's destination is closed.
func (s *Tracker) Announce(ctx context.Context, source Source, log *slog.Logger) (stop func(error)) {
	view := newOutsideView(ctx, source)
	s.setView(view)

	running, cancel := context.WithCancel(ctx)
	var background sync.WaitGroup
	background.Go(func() { s.logLongStarts(running, log) })
	if !source.ReadOnly {
		background.Go(func() { s.keepAnnouncing(running, source.Board) })
	}
	return func(cause error) {
		cancel()
		background.Wait()
		s.setView(nil)
		view.close()
		s.SetPhase(PhaseStopped, cause)
		if !source.ReadOnly {
			s.post(context.WithoutCancel(ctx), source.Board)
		}
	}
}

func (s *Tracker) keepAnnouncing(ctx context.Context, board sink.Board) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(retry.UntilTick(announceEvery)):
		case <-s.changed:
		}
		s.post(ctx, board)
	}
}

func (s *Tracker) post(ctx context.Context, board sink.Board) {
	ctx, cancel := context.WithTimeout(ctx, announceEvery)
	defer cancel()
	own := s.announcement()
	// There are only two slots, so tailers that were killed leave nothing behind that piles up.
	slot := "other"
	if own.leads() {
		slot = "leader"
	}
	if notice, err := json.Marshal(own); err == nil {
		_ = board.Post(ctx, slot, notice) // the stream meets the same fault, and reports it
	}
}

func (s *Tracker) logLongStarts(ctx context.Context, log *slog.Logger) {
	var loggedAt time.Time
	for retry.Tick(ctx, time.Second) {
		now := time.Now()
		if step, took := s.longStart(now, loggedAt); step != "" {
			log.Info("still starting: "+step, "elapsed", took.Round(time.Second).String())
			loggedAt = now
		}
	}
}

// longStart returns the step of a start that is due to be logged, or "", and how long the start has taken.
func (s *Tracker) longStart(now, loggedAt time.Time) (step string, took time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	took = now.Sub(s.phaseSince)
	isStarting := s.phase == PhaseStarting || s.phase == PhaseRetrying
	if !isStarting || took < longStartAfter || now.Sub(loggedAt) < longStartLogEvery {
		return "", took
	}
	return s.step, took
}
