package direct

import (
	"context"
	"slices"

	"heaviside/binlog"
	"heaviside/binlog/catalog"
)

// applyStatements follows the DDL of a transaction.
func (s *session) applyStatements(statements []binlog.Statement) error {
	// The state before the DDL is a real one, and readers may have to keep it through a long load.
	s.publish()
	clear(s.targets)
	for _, statement := range statements {
		if err := s.applyStatement(s.stream.Context(), statement); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) applyStatement(ctx context.Context, statement binlog.Statement) error {
	changes, err := s.catalog.Apply(ctx, statement)
	if err != nil {
		return err
	}
	s.midTransaction = true
	impact := s.catalog.Impact()
	s.invalidateRewritten(impact)
	for _, change := range changes {
		s.forgetDefaults(binlog.TableName(change.Name))
	}
	isCaptured := func(name binlog.TableName) bool { return s.captures(name.Database, name.Table) }
	concernsUs := len(changes) > 0 || slices.ContainsFunc(impact.Rewritten, isCaptured)

	if err := s.cascades.Statement(statement); err != nil {
		return err
	}
	if err := s.checkCascades(); err != nil || !concernsUs {
		return err
	}
	// The engine has read today's foreign keys again, so the stream must meet any later DDL before anything is shown.
	return s.holdUntilNow(ctx)
}

// invalidateRewritten has the tables loaded again whose rows a statement may have changed.
// Other DDL, such as a new index or a new column that is NULL, needs no load.
func (s *session) invalidateRewritten(impact catalog.Impact) {
	names := slices.Concat(impact.Rewritten, impact.Appeared)
	for _, database := range impact.DroppedDatabases {
		for _, t := range s.tables {
			names = append(names, binlog.TableName{Database: database, Table: t.Name().Table})
		}
	}
	for _, name := range names {
		s.invalidateNamed(name, "DDL may have changed its rows")
	}
}

// invalidateNamed takes a table that the present transaction has changed in an unknown way.
// It has the table loaded again, unless its last load includes that transaction.
func (s *session) invalidateNamed(name binlog.TableName, reason string) {
	if t := s.tableNamed(name); t != nil && t.needs(s.txStart) {
		s.invalidate(t, reason)
	}
}

// forgetDefaults deals with a statement that may have changed a table's defaults.
func (s *session) forgetDefaults(name binlog.TableName) {
	t := s.tableNamed(name)
	if t == nil {
		return
	}
	if s.txStart.Compare(t.defaults.readAt) < 0 {
		s.invalidate(t, "inserts were given defaults that DDL may have changed since")
	}
	t.defaults = defaults{}
}
