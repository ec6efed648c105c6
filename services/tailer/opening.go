package tailer

import (
	"context"
	"encoding/json"
	"time"

	"heaviside/internal/retry"
	"heaviside/services/tailer/commands"
	"heaviside/services/tailer/sink"
)

// opening is how commands shape the start of a session.
type opening struct {
	// cfg is the session's own copy of the configuration, with the filter in force.
	cfg *Config
	// storedFilter is the value that the first commit gives filterKey.
	storedFilter []byte
	// receipt is for the command that this start carries out, if there is one. The first commit stores it.
	receipt commands.Receipt
	// triesFilter is set if that command sets the filter.
	triesFilter bool
}

// prepareSession comes before a session's start, and may update state. It returns [errNewSession] if the tailer is paused.
func (s *Service) prepareSession(ctx context.Context, writer sink.Writer, state sink.State) (opening, error) {
	waiting, err := s.obeyWithoutStream(ctx, writer, state)
	if err != nil {
		return opening{}, err
	}
	if s.control.paused {
		return opening{}, errNewSession
	}
	return s.planOpening(waiting)
}

// planOpening picks a session's filter, and the command that its start carries out.
// That is a resync of a position that has proved unusable, or else a new filter whose turn it is.
func (s *Service) planOpening(waiting []commands.Command) (opening, error) {
	if !s.mayResync(s.resyncCause) {
		s.resyncCause = nil // the flag has been dropped, or another leader has carried out the command
	}
	if resync := commands.Find(waiting, commands.Resync); resync != nil && s.resyncCause != nil {
		plan, err := s.keepFilter()
		outcome := commands.Done.Outcomef("changes were skipped, and the snapshot tables are sent again; the fault was: %v", s.resyncCause)
		plan.receipt = commands.Receipt{ID: resync.ID, Outcome: outcome}
		return plan, err
	}
	if len(waiting) == 0 || waiting[0].Action != commands.SetFilter || waiting[0].ID == s.control.failedFilter.ID {
		return s.keepFilter()
	}
	requested, err := s.cfg.withFilter(waiting[0].Argument)
	if err != nil {
		return s.keepFilter() // the session refuses the command
	}
	plan := opening{triesFilter: true, receipt: commands.Receipt{ID: waiting[0].ID, Outcome: filterIsInForce}}
	if change := (changedFilter{Rules: rulesOf(requested.Filter), Replaces: rulesOf(s.cfg.Filter)}); change.Rules != change.Replaces {
		plan.storedFilter, err = json.Marshal(change)
		if err != nil {
			return opening{}, err
		}
	}
	// The filter is spelled as later sessions will spell it. Otherwise they would take it for another one, and send tables again.
	plan.cfg, _, err = s.cfg.withStoredFilter(plan.storedFilter)
	return plan, err
}

var filterIsInForce = commands.Done.Outcomef("the filter is in force")

// keepFilter is the opening of a session that changes no filter.
func (s *Service) keepFilter() (opening, error) {
	stored := s.control.lastFilter
	cfg, applies, err := s.cfg.withStoredFilter(stored)
	switch {
	case err != nil:
		return opening{}, err
	case applies:
		s.cfg.Log.Info("the filter that was set through /config is in force, until the option filter is changed", "filter", rulesOf(cfg.Filter))
		return opening{cfg: cfg, storedFilter: stored}, nil
	case stored != nil:
		s.cfg.Log.Warn("the option filter has changed, so it replaces the filter that was set through /config", "filter", rulesOf(cfg.Filter))
	}
	return opening{cfg: cfg}, nil
}

// recordOpening adds the opening to what the session's first commit stores.
func (s *session) recordOpening(kind startKind) {
	if s.opening.receipt.ID != "" {
		s.checkpoint.LastCommand = s.opening.receipt
	}
	if s.opening.storedFilter != nil || s.service.control.lastFilter != nil {
		s.stateChanges[filterKey] = s.opening.storedFilter
	}
	if !kind.resumed || s.cfg.Replay {
		s.checkpoint.ResyncUntil = time.Time{}
	}
}

// blameNewFilter takes the error of a session's start. A permanent one must not stop a tailer that was running
// with its old filter. So the next session has that filter, and refuses the command.
func (s *session) blameNewFilter(err error) error {
	if !s.opening.triesFilter || !retry.Permanent(err) {
		return err
	}
	outcome := commands.Refused.Outcomef("the stream cannot start with it: %v", err)
	s.service.control.failedFilter = commands.Receipt{ID: s.opening.receipt.ID, Outcome: outcome}
	return errNewSession
}

// beginObeying follows a session's first commit. The commands that wait are carried out before any change is sent.
func (s *session) beginObeying(ctx context.Context) error {
	s.service.control.lastFilter = s.opening.storedFilter
	if s.opening.triesFilter {
		if err := warnAboutUnmatchedRules(ctx, s.cfg, s.server); err != nil {
			s.cfg.Log.Warn("the new filter cannot be checked against the server", "cause", err.Error())
		}
	}
	if err := s.findSoundPoint(ctx); err != nil {
		return err
	}
	return s.obey(ctx)
}
