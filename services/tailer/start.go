package tailer

import (
	"context"

	"heaviside/binlog"
	"heaviside/services/tailer/internal/takeover"
	"heaviside/services/tailer/requests"
	"heaviside/services/tailer/sink"
)

// startKind says how a session's starting position relates to the stored one.
type startKind struct {
	// resumed is set if the stream goes on from the stored position.
	resumed bool
	// hadPosition is set if there is a stored position, even one that is replaced.
	hadPosition bool
	// newEpoch is set if the marks are numbered afresh.
	newEpoch bool
	// takenOver is set if the stream begins at the offset of a Debezium connector, which has sent the tables' contents.
	takenOver bool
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
	if s.opening.triesFilter && s.cfg.hasColumnRules() { // the new filter may capture a table that the column rules do not fit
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
	if err := s.applyBegunStatements(ctx); err != nil {
		return err
	}
	service.status.SetStep("preparing the message format")
	if err := s.transactions.rows.prepareFormat(ctx); err != nil {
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
	if s.replacesMaxwell() && !service.hasStarted && s.mayWriteToMySQL() {
		if err := s.maxwell().RecordTakeover(ctx); err != nil {
			s.cfg.Log.Warn("the take-over from Maxwell cannot be recorded. Delete Maxwell's row in its positions table, "+
				"or a tailer that loses its own position would resume from that row and repeat messages", "cause", err.Error())
		}
	}
	s.recordConnectorTakeover(ctx)
	service.hasStarted = true
	return s.sendFirstNotices(ctx)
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
	kind.hadPosition = stored != nil
	kind.resumed = stored != nil && service.resyncCause == nil && !initPositionApplies

	s.checkpoint = stored
	if stored == nil {
		s.checkpoint = new(checkpoint)
	}
	s.checkpoint.Version = checkpointVersion
	s.checkpoint.InitPosition = flags.givenInitPosition

	if stored != nil {
		s.noteUnusedStartAt("a stored position")
		s.noteUnusedOffset()
	}
	if s.replacesMaxwell() && (kind.resumed || flags.hasInitPosition()) {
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
		kind.takenOver = s.takeover != nil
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
// That is the first that applies of --init_position, where a Maxwell or a Debezium connector stopped, --start_at and the end of the binlog.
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
	predecessor, findPosition := "the offset of a connector", s.takeOverFromConnector
	if s.replacesMaxwell() {
		predecessor, findPosition = "the position of a Maxwell", s.maxwell().Position
	}
	position, found, err := findPosition(ctx)
	switch {
	case err != nil:
		return position, err
	case found:
		// A later start would lose changes, and an earlier one would repeat those that have been sent.
		s.noteUnusedStartAt(predecessor)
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

// mayWriteToMySQL is false if the schema database is on a read-only server.
// A write there would be a transaction that the server's primary lacks.
func (s *session) mayWriteToMySQL() bool { return !s.server.ReadOnly || s.stateDB != s.server.DB }

func (s *session) requestTable() requests.Store {
	return requests.Store{DB: s.stateDB, Schema: s.cfg.SchemaDatabase, ClientID: s.cfg.ClientID}
}

// createRequestTable creates the bootstrap table at the first start, if the account may.
func (s *session) createRequestTable(ctx context.Context) {
	if !s.replacesMaxwell() || !s.cfg.takesRequests() || s.service.hasStarted || !s.mayWriteToMySQL() {
		return
	}
	if err := s.requestTable().Ensure(ctx); err != nil {
		s.cfg.Log.Info("bootstrap requests are off until their table exists; --snapshot works without it", "cause", err.Error())
	}
}

// replacesMaxwell reports whether a Maxwell may have come before this tailer.
func (s *session) replacesMaxwell() bool { return s.cfg.Connector == nil }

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
