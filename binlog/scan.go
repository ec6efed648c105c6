package binlog

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"heaviside/internal/retry"
)

// AwaitConnection calls try again for as long as it fails because the server, or the account, has no
// connection to spare. Giving up would free the stream's own connection for another client to take.
func AwaitConnection(ctx context.Context, log *slog.Logger, try func() error) error {
	const pause = 500 * time.Millisecond
	err := try()
	if lacksConnections(err) {
		log.Warn("the stream waits until MySQL has a connection to spare", "cause", err.Error())
	}
	for lacksConnections(err) && retry.Sleep(ctx, pause) {
		err = try()
	}
	return err
}

// Scan passes use the statements, other than row writes, of each transaction
// between two points, until use returns false. It returns the point that it has
// reached. to is a point on this server.
//
// It opens a binlog connection of its own, unless the points are the same or only
// a few row writes lie between them. In those cases it returns from.
func (s *Server) Scan(ctx context.Context, from, to Point, use func([]Statement) (more bool)) (Point, error) {
	// Only a point that a stream has read to is certain to lie between two
	// transactions, and to have the GTIDs of its offset.
	exact := from.FileTime != 0
	if from.Server == to.Server && from.Compare(to) >= 0 && (exact || !from.ByGTID || from.GTIDs == to.GTIDs) {
		return from, nil
	}
	near := from.File == to.File && to.Offset-from.Offset <= 1<<20
	if exact && near && s.onlyWritesBetween(ctx, from, to, fewEvents) {
		return from, nil
	}
	pos := At(from)
	if !from.ByGTID && !exact {
		pos = s.Within(from.File, from.Offset)
	}
	stream, err := s.open(ctx, pos, Options{}, spareID())
	if exact && RefusedConnection(err) && s.onlyWritesBetween(ctx, from, to, manyEvents) {
		return from, nil
	}
	if err != nil {
		return Point{}, err
	}
	defer stream.Close()
	stream.group.onlyStatements = true
	for more := true; more && !stream.Reached(to); {
		_, err := stream.Next(time.Second, func(tx *Tx) error {
			more = use(tx.Statements)
			return nil
		})
		if err == nil {
			continue
		}
		// A new request by GTID starts after a file that a crash has cut short.
		if at := stream.Position().Emitted; errors.Is(err, errTornFile) && at.ByGTID && at.GTIDs != from.GTIDs {
			return s.Scan(ctx, at, to, use)
		}
		return Point{}, err
	}
	return stream.Position().Emitted, nil
}
