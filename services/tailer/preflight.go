package tailer

import (
	"context"
	"errors"
	"slices"

	"heaviside/binlog"
	"heaviside/binlog/filter"
	"heaviside/internal/sqlrows"
	"heaviside/services/tailer/sink"
)

// checkBeforeElection runs the checks that a standby must pass as well as a leader.
func (s *Service) checkBeforeElection(ctx context.Context, server *binlog.Server) error {
	state, err := s.destination.Peek(ctx)
	if err != nil {
		return err
	}
	if err := s.validateStoredPosition(ctx, server, state); err != nil {
		return err
	}
	if s.optionsChecked {
		return nil
	}
	if err := s.checkOptions(ctx, server, state); err != nil {
		return err
	}
	s.optionsChecked = true
	return nil
}

// validateStoredPosition fails if the stored position is from another server. It then most likely belongs
// to another tailer that was given the same client id by mistake, and this tailer must not fence that one.
func (s *Service) validateStoredPosition(ctx context.Context, server *binlog.Server, state sink.State) error {
	if s.oneShot.resync || s.oneShot.hasInitPosition() {
		return nil // the operator has said that the stored position may be replaced
	}
	stored, err := readCheckpoint(state)
	if err != nil || stored == nil {
		return err
	}
	notOwned := server.Owns(ctx, stored.Position)
	if notOwned == nil {
		return nil
	}
	if fault, ok := errors.AsType[*binlog.Error](notOwned); ok && fault.Kind == binlog.Gap {
		return nil // it is the right server; the leader reports the gap, if the committed position has one too
	}
	resyncIsAsked, err := s.control.resyncIsAsked(ctx, stored)
	if err != nil || resyncIsAsked {
		return err
	}
	return notOwned
}

// checkOptions logs each option that may not do what the user expects on this server, and fails for a column rule that is wrong.
func (s *Service) checkOptions(ctx context.Context, server *binlog.Server, stored sink.State) error {
	cfg, _, err := s.cfg.withStoredFilter(stored[filterKey])
	if err != nil {
		return err
	}
	if cfg.hasColumnRules() {
		if err := requireColumnRules(ctx, cfg, server, stored); err != nil {
			return err
		}
	}
	// A check that only leads to warnings is no reason to hold up the stream.
	if err := warnAboutUnmatchedRules(ctx, cfg, server); err != nil && ctx.Err() == nil {
		cfg.Log.Warn("the filter and exclude_columns cannot be checked against the server", "cause", err.Error())
	}
	return nil
}

func warnAboutUnmatchedRules(ctx context.Context, cfg *Config, server *binlog.Server) error {
	warnings, err := findUnmatchedRules(ctx, cfg, server)
	for _, warning := range warnings {
		cfg.Log.Warn(warning.found+"; "+warning.fix, warning.label, warning.subject)
	}
	return err
}

// ruleWarning is about one filter rule, entry of exclude_columns or column. label says which of these the subject is.
// kind is [binlog.Problem.Kind].
type ruleWarning struct{ found, fix, label, subject, kind string }

// serverObject is a database, a table or a column. A database has no table name, and a table no column name.
type serverObject struct {
	database, table, column string
	inPrimaryKey            bool
}

// serverObjectQueries list every serverObject that the account can see. The slowest query comes last.
var serverObjectQueries = []string{
	"SELECT schema_name, '', '', FALSE FROM information_schema.schemata",
	"SELECT table_schema, table_name, '', FALSE FROM information_schema.tables",
	"SELECT table_schema, table_name, column_name, column_key = 'PRI' FROM information_schema.columns",
}

// findUnmatchedRules names each filter rule and each entry of exclude_columns that matches nothing on the server,
// since a misspelt one lets out the data that it was meant to keep in. It is only a warning,
// because the safe moment to exclude a table or a column is before it is created.
func findUnmatchedRules(ctx context.Context, cfg *Config, server *binlog.Server) (warnings []ruleWarning, err error) {
	exclusions, err := filter.ParseExclusions(cfg.ExcludeColumns)
	if err != nil {
		return nil, err
	}
	unmatchedRules := cfg.Filter.Entries()
	matchedExclusions := map[string]bool{}

	visit := func(result *sqlrows.Result) error {
		var object serverObject
		if err := result.Scan(&object.database, &object.table, &object.column, &object.inPrimaryKey); err != nil {
			return err
		}
		unmatchedRules = slices.DeleteFunc(unmatchedRules, func(rule filter.Rule) bool {
			return rule.Names(object.database, object.table, object.column)
		})
		if object.column == "" {
			return nil
		}
		for _, exclusion := range exclusions {
			// The error of a regex that times out is not lost: it stops the stream at the table's first row.
			matches, _ := exclusion.Matches(object.database, object.table, object.column)
			if !matches {
				continue
			}
			matchedExclusions[exclusion.String()] = true
			if object.inPrimaryKey && cfg.captures(object.database, object.table) {
				warnings = append(warnings, ruleWarning{
					found: "an excluded column is part of a primary key, so its values stay in the messages' keys",
					fix:   "use a hash rule in --columns", kind: "excluded columns stay in the messages' keys",
					label: "column", subject: object.database + "." + object.table + "." + object.column,
				})
			}
		}
		return nil
	}
	for _, query := range serverObjectQueries {
		if len(unmatchedRules) == 0 && len(exclusions) == 0 {
			break
		}
		if err := sqlrows.Each(ctx, server.DB, query, nil, visit); err != nil {
			return nil, err
		}
	}

	for _, rule := range unmatchedRules {
		warnings = append(warnings, ruleWarning{
			found: "a filter rule matches nothing that this account can see", fix: "check its spelling and letter case",
			label: "rule", subject: rule.String(), kind: "filter rules match nothing",
		})
	}
	for _, exclusion := range exclusions {
		if !matchedExclusions[exclusion.String()] {
			warnings = append(warnings, ruleWarning{
				found: "an entry of exclude_columns matches no column that this account can see", fix: "check its spelling",
				label: "entry", subject: exclusion.String(), kind: "entries of exclude_columns match nothing",
			})
		}
	}
	return warnings, nil
}
