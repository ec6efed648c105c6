package tailer

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"heaviside/binlog"
	"heaviside/binlog/catalog"
	"heaviside/services/tailer/internal/batch"
	"heaviside/services/tailer/internal/snapshots"
	"heaviside/services/tailer/sink"
)

const (
	// idleWait is how long an idle session waits for an event before it does its housekeeping again.
	// The stream's probes, snapshots and commands end the wait sooner.
	idleWait = time.Second
	// idleCommitEvery is how often the position is stored while it moves with no message being sent,
	// as when only filtered tables are written. That keeps it ahead of the binlog's purge.
	idleCommitEvery = time.Second
	// checkClockEvery is how many events, or rows of one transaction, pass between two checks of whether a commit is due.
	checkClockEvery = 64
	// maxEventsBeforeChunk is how many events may go ahead of a snapshot's chunk that is ready to be sent.
	maxEventsBeforeChunk = 1024
	// maxSnapshotTurn is how long snapshots may go on taking steps before the stream has its turn again.
	maxSnapshotTurn = 20 * time.Millisecond
)

// session is one run of the stream, from a stored checkpoint to the next fault. It joins the parts
// that do the work, and runs the loop that drives them. One goroutine uses it. start.go fills it in.
type session struct {
	service *Service
	// cfg has the filter that is in force.
	cfg     *Config
	opening opening
	// soundAt is how far the stream must come to end a resync. See [controlState.ResyncUntil].
	soundAt binlog.Point

	server *binlog.Server
	// stateDB is the server that has the schema database. Most often it is server.DB.
	stateDB *sql.DB
	stream  *binlog.Stream
	catalog *catalog.Catalog
	// history is the DDL in a Debezium connector's schema history, up to its offset. It is set only at a take-over.
	history []binlog.Statement
	// takeover is nil unless this session starts at such an offset.
	takeover *connectorTakeover

	checkpoint *checkpoint
	// stateChanges is stored by the next commit.
	stateChanges sink.State

	writer       sink.Writer
	batch        *batch.Batcher
	exclusions   *columnExclusions
	transactions *transactionSender
	snapshots    *snapshots.Scheduler
	cascades     *cascadeFollower
	requests     *snapshots.RequestPoller
	reporter     *progressReporter
	heartbeats   heartbeats
	// notices is nil unless the format asks for them.
	notices *noticeSender

	// eventsBeforeChunk counts the events that have gone ahead of the chunk that is ready.
	eventsBeforeChunk int
}

// runSession streams until ctx ends or a fault happens. shutdown ends only when the tailer is asked to stop.
func runSession(ctx context.Context, service *Service, server *binlog.Server, shutdown context.Context) error {
	writer, stored, err := service.openWriter(ctx)
	if err != nil {
		return err
	}
	defer writer.Close()
	plan, err := service.prepareSession(ctx, writer, stored)
	if err != nil {
		return err
	}

	s := &session{service: service, cfg: plan.cfg, opening: plan, writer: writer, server: server, stateDB: server.DB, stateChanges: sink.State{}}
	s.batch = batch.New(writer, s)
	if stateServer := s.cfg.StateServer; len(stateServer.Addrs) > 0 {
		s.stateDB, err = stateServer.OpenDB(stateServer.Addrs[0])
		if err != nil {
			return err
		}
		defer s.stateDB.Close()
	}

	work := func(ctx context.Context) error {
		defer s.stopReading()
		if err := s.start(ctx, writer, stored); err != nil {
			return s.blameNewFilter(err)
		}
		service.control.filter.Store(s.cfg.Filter)
		defer service.control.filter.Store(nil)
		if err := s.beginObeying(ctx); err != nil {
			return err
		}
		return s.followAndCommit(ctx, shutdown)
	}
	if !s.replacesMaxwell() {
		return work(ctx)
	}
	return runWithWatcher(ctx, work, s.maxwell().Watch)
}

func (s *session) stopReading() {
	if s.snapshots != nil {
		s.snapshots.Close()
	}
	if s.transactions != nil {
		s.transactions.cascades.reset()
	}
	if s.cascades != nil {
		s.cascades.close()
	}
	if s.stream != nil {
		s.service.control.stream.Store(nil)
		s.stream.Close()
	}
}

// followAndCommit runs the loop until it ends, and then commits the work that came before the cause, if that is safe.
func (s *session) followAndCommit(ctx, shutdown context.Context) error {
	s.cfg.Log.Info(fmt.Sprintf("streaming from %s", s.checkpoint.Position.Emitted), "server", s.server.Addr, "client_id", s.cfg.ClientID)
	s.service.status.SetReady()

	err := s.follow(s.stream.Context())
	if cause := context.Cause(s.stream.Context()); cause != nil && errors.Is(err, context.Canceled) {
		err = cause
	}
	if shutdown.Err() != nil {
		s.checkpoint.InitPosition = "" // after a clean stop, the same --init_position applies again
	}
	if commitErr := s.batch.CommitIfSafe(ctx); commitErr != nil {
		return errors.Join(err, commitErr)
	}
	return err
}

