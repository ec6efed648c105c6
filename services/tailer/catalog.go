package tailer

import (
	"context"

	"heaviside/binlog/catalog"
)

// loadCatalog returns the table definitions as of the session's position. records are those that were stored with the checkpoint.
func (s *session) loadCatalog(ctx context.Context, records map[string][]byte, kind startKind) (*catalog.Catalog, error) {
	loaded, err := s.loadCapturedTables(ctx, records, kind)
	if err != nil {
		return nil, err
	}
	return loaded, loaded.LearnDescribed(ctx, s.checkpoint.Position.Emitted)
}

func (s *session) loadCapturedTables(ctx context.Context, records map[string][]byte, kind startKind) (*catalog.Catalog, error) {
	captured := func(database, table string) bool {
		return s.cfg.captures(database, table) || s.cascades.captures(database, table)
	}
	cfg := catalog.Config{Server: s.server, Captured: captured, Log: s.cfg.Log, BeforeWait: s.batch.CommitBeforeWait}
	cfg.HideValues = s.cfg.hasColumnRules()
	cfg.Declarations = s.service.format.Properties().Declarations
	if scope := s.cfg.noticeScope(s.service.format); scope != nil {
		cfg.Described = scope.hasTable
	}
	at := s.checkpoint.Position.Emitted
	if !kind.resumed {
		// The stored definitions are those of another position, so the first commit deletes them.
		for key := range records {
			s.stateChanges[schemaKeyPrefix+key] = nil
		}
		records = nil
	}
	switch {
	case s.service.oneShot.recaptureSchema && !s.service.hasStarted:
		return catalog.Recapture(ctx, cfg, at, records)
	case kind.resumed:
		return catalog.Load(ctx, cfg, at, records)
	case len(s.history) > 0:
		return catalog.FromHistory(ctx, cfg, at, s.history)
	default:
		return catalog.Capture(ctx, cfg, at)
	}
}
