package tailer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"heaviside/binlog"
	"heaviside/internal/javaregex"
	"heaviside/internal/retry"
	"heaviside/services/tailer/internal/snapshots"
)

// SnapshotMode says when a connector's tables are sent whole. The zero value is Debezium's mode initial.
type SnapshotMode struct {
	// NoData leaves the rows out of the initial snapshot.
	NoData bool
	// AtEachStart takes an initial snapshot whenever the tailer is started, unless another tailer leads before this one.
	AtEachStart bool
	// WhenNeeded goes on from the end of the binlog, with an initial snapshot, if it cannot be followed from the stored position.
	WhenNeeded bool
	// NoChanges sends nothing from the binlog, and leaves the stored position where the snapshot began.
	NoChanges bool
	// NeedsPosition refuses to start with no position to go on from.
	NeedsPosition bool

	// Tables, unless it is empty, narrows the snapshot to the captured tables that match.
	Tables javaregex.List
	// Where has the SQL conditions for the rows of some tables, by "database.table".
	Where map[string]string
	// Order has the entries of table.include.list. The tables of each are sent before those of the next.
	Order javaregex.List
}

// snapshotMode returns the connector's mode. For any other tailer it returns one that adds nothing to --snapshot and --snapshot_once.
func (c *Config) snapshotMode() SnapshotMode {
	if c.Connector == nil {
		return SnapshotMode{NoData: true}
	}
	return c.Connector.Snapshots
}

// sendsChangesOf reports whether a table's rows are read from the binlog.
func (c *Config) sendsChangesOf(database, table string) bool {
	return !c.snapshotMode().NoChanges && c.captures(database, table)
}

// sentPosition returns the position to store. A mode that sends no changes leaves them all to the mode that may follow it.
func (s *session) sentPosition() binlog.Position {
	if s.cfg.snapshotMode().NoChanges {
		return s.checkpoint.Position
	}
	return s.stream.Position()
}

// resyncsByMode reports whether snapshot.mode allows a skip to the end of the binlog.
// A snapshot that is taken at each start makes up for the changes that were missed before it.
//
// No mode covers a fault in a table's rows, which the snapshot might meet again, or a position from another server.
func (s *Service) resyncsByMode(cause error) bool {
	fault, ok := errors.AsType[*binlog.Error](cause)
	if !ok || fault.Kind != binlog.Gap || len(fault.Tables) > 0 || len(fault.Doubtful) > 0 {
		return false
	}
	mode := s.cfg.snapshotMode()
	return mode.WhenNeeded || (mode.AtEachStart && s.oneShot.resnapshot && !s.hasStarted)
}

// sendsPlaces reports whether the format has an initial snapshot, and no markers.
func (s *session) sendsPlaces() bool { return s.service.format.Properties().SnapshotPlaces }

// applySnapshotMode begins an initial snapshot if one is due. resnapshot says that this start of the process asks for one.
func (s *session) applySnapshotMode(ctx context.Context, kind startKind, resnapshot bool) error {
	mode := s.cfg.snapshotMode()
	isGiven := s.service.oneShot.hasInitPosition() || !s.service.startAt.IsZero()
	isNew := !kind.hadPosition && !kind.takenOver && !isGiven
	if isNew && mode.NeedsPosition {
		return retry.Stopf("snapshot.mode=recovery goes on from a stored position or a connector's offset, and there is neither. " +
			"Name the offset with --debezium_offset, or use no_data to start at the end of the binlog")
	}
	if mode.NoChanges {
		s.cfg.Log.Info("snapshot.mode sends no changes: once its snapshot has been sent, the tailer is idle, and keeps its position")
	}
	hasSkipped := s.service.resyncCause != nil
	// Without a connector, --snapshot and --snapshot_once send their tables again from any new position.
	sendsAllAgain := !kind.resumed && s.cfg.Connector == nil
	if isNew || hasSkipped || resnapshot || sendsAllAgain {
		return s.beginInitialSnapshot(ctx, isNew || hasSkipped)
	}
	return nil
}

// beginInitialSnapshot is where every initial snapshot starts, even one with no rows. What it does is stored by the next commit.
//
// The snapshot of a stream that has just begun has the rows as of there. Any other has those at the binlog's end,
// including the rows whose inserts the stream has yet to send.
func (s *session) beginInitialSnapshot(ctx context.Context, streamIsNew bool) error {
	if !s.sendsPlaces() || s.cfg.Replay {
		return nil
	}
	s.queueFirstNotices()
	if streamIsNew {
		return s.snapshots.QueueInitial(ctx, binlog.Point{})
	}
	end, err := s.server.Place(ctx, s.server.DB)
	if err != nil {
		return fmt.Errorf("find where the initial snapshot begins: %w", err)
	}
	return s.snapshots.QueueInitial(ctx, end)
}

// sendAllAgain is the part of the command resync that sends tables again.
func (s *session) sendAllAgain(ctx context.Context) error {
	if err := s.snapshots.SendAllAgain(ctx); err != nil {
		return err
	}
	if err := s.beginInitialSnapshot(ctx, false); err != nil {
		return err
	}
	return s.snapshots.Announce(ctx)
}

// initialTables returns nil for a format that has no initial snapshot.
func (s *session) initialTables() snapshots.InitialTables {
	if !s.sendsPlaces() {
		return nil
	}
	return &modeTables{mode: s.cfg.snapshotMode(), captures: s.cfg.captures}
}

// modeTables is the tables that a mode takes. It is a [snapshots.InitialTables].
type modeTables struct {
	mode     SnapshotMode
	captures func(database, table string) bool
}

func (m *modeTables) Takes(table binlog.TableName) (where string, takes bool) {
	isListed := len(m.mode.Tables) == 0 || firstMatch(m.mode.Tables, table) < len(m.mode.Tables)
	if m.mode.NoData || !isListed || !m.captures(table.Database, table.Table) {
		return "", false
	}
	return m.mode.Where[table.String()], true
}

func (m *modeTables) Sort(tables []binlog.TableName) {
	entry := make(map[binlog.TableName]int, len(tables))
	for _, table := range tables {
		entry[table] = firstMatch(m.mode.Order, table)
	}
	slices.SortFunc(tables, func(a, b binlog.TableName) int {
		return cmp.Or(cmp.Compare(entry[a], entry[b]), cmp.Compare(a.String(), b.String()))
	})
}

// firstMatch returns the index of the first entry that matches a table, or the list's length.
// A regex that times out counts as a match, so that no table is missed in silence.
func firstMatch(list javaregex.List, table binlog.TableName) int {
	for i := range list {
		if matches, err := list[i : i+1].Match(table.String()); matches || err != nil {
			return i
		}
	}
	return len(list)
}
