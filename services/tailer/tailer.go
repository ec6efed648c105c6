// Package tailer follows a MySQL binlog and sends Maxwell's messages to Kafka,
// to a file or to standard output.
//
// Messages and the checkpoint that covers them are committed together. After
// any fault the tailer forgets all that it holds and starts again from the
// stored checkpoint, so there is one way to resume, and every fault tests it.
package tailer

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/labstack/echo/v4"

	"heaviside/binlog"
	"heaviside/internal/retry"
)

// stallAfter is how long a leader may make no progress and still count as ready.
const stallAfter = 15 * time.Second

// Service is a tailer.
type Service struct {
	cfg      Config
	counters counters
	notReady atomic.Pointer[error]
	// activeAt is when the stream last moved, in Unix milliseconds.
	activeAt atomic.Int64

	out output
	// vetted is set once the stored position is known to be this server's.
	// Only then does this tailer stand for election.
	vetted bool
	// connectedAt is when the tailer last had a server that it could follow.
	connectedAt time.Time
	handover    handover
	// warned is set once the options have been checked against a server.
	warned bool
	// started is set by the first commit, which uses up the options that act once.
	started bool
	// resync is the fault that makes the next session start from the end of the binlog.
	resync error
	// initPosition is --init_position as it was given, even if it does not apply.
	initPosition string
	// positionTopicEnd is set while one-shot flags wait for this tailer to lead.
	positionTopicEnd *topicEnd
	// lastCheckpoint is the latest that this tailer committed, for as long as it stays the leader.
	lastCheckpoint []byte
}

// New checks the configuration.
func New(cfg Config) (*Service, error) {
	if err := cfg.validate(); err != nil {
		return nil, err
	}
	s := &Service{cfg: cfg}
	if cfg.InitPosition.File != "" {
		s.initPosition = cfg.InitPosition.String()
	}
	s.counters.currentAt.Store(time.Now().UnixMilli())
	s.setReady(errors.New("starting"))
	s.registerMetrics()
	return s, nil
}

func (c *Config) validate() error {
	if err := c.Output.Validate(); err != nil {
		return err
	}
	switch {
	case c.ClientID == "" || strings.Contains(c.ClientID, "/"):
		return fmt.Errorf("client_id %q must not be empty or hold a slash", c.ClientID)
	case len(c.Snapshot) > 0 && c.Producer == ProducerKafka && !c.Output.TableOnOnePartition():
		return errors.New("--snapshot needs each table's messages in one partition: use producer_partition_by=database or table, and no %{type} in kafka_topic")
	case len(c.Snapshot) > 0 && c.Replay:
		return errors.New("--snapshot cannot go with --replay, which stores nothing")
	case len(c.Snapshot) == 0 && c.Resnapshot:
		return errors.New("--resnapshot needs --snapshot to name the tables")
	}
	for _, t := range c.Snapshot {
		if !c.captured(t.Database, t.Table) {
			return fmt.Errorf("--snapshot names %s, whose changes the filter leaves out", t)
		}
	}
	return nil
}

// Routes adds nothing: a tailer has only the routes that every service has.
func (*Service) Routes(*echo.Echo) {}

func (s *Service) setReady(err error) { s.notReady.Store(&err) }

// Ready returns nil for a leader whose stream is moving, and for a standby.
func (s *Service) Ready() error {
	if err := *s.notReady.Load(); err != nil || s.counters.standby.Load() {
		return err
	}
	if idle := time.Since(time.UnixMilli(s.activeAt.Load())); idle > stallAfter {
		return fmt.Errorf("the stream has not moved for %s", idle.Round(time.Second))
	}
	return nil
}

