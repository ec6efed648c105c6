package tailer

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"heaviside/binlog"
	"heaviside/binlog/maxwell"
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
	case fault.Remedy != "":
		return err
	case fault.Kind == binlog.Foreign:
		return fmt.Errorf("the position stored for client_id %q is not this server's: %w. If this is a second tailer, give it its own --client_id. If the server was replaced, %s",
			s.cfg.ClientID, err, resyncAdvice)
	default:
		return fmt.Errorf("%w. To go on without the changes in between, %s", err, resyncAdvice)
	}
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
