package tailer

import (
	"context"
	"slices"

	"heaviside/binlog"
	"heaviside/binlog/catalog"
	"heaviside/binlog/filter"
	"heaviside/binlog/snapshot"
	"heaviside/internal/infoschema"
	"heaviside/internal/owntables"
	"heaviside/services/tailer/internal/columns"
	"heaviside/services/tailer/internal/snapshots"
	"heaviside/services/tailer/sink"
)

// newScheduler connects a snapshot scheduler to the session's other parts.
func (s *session) newScheduler(stored sink.State, planner *planner, rows *rowSender) (*snapshots.Scheduler, error) {
	state := &s.checkpoint.State
	if s.cfg.Replay {
		// The stored jobs belong to the real tailer.
		state = new(snapshots.State)
		stored = nil
	}
	source := &snapshotSource{
		cfg: s.cfg, server: s.server, tables: snapshot.NewSource(s.server, s.cfg.SpillDir), catalog: s.catalog, exclusions: planner.exclusions,
	}
	topics, _ := s.service.destination.(sink.TopicPreparer)
	output := &snapshotSender{
		cfg: s.cfg, planner: planner, rows: rows, batch: s.batch, topics: topics, catalog: s.catalog, stream: s.stream, epoch: s.checkpoint.Epoch,
	}
	return snapshots.New(s.stream.Context(), snapshots.Config{
		Selection:     s.cfg.selectionOn(s.server),
		Initial:       s.initialTables(),
		TakesRequests: s.cfg.takesRequests(),
		Readers:       s.cfg.SnapshotReaders,
		RowsPerSecond: s.cfg.SnapshotRate,
		SpillDir:      s.cfg.SpillDir,
		Server:        source,
		Stream:        s.stream,
		Catalog:       s.catalog,
		Rules:         source,
		Cascades:      s.cascades,
		Output:        output,
		Batch:         s.batch,
		Log:           s.cfg.Log,
		WithAdvice:    withSetupAdvice,
	}, state, stored)
}

// snapshotSource connects the snapshot scheduler to the server and to the tailer's options.
// It is a [snapshots.Server] and a [snapshots.Rules].
type snapshotSource struct {
	cfg        *Config
	server     *binlog.Server
	tables     *snapshot.Source
	catalog    *catalog.Catalog
	exclusions *columnExclusions
}

func (s *snapshotSource) NewReader(request snapshot.Request) snapshots.Reader {
	return s.tables.NewReader(request)
}

func (s *snapshotSource) Tables(ctx context.Context) ([]binlog.TableName, error) {
	names, err := infoschema.BaseTables(ctx, s.server.DB)
	var tables []binlog.TableName
	for _, name := range names {
		tables = append(tables, s.server.Name(binlog.TableName(name)))
	}
	return tables, err
}

func (s *snapshotSource) RefuseView(ctx context.Context, table binlog.TableName) error {
	return snapshot.RefuseView(ctx, s.server.DB, table)
}

func (s *snapshotSource) Name(table binlog.TableName) binlog.TableName { return s.server.Name(table) }

// Fingerprint is stored in checkpoints. If its text changed, an upgrade would send every table again.
func (s *snapshotSource) Fingerprint(table binlog.TableName) string {
	rowRules := s.cfg.Filter.RowRules(table.Database, table.Table)
	return rowRules + s.exclusions.fingerprint(table, s.catalog.Definition(table))
}

func (s *snapshotSource) WhyForbidden(table binlog.TableName) string {
	schemaDatabase := s.server.Name(binlog.TableName{Database: s.cfg.SchemaDatabase}).Database
	switch {
	case s.cfg.Filter.Blacklisted(table.Database, table.Table):
		return "the filter blacklists it"
	case table.Database == schemaDatabase:
		return "the tables of schema_database are never sent"
	case owntables.Contains(table.Table):
		return "Heaviside's own tables are never sent"
	default:
		return ""
	}
}

func (s *snapshotSource) Vet(ctx context.Context, table binlog.TableName) (whyUnfit func() string, err error) {
	if !s.ProtectsValues() || s.cfg.captures(table.Database, table.Table) {
		return func() string { return "" }, nil
	}
	tables, err := columns.ReadServerTables(ctx, s.server.DB)
	return func() string {
		if faults := s.exclusions.tracker.CheckTable(table, tables[table]); len(faults) > 0 {
			return faults[0].String()
		}
		return ""
	}, err
}

func (s *snapshotSource) ProtectsValues() bool { return s.cfg.hasColumnRules() }

func (s *snapshotSource) ProtectsKey(table binlog.TableName, key []string) bool {
	// A reader may know a key by a name that the stream has not come to yet. So if sealing loses nothing, every key is sealed.
	if s.cfg.HashKey != "" {
		return true
	}
	return slices.ContainsFunc(key, func(column string) bool { return s.exclusions.tracker.Treatment(table, column) != filter.Keep })
}

func (s *snapshotSource) Seal(plain []byte) []byte {
	return s.exclusions.cipher.Seal(nil, nil, plain, nil)
}

func (s *snapshotSource) Unseal(sealed []byte) ([]byte, error) {
	return s.exclusions.cipher.Open(nil, nil, sealed, nil)
}

func (s *snapshotSource) WithoutValues(err error) error {
	if !s.ProtectsValues() {
		return err
	}
	return columns.WithoutValues(err)
}

// startSnapshots queues the snapshots that are due, and sends their start markers.
func (s *session) startSnapshots(ctx context.Context, kind startKind) error {
	resnapshot := s.service.oneShot.resnapshot && !s.service.hasStarted
	// With no markers, a new epoch is no reason to send rows twice.
	opts := snapshots.ResumeOptions{SendAllAgain: !kind.resumed || resnapshot, NewEpoch: kind.newEpoch && !s.sendsPlaces()}
	if err := s.snapshots.Resume(ctx, opts); err != nil {
		return err
	}
	if err := s.applySnapshotMode(ctx, kind, resnapshot); err != nil {
		return err
	}
	s.cascades.review()
	// A mirror must have a report from this tailer before it sees a message from it.
	if err := s.reporter.reportStart(ctx); err != nil {
		return err
	}
	return s.snapshots.Start(ctx)
}
