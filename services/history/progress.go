package history

import (
	"context"
	"net/http"
	"time"

	"heaviside/internal/kafka"
	"heaviside/internal/progress"
	"heaviside/internal/retry"
	"heaviside/internal/writetoken"
)

// DefaultFreshTimeout is how long a read waits for the write that its token names.
const DefaultFreshTimeout = 5 * time.Second

// writeCheckInterval is how often a waiting read checks whether its write has been recorded.
const writeCheckInterval = batchLinger / 10

// followTailer reads the tailer's progress reports, and updates the lag metric as the history catches up with them.
func (s *Service) followTailer(ctx context.Context, client *kafka.Client) error {
	if err := s.tailer.Open(ctx, client); err != nil {
		return err
	}
	defer s.tailer.Close()
	var target *progress.TailerReport
	for ctx.Err() == nil {
		if err := s.tailer.Poll(ctx); err != nil {
			return err
		}
		target = s.tailer.Awaited(target)
		if s.hasRecorded(target) {
			if target.Time != 0 {
				s.currentAt.Store(target.Time)
			}
			target = nil
		}
	}
	return nil
}

// hasRecorded reports whether every change that a report covers is in MySQL. It is false for a nil report.
func (s *Service) hasRecorded(report *progress.TailerReport) bool {
	recorded := s.recordedOffsets.Load()
	if report == nil || recorded == nil {
		return false
	}
	ends := report.Offsets[s.cfg.ChangeTopic]
	knowsEveryPartition := len(*recorded) >= len(ends)
	return knowsEveryPartition && kafka.Reached(*recorded, ends)
}

// waitForWrite returns once the write that a token names is in the history.
func (s *Service) waitForWrite(ctx context.Context, token string) error {
	written, err := writetoken.Parse(token)
	if err != nil {
		return httpErrorf(http.StatusBadRequest, "%v", err)
	}
	ctx, cancel := context.WithTimeout(ctx, s.cfg.FreshTimeout)
	defer cancel()
	// Wait for the first report that covers the write. Later reports could stay ahead of the history for ever.
	var target *progress.TailerReport
	for {
		if latest := s.tailer.Latest(); target == nil && latest != nil {
			if covered, _ := latest.Position.Covers(written); covered { // Parse has validated the GTIDs
				target = latest
			}
		}
		if s.hasRecorded(target) {
			return nil
		}
		if !retry.Sleep(ctx, writeCheckInterval) {
			return httpErrorf(http.StatusGatewayTimeout, "that write has not reached the history within %s", s.cfg.FreshTimeout)
		}
	}
}
