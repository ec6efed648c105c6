// Package tailer follows a MySQL binlog, and sends a message for each changed row to Kafka, a file or standard output.
//
// A row takes this path:
//
//	binlog.Stream -> transactionSender -> tablePlan -> rowSender -> batch.Batcher -> sink.Writer
//	                 (order, marks)       (filter)     (format)     (when to commit)
//
// A mark is a header that numbers each message, so that a consumer can drop repeats: see package marks. A mirror is a
// consumer that keeps a copy of a --snapshot table. A table's shape is its definition between two DDL statements.
//
// Messages and the checkpoint that covers them are committed together. A session is one run of that path, from the
// stored checkpoint to the next fault. After any fault the tailer forgets all that it holds and starts a new session.
// So there is only one way to resume, and every fault tests it.
//
// To read the code, start with [Service.Run] in this file, and go on to session.go and transaction.go.
// wiring.go is the one place that names each format and destination. control.go leads to operators' commands.
package tailer

import (
	"context"
	"errors"
	"time"

	"github.com/labstack/echo/v4"

	"heaviside/binlog"
	"heaviside/binlog/format"
	"heaviside/internal/retry"
	"heaviside/services/tailer/commands"
	"heaviside/services/tailer/sink"
	"heaviside/services/tailer/status"
)

// Service is a tailer. It holds what must outlast a session.
type Service struct {
	cfg    Config
	format format.Format
	status status.Tracker

	destination sink.Destination
	// election is the destination, if other tailers could lead in place of this one. Otherwise it is nil.
	election sink.Elected
	handover handover

	// positionValidated is set once the stored position is known to belong to the server. Only then does this tailer join the election.
	positionValidated bool
	// optionsChecked is set once the options have been compared with a server's tables.
	optionsChecked bool
	// connectedAt is when the tailer last had a server that it could follow.
	connectedAt time.Time

	startAt binlog.StartAt
	control controller
	oneShot oneShotFlags
	// hasStarted is set once a session has committed its first checkpoint.
	hasStarted bool
	// resyncCause is the fault that makes the next session start from the end of the binlog, or nil.
	resyncCause error
	// lastCheckpoint is the latest checkpoint that this tailer committed, for as long as it stays the leader.
	// If the position topic is deleted, the next session resumes from it.
	lastCheckpoint []byte
	// lastSnapshots has the tables' snapshot records that go with lastCheckpoint.
	lastSnapshots sink.State
}

// New validates the configuration, and returns a tailer that is ready to run.
func New(cfg Config) (*Service, error) {
	messageFormat, err := newFormat(&cfg)
	if err != nil {
		return nil, err
	}
	if err := cfg.validate(); err != nil {
		return nil, err
	}
	startAt, err := parseStartAt(&cfg)
	if err != nil {
		return nil, err
	}
	s := &Service{cfg: cfg, startAt: startAt, format: messageFormat, oneShot: newOneShotFlags(&cfg)}
	s.control.log = cfg.Log
	s.control.arrived = make(chan struct{}, 1)
	s.status.Start(cfg.Metrics)
	return s, nil
}

// Routes adds nothing, for a tailer that shares its port with other services. See [Service.WithRoutes].
func (*Service) Routes(*echo.Echo) {}

// Ready returns nil for a leader whose stream is moving, and for a standby.
func (s *Service) Ready() error { return s.status.Ready() }

// Format returns the format of the messages. While the tailer runs, only its Properties and TopicOf may be called.
func (s *Service) Format() format.Format { return s.format }

// Stats returns the current figures.
func (s *Service) Stats() status.Stats { return s.status.Stats() }

// Run streams until ctx ends, or until a fault that only an operator can fix.
func (s *Service) Run(ctx context.Context) (err error) {
	if s.cfg.Producer != ProducerKafka && s.cfg.PositionFile == "" {
		s.cfg.PositionFile, err = defaultPositionFile(ctx, &s.cfg)
		if err != nil || ctx.Err() != nil {
			return err
		}
	}
	s.destination, err = newDestination(ctx, &s.cfg, s.format)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.destination.Close()) }()
	stopAnnouncing := s.status.Announce(ctx, statusSource(s.cfg, boardOf(s.destination, s.cfg.PositionFile)), s.cfg.Log)
	defer func() { stopAnnouncing(err) }()
	if election, ok := s.destination.(sink.Elected); ok && !s.cfg.Replay {
		s.election = election
	}
	if !s.cfg.Replay {
		box := mailboxOf(s.destination, s.cfg.PositionFile)
		defer box.Close()
		s.control.box.Store(&box)
	}

	return retry.Do(ctx, s.cfg.Log, func(ctx context.Context) error {
		err := s.leadAndStream(ctx)
		for errors.Is(err, errNewSession) && ctx.Err() == nil {
			if s.control.paused {
				s.status.SetPaused()
			} else {
				s.status.SetPhase(status.PhaseStarting, nil)
			}
			err = s.leadAndStream(ctx)
		}
		err = s.handleFault(err)
		s.status.SetNotReady(err)
		if errors.Is(err, errOnlyReplica) {
			s.resign()
			retry.Sleep(ctx, standbyHeadStart)
		}
		return err
	})
}