// Run streams until ctx ends or a fault needs a person.
func (s *Service) Run(ctx context.Context) (err error) {
	if s.cfg.Producer != ProducerKafka && s.cfg.PositionFile == "" {
		if err := s.choosePositionFile(ctx); err != nil || ctx.Err() != nil {
			return err
		}
	}
	if s.out, err = newOutput(&s.cfg); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.out.close()) }()
	return retry.Do(ctx, s.cfg.Log, func(ctx context.Context) error {
		err := s.advise(s.attempt(ctx))
		s.setReady(err)
		if errors.Is(err, errStranded) {
			s.resign()
			retry.Sleep(ctx, standbyHeadStart)
		}
		return err
	})
}

func (s *Service) attempt(ctx context.Context) error {
	if err := s.markPositionTopic(ctx); err != nil {
		return err
	}
	if !s.vetted {
		if err := s.withServer(ctx, func(ctx context.Context, server *binlog.Server) error {
			if err := s.vet(ctx, server); err != nil {
				return err
			}
			return s.warnOfOptions(ctx, server)
		}); err != nil {
			return err
		}
		s.vetted = true
	}
	term, err := s.out.lead(ctx, func() {
		s.cfg.Log.Info("standing by: another tailer may hold the lead", "client_id", s.cfg.ClientID)
		s.counters.standby.Store(true)
		s.setReady(nil)
		s.lastCheckpoint = nil
	})
	if s.counters.standby.Swap(false) {
		s.counters.currentAt.Store(time.Now().UnixMilli())
		s.setReady(errors.New("taking over"))
	}
	if err != nil {
		return err
	}
	leading, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(term, func() { cancel(context.Cause(term)) })()

	return s.withServer(leading, func(leading context.Context, server *binlog.Server) error {
		return s.unlessStranded(leading, server, func(leading context.Context) error {
			stored, err := s.out.open(leading)
			if err != nil {
				return err
			}
			defer s.out.release()
			return (&session{Service: s, server: server, shutdown: ctx}).run(leading, stored)
		})
	})
}

// withServer runs work on a server that can be followed, for as long as that answers.
// A tailer that has had no such server for a while leaves the election.
func (s *Service) withServer(ctx context.Context, work func(context.Context, *binlog.Server) error) (err error) {
	defer func() {
		if err != nil && ctx.Err() == nil && time.Since(s.connectedAt) > resignAfter {
			s.resign()
		}
	}()
	server, err := binlog.Connect(ctx, s.cfg.Source)
	if err != nil {
		return err
	}
	defer server.Close()
	return server.Guard(ctx, func(ctx context.Context) error {
		if err := server.Require(ctx, binlog.Needs{GTIDs: s.cfg.RequireGTIDs, Tables: s.cfg.Snapshot}); err != nil {
			return err
		}
		defer func() { s.connectedAt = time.Now() }()
		return work(ctx, server)
	})
}

// vet makes sure, before this tailer can fence anyone, that the stored position
// is not that of a tailer on another server with the same client id.
func (s *Service) vet(ctx context.Context, server *binlog.Server) error {
	stored, err := s.out.peek(ctx)
	if err != nil || s.cfg.Resync || s.cfg.InitPosition.File != "" {
		return err
	}
	cp, err := stored.checkpoint()
	if cp == nil {
		return err
	}
	err = server.Owns(ctx, cp.Position)
	if fault, ok := errors.AsType[*binlog.Error](err); ok && fault.Kind == binlog.Gap {
		return nil // the history is ours; the leader judges the gap, from the committed position
	}
	return err
}

// warnOfOptions logs, once, what in the options may not do what the user expects on this server.
func (s *Service) warnOfOptions(ctx context.Context, server *binlog.Server) error {
	if s.warned {
		return nil
	}
	cascades, err := server.Cascades(ctx, s.cfg.Snapshot)
	if err != nil {
		return err
	}
	for _, problem := range cascades {
		s.cfg.Log.Warn("a cache of a --snapshot table can go wrong", "cause", problem.String())
	}
	if err := s.warnOfUnmatched(ctx, server); err != nil && ctx.Err() == nil { // no reason to hold up the stream
		s.cfg.Log.Warn("the filter and exclude_columns cannot be checked against the server", "cause", err.Error())
	}
	s.warned = true
	return nil
}
