package tailer

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"heaviside/binlog"
	"heaviside/binlog/catalog"
	"heaviside/binlog/filter"
)

const resyncAdvice = "run `heaviside resync` with this tailer's options and start it again (or start it once with --resync): " +
	"the tailer then goes on from the end of the binlog and sends each snapshot table again (other tables need `heaviside snapshot`)"

// withAdvice adds to a fault the flags that get past it. The binlog packages name no flags, and report typed faults instead.
func withAdvice(err error, cfg *Config) error {
	if fault, ok := errors.AsType[*catalog.Error](err); ok {
		return fmt.Errorf("%w; %s", err, unknownDefinitionAdvice(fault))
	}
	if fault, ok := errors.AsType[*binlog.Error](err); ok && fault.Kind != binlog.Setup {
		return withStreamAdvice(err, fault, cfg)
	}
	return withSetupAdvice(err)
}

// withSetupAdvice names the flag behind a fault of the kind [binlog.Setup]. It returns any other error unchanged.
func withSetupAdvice(err error) error {
	switch {
	case errors.Is(err, catalog.ErrStoredSchema):
		return fmt.Errorf("%w; --recapture_schema replaces the stored schema", err)
	case errors.Is(err, binlog.ErrClientCertificate):
		return fmt.Errorf("%w. The certificate is the file that ssl_cert names", err)
	case errors.Is(err, binlog.ErrSpill):
		return fmt.Errorf("%w; free some room, or name another folder with --spill_dir", err)
	default:
		return err
	}
}

// withStreamAdvice is for a binlog that cannot be followed. Since --resync loses changes, it is advised only where nothing else would do.
func withStreamAdvice(err error, fault *binlog.Error, cfg *Config) error {
	switch {
	case len(fault.Tables) > 0:
		return fmt.Errorf("%w. %s", err, filterAdvice(fault.Tables, cfg))
	case len(fault.Doubtful) > 0 || len(fault.Grants) > 0:
		return fmt.Errorf("%w. To go on, %s", err, untracedWriteAdvice(fault))
	case fault.Remedy != "":
		return err // its text has the remedy
	case fault.Kind == binlog.Foreign:
		return fmt.Errorf("the position stored for client_id %q is not this server's: %w. "+
			"If this is a second tailer, give it its own --client_id. If the server was replaced, %s", cfg.ClientID, err, resyncAdvice)
	default:
		return fmt.Errorf("%w. To go on without the changes in between, %s", err, resyncAdvice)
	}
}

// unknownDefinitionAdvice says how to get past rows whose table's definition is not known.
func unknownDefinitionAdvice(fault *catalog.Error) string {
	var advice string
	switch fault.Remedy {
	case catalog.RemedyRecapture:
		advice = "today's definition fits the rows' types, so if its names, labels, signedness and character sets " +
			"held for them too, start once with --recapture_schema, which loses nothing"
	case catalog.RemedyGrant:
		advice = fmt.Sprintf("this account cannot see all of the table, so GRANT SELECT ON %s to it, which loses nothing, "+
			"or leave the table out with --filter", binlog.TableName(fault.Table).SQL())
	case catalog.RemedyExclude:
		advice = fmt.Sprintf("add '%s' to --filter until the stream has caught up, then take it out and bootstrap the table; "+
			"that loses this table's changes in between, and nothing of any other", filter.ExcludeRule(fault.Table.Database, fault.Table.Table))
		if !fault.Named {
			advice = "today's definition does not fit the rows either, so " + advice
		}
	}
	if !fault.Named {
		advice += "; rows logged under binlog_row_metadata=FULL never meet this"
	}
	return advice
}

// untracedWriteAdvice says how to get past a statement-format write that could not be traced.
// The remedy that asks for least comes first.
func untracedWriteAdvice(fault *binlog.Error) string {
	var rules, remedies []string
	for _, table := range fault.Doubtful {
		rules = append(rules, filter.BlacklistRule(table.Database, table.Table))
	}
	if len(rules) > 0 {
		remedies = append(remedies, fmt.Sprintf("add this to the end of --filter: '%s'. Such writes are then not traced, "+
			"which loses nothing if no trigger, view or function behind them writes to a captured table", strings.Join(rules, ", ")))
	}
	for i, grant := range fault.Grants {
		effect := "so that the write can be traced"
		switch {
		case i < len(fault.Grants)-1: // the grants before the last one are on performance_schema
			effect = "which only lets the account read, and is enough if no trigger of that database is in use"
		case strings.Contains(grant, "TRIGGER ON "):
			effect += ", though the account can then create triggers too"
		}
		remedies = append(remedies, "run "+grant+" and start again, "+effect)
	}
	return strings.Join(remedies, ". Or ")
}

// filterAdvice says how to get past a fault by leaving its tables out.
func filterAdvice(tables []binlog.TableName, cfg *Config) string {
	var rules []string
	for _, table := range tables {
		rules = append(rules, filter.ExcludeRule(table.Database, table.Table))
	}
	advice := fmt.Sprintf("To go on with no loss to any other table, add this to the end of --filter: '%s'", strings.Join(rules, ", "))
	if slices.ContainsFunc(tables, func(table binlog.TableName) bool { return slices.Contains(cfg.namedSnapshots(), table) }) {
		return advice + ", and take the table out of --snapshot. Once the tailer has caught up, undo both, and the table is sent again"
	}
	command := "bootstrap"
	if cfg.Bootstrapper == BootstrapNone {
		command = "snapshot"
	}
	return advice + ". If you need the table, remove the rule once the tailer has caught up, and send its rows with `heaviside " + command + "`"
}
