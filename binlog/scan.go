package binlog

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"heaviside/internal/retry"
)

// AwaitConnection calls try again for as long as it fails because the server, or the account, is at its limit of
// connections. It is for work beside a running stream, where giving up and starting
// again would free the stream's own connection for another client to take.
func AwaitConnection(ctx context.Context, log *slog.Logger, try func() error) error {
	const retryInterval = 500 * time.Millisecond
	err := try()
	if AtConnectionLimit(err) {
		log.Warn("the stream waits until MySQL has a connection to spare", "cause", err.Error())
	}
	for AtConnectionLimit(err) && retry.Sleep(ctx, retryInterval) {
		err = try()
	}
	return err
}

// shortRangeBytes is the longest range of the binlog for which Scan tries SHOW BINLOG EVENTS before it logs in again.
const shortRangeBytes = 1 << 20

// Scan looks for DDL between two points, without disturbing a running stream. It calls use with the [Tx.Statements]
// of each transaction until use returns false, and returns the point that it has reached. to must be on this server.
//
// Scan opens a binlog connection of its own, unless the points are the same or only
// a few row writes lie between them. In those cases it returns from.
func (s *Server) Scan(ctx context.Context, from, to Point, use func([]Statement) (more bool)) (Point, error) {
	// Only a point that a stream has reached has a FileTime. Only such a point is certain
	// to lie between two transactions, and to have the GTID set that belongs to its offset.
	exact := from.FileTime != 0
	offsetIsReliable := exact || !from.ByGTID || from.GTIDs == to.GTIDs
	if from.Server == to.Server && from.Compare(to) >= 0 && offsetIsReliable {
		return from, nil
	}
	short := from.File == to.File && to.Offset-from.Offset <= shortRangeBytes
	if exact && short && s.onlyWritesBetween(ctx, from, to, maxEventsToAvoidLogin) {
		return from, nil
	}

	position := At(from)
	if !from.ByGTID && !exact {
		position = s.Within(from.File, from.Offset)
	}
	stream, err := s.openStream(ctx, position, Options{}, temporaryReplicaID())
	if exact && RefusedConnection(err) && s.onlyWritesBetween(ctx, from, to, maxEventsWithoutLogin) {
		return from, nil
	}
	if err != nil {
		return Point{}, err
	}
	defer stream.Close()

	err = stream.scanTo(to, use)
	reached := stream.Position().Emitted
	if errors.Is(err, errTruncatedFile) && reached.ByGTID && reached.GTIDs != from.GTIDs {
		// A new request by GTID starts after the file that a crash has truncated.
		return s.Scan(ctx, reached, to, use)
	}
	if err != nil {
		return Point{}, err
	}
	return reached, nil
}

// scanTo calls use with the statements of each transaction, until use returns false or the stream reaches a point.
func (s *Stream) scanTo(to Point, use func([]Statement) (more bool)) error {
	s.statementsOnly = true
	more := true
	for more && !s.Reached(to) {
		_, err := s.Next(time.Second, func(tx *Tx) error {
			more = use(tx.Statements)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
