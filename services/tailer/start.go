package tailer

import (
	"context"

	"heaviside/binlog"
	"heaviside/binlog/catalog"
	"heaviside/binlog/row"
	"heaviside/services/tailer/internal/snapshots"
	"heaviside/services/tailer/internal/takeover"
	"heaviside/services/tailer/requests"
	"heaviside/services/tailer/sink"
)

// startKind says how a session's starting position relates to the stored one.
type startKind struct {
	// resumed is set if the stream goes on from the stored position.
	resumed bool
	// newEpoch is set if the marks are numbered afresh.
	newEpoch bool
}

// start decides where the stream begins, opens it, builds the session's parts, and commits the first checkpoint.
func (s *session) start(ctx context.Context, writer sink.Writer, stored sink.State) error {
	service := s.service
	service.status.SetStep("finding where to start in the binlog")
	kind, err := s.choosePosition(ctx, stored)
	if err != nil {
		return err
	}
	s.recordOpening(kind)
	if s.opening.triesFilter && s.cfg.Columns != "" { // the new filter may capture a table that the column rules do not fit
		if err := requireColumnRules(ctx, s.cfg, s.server, stored); err != nil {
			return err
		}
	}
	service.status.SetStep("reading the foreign keys")
	s.cascades, err = s.newCascadeFollower(ctx)
	if err != nil {
		return err
	}
	service.status.SetStep("opening the binlog")
	if err := s.openStream(ctx); err != nil {
		return err
	}
	service.status.SetStep("reading the table definitions")
	s.catalog, err = s.loadCatalog(ctx, schemaRecords(stored), kind)
	if err != nil {
		return err
	}
	if err := s.buildParts(writer, stored); err != nil {
		return err
	}
	service.status.SetStep("preparing the snapshots")
	if err := s.startSnapshots(ctx, kind); err != nil {
		return err
	}
	if err := s.batch.Commit(ctx); err != nil {
		return err
	}

	if service.resyncCause != nil {
		s.cfg.Log.Warn("changes were skipped, as a resync allows", "cause", service.resyncCause.Error())
		service.resyncCause = nil
	}
	if !service.hasStarted && s.mayWriteToMySQL() {
		if err := s.maxwell().RecordTakeover(ctx); err != nil {
			s.cfg.Log.Warn("the take-over from Maxwell cannot be recorded. Delete Maxwell's row in its positions table, "+
				"or a tailer that loses its own position would resume from that row and repeat messages", "cause", err.Error())
		}
	}
	service.hasStarted = true
	return nil
}

// choosePosition sets the session's checkpoint, with the position at which the stream begins.
func (s *session) choosePosition(ctx context.Context, state sink.State) (kind startKind, err error) {
	service := s.service
	flags := &service.oneShot
	stored, err := readCheckpoint(state)
	if err != nil {
		return kind, err
	}
	initPositionApplies := flags.hasInitPosition() && !service.hasStarted
	kind.resumed = stored != nil && service.resyncCause == nil && !initPositionApplies

	s.checkpoint = stored
	if stored == nil {
		s.checkpoint = new(checkpoint)
	}
	s.checkpoint.Version = checkpointVersion
	s.checkpoint.InitPosition = flags.givenInitPosition

	if stored != nil {
		s.noteUnusedStartAt("a stored position")
	}
	if kind.resumed || flags.hasInitPosition() {
		if err := s.maxwell().RefuseIfRunning(ctx); err != nil {
			return kind, err
		}
	}
	s.createRequestTable(ctx)
	if !kind.resumed {
		s.checkpoint.Partial = nil
		s.checkpoint.Position, err = s.newPosition(ctx)
		if err != nil {
			return kind, err
		}
	}
	if err := s.server.Owns(ctx, s.checkpoint.Position); err != nil {
		return kind, err
	}
	kind.newEpoch = !kind.resumed || s.marksWouldDiffer()
	if kind.newEpoch {
		s.checkpoint.startNewEpoch()
	}
	return kind, nil
}

// newPosition returns where a stream begins that does not resume.
// That is the first that applies of --init_position, where a Maxwell stopped, --start_at and the end of the binlog.
func (s *session) newPosition(ctx context.Context) (binlog.Position, error) {
	resyncing := s.service.resyncCause != nil
	if flags := &s.service.oneShot; flags.hasInitPosition() && !resyncing {
		return s.server.Within(flags.initPosition.File, flags.initPosition.Offset), nil
	}
	// The end is read first, so that nothing is missed that is written while Maxwell's heartbeat is watched.
	end, err := s.server.End(ctx)
	if err != nil || resyncing {
		return binlog.At(end), err
	}
	position, found, err := s.maxwell().Position(ctx)
	switch {
	case err != nil:
		return position, err
	case found:
		// A later start would lose changes, and an earlier one would repeat those that Maxwell has sent.
		s.noteUnusedStartAt("the position of a Maxwell")
		return position, nil
	case !s.service.startAt.IsZero():
		return s.seekStartAt(ctx)
	default:
		return binlog.At(end), nil
	}
}

// marksWouldDiffer reports whether a resumed stream could give a change another mark than the stored checkpoint's writer would have.
func (s *session) marksWouldDiffer() bool {
	// Another server may have the same transactions in another order.
	otherServer := s.checkpoint.Position.Emitted.Server != s.server.ID
	// A replay's messages must not be dropped as repeats of the real tailer's.
	replayBegins := s.cfg.Replay && !s.service.hasStarted
	// Another filter numbers the rows of a transaction differently.
	filterChangedInTransaction := len(s.checkpoint.Partial) > 0 && s.checkpoint.PartialFilter != s.cfg.Filter.String()
	return otherServer || replayBegins || filterChangedInTransaction
}

