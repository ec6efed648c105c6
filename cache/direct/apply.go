package direct

import (
	"errors"

	"heaviside/binlog"
	"heaviside/binlog/cascade"
	"heaviside/binlog/row"
	"heaviside/cache/internal/feed"
)

// target says where the rows of one shape of a table go.
type target struct {
	// table is nil for a table that only the cascade engine needs.
	table *table
	// versioning is nil unless the table is system-versioned.
	versioning *row.Versioning
	// generated has the generated columns that the table's map reads.
	generated []int
}

// apply writes a transaction to the maps, where readers do not see it yet.
func (s *session) apply(tx *binlog.Tx) error {
	s.txStart = s.stream.Coordinates()
	s.lastQuery = lastQuery{}
	if len(tx.Statements) > 0 {
		if err := s.applyStatements(tx.Statements); err != nil {
			return err
		}
	}
	applyEffect := s.applyEffect
	err := tx.Each(func(change *binlog.Change) error {
		s.midTransaction = true
		// A replica can be promoted while the stream stays connected. Its own writes show that.
		s.wasPrimary = s.wasPrimary || tx.ServerID == s.server.ServerID
		if err := s.applyChange(change); err != nil {
			return err
		}
		return s.cascades.Change(change, applyEffect)
	})
	if err == nil {
		s.midTransaction = false
	}
	return err
}

func (s *session) applyChange(change *binlog.Change) error {
	shape, before, after := change.Table.Table, change.Before, change.After
	target := s.targetOf(shape)
	t := target.table
	if t == nil || !t.needs(s.txStart) {
		return nil
	}
	before, after = target.withoutHistory(before, after)
	if before == nil && after == nil {
		return nil
	}
	if after != nil && !hasEveryColumn(shape, after) {
		if err := s.completeImage(target, change, before == nil); err != nil {
			s.invalidate(t, "a row was logged with only some of its columns, which binlog_row_image=FULL avoids, and "+err.Error())
			return nil
		}
	}
	return s.write(t, shape, before, after)
}

// withoutHistory returns nil in place of each image that is of a system-versioned table's history row.
func (t *target) withoutHistory(before, after *row.Image) (*row.Image, *row.Image) {
	if t.versioning == nil {
		return before, after
	}
	wasCurrent, isCurrent := t.versioning.Current(before, after)
	if !wasCurrent {
		before = nil
	}
	if !isCurrent {
		after = nil
	}
	return before, after
}

// applyEffect writes a change that a foreign key has made, and that is not in the binlog.
func (s *session) applyEffect(effect *cascade.Effect) error {
	t := s.targetOf(effect.Table).table
	if t == nil || !t.needs(s.txStart) {
		return nil
	}
	return s.write(t, effect.Table, effect.Before, effect.After)
}

// write puts one change into a map. If the result would not be certain, it has the table loaded again instead.
func (s *session) write(t *table, shape *row.Table, before, after *row.Image) error {
	mayBeLoaded := t.window.contains(s.txStart)
	if mayBeLoaded {
		admitted, err := t.window.admit(shape, before, after)
		if err != nil {
			return &binlog.Error{Kind: binlog.Gap, Cause: err}
		}
		if !admitted {
			s.invalidate(t, "a key passed from one row to another just as the load began")
			return nil
		}
	}
	t.unpublished = true
	err := t.ApplyImage(shape, before, after)
	if err == nil || !errors.Is(err, feed.ErrMissingRow) {
		return err
	}
	if !mayBeLoaded { // otherwise the load includes a later change that removed the row
		s.invalidate(t, err.Error())
	}
	return nil
}

func (s *session) targetOf(shape *row.Table) *target {
	if found := s.targets[shape]; found != nil {
		return found
	}
	made := &target{table: s.tableNamed(nameOf(shape)), versioning: row.VersioningOf(shape)}
	if made.table != nil {
		made.generated = s.generatedColumnsIn(made.table, shape)
	}
	s.targets[shape] = made
	return made
}

func nameOf(shape *row.Table) binlog.TableName {
	return binlog.TableName{Database: shape.Database, Table: shape.Name}
}
