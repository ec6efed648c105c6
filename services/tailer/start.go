package tailer

import (
	"context"
	"time"

	"heaviside/binlog"
	"heaviside/binlog/catalog"
	"heaviside/binlog/row"
	"heaviside/internal/owntables"
	"heaviside/services/tailer/requests"
)

// captured reports whether some row of the table could be sent.
func (c *Config) captured(database, table string) bool {
	if database == c.SchemaDatabase {
		return table == requests.Table
	}
	// Were our own tables sent, the history of a change would be a change in its turn.
	return !owntables.Contains(table) && c.Filter.MayInclude(database, table)
}

// untraced reports whether a statement-format write to the table goes unexamined. Under a filter
// that includes nothing, no trigger can reach a table whose rows are sent.
func (c *Config) untraced(database, table string) bool {
	return c.Filter.Blacklisted(database, table) || c.Filter.IncludesNothing()
}

// start settles where the stream begins, opens it and commits that checkpoint.
func (s *session) start(ctx context.Context, stored records) (err error) {
	if stored[checkpointKey] == nil && s.lastCheckpoint != nil {
		s.cfg.Log.Warn("the stored position is lost, so going on from the last one that this tailer committed")
		stored = records{checkpointKey: s.lastCheckpoint}
	}
	if s.cp, err = stored.checkpoint(); err != nil {
		return err
	}
	if err := s.dropSpentFlags(ctx, s.cp); err != nil {
		return err
	}
	resumed := s.cp != nil && s.resync == nil && (s.started || s.cfg.InitPosition.File == "")
	if s.cp == nil {
		s.cp = &checkpoint{Version: checkpointVersion}
	}
	s.cp.InitPosition = s.initPosition
	if err := s.loadExclusions(); err != nil {
		return err
	}
	if resumed || s.cfg.InitPosition.File != "" {
		if err := s.refuseLiveMaxwell(ctx); err != nil {
			return err
		}
	}
	s.ensureRequests(ctx)
	if !resumed {
		s.cp.Partial = nil
		if s.cp.Position, err = s.firstPosition(ctx); err != nil {
			return err
		}
	}
	if err := s.server.Owns(ctx, s.cp.Position); err != nil {
		return err
	}
	// On another server the transactions may come in another order, and under
	// another filter the marks of a transaction's rows are numbered differently.
	renumber := !resumed || s.cp.Position.Emitted.Server != s.server.ID || s.cfg.Replay && !s.started
	renumber = renumber || len(s.cp.Partial) > 0 && s.cp.PartialFilter != s.cfg.Filter.String()
	if renumber {
		s.cp.newEpoch()
	}

	s.stream, err = s.server.Open(ctx, s.cp.Position, binlog.Options{
		Captured: s.cfg.captured, Queries: s.cfg.Output.OutputRowQuery, SpillDir: s.cfg.SpillDir,
		Log: s.cfg.Log, Required: s.cfg.Snapshot, Untraced: s.cfg.untraced, BeforeWait: s.commitBeforeWait,
		Complete: func(ctx context.Context, t *row.Table, at binlog.Point) error {
			return binlog.AwaitConnection(ctx, s.cfg.Log, func() error { return s.catalog.Complete(ctx, t, at) })
		},
	})
	if err != nil {
		return err
	}
	if err := s.loadCatalog(ctx, stored.schema(), resumed); err != nil {
		return err
	}
	s.planSnapshots(!resumed || s.cfg.Resnapshot && !s.started, renumber)
	// Listeners must hear of this tailer before they see a message from it.
	if err := s.out.report(ctx, s.progress(time.Time{}), true); err != nil {
		return err
	}
	if err := s.beginJobs(ctx); err != nil {
		return err
	}
	if err := s.commit(ctx); err != nil {
		return err
	}
	if s.resync != nil {
		s.cfg.Log.Warn("changes were skipped, as --resync allows", "cause", s.resync.Error())
	}
	if !s.started {
		if err := s.recordTakeover(ctx); err != nil {
			s.cfg.Log.Warn("the take-over from Maxwell cannot be recorded. Delete Maxwell's row in its positions table, "+
				"or a tailer that loses its own position would resume from that row and repeat messages", "cause", err.Error())
		}
	}
	s.started, s.resync = true, nil
	return nil
}

func (s *session) firstPosition(ctx context.Context) (binlog.Position, error) {
	if init := s.cfg.InitPosition; s.resync == nil && init.File != "" {
		return s.server.Within(init.File, init.Offset), nil
	}
	// The end is noted first, so that nothing written during the wait for a Maxwell is missed.
	end, err := s.server.End(ctx)
	if err == nil && s.resync == nil {
		if pos, found, err := s.maxwellPosition(ctx); found || err != nil {
			return pos, err
		}
	}
	return binlog.At(end), err
}

func (s *session) loadCatalog(ctx context.Context, stored map[string][]byte, resumed bool) (err error) {
	cfg := catalog.Config{Server: s.server, Captured: s.cfg.captured, Log: s.cfg.Log, BeforeWait: s.commitBeforeWait}
	at := s.cp.Position.Emitted
	s.changes = records{}
	if !resumed {
		for key := range stored {
			s.changes[schemaPrefix+key] = nil
		}
		stored = nil
	}
	switch {
	case s.cfg.RecaptureSchema && !s.started:
		s.catalog, err = catalog.Recapture(ctx, cfg, at, stored)
	case resumed:
		s.catalog, err = catalog.Load(ctx, cfg, at, stored)
	default:
		s.catalog, err = catalog.Capture(ctx, cfg, at)
	}
	return err
}