func (s *session) openStream(ctx context.Context) (err error) {
	s.stream, err = s.cascades.openStream(ctx, s.server, s.checkpoint.Position, binlog.Options{
		Captured:   s.cfg.captures,
		Required:   s.cfg.namedSnapshots(),
		Untraced:   s.cfg.skipsTracing,
		BeforeWait: s.batch.CommitBeforeWait,
		Complete: func(ctx context.Context, table *row.Table, at binlog.Point) error {
			return binlog.AwaitConnection(ctx, s.cfg.Log, func() error { return s.catalog.Complete(ctx, table, at) })
		},
		Queries:  s.service.format.Properties().Queries,
		SpillDir: s.cfg.SpillDir,
		Log:      s.cfg.Log,

		WakeForCurrentAt: true,
	})
	s.service.control.stream.Store(s.stream)
	return err
}

// loadCatalog returns the table definitions as of the session's position. records are those that were stored with the checkpoint.
func (s *session) loadCatalog(ctx context.Context, records map[string][]byte, kind startKind) (*catalog.Catalog, error) {
	captured := func(database, table string) bool {
		return s.cfg.captures(database, table) || s.cascades.captures(database, table)
	}
	cfg := catalog.Config{Server: s.server, Captured: captured, Log: s.cfg.Log, BeforeWait: s.batch.CommitBeforeWait}
	cfg.HideValues = s.cfg.Columns != ""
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
	default:
		return catalog.Capture(ctx, cfg, at)
	}
}

// buildParts makes the parts that the session's loop drives, and connects them to each other.
func (s *session) buildParts(writer sink.Writer, stored sink.State) error {
	messageFormat := s.service.format
	exclusions, err := s.newColumnExclusions(stored)
	if err != nil {
		return err
	}
	s.exclusions = exclusions
	planner := &planner{cfg: s.cfg, format: messageFormat, exclusions: exclusions, server: s.server}
	rows := newRowSender(s.cfg, s.batch, messageFormat.Properties())

	s.snapshots, err = s.newScheduler(stored, planner, rows)
	if err != nil {
		return err
	}
	s.cascades.snapshots = s.snapshots
	planner.isMirrored = s.snapshots.Follows
	s.requests = &snapshots.RequestPoller{Scheduler: s.snapshots, Table: s.requestTable(), ReadOnly: !s.mayWriteToMySQL()}

	s.transactions = &transactionSender{
		cfg:        s.cfg,
		properties: messageFormat.Properties(),
		checkpoint: s.checkpoint,
		catalog:    s.catalog,
		batch:      s.batch,
		planner:    planner,
		rows:       rows,
		snapshots:  s.snapshots,
		cascades:   s.newCascadeCollector(planner),
		statements: &statementSender{
			cfg: s.cfg, format: messageFormat, catalog: s.catalog, exclusions: exclusions,
			snapshots: s.snapshots, cascades: s.cascades, batch: s.batch,
		},
		tables: map[*binlog.Table]*streamTable{},
		counts: map[binlog.TableName]*tableCount{},
	}
	s.reporter = &progressReporter{clientID: s.cfg.ClientID, writer: writer, stream: s.stream, snapshots: s.snapshots, status: &s.service.status}
	return nil
}

// startSnapshots queues the snapshots that are due, and sends their start markers.
func (s *session) startSnapshots(ctx context.Context, kind startKind) error {
	resnapshot := s.service.oneShot.resnapshot && !s.service.hasStarted
	if err := s.snapshots.Resume(ctx, snapshots.ResumeOptions{SendAllAgain: !kind.resumed || resnapshot, NewEpoch: kind.newEpoch}); err != nil {
		return err
	}
	s.cascades.review()
	// A mirror must have a report from this tailer before it sees a message from it.
	if err := s.reporter.reportStart(ctx); err != nil {
		return err
	}
	return s.snapshots.Start(ctx)
}

// mayWriteToMySQL is false if the schema database is on a read-only server.
// A write there would be a transaction that the server's primary lacks.
func (s *session) mayWriteToMySQL() bool { return !s.server.ReadOnly || s.stateDB != s.server.DB }

func (s *session) requestTable() requests.Store {
	return requests.Store{DB: s.stateDB, Schema: s.cfg.SchemaDatabase, ClientID: s.cfg.ClientID}
}

// createRequestTable creates the bootstrap table at the first start, if the account may.
func (s *session) createRequestTable(ctx context.Context) {
	if !s.cfg.takesRequests() || s.service.hasStarted || !s.mayWriteToMySQL() {
		return
	}
	if err := s.requestTable().Ensure(ctx); err != nil {
		s.cfg.Log.Info("bootstrap requests are off until their table exists; --snapshot works without it", "cause", err.Error())
	}
}

// maxwell returns the Maxwell that this tailer may be replacing.
func (s *session) maxwell() *takeover.Maxwell {
	m := &takeover.Maxwell{
		DB:             s.stateDB,
		SchemaDatabase: s.cfg.SchemaDatabase,
		ClientID:       s.cfg.ClientID,
		Source:         s.server,
		Replay:         s.cfg.Replay,
		Topic:          s.service.format.Properties().Topic,
		PositionTopic:  s.cfg.PositionTopic,
		Log:            s.cfg.Log,
	}
	if s.service.election != nil {
		m.DestinationID = s.service.election.ID
	}
	return m
}
