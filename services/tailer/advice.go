package tailer

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"heaviside/binlog"
	"heaviside/binlog/format/maxwell"
)

const resyncAdvice = "start with --resync: the tailer then goes on from the end of the binlog and sends each --snapshot table again " +
	"(other tables need `heaviside bootstrap`)"

// advise adds the remedy to a fault of the binlog, or applies it under --resync.
// Since --resync loses changes, it is advised only where nothing else would do.
func (s *Service) advise(err error) error {
	fault, ok := errors.AsType[*binlog.Error](err)
	switch {
	case !ok || fault.Kind == binlog.Setup:
		return err
	case s.cfg.Resync && s.resync == nil:
		s.resync = err
		return fmt.Errorf("%s; --resync is set, so going on from the end of the binlog", err.Error())
	case len(fault.Tables) > 0:
		return fmt.Errorf("%w. %s", err, s.filterAdvice(fault.Tables))
	case len(fault.Doubtful) > 0 || len(fault.Grants) > 0:
		return fmt.Errorf("%w. To go on, %s", err, doubtAdvice(fault))
	case fault.Remedy != "":
		return err
	case fault.Kind == binlog.Foreign:
		return fmt.Errorf("the position stored for client_id %q is not this server's: %w. If this is a second tailer, give it its own --client_id. If the server was replaced, %s",
			s.cfg.ClientID, err, resyncAdvice)
	default:
		return fmt.Errorf("%w. To go on without the changes in between, %s", err, resyncAdvice)
	}
}

// doubtAdvice says how to get past a write that could not be traced. The remedy that asks for least comes first.
func doubtAdvice(fault *binlog.Error) string {
	var rules, remedies []string
	for _, table := range fault.Doubtful {
		rules = append(rules, maxwell.BlacklistRule(table.Database, table.Table))
	}
	if len(rules) > 0 {
		remedies = append(remedies, fmt.Sprintf("add this to the end of --filter: '%s'. Such writes are then not traced, "+
			"which loses nothing if no trigger, view or function behind them writes to a captured table", strings.Join(rules, ", ")))
	}
	for i, grant := range fault.Grants {
		effect := "so that the write can be traced"
		switch {
		case i < len(fault.Grants)-1:
			effect = "which only lets the account read, and is enough if no trigger of that database is in use"
		case strings.Contains(grant, "TRIGGER ON "):
			effect += ", though the account can then create triggers too"
		}
		remedies = append(remedies, "run "+grant+" and start again, "+effect)
	}
	return strings.Join(remedies, ". Or ")
}

// filterAdvice says how to get past a fault by leaving its tables out.
func (s *Service) filterAdvice(tables []binlog.TableName) string {
	var rules []string
	for _, table := range tables {
		rules = append(rules, maxwell.ExcludeRule(table.Database, table.Table))
	}
	advice := fmt.Sprintf("To go on with no loss to any other table, add this to the end of --filter: '%s'", strings.Join(rules, ", "))
	if slices.ContainsFunc(tables, func(table binlog.TableName) bool { return slices.Contains(s.cfg.Snapshot, table) }) {
		return advice + ", and take the table out of --snapshot. Once the tailer has caught up, undo both, and the table is sent again"
	}
	return advice + ". If you need the table, remove the rule once the tailer has caught up, and send its rows with `heaviside bootstrap`"
}
