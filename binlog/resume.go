package binlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"heaviside/internal/sqlrows"
)

// gtidExecutedDelay allows for the moment between a transaction's being sent to replicas and its counting as executed.
const gtidExecutedDelay = 500 * time.Millisecond

// Owns returns nil if pos belongs to this server: by GTID, if the server has every transaction before pos, and
// otherwise if pos was read from this very server. Call it before you resume from a stored position.
// It does not check that the binlog files still exist; [Server.CanResume] does.
func (s *Server) Owns(ctx context.Context, pos Position) error {
	for _, point := range []Point{pos.Reread, pos.Emitted} {
		if !point.ByGTID && point.Server != s.ID {
			return &Error{Kind: Foreign, At: point.String(), Cause: fmt.Errorf(
				"the position is on server %s, but %s is server %s, and without GTIDs a position holds on one server only",
				point.Server, s.Addr, s.ID)}
		}
	}
	if !pos.Emitted.ByGTID {
		return nil
	}
	if s.checkHistory(ctx, pos.Emitted) == nil {
		return nil
	}
	time.Sleep(gtidExecutedDelay)
	return s.checkHistory(ctx, pos.Emitted)
}

// CanResume returns nil if a stream could start at pos. It finds out by opening
// one under a temporary replica id, so it disturbs no other reader of the binlog.
func (s *Server) CanResume(ctx context.Context, pos Position) error {
	if err := s.Owns(ctx, pos); err != nil {
		return err
	}
	stream, err := s.openStream(ctx, pos, Options{}, temporaryReplicaID())
	if err != nil {
		return err
	}
	stream.Close()
	return nil
}

// checkHistory returns nil if the server has executed every transaction in a point's GTID set.
func (s *Server) checkHistory(ctx context.Context, point Point) error {
	foreign := func(reason string) error {
		return &Error{Kind: Foreign, At: point.String(), Cause: fmt.Errorf(
			"the position is from server %s, and %s (server %s) %s", point.Server, s.Addr, s.ID, reason)}
	}
	if !s.GTIDs && !s.canUseCoordinates(point) {
		return foreign("has gtid_mode " + s.Settings["gtid_mode"])
	}
	variable := "gtid_executed"
	if s.MariaDB {
		variable = "gtid_binlog_state" // the last GTID of each domain and server
	}
	rows, err := sqlrows.AllText(ctx, s.DB, "SELECT @@GLOBAL."+variable)
	if err != nil {
		return fmt.Errorf("read %s: %w", variable, err)
	}
	executed := onOneLine(rows[0][0])
	related, complete, err := compareHistory(s.MariaDB, executed, point.GTIDs)
	otherServer := point.Server != s.ID
	unrelated := otherServer && !related
	if err != nil || unrelated {
		return foreign(fmt.Sprintf("has another history, %q", executed))
	}
	if complete {
		return nil
	}
	behind := fmt.Errorf("%s lacks transactions that were already sent; it has %q", s.Addr, executed)
	if s.ReadOnly && otherServer {
		return errors.Join(behind, errors.New("it is read-only, so it may yet catch up"))
	}
	return &Error{Kind: Gap, At: point.String(), Cause: behind}
}

// canUseCoordinates reports whether a point that is defined by GTID can also be found here by its file and offset.
func (s *Server) canUseCoordinates(point Point) bool {
	return !s.MariaDB && point.Server == s.ID && point.File != ""
}

// resume opens the stream for [Server.Open].
//
// When it is asked by GTID, MySQL skips the files that hold no unread GTID, and with them everything that was written
// while GTIDs were switched off. So if the server has skipped a file, resume asks again by file and offset.
// It goes back to asking by GTID only if the server no longer has that file.
func (s *Server) resume(ctx context.Context, from Position, opts Options) (*Stream, error) {
	replicaID := cmp.Or(s.source.ReplicaID, temporaryReplicaID())
	stream, err := s.openStream(ctx, from, opts, replicaID)
	if err != nil {
		return nil, err
	}
	start := from.Reread
	skippedFiles := start.ByGTID && s.canUseCoordinates(start) && start.Compare(Point{File: stream.file()}) < 0
	if !skippedFiles {
		return stream, nil
	}
	stream.Close()
	stream, err = s.openStreamBy(ctx, requestByCoordinates, from, opts, replicaID)
	if permanent, ok := errors.AsType[*Error](err); ok && permanent.Kind == Gap {
		return s.openStream(ctx, from, opts, replicaID)
	}
	return stream, err
}