// leadAndStream is one attempt: it validates the stored position, waits for leadership, and runs a session or stays paused.
func (s *Service) leadAndStream(ctx context.Context) error {
	if !s.hasStarted {
		if err := s.oneShot.bookmarkStart(ctx, s.election); err != nil {
			return err
		}
	}
	if !s.positionValidated {
		check := func(ctx context.Context, server *binlog.Server) error {
			s.status.SetStep("reading the stored position, and checking the options")
			return s.checkBeforeElection(ctx, server)
		}
		if err := s.withServer(ctx, check); err != nil {
			return err
		}
		s.positionValidated = true
	}
	term, err := s.awaitLeadership(ctx)
	if err != nil {
		return err
	}
	s.status.BeginTerm(term)

	// whileLeading ends when the tailer is asked to stop, or loses leadership.
	whileLeading, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stopWatchingTerm := context.AfterFunc(term, func() { cancel(context.Cause(term)) })
	defer stopWatchingTerm()

	work := func(whileLeading context.Context) error { return s.lead(whileLeading, ctx) }
	return runWithWatcher(whileLeading, work, s.control.watch)
}

// lead is the leader's work. shutdown ends only when the tailer is asked to stop.
func (s *Service) lead(ctx, shutdown context.Context) error {
	if s.control.paused {
		return s.stayPaused(ctx, shutdown)
	}
	return s.withServer(ctx, func(whileConnected context.Context, server *binlog.Server) error {
		defer s.startHeartbeatQuery(whileConnected, server)()
		return s.untilHandover(whileConnected, server, func(sessionCtx context.Context) error {
			return runSession(sessionCtx, s, server, shutdown)
		})
	})
}

// awaitLeadership returns once this tailer is the leader, with a context that ends when it no longer is.
func (s *Service) awaitLeadership(ctx context.Context) (context.Context, error) {
	s.status.SetStep("waiting for the election")
	defer s.status.LeaveStandby()
	return s.destination.Lead(ctx, func() {
		s.cfg.Log.Info("standing by: another tailer may be the leader", "client_id", s.cfg.ClientID)
		s.status.EnterStandby()
		// The leader moves past both.
		s.lastCheckpoint = nil
		s.resyncCause = nil
	})
}

// withServer connects to a server that can be followed, and runs work for as long as that server answers.
// A tailer that has had no such server for a while leaves the election, so that a standby can try.
func (s *Service) withServer(ctx context.Context, work func(context.Context, *binlog.Server) error) (err error) {
	defer func() {
		if err != nil && ctx.Err() == nil && time.Since(s.connectedAt) > resignAfter {
			s.resign()
		}
	}()
	s.status.SetStep("connecting to MySQL")
	server, err := binlog.Connect(ctx, s.cfg.Source)
	if err != nil {
		return err
	}
	defer server.Close()
	return server.Guard(ctx, func(ctx context.Context) error {
		s.status.SetStep("checking MySQL's settings and grants")
		if err := server.Require(ctx, binlog.Needs{GTIDs: s.cfg.RequireGTIDs, Tables: s.cfg.namedSnapshots()}); err != nil {
			return err
		}
		defer func() { s.connectedAt = time.Now() }()
		return work(ctx, server)
	})
}

// resign leaves the election until this tailer has validated its position against a server again.
func (s *Service) resign() {
	if s.election != nil {
		s.election.Resign()
	}
	s.positionValidated = false
	s.lastCheckpoint = nil
}

// handleFault applies a resync to a gap in the binlog or a position from another server, and otherwise adds advice to the fault.
func (s *Service) handleFault(err error) error {
	// A stream that fails with its old filter too has not shown that a new one is to blame.
	s.control.failedFilter = commands.Receipt{}

	fault, ok := errors.AsType[*binlog.Error](err)
	canResync := ok && fault.Kind != binlog.Setup
	if canResync && s.mayResync(err) && s.resyncCause == nil {
		s.resyncCause = err
		// The fault is not wrapped, since it is permanent and this error must be retried.
		return errors.New(err.Error() + "; a resync was asked for, so going on from the end of the binlog")
	}
	return s.withStoredFilterAdvice(withAdvice(err, &s.cfg))
}

// mayResync reports whether the operator has allowed a skip to the end of the binlog, by the flag or by the command.
// A command does not cover an --init_position that cannot be used, which is more likely mistyped than lost.
func (s *Service) mayResync(cause error) bool {
	triesInitPosition := s.oneShot.hasInitPosition() && !s.hasStarted
	isAllowed := time.Now().Before(s.control.skipUntil) || s.resyncsByMode(cause)
	return s.oneShot.resync || (isAllowed && !triesInitPosition)
}
