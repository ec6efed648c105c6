package binlog

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"heaviside/internal/infoschema"
)

// statementWrite is a write to rows that the server logged as SQL text, as it does under binlog_format=STATEMENT.
//
// The rows that such a write changed are not in the binlog. Stopping at every one would make the stream useless beside
// tools such as pt-table-checksum, and skipping them would lose changes silently. So the stream traces each one
// (see writeTrace), and stops only if it may have changed a captured table.
type statementWrite struct {
	// rowWrite is what the text itself writes, reads and calls.
	rowWrite
	query     queryEvent
	statement Statement
	sql       words
}

// anyTable is a name that no table has. Passing it to [Options.Captured] shows whether a database's tables are captured by default.
const anyTable = "\x00"

// writeMatters reports whether a statement-format write to a table must stop the stream. That is so for a
// captured table, with one exception. Servers, and hosts such as Amazon RDS, write to the system schemas in statement
// format every few minutes. So a table there counts only if the caller has asked for it by name.
func (s *Stream) writeMatters(table TableName) bool {
	table = s.server.Name(table)
	if infoschema.IsSystemSchema(table.Database) && !slices.Contains(s.opts.Required, table) && s.opts.Captured(table.Database, anyTable) {
		return false
	}
	return s.opts.Captured(table.Database, table.Table)
}

func (s *Stream) missWrite(table TableName) {
	if s.opts.MissedWrite != nil {
		s.opts.MissedWrite(s.server.Name(table))
	}
}

func (s *Stream) isUntraced(table TableName) bool {
	return s.opts.Untraced != nil && s.opts.Untraced(table.Database, table.Table)
}

// checkWrite returns an error if a write that was logged as a statement may have changed a captured table.
func (s *Stream) checkWrite(e *event, logged statementWrite) error {
	if s.definitions == nil {
		s.definitions = newDefinitionCache(s)
	}
	usedDatabases, listed := logged.query.usedDatabases()
	trace := &writeTrace{
		definitionCache:      s.definitions,
		ranAt:                logged.statement.Time,
		usesTemporaryTable:   logged.statement.ThreadSpecific,
		mayInvolveForeignKey: !listed,
		visited:              map[traceStep]bool{},
	}
	// targets are the tables that the text itself writes to.
	var targets []TableName
	for _, target := range logged.writes {
		targets = append(targets, s.server.Name(target.table))
	}
	if logged.created != (TableName{}) {
		created := s.server.Name(logged.created)
		targets = append(targets, created)
		trace.reach(created, directly)
	}

	// If MySQL has listed the databases that the write used, and none has a captured table, there is nothing to trace.
	atRisk, err := s.databasesWithCapturedTables(usedDatabases)
	if err != nil {
		return err
	}
	if listed && len(atRisk) == 0 && !slices.ContainsFunc(targets, s.writeMatters) {
		for _, database := range usedDatabases {
			s.missWrite(TableName{Database: database})
		}
		return nil
	}

	if len(targets) == 1 && trace.isPerconaToolkitWrite(targets[0], logged.sql) {
		trace.perconaTable = targets[0]
	}
	trace.follow(logged.effects, directly)
	for _, database := range atRisk {
		if !logged.sql.mentions(database) && database != logged.statement.Database {
			trace.requireVisited(database)
		}
	}
	if trace.err != nil {
		return fmt.Errorf("at %s: trace a write that was logged as a statement: %w", fileOffset(s.file(), e.offset), trace.err)
	}

	// An incomplete trace is no reason to stop if the caller has exempted everything that the write names.
	exemptible := s.exemptibleNames(targets, logged.calls)
	notExempted := slices.DeleteFunc(slices.Clone(exemptible), s.isUntraced)
	if len(exemptible) > 0 && len(notExempted) == 0 {
		trace.unknown = nil
	}
	if len(trace.reached) == 0 && trace.unknown == nil {
		return nil
	}
	return s.writeError(e, s.describeWrite(logged.sql, targets), trace, notExempted)
}

