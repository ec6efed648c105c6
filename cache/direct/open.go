package direct

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"heaviside/binlog"
	"heaviside/binlog/cascade"
	"heaviside/binlog/catalog"
	"heaviside/binlog/row"
	"heaviside/binlog/snapshot"
	"heaviside/internal/retry"
)

// open checks the server, and starts the stream at the follower's position.
func (s *session) open(ctx context.Context) error {
	err := s.server.Guard(ctx, func(ctx context.Context) error {
		if err := s.checkServer(ctx); err != nil {
			return err
		}
		if err := s.choosePosition(ctx, s.server); err != nil {
			return err
		}
		return s.readDefinitions(ctx)
	})
	if err != nil {
		return err
	}
	s.stream, err = s.server.Open(ctx, s.position, s.cascades.Widen(binlog.Options{
		Captured: s.follows,
		Required: s.tableNames(),
		Complete: func(ctx context.Context, shape *row.Table, at binlog.Point) error {
			return binlog.AwaitConnection(ctx, s.log, func() error { return s.catalog.Complete(ctx, shape, at) })
		},
		Queries:  s.server.MariaDB, // for completeImage
		SpillDir: s.spillDir,
		Log:      s.log,
	}))
	if err != nil {
		return err
	}
	if s.lastEngine != nil {
		s.cascades.Inherit(s.lastEngine)
		s.lastEngine = nil
	}
	s.cascades.Start(s.stream)
	s.noteWaiting("the tables are being loaded, or are catching up with the binlog")
	return nil
}

// checkServer returns a permanent error, with the fix, if the server, the account or a table is unsuitable.
func (s *session) checkServer(ctx context.Context) error {
	for _, t := range s.tables {
		key := s.keyOf(t.Name())
		if other := s.byName[key]; other != nil {
			return retry.Stopf("%s and %s are the same table on this server; spell them alike", other.Name(), t.Name())
		}
		s.byName[key] = t
		if err := snapshot.RefuseView(ctx, s.server.DB, t.Name()); err != nil {
			return explainReadError(t, err)
		}
	}
	if err := s.server.Require(ctx, binlog.Needs{Tables: s.tableNames()}); err != nil {
		return err
	}
	if s.started {
		return nil
	}
	// A mistake in the last table should not wait for the load of the others.
	for _, t := range s.tables {
		if err := s.checkTable(ctx, t); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) checkTable(ctx context.Context, t *table) error {
	info, err := s.readerOf(t).Inspect(ctx)
	if err != nil {
		return explainReadError(t, err)
	}
	if info.Table.Columns == nil {
		return retry.Stopf("table %s does not exist on %s; create it first, or correct its name", t.Name(), s.server.Addr)
	}
	return t.check(info.Table)
}

// explainReadError marks the errors from reading a table that only an operator can fix.
func explainReadError(t *table, err error) error {
	if errors.Is(err, snapshot.ErrView) {
		return &binlog.Error{Kind: binlog.Setup, Cause: fmt.Errorf("%s cannot be followed: %w", t.Name(), snapshot.ErrView)}
	}
	if binlog.Denied(err) {
		return &binlog.Error{Kind: binlog.Setup, Cause: err}
	}
	return err
}

// readDefinitions sets up the cascade engine and the catalogue.
func (s *session) readDefinitions(ctx context.Context) (err error) {
	s.cascades, err = cascade.New(ctx, cascade.Config{
		Server: s.server, Snapshots: s.snapshots, Rows: true, Unsure: s.invalidateNamed, Log: s.log,
		Followed: func(name binlog.TableName) bool { return s.tableNamed(name) != nil },
	})
	if err != nil {
		return err
	}
	if err := s.checkCascades(); err != nil {
		return err
	}
	cfg := catalog.Config{Server: s.server, Captured: s.captures, Log: s.log}
	s.catalog, err = catalog.Load(ctx, cfg, s.position.Emitted, s.definitions)
	if err != nil {
		return err
	}
	if s.definitions == nil {
		s.definitions = map[string][]byte{}
	}
	s.saveDefinitions()
	// The engine has today's foreign keys. If a backlog had others, the stream must meet their DDL before anything is shown.
	return s.holdUntilNow(ctx)
}

// captures reports whether a table's changes are needed, by a map or by the cascade engine.
func (s *session) captures(database, table string) bool {
	return s.follows(database, table) || s.cascades.Captures(database, table)
}

// checkCascades returns an error if a foreign key can change a table in a way that cannot be followed.
func (s *session) checkCascades() error {
	var list strings.Builder
	for _, problem := range s.cascades.Problems() {
		list.WriteString("\n  - " + problem.String())
	}
	if list.Len() == 0 {
		return nil
	}
	return &binlog.Error{Kind: binlog.Setup, Cause: fmt.Errorf("cascading foreign keys cannot be followed:%s", &list)}
}

// saveDefinitions brings the follower's copy of the catalogue up to date, for the next session.
func (s *session) saveDefinitions() {
	maps.Copy(s.definitions, s.catalog.Dirty())
	maps.DeleteFunc(s.definitions, func(_ string, record []byte) bool { return record == nil })
}