// follow is the tailer's main loop. It returns only with an error.
//
// While events are ready, it reads them without waiting, and commits whenever the batch is due. When
// none is ready, a busy batch lingers briefly, and any other is committed at once. Then it waits.
func (s *session) follow(ctx context.Context) error {
	sendTransaction := func(tx *binlog.Tx) error { return s.transactions.send(ctx, tx) }
	if s.cfg.snapshotMode().NoChanges {
		sendTransaction = func(*binlog.Tx) error { return nil }
	}
	var wait time.Duration
	for turn := 1; ; turn++ {
		moreIsReady, err := s.advance(ctx, wait, sendTransaction)
		if err != nil {
			return err
		}
		if moreIsReady {
			wait = 0
			needsHousekeeping := turn%checkClockEvery == 0 && (s.batch.Due() || s.heartbeats.due() || len(s.service.control.arrived) > 0)
			if !needsHousekeeping {
				continue
			}
		} else if wait == 0 && s.batch.ShouldLinger() {
			wait = batch.Linger
			continue
		}
		if err := s.housekeeping(ctx); err != nil {
			return err
		}
		wait = s.heartbeats.limitWait(idleWait)
	}
}

// advance reads one event of the binlog, for which it waits at most wait, or else takes the snapshots' next steps.
// Live changes go first, but not for so long that a busy stream would starve the snapshots.
func (s *session) advance(ctx context.Context, wait time.Duration, sendTransaction func(*binlog.Tx) error) (moreIsReady bool, err error) {
	if err := s.cascades.poll(ctx); err != nil {
		return false, err
	}
	if !s.snapshots.Poll() {
		return s.stream.Next(wait, sendTransaction)
	}
	if s.eventsBeforeChunk < maxEventsBeforeChunk {
		s.eventsBeforeChunk++
		hadEvent, err := s.stream.Next(0, sendTransaction)
		if hadEvent || err != nil {
			return hadEvent, err
		}
	}
	s.eventsBeforeChunk = 0
	// All the steps that are ready share a commit. With one each, many small tables would take far longer beside a busy stream.
	for began := time.Now(); s.snapshots.Poll() && time.Since(began) < maxSnapshotTurn; {
		if err := s.snapshots.Step(ctx); err != nil {
			return false, err
		}
	}
	return !s.batch.Due(), nil
}

// housekeeping commits what has been sent, and then does the work that may be slow, with no Kafka transaction open.
func (s *session) housekeeping(ctx context.Context) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if err := s.heartbeats.sendIfDue(ctx); err != nil {
		return err
	}
	if !s.batch.Empty() || s.storedStateIsStale() {
		if err := s.batch.Commit(ctx); err != nil {
			return err
		}
	}
	if err := s.obeyIfAsked(ctx); err != nil {
		return err
	}
	if err := s.reporter.reportIfNew(ctx); err != nil {
		return err
	}
	return s.requests.Poll(ctx)
}

// storedStateIsStale reports whether a commit is due even though there is no message to commit.
func (s *session) storedStateIsStale() bool {
	if time.Since(s.batch.CommittedAt()) <= idleCommitEvery {
		return false
	}
	return s.snapshots.HasUnsaved() || s.sentPosition() != s.checkpoint.Position
}

// Checkpoint implements [batch.Source]. It gathers the state of the session's parts.
func (s *session) Checkpoint() (batch.Checkpoint, error) {
	s.checkpoint.Position = s.sentPosition()
	s.transactions.recordPartial()
	for key, value := range s.catalog.Dirty() {
		s.stateChanges[schemaKeyPrefix+key] = value
	}
	if err := s.exclusions.tracker.SaveDeparted(s.stateChanges, departedKey); err != nil {
		return batch.Checkpoint{}, err
	}
	if err := s.snapshots.SaveTo(s.stateChanges); err != nil {
		return batch.Checkpoint{}, err
	}
	encoded, err := json.Marshal(s.checkpoint)
	s.stateChanges[checkpointKey] = encoded
	return batch.Checkpoint{Changes: s.stateChanges, Point: s.checkpoint.Position.Emitted}, err
}

// Committed implements [batch.Source].
func (s *session) Committed(counts batch.Counts) {
	s.service.lastCheckpoint = s.stateChanges[checkpointKey]
	snapshots.KeepRecords(s.service.lastSnapshots, s.stateChanges)
	s.service.status.NoteCommit(counts)
	if len(s.stateChanges) > 1 {
		s.stateChanges = sink.State{} // a cleared map keeps its size, and every commit would range over it
	}
	clear(s.stateChanges)
}

// CurrentAt implements [batch.Source].
func (s *session) CurrentAt() time.Time { return s.stream.CurrentAt() }

// Snapshotting implements [batch.Source].
func (s *session) Snapshotting() bool { return s.snapshots.Active() }
