package direct

import (
	"context"
	"errors"
	"time"

	"heaviside/binlog"
	"heaviside/internal/retry"
)

// leads are how long before its position a stream starts reading, after the first, second and later gaps in a row.
var leads = [...]time.Duration{50 * time.Millisecond, 500 * time.Millisecond, 2 * time.Second}

// choosePosition sets the position at which the stream from a server starts.
func (f *follower) choosePosition(ctx context.Context, server *binlog.Server) error {
	run, err := readServerRun(ctx, server)
	if err != nil {
		return err
	}
	if f.position != (binlog.Position{}) {
		if err := f.checkHistory(ctx, server, run); err != nil {
			return err
		}
	}
	if f.hold != (binlog.Point{}) && f.hold.Server != server.ID {
		f.startOver() // the points of an unfinished load mean nothing on another server
	}
	if f.definitions == nil {
		end, err := f.positionAtEnd(ctx, server)
		if err != nil {
			return err
		}
		f.position = end
	}
	// A planned switchover makes the old primary read-only first.
	f.wasPrimary = !server.ReadOnly || (f.wasPrimary && run.serverID == f.run.serverID)
	f.run = run
	return nil
}

// positionAtEnd returns the position from which a full load starts.
//
// The rows of an XA transaction are logged when it is prepared, so a stream that starts between that and the commit
// meets a gap. On a server that always has such transactions, it must start reading a little before its position.
func (f *follower) positionAtEnd(ctx context.Context, server *binlog.Server) (binlog.Position, error) {
	reread, err := server.End(ctx)
	if err != nil || f.gaps == 0 {
		return binlog.At(reread), err
	}
	retry.Sleep(ctx, leads[min(f.gaps, len(leads))-1])
	emitted, err := server.End(ctx)
	return binlog.Position{Emitted: emitted, Reread: reread}, err
}

// checkHistory deals with a server that may lack changes which the maps have, as after a failover.
// A replica may be lagging, and loading from it could take readers back in time. But what a primary has is the truth.
func (f *follower) checkHistory(ctx context.Context, server *binlog.Server, run serverRun) error {
	err := server.Owns(ctx, f.position)
	if event := run.breakSince(f.run); err == nil && event != "" {
		f.abandonHistory(event)
	}
	if !isGap(err) {
		return err
	}
	if server.ReadOnly && f.wasPrimary && run.serverID != f.run.serverID {
		return errors.New("the server is read-only, and may be behind the maps, so it is not followed until it accepts writes: " + err.Error())
	}
	f.abandonHistory(err.Error())
	return nil
}

// abandonHistory has every table loaded again from a server that may use the maps' position for other transactions.
// It withdraws that position, which could otherwise pass for one that covers a new write's token.
func (f *follower) abandonHistory(cause string) {
	const reason = "the server may not continue the binlog that was read, so every table is loaded again"
	f.startOver()
	for _, t := range f.tables {
		t.reported.Point = binlog.Point{}
		t.Report(t.reported)
	}
	f.noteWaiting(reason)
	f.log.Warn(reason, "cause", cause)
}
