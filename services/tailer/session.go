package tailer

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"heaviside/internal/marks"
	"heaviside/internal/progress"

	"heaviside/binlog"
	"heaviside/binlog/catalog"
	"heaviside/binlog/format/maxwell"
	"heaviside/internal/kafka"
)

const (
	// idleWait is how often an idle session does its chores.
	idleWait = 100 * time.Millisecond
	// saveIdleEvery is how often a position is stored that moved with nothing sent.
	saveIdleEvery = time.Second
	// idleReportAfter makes every second probe of an idle stream a report.
	idleReportAfter = 750 * time.Millisecond
	// choresEvery is how many events or rows pass between looks at the clock.
	choresEvery = 64
)

// session is one run of the stream, from a stored checkpoint to the next fault.
type session struct {
	*Service
	// shutdown ends when the tailer is asked to stop.
	shutdown context.Context

	server  *binlog.Server
	state   *sql.DB // the server with the schema database
	stream  *binlog.Stream
	catalog *catalog.Catalog
	cp      *checkpoint
	// changes holds the state to store with the next commit, besides the checkpoint.
	changes records
	// output is the configured options, but for its exclusions, which follow tables to new names.
	output     maxwell.Options
	exclusions []maxwell.Exclusion

	batch  batch
	window window
	// torn is set while the checkpoint does not describe what has been sent.
	torn        bool
	committedAt time.Time
	reported    progress.Report

	tx        txState
	snapshots snapshotState
	message   maxwell.Message
	mark      []byte
}

func (s *session) run(ctx context.Context, stored records) (err error) {
	s.state = s.server.DB
	if from := s.cfg.StateServer; len(from.Addrs) > 0 {
		if s.state, err = from.OpenDB(from.Addrs[0]); err != nil {
			return err
		}
		defer s.state.Close()
	}
	return watched(ctx, func(ctx context.Context) error { return s.startAndFollow(ctx, stored) }, s.watchForMaxwell)
}

func (s *session) startAndFollow(ctx context.Context, stored records) (err error) {
	defer func() {
		if s.stream != nil {
			s.stream.Close()
		}
	}()
	if err := s.start(ctx, stored); err != nil {
		return err
	}
	s.cfg.Log.Info(fmt.Sprintf("streaming from %s", s.cp.Position.Emitted), "server", s.server.Addr, "client_id", s.cfg.ClientID)
	s.setReady(nil)

	err = s.follow(s.stream.Context())
	if cause := context.Cause(s.stream.Context()); cause != nil && errors.Is(err, context.Canceled) {
		err = cause
	}
	if s.shutdown.Err() != nil {
		s.cp.InitPosition = "" // whoever gives it again means it
	}
	// Keep what came before the fault, so that a remedy starts right at it.
	if !s.torn {
		if commitErr := s.commit(ctx); commitErr != nil {
			return errors.Join(err, commitErr)
		}
	}
	return err
}

func (s *session) follow(ctx context.Context) error {
	handle := func(tx *binlog.Tx) error { return s.handle(ctx, tx) }
	var wait time.Duration
	for n := 1; ; n++ {
		var more bool
		var err error
		// A chunk goes out at its very place, before another event is read.
		if chunk := s.snapshots.chunk; chunk != nil && s.stream.Reached(chunk.At) {
			err = s.sendChunk(ctx)
			more = s.snapshots.chunk != nil && !s.batchIsDue()
		} else {
			more, err = s.stream.Next(wait, handle)
		}
		switch {
		case err != nil:
		case !more && wait == 0 && s.batch.expectsMore(time.Now(), s.inBacklog(), s.window):
			wait = busyWait
		case !more || n%choresEvery == 0 && (s.batch.messages == 0 || s.batchIsDue()):
			wait, err = idleWait, s.chores(ctx)
		default:
			wait = 0
		}
		if err != nil {
			return err
		}
	}
}

