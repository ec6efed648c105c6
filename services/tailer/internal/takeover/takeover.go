// Package takeover lets a tailer replace a Maxwell that has the same client id, or a Debezium connector.
// For the connector, start reading at [Search].
//
// For Maxwell, it reads two of the tables in Maxwell's schema database. "positions" says where a tailer with no position
// of its own must start. "heartbeats" shows whether that Maxwell still runs, in which case every row would be sent twice.
package takeover

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"heaviside/binlog"
)

const (
	// takeoversTable is our own table in the schema database. It has a row for each position of Maxwell's that a tailer has
	// moved on from. If the tailer's own position is lost, that row stops it from sending everything since the take-over again.
	takeoversTable = "heaviside_takeovers"
	// recordTimeout bounds how long writing to that table holds up the stream.
	recordTimeout = 5 * time.Second
)

// Maxwell is what a Maxwell with this tailer's client id has left in MySQL. There may never have been one.
type Maxwell struct {
	// DB is the server that has SchemaDatabase.
	DB             *sql.DB
	SchemaDatabase string
	ClientID       string
	// Source is the server whose binlog is read.
	Source *binlog.Server
	// Replay says that this tailer only replays. It may then run beside a Maxwell.
	Replay bool

	// DestinationID identifies the place that messages go to, and Topic is the topic there. DestinationID is nil for a
	// destination that delivers at least once. Its take-overs are not recorded, since for it a repeated row is better than a lost one.
	DestinationID func(context.Context) (string, error)
	Topic         string
	// PositionTopic is named in a warning.
	PositionTopic string

	Log *slog.Logger
}

// positionRow is a row of Maxwell's positions table.
type positionRow struct {
	// serverID is 0 if Maxwell ran in GTID mode.
	serverID    uint32
	file, gtids sql.NullString
	offset      sql.NullInt64
}

// Position returns the position at which Maxwell stopped, if there is one that has not been taken over yet.
// It fails if Maxwell is still running.
func (m *Maxwell) Position(ctx context.Context) (position binlog.Position, found bool, err error) {
	if !m.Replay {
		if err := m.confirmStopped(ctx); err != nil {
			return position, false, err
		}
	}
	row, err := m.readPositionRow(ctx)
	if binlog.Denied(err) {
		m.Log.Warn("cannot look for a Maxwell's position, so starting at the end of the binlog", "cause", err.Error())
		return position, false, nil
	}
	if err != nil || row == nil {
		return position, false, err
	}
	position = m.positionIn(row)
	takenOver, err := m.wasTakenOver(ctx, row)
	if err != nil {
		return position, false, err
	}
	if takenOver {
		m.Log.Warn("the stored position is lost, and Maxwell's is out of date, so starting at the end of the binlog with new snapshots. "+
			"Changes made while no tailer ran are not sent; --init_position can go back for them",
			"position_topic", m.PositionTopic, "maxwell_position", position.Emitted.String())
		return position, false, nil
	}
	m.Log.Info("taking over from Maxwell", "position", position.Emitted.String())
	return position, true, nil
}

// RecordTakeover notes in MySQL that this tailer has a position of its own, which replaces Maxwell's.
func (m *Maxwell) RecordTakeover(ctx context.Context) error {
	if m.DestinationID == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, recordTimeout)
	defer cancel()
	row, err := m.readPositionRow(ctx)
	if binlog.Denied(err) {
		return nil // a position that this account cannot read will never be resumed from
	}
	if err != nil || row == nil {
		return err
	}
	takenOver, err := m.wasTakenOver(ctx, row)
	if err != nil || takenOver {
		return err
	}
	id, err := m.takeoverID(ctx, row)
	if err != nil {
		return err
	}
	table := m.table(takeoversTable)
	create := "CREATE TABLE IF NOT EXISTS " + table + " (id CHAR(64) NOT NULL PRIMARY KEY, client_id VARCHAR(255) NOT NULL)"
	if _, err := m.DB.ExecContext(ctx, create); err != nil {
		return err
	}
	_, err = m.DB.ExecContext(ctx, "INSERT IGNORE INTO "+table+" VALUES (?, ?)", id, m.ClientID)
	return err
}

// table returns the quoted name of a table in the schema database.
func (m *Maxwell) table(name string) string {
	return binlog.TableName{Database: m.SchemaDatabase, Table: name}.SQL()
}

// readPositionRow returns nil if Maxwell has stored no position for this client id and server.
func (m *Maxwell) readPositionRow(ctx context.Context) (*positionRow, error) {
	query := "SELECT server_id, binlog_file, binlog_position, gtid_set FROM " + m.table("positions") +
		" WHERE client_id = ? AND server_id IN (0, ?) ORDER BY last_heartbeat_read DESC LIMIT 1"
	var row positionRow
	err := m.DB.QueryRowContext(ctx, query, m.ClientID, m.Source.ServerID).Scan(&row.serverID, &row.file, &row.offset, &row.gtids)
	switch {
	case errors.Is(err, sql.ErrNoRows), binlog.Missing(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("read Maxwell's position: %w", err)
	}
	return &row, nil
}

func (m *Maxwell) positionIn(row *positionRow) binlog.Position {
	if row.serverID == 0 && row.gtids.Valid {
		return binlog.At(binlog.Point{ByGTID: true, GTIDs: row.gtids.String})
	}
	return m.Source.Within(row.file.String, uint64(row.offset.Int64))
}

// takeoverID identifies a take-over of this row. It includes the destination, so that
// a trial run into another cluster or topic does not use up Maxwell's position.
func (m *Maxwell) takeoverID(ctx context.Context, row *positionRow) (string, error) {
	destination, err := m.DestinationID(ctx)
	if err != nil {
		return "", err
	}
	parts := []string{m.ClientID, destination, m.Topic, row.file.String, fmt.Sprint(row.offset.Int64), row.gtids.String}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts))), nil
}

// wasTakenOver reports whether a tailer has already moved on from this row.
func (m *Maxwell) wasTakenOver(ctx context.Context, row *positionRow) (bool, error) {
	if m.DestinationID == nil {
		return false, nil
	}
	id, err := m.takeoverID(ctx, row)
	if err != nil {
		return false, err
	}
	var recorded bool
	err = m.DB.QueryRowContext(ctx, "SELECT COUNT(*) > 0 FROM "+m.table(takeoversTable)+" WHERE id = ?", id).Scan(&recorded)
	if err != nil && !binlog.Missing(err) && !binlog.Denied(err) {
		return false, fmt.Errorf("read %s: %w", takeoversTable, err)
	}
	return recorded, nil
}
