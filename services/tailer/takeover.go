package tailer

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"heaviside/binlog"
)

const (
	// takeoversTable, in the schema database, has a row for each position of Maxwell's that a tailer has moved on from.
	// If the tailer's own position is lost, it keeps the tailer from sending everything since the take-over again.
	takeoversTable = "heaviside_takeovers"
	// takeoverTimeout bounds how long writing to that table holds up the stream.
	takeoverTimeout = 5 * time.Second
)

// maxwellRow is a row of Maxwell's positions table.
type maxwellRow struct {
	// serverID is 0 in GTID mode.
	serverID    uint32
	file, gtids sql.NullString
	offset      sql.NullInt64
}

func (s *session) stateTable(name string) string {
	return binlog.TableName{Database: s.cfg.SchemaDatabase, Table: name}.SQL()
}

// readMaxwellRow returns the position of a Maxwell with our client id, or nil.
func (s *session) readMaxwellRow(ctx context.Context) (*maxwellRow, error) {
	var r maxwellRow
	err := s.state.QueryRowContext(ctx, "SELECT server_id, binlog_file, binlog_position, gtid_set FROM "+s.stateTable("positions")+
		" WHERE client_id = ? AND server_id IN (0, ?) ORDER BY last_heartbeat_read DESC LIMIT 1",
		s.cfg.ClientID, s.server.ServerID).Scan(&r.serverID, &r.file, &r.offset, &r.gtids)
	switch {
	case errors.Is(err, sql.ErrNoRows), binlog.Missing(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("read Maxwell's position: %w", err)
	}
	return &r, nil
}

func (r *maxwellRow) position(server *binlog.Server) binlog.Position {
	if r.serverID == 0 && r.gtids.Valid {
		return binlog.At(binlog.Point{ByGTID: true, GTIDs: r.gtids.String})
	}
	return server.Within(r.file.String, uint64(r.offset.Int64))
}

// maxwellPosition returns the position of a stopped Maxwell with our client id, if it is still to be taken over.
func (s *session) maxwellPosition(ctx context.Context) (pos binlog.Position, found bool, err error) {
	if !s.cfg.Replay {
		if err := s.awaitSilence(ctx); err != nil {
			return pos, false, err
		}
	}
	row, err := s.readMaxwellRow(ctx)
	if binlog.Denied(err) {
		s.cfg.Log.Warn("cannot look for a Maxwell's position, so starting at the end of the binlog", "cause", err.Error())
		return pos, false, nil
	}
	if row == nil {
		return pos, false, err
	}
	pos = row.position(s.server)
	taken, err := s.wasTakenOver(ctx, row)
	if err != nil {
		return pos, false, err
	}
	if taken {
		s.cfg.Log.Warn("the stored position is lost, and Maxwell's is out of date, so starting at the end of the binlog with new snapshots. "+
			"Changes made while no tailer ran are not sent; --init_position can go back for them",
			"position_topic", s.cfg.PositionTopic, "maxwell_position", pos.Emitted.String())
		return pos, false, nil
	}
	s.cfg.Log.Info("taking over from Maxwell", "position", pos.Emitted.String())
	return pos, true, nil
}

// takeoverID identifies a take-over of this row. It covers the destination, so that
// a trial run into another cluster or topic does not use up the position.
func (s *session) takeoverID(ctx context.Context, row *maxwellRow) (string, error) {
	cluster, err := s.electedOutput().client.ClusterID(ctx)
	parts := []string{s.cfg.ClientID, cluster, s.cfg.Output.Topic, row.file.String, fmt.Sprint(row.offset.Int64), row.gtids.String}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts))), err
}

// wasTakenOver reports whether a tailer has already moved on from this row. Only the Kafka producer asks:
// the others deliver at least once, and for them repeating rows is better than losing any.
func (s *session) wasTakenOver(ctx context.Context, row *maxwellRow) (taken bool, err error) {
	if s.electedOutput() == nil {
		return false, nil
	}
	id, err := s.takeoverID(ctx, row)
	if err != nil {
		return false, err
	}
	err = s.state.QueryRowContext(ctx, "SELECT COUNT(*) > 0 FROM "+s.stateTable(takeoversTable)+" WHERE id = ?", id).Scan(&taken)
	if err != nil && !binlog.Missing(err) && !binlog.Denied(err) {
		return false, fmt.Errorf("read %s: %w", takeoversTable, err)
	}
	return taken, nil
}

// recordTakeover notes in MySQL that this tailer has a position of its own, which replaces Maxwell's.
func (s *session) recordTakeover(ctx context.Context) error {
	if s.electedOutput() == nil || !s.mayWrite() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, takeoverTimeout)
	defer cancel()
	row, err := s.readMaxwellRow(ctx)
	if binlog.Denied(err) {
		return nil // a position that cannot be read cannot be resumed from
	}
	if row == nil {
		return err
	}
	if taken, err := s.wasTakenOver(ctx, row); taken || err != nil {
		return err
	}
	id, err := s.takeoverID(ctx, row)
	if err != nil {
		return err
	}
	table := s.stateTable(takeoversTable)
	if _, err := s.state.ExecContext(ctx, "CREATE TABLE IF NOT EXISTS "+table+" (id CHAR(64) NOT NULL PRIMARY KEY, client_id VARCHAR(255) NOT NULL)"); err != nil {
		return err
	}
	_, err = s.state.ExecContext(ctx, "INSERT IGNORE INTO "+table+" VALUES (?, ?)", id, s.cfg.ClientID)
	return err
}