func (s *session) inBacklog() bool {
	return len(s.cp.Jobs) > 0 || s.batch.began.Sub(s.stream.CurrentAt()) > 2*backlogBatchAge
}

func (s *session) batchIsDue() bool { return s.batch.due(time.Now(), s.inBacklog(), s.window) }

// chores commits what has been sent, and then does what may take a while.
func (s *session) chores(ctx context.Context) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if s.batch.messages > 0 || time.Since(s.committedAt) > saveIdleEvery && s.stream.Position() != s.cp.Position {
		if err := s.commit(ctx); err != nil {
			return err
		}
	}
	if err := s.report(ctx); err != nil {
		return err
	}
	if err := s.pollRequests(ctx); err != nil {
		return err
	}
	return s.readChunk(ctx)
}

// send adds the message to the batch. A mark with no epoch means no header.
func (s *session) send(ctx context.Context, mark marks.Mark) error {
	var header []byte
	if mark.Epoch != 0 {
		s.mark = mark.Append(s.mark[:0])
		header = s.mark
	}
	if err := s.out.send(ctx, &s.message, header); err != nil {
		s.torn = s.torn || !errors.Is(err, kafka.ErrTooLarge)
		return err
	}
	s.batch.bytes += len(s.message.Key) + len(s.message.Value)
	if s.batch.messages++; s.batch.messages == 1 {
		s.batch.began = time.Now()
	}
	return nil
}

func (s *session) commitMessages(ctx context.Context) error {
	if s.batch.messages == 0 {
		return nil
	}
	return s.commit(ctx)
}

// commitBeforeWait ends the open Kafka transaction before slow work, which it could not outlast.
func (s *session) commitBeforeWait(ctx context.Context) error {
	if s.torn {
		return nil
	}
	return s.commitMessages(ctx)
}

func (s *session) commit(ctx context.Context) (err error) {
	s.cp.Position = s.stream.Position()
	s.notePartial()
	for key, value := range s.catalog.Dirty() {
		s.changes[schemaPrefix+key] = value
	}
	if s.changes[checkpointKey], err = json.Marshal(s.cp); err == nil {
		err = s.out.commit(ctx, s.changes)
	}
	if err != nil {
		s.torn = true
		return fmt.Errorf("commit up to %s: %w", s.cp.Position.Emitted, err)
	}
	s.lastCheckpoint = s.changes[checkpointKey]
	clear(s.changes)
	if s.batch.messages > 0 {
		s.window.adjust(s.batch.bytes, time.Since(s.batch.began))
	}
	s.counters.commits.Add(1)
	s.counters.rows.Add(s.batch.messages - s.batch.deadLetters)
	s.counters.deadLetters.Add(s.batch.deadLetters)
	s.counters.transactions.Add(s.batch.transactions)
	s.batch, s.committedAt = batch{}, time.Now()
	s.activeAt.Store(s.committedAt.UnixMilli())
	return nil
}

// report tells listeners how far the stream has come. Nothing may be waiting for a commit.
func (s *session) report(ctx context.Context) error {
	p := s.progress(s.stream.CurrentAt())
	if p.Position == s.reported.Position && p.Time-s.reported.Time < idleReportAfter.Milliseconds() && !s.snapshots.changed {
		return nil
	}
	s.reported, s.snapshots.changed = p.Report, false
	s.activeAt.Store(time.Now().UnixMilli())
	if p.Time != 0 {
		s.counters.currentAt.Store(p.Time)
	}
	return s.out.report(ctx, p, false)
}

func (s *session) progress(currentAt time.Time) progress.TailerReport {
	p := progress.TailerReport{
		Report:    progress.Report{Version: progress.Version, ClientID: s.cfg.ClientID, Position: s.stream.Position().Emitted},
		Snapshots: s.snapshotStates(),
	}
	if !currentAt.IsZero() {
		p.Time = currentAt.UnixMilli()
	}
	return p
}
