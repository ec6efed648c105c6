package tailer

import (
	"context"
	"time"

	"heaviside/services/tailer/commands"
)

// obeyIfAsked is part of a session's housekeeping. It costs next to nothing unless a command has arrived.
func (s *session) obeyIfAsked(ctx context.Context) error {
	if err := s.endResyncIfSound(ctx); err != nil {
		return err
	}
	select {
	case <-s.service.control.arrived:
		return s.obey(ctx)
	default:
		return nil
	}
}

// obey carries out the waiting commands in their order, each in a commit of its own.
// It returns [errNewSession] if one of them needs this session to end.
func (s *session) obey(ctx context.Context) error {
	control := &s.service.control
	for {
		waiting, err := control.waiting(ctx, s.checkpoint.LastCommand, s.writer)
		if err != nil {
			return err
		}
		control.skipUntil = s.checkpoint.skipAllowedUntil(waiting)
		if len(waiting) == 0 {
			return nil
		}
		if err := s.carryOut(ctx, waiting[0]); err != nil {
			return err
		}
		if s.checkpoint.Paused {
			// The command is answered once the stream has been closed.
			control.paused = true
			return errNewSession
		}
	}
}

// carryOut commits a command's effect together with its receipt.
func (s *session) carryOut(ctx context.Context, command commands.Command) error {
	apply, err := s.prepare(ctx, command)
	if err != nil {
		return err
	}
	err = s.batch.Atomically(func() error {
		outcome, err := apply()
		s.checkpoint.LastCommand = commands.Receipt{ID: command.ID, Outcome: outcome}
		return err
	})
	if err != nil {
		return err
	}
	if err := s.batch.Commit(ctx); err != nil {
		return err
	}
	return s.sendFirstNotices(ctx) // a resync begins an initial snapshot
}

// effect is the part of a command that changes something.
type effect func() (commands.Outcome, error)

// noEffect is for a command that only gets an outcome.
func noEffect(outcome commands.Outcome) effect {
	return func() (commands.Outcome, error) { return outcome, nil }
}

// prepare does the look-ups that a command needs, and returns its effect.
func (s *session) prepare(ctx context.Context, command commands.Command) (effect, error) {
	if err := checkCommand(s.cfg, command); err != nil {
		return noEffect(commands.Refused.Outcomef("%v", err)), nil
	}
	switch command.Action {
	case commands.Snapshot:
		return s.prepareSnapshot(ctx, command.Argument)
	case commands.Cancel:
		return s.prepareCancel(ctx, command.Argument)
	case commands.Resync:
		return func() (commands.Outcome, error) { return s.resync(ctx, command) }, nil
	case commands.SetFilter:
		return s.prepareFilter(command)
	default:
		return func() (commands.Outcome, error) { return s.checkpoint.setPaused(command), nil }, nil
	}
}

// prepareFilter ends the session, unless the filter cannot or need not be applied. The next session starts with it.
func (s *session) prepareFilter(command commands.Command) (effect, error) {
	if failed := s.service.control.failedFilter; failed.ID == command.ID {
		return noEffect(failed.Outcome), nil
	}
	changed, err := s.cfg.withFilter(command.Argument)
	if err != nil {
		return nil, err
	}
	if rulesOf(changed.Filter) == rulesOf(s.cfg.Filter) {
		return noEffect(filterIsInForce), nil
	}
	return nil, errNewSession
}

// resync is the effect of that command on a stream that has opened. A fault may still lie ahead, as at a write
// that was logged as a statement. So the permission to skip lasts until the stream has reached the end of the binlog.
func (s *session) resync(ctx context.Context, command commands.Command) (commands.Outcome, error) {
	s.checkpoint.ResyncUntil = command.Expires
	outcome := commands.Done.Outcomef("the snapshot tables are sent again; " +
		"nothing is skipped unless the binlog proves unreadable before its present end")
	if err := s.findSoundPoint(ctx); err != nil {
		return outcome, err
	}
	return outcome, s.sendAllAgain(ctx)
}

// findSoundPoint notes how far the stream must come to end a resync.
func (s *session) findSoundPoint(ctx context.Context) (err error) {
	if !s.checkpoint.ResyncUntil.IsZero() {
		s.soundAt, err = s.server.End(ctx)
	}
	return err
}

// endResyncIfSound withdraws the permission to skip, so that a resync cannot hide a later loss.
func (s *session) endResyncIfSound(ctx context.Context) error {
	if s.checkpoint.ResyncUntil.IsZero() || !s.stream.Reached(s.soundAt) {
		return nil
	}
	s.checkpoint.ResyncUntil = time.Time{}
	s.service.control.skipUntil = time.Time{}
	return s.batch.Commit(ctx)
}
