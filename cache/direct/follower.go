package direct

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"heaviside/binlog"
	"heaviside/binlog/cascade"
	"heaviside/binlog/catalog"
	"heaviside/cache/internal/feed"
	"heaviside/internal/retry"
)

const (
	// maxInterruptedLoads is how often in a row the binlog may prove unreadable before the first load gives up.
	maxInterruptedLoads = 3
	// calmTime is how long the maps must advance after a gap for the next gap to count as a new fault.
	calmTime = 10 * time.Second
	// maxSetupPause bounds the pause between attempts while a password, a grant or a setting is wrong.
	// The pause grows, because failed logins can lock an account.
	maxSetupPause = 30 * time.Second
)

// follower holds what outlasts a connection. One goroutine uses it.
type follower struct {
	source   binlog.Source
	spillDir string
	log      *slog.Logger
	sink     feed.Sink
	tables   []*table

	// position is how far the maps have been written, which may be further than readers see. It is zero at first.
	position binlog.Position
	// definitions has the catalogue's records at position. It is nil if the stream cannot resume there.
	definitions map[string][]byte
	// lastEngine has the key indexes at position. It is nil if there are none to keep.
	lastEngine *cascade.Engine
	// wasPrimary is set if position was read from a server that accepted writes.
	wasPrimary bool
	// run is that of the server from which position was read.
	run serverRun
	// hold is the point that the stream must reach before the next publication. It is zero if there is none.
	hold binlog.Point
	// currentAt is a time before which every transaction is in the maps, once the stream has reached hold.
	currentAt time.Time

	// started is set by the first publication.
	started bool
	// gaps counts the times that the binlog has proved unreadable, with less than calmTime of publishing in between.
	gaps int
	// recoveredAt is the time of the first publication since the last gap, or zero.
	recoveredAt time.Time
	// setupFailedAt is when the present run of failures that need an operator began.
	setupFailedAt time.Time
}

// attempt connects, and follows the server until something fails. Its error says whether to try again.
func (f *follower) attempt(ctx context.Context) error {
	err := f.connectAndFollow(ctx)
	if ctx.Err() != nil {
		return nil
	}
	f.noteWaiting(err.Error())
	switch {
	case isGap(err):
		return f.recoverFromGap(err)
	case f.started && needsOperator(err):
		return f.awaitOperator(ctx, err)
	default:
		return err
	}
}

func (f *follower) connectAndFollow(ctx context.Context) error {
	server, err := binlog.Connect(ctx, f.source)
	if err != nil {
		return err
	}
	defer server.Close()
	s := newSession(f, server)
	defer s.close(ctx)
	if err := s.open(ctx); err != nil {
		return err
	}
	f.setupFailedAt = time.Time{}
	return s.follow(ctx)
}

// isGap reports whether err says that the binlog lacks some changes, or that they cannot be decoded.
func isGap(err error) bool {
	if unknown, ok := errors.AsType[*catalog.Error](err); ok {
		return unknown.Remedy != catalog.RemedyGrant
	}
	failure, ok := errors.AsType[*binlog.Error](err)
	return ok && failure.Kind != binlog.Setup
}

// needsOperator reports whether err is permanent because of the server, and not because of the program's types.
func needsOperator(err error) bool {
	_, inBinlog := errors.AsType[*binlog.Error](err)
	_, inCatalog := errors.AsType[*catalog.Error](err)
	return inBinlog || inCatalog
}

// recoverFromGap has every table loaded again, and returns a transient error unless the first load keeps failing.
func (f *follower) recoverFromGap(gap error) error {
	f.startOver()
	if !f.recoveredAt.IsZero() && time.Since(f.recoveredAt) > calmTime {
		f.gaps = 0
	}
	f.recoveredAt = time.Time{}
	f.gaps++
	if !f.started && f.gaps == maxInterruptedLoads {
		return fmt.Errorf("the load was interrupted %d times by changes that the binlog does not show: %w", f.gaps, gap)
	}
	return errors.New("every table is being loaded again: " + gap.Error()) // wrapping it would make it permanent
}

// awaitOperator pauses, and returns a transient error. A program that has its maps must outlast a mistake on the server.
func (f *follower) awaitOperator(ctx context.Context, cause error) error {
	if f.setupFailedAt.IsZero() {
		f.setupFailedAt = time.Now()
	}
	retry.Sleep(ctx, min(time.Since(f.setupFailedAt)/2, maxSetupPause))
	return errors.New(cause.Error())
}

// startOver makes the next session start at the end of the binlog, and load every table.
func (f *follower) startOver() {
	f.definitions = nil
	f.lastEngine = nil
	f.hold = binlog.Point{}
	for _, t := range f.tables {
		t.stale = true
	}
}