// exemptibleNames returns the names that [Options.Untraced] must accept in order to exempt a write.
// They are its tables or, if it names none, its stored functions.
func (s *Stream) exemptibleNames(targets []TableName, calls []call) []TableName {
	if len(targets) > 0 {
		return slices.Compact(slices.Clone(targets))
	}
	var functions []TableName
	for _, called := range calls {
		if !called.bare {
			functions = append(functions, s.server.Name(called.routine.name))
		}
	}
	return slices.Compact(functions)
}

// databasesWithCapturedTables returns those of the databases that may hold a captured table.
func (s *Stream) databasesWithCapturedTables(databases []string) ([]string, error) {
	var found []string
	for _, database := range databases {
		mayHold, err := s.definitions.mayHoldCapturedTable(database)
		if err != nil {
			return nil, err
		}
		if mayHold {
			found = append(found, database)
		}
	}
	return found, nil
}

// describeWrite returns the start of an error message. It leaves the statement's text out, since that holds users' data.
func (s *Stream) describeWrite(sql words, targets []TableName) string {
	text := "a write (" + strings.ToUpper(sql[0].text) + ")"
	if len(targets) > 0 {
		text += " to " + listNames(targets)
	}
	text += " was logged as a statement, since its session did not have binlog_format=ROW"
	if s.server.MariaDB {
		text += " or since it changed a table that is system-versioned by transaction id (its row start and end are BIGINT UNSIGNED), " +
			"which MariaDB never logs as rows"
	}
	return text
}

// writeError returns the error for a write whose trace has reached a captured table, or is incomplete.
func (s *Stream) writeError(e *event, description string, trace *writeTrace, notExempted []TableName) error {
	result := &Error{Kind: Gap, At: fileOffset(s.file(), e.offset), Tables: trace.reached}
	switch {
	case trace.route != directly:
		result.Cause = fmt.Errorf("%s; it goes through %s, so the changes to %s are unknown", description, trace.route, listNames(trace.reached))
	case len(trace.reached) > 0:
		result.Cause = fmt.Errorf("%s, so the changes to %s are unknown", description, listNames(trace.reached))
	default:
		result.Doubtful = notExempted
		result.Cause = fmt.Errorf("%s; it may have changed a captured table, because %s", description, trace.unknown.reason)
	}
	unknown := trace.unknown
	if unknown == nil || unknown.grant == "" {
		return result
	}

	account, err := s.server.currentAccount(s.Context())
	if err != nil {
		return err
	}
	grantSQL := func(privileges string) string { return fmt.Sprintf("GRANT %s TO %s;", privileges, account) }
	if len(trace.reached) > 0 {
		result.Cause = fmt.Errorf("%w (showing that it changed no other table may take %s)", result.Cause, grantSQL(unknown.grant))
		return result
	}
	if unknown.readOnlyGrant != "" {
		result.Grants = append(result.Grants, grantSQL(unknown.readOnlyGrant))
	}
	result.Grants = append(result.Grants, grantSQL(unknown.grant))
	return result
}

// listNames joins the distinct names with commas.
func listNames(tables []TableName) string {
	var names []string
	for _, table := range tables {
		if !slices.Contains(names, table.String()) {
			names = append(names, table.String())
		}
	}
	return strings.Join(names, ", ")
}

// emptiesMemoryTable reports whether a statement is the DELETE that the server itself logs for a MEMORY table after a restart.
func (s *Stream) emptiesMemoryTable(query queryEvent, sql words) bool {
	if !sql.is("DELETE") {
		return false
	}
	table, _ := sql.after(2).table("")
	comment, ok := bytes.CutPrefix(query.text, []byte("DELETE FROM "+table.SQL()))
	if !ok {
		return false
	}
	if len(comment) == 0 {
		// MySQL 5.7 may add no comment. But it lists the databases for every DELETE that a user sends.
		return !s.server.MariaDB && query.statusVariable(statusDatabases) == nil
	}
	return bytes.HasPrefix(comment, []byte(" /* generated by server"))
}
