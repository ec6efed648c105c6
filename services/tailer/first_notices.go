package tailer

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/format"
	"heaviside/internal/infoschema"
	"heaviside/internal/sqltext"
	"heaviside/services/tailer/internal/notices"
)

// This file sends the schema-change notices that open an initial snapshot.

// emptinessCheckTimeout bounds the search for a first row, which a locked table can hold up.
const emptinessCheckTimeout = 5 * time.Second

// queueFirstNotices makes the notices due. The next commit stores that, and then [session.sendFirstNotices] must be called.
func (s *session) queueFirstNotices() {
	if s.notices != nil {
		s.checkpoint.FirstNotices = new(notices.ID)
	}
}

// sendFirstNotices sends those that are due, and must be called with an empty batch.
// It asks the server for everything first, so that no Kafka transaction is open during a wait.
func (s *session) sendFirstNotices(ctx context.Context) error {
	if s.checkpoint.FirstNotices == nil || s.notices == nil || s.cfg.Replay {
		s.checkpoint.FirstNotices = nil
		return nil
	}
	at, err := s.server.End(ctx) // a stream that was opened by GTIDs does not know its offset yet
	if err != nil {
		return err
	}
	script, rowsFollow, err := s.readFirstNotices(ctx)
	if err != nil {
		return err
	}
	// If the table of the last notice has been dropped since, the script starts again.
	script = script[slices.IndexFunc(script, func(first notices.First) bool { return first.ID == *s.checkpoint.FirstNotices })+1:]
	for i, first := range script {
		change := first.Change()
		change.File, change.Offset = at.File, at.Offset
		if i == len(script)-1 && !rowsFollow {
			change.Place = format.Last
		}
		if change.Kind == schema.TableCreate {
			change.New = s.catalog.Definition(binlog.TableName(change.Name))
			s.exclusions.tracker.ProtectSchemaChange(&change, binlog.Statement{SQLMode: sqltext.ModeANSIQuotes})
		}
		if err := s.notices.send(ctx, &change); err != nil {
			return errors.Join(err, s.batch.CommitIfSafe(ctx))
		}
		*s.checkpoint.FirstNotices = first.ID
		if i < len(script)-1 && s.batch.Due() {
			if err := s.batch.Commit(ctx); err != nil {
				return err
			}
		}
	}
	s.checkpoint.FirstNotices = nil
	return s.batch.Commit(ctx)
}

// readFirstNotices also reports whether the snapshot is likely to have a row.
func (s *session) readFirstNotices(ctx context.Context) (script []notices.First, rowsFollow bool, err error) {
	listed, err := infoschema.BaseTables(ctx, s.server.DB)
	if err != nil {
		return nil, false, fmt.Errorf("list the tables for their schema-change notices: %w", err)
	}
	tables := make([]binlog.TableName, len(listed))
	for i, table := range listed {
		tables[i] = s.server.Name(binlog.TableName(table))
	}
	names := s.withFirstNotices(slices.Clone(tables))
	creates, err := s.catalog.ShowCreateTables(ctx, names)
	if err != nil {
		return nil, false, err
	}
	charsets, err := notices.ReadCharsets(ctx, s.server.DB)
	if err != nil {
		return nil, false, err
	}
	return notices.Script(names, creates, charsets, s.server.MariaDB), s.mayHaveSnapshotRows(ctx, tables), nil
}

// withFirstNotices returns those of the tables that the notices are about, in Debezium's order.
func (s *session) withFirstNotices(tables []binlog.TableName) (names []schema.Name) {
	// Only if its notices are about captured tables alone does Debezium go by the snapshot's own list and order.
	var mode SnapshotMode
	if s.notices.scope.asked == format.CapturedTables {
		mode.Tables, mode.Order = s.cfg.snapshotMode().Tables, s.cfg.snapshotMode().Order
	}
	noticed := &modeTables{mode: mode, captures: s.notices.scope.hasTable}
	tables = slices.DeleteFunc(tables, func(table binlog.TableName) bool {
		_, takes := noticed.Takes(table)
		return !takes || infoschema.IsSystemSchema(table.Database)
	})
	noticed.Sort(tables)
	for _, table := range tables {
		names = append(names, schema.Name(table))
	}
	return names
}

// mayHaveSnapshotRows is false if the initial snapshot has no tables, or they are all empty. Its last message is then a notice.
func (s *session) mayHaveSnapshotRows(ctx context.Context, tables []binlog.TableName) bool {
	if !s.snapshots.Active() || s.cfg.snapshotMode().NoData {
		return s.snapshots.Active()
	}
	ctx, cancel := context.WithTimeout(ctx, emptinessCheckTimeout)
	defer cancel()
	initial := s.initialTables()
	return slices.ContainsFunc(tables, func(table binlog.TableName) bool {
		if _, takes := initial.Takes(table); !takes {
			return false
		}
		// Any other error is for the snapshot to report.
		err := s.server.DB.QueryRowContext(ctx, "SELECT 1 FROM "+table.SQL()+" LIMIT 1").Scan(new(int))
		return !errors.Is(err, sql.ErrNoRows)
	})
}
