package binlog

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"heaviside/internal/sqlrows"
	"heaviside/internal/sqltext"
)

// SHOW BINLOG EVENTS reads the binlog over a connection that is already open. These limit how many events it may list.
const (
	// maxEventsToAvoidLogin applies when listing only saves the cost of a new connection.
	maxEventsToAvoidLogin = 1000
	// maxEventsWithoutLogin applies when the server has refused a new connection, so that listing is the only way.
	maxEventsWithoutLogin = 100_000
)

// listStatements returns the statements, other than row writes, between two points on this server.
// It reports false if it cannot list them all within maxEvents events.
//
// It uses SHOW BINLOG EVENTS, which needs no new login but shows none of a session's settings. So each
// statement has only SQL, Database and End, and End is only some point inside the statement's transaction.
func (s *Server) listStatements(ctx context.Context, from, to Point, maxEvents int) ([]Statement, bool) {
	const offsetColumn, typeColumn, infoColumn = 1, 2, 5
	var statements []Statement
	at := Point{Server: s.ID, File: from.File, Offset: from.Offset}
	for at.Compare(to) < 0 {
		if maxEvents <= 0 || strings.ContainsAny(at.File, `'\`) { // the file's name goes into the query unescaped
			return nil, false
		}
		events, err := sqlrows.AllText(ctx, s.DB, fmt.Sprintf("SHOW BINLOG EVENTS IN '%s' FROM %d LIMIT %d", at.File, at.Offset, maxEvents))
		if err != nil || len(events) == 0 {
			return nil, false
		}
		for _, cells := range events {
			at.Offset, err = strconv.ParseUint(cells[offsetColumn], 10, 64)
			if err != nil {
				return nil, false
			}
			if at.Compare(to) >= 0 {
				return statements, true
			}
			if !strings.HasPrefix(cells[typeColumn], "Query") {
				continue
			}
			if statement := parseListedStatement(cells[infoColumn], at); !isControlOrWrite(statement) {
				statements = append(statements, statement)
			}
		}
		maxEvents -= len(events)
		last := events[len(events)-1]
		if last[typeColumn] != "Rotate" {
			// The list has ended, either at the limit or at the end of a file that no other follows.
			return statements, maxEvents > 0 && at.File == to.File
		}
		at.File, _, _ = strings.Cut(last[infoColumn], ";pos=")
		at.Offset = firstOffset
	}
	return statements, true
}

// parseListedStatement reads a QUERY event's Info column: "use `database`; text", or only the text.
func parseListedStatement(info string, at Point) Statement {
	rest, ok := strings.CutPrefix(info, "use ")
	if !ok || rest == "" {
		return Statement{SQL: info, End: at}
	}
	nameSize := sqltext.QuotedNameLength(rest)
	database, _ := splitWords(rest[:nameSize], sqltext.ModeANSIQuotes).table("")
	return Statement{Database: database.Table, SQL: strings.TrimPrefix(rest[nameSize:], "; "), End: at}
}

// isControlOrWrite reports whether a stream would leave a statement out of [Tx.Statements].
func isControlOrWrite(statement Statement) bool {
	sql := statement.words()
	if sql.is("BEGIN", "COMMIT", "ROLLBACK", "SAVEPOINT", "XA") {
		return true
	}
	_, isWrite := statement.writes(sql)
	return isWrite && !sql.is("CREATE")
}

// onlyWritesBetween reports whether SHOW BINLOG EVENTS proves that nothing but row writes lies between two points.
func (s *Server) onlyWritesBetween(ctx context.Context, from, to Point, maxEvents int) bool {
	if from.Server != to.Server {
		return false
	}
	statements, ok := s.listStatements(ctx, from, to, maxEvents)
	return ok && len(statements) == 0
}

// listDDL finds the DDL between two points while the server refuses the login that [Server.Scan] needs.
// It reports false if the meaning of any of that DDL depends on its session's sql_mode or character set.
func (s *Server) listDDL(ctx context.Context, from, to Point) ([]ddl, bool) {
	statements, ok := s.listStatements(ctx, from, to, maxEventsWithoutLogin)
	if !ok {
		return nil, false
	}
	var found []ddl
	for _, statement := range statements {
		change, isDDL := s.parseDDL(statement)
		if !isDDL || s.onlyAltersQuotedTable(statement, change) {
			continue
		}
		if slices.ContainsFunc(statement.words(), isGarbled) || s.dependsOnSQLMode(statement, change) {
			return nil, false
		}
		if s.MariaDB { // any routine's body may be in Oracle's syntax, so assume that it is
			statement.SQLMode = sqltext.ModeOracle
			change, _ = s.parseDDL(statement)
		}
		found = append(found, change)
	}
	return found, true
}

// onlyAltersQuotedTable reports whether a statement, which parses to change, is unreadable only because its names are
// in double quotes, and in fact creates, drops and renames nothing.
func (s *Server) onlyAltersQuotedTable(statement Statement, change ddl) bool {
	if !change.unreadable {
		return false
	}
	statement.SQLMode = sqltext.ModeANSIQuotes
	_, isDDL := s.parseDDL(statement)
	return !isDDL
}

// isGarbled reports whether a listed word may have been written in another character set than UTF-8.
func isGarbled(listed word) bool {
	return !utf8.ValidString(listed.text) || strings.Contains(listed.text, "?")
}

// dependsOnSQLMode reports whether a statement, which parses to change, would parse differently under other rules for quotes.
func (s *Server) dependsOnSQLMode(statement Statement, change ddl) bool {
	modes := []uint64{
		sqltext.ModeANSIQuotes,
		sqltext.ModeNoBackslashEscapes,
		sqltext.ModeANSIQuotes | sqltext.ModeNoBackslashEscapes,
		sqltext.ModeANSIQuotes | sqltext.ModeMSSQL,
	}
	for _, mode := range modes {
		statement.SQLMode = mode
		if other, _ := s.parseDDL(statement); !reflect.DeepEqual(change, other) {
			return true
		}
	}
	return false
}
