package tailer

import (
	"context"
	"fmt"
	"strings"

	"heaviside/binlog"
	"heaviside/binlog/catalog"
	"heaviside/internal/retry"
	"heaviside/services/tailer/internal/columns"
	"heaviside/services/tailer/sink"
)

// maxListedFaults is how many faults of the column rules an error lists.
const maxListedFaults = 10

// CheckRules compares the filter, exclude_columns and the column rules with a server's tables, and changes nothing.
// A tailer would refuse to start for a fault.
func CheckRules(ctx context.Context, cfg *Config, server *binlog.Server) (faults, warnings []binlog.Problem, err error) {
	if cfg.hasColumnRules() {
		stored, _, err := readStored(ctx, cfg)
		if err != nil {
			return nil, nil, fmt.Errorf("read the stored position, to check the column rules: %w", err)
		}
		faults, warnings, err = checkColumnRules(ctx, cfg, server, stored)
		if err != nil {
			return nil, nil, err
		}
	}
	unmatched, err := findUnmatchedRules(ctx, cfg, server)
	for _, warning := range unmatched {
		warnings = append(warnings, binlog.Problem{
			Found: warning.found + ": " + warning.subject, Fix: warning.fix, Kind: warning.kind, Subject: warning.subject,
		})
	}
	return faults, warnings, err
}

func checkColumnRules(
	ctx context.Context, cfg *Config, server *binlog.Server, stored sink.State,
) (faults, warnings []binlog.Problem, err error) {
	columnsConfig, err := cfg.columnsConfig(server)
	if err != nil {
		return nil, nil, err
	}
	last, err := readCheckpoint(stored)
	if err != nil {
		return nil, nil, err
	}
	if last == nil {
		last = new(checkpoint)
	}
	tables, err := columns.ReadServerTables(ctx, server.DB)
	if err != nil {
		return nil, nil, fmt.Errorf("list the columns, to check the column rules: %w", err)
	}
	return columns.Check(columnsConfig, last.columnRuleState, catalog.StoredDefinitions(schemaRecords(stored)), tables)
}

// requireColumnRules fails if the column rules do not fit the server's tables.
func requireColumnRules(ctx context.Context, cfg *Config, server *binlog.Server, stored sink.State) error {
	faults, warnings, err := checkColumnRules(ctx, cfg, server, stored)
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		cfg.Log.Warn(warning.String())
	}
	return refusalOf(cfg, faults)
}

// refusalOf returns the error for the faults of the column rules, or nil if there are none.
func refusalOf(cfg *Config, faults []binlog.Problem) error {
	if len(faults) == 0 {
		return nil
	}
	var lines []string
	for _, fault := range faults[:min(len(faults), maxListedFaults)] {
		lines = append(lines, fault.String())
	}
	if len(faults) > maxListedFaults {
		lines = append(lines, fmt.Sprintf("and %d more", len(faults)-maxListedFaults))
	}
	subject := "--columns does"
	if len(cfg.connectorColumnRules()) > 0 {
		subject = "the rules for columns do"
	}
	return retry.Stopf("%s not fit the server's tables:\n  %s", subject, strings.Join(lines, "\n  "))
}
