package binlog

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// How many events are listed to save a login, and how many once the login has been refused.
const (
	fewEvents  = 1000
	manyEvents = 100_000
)

// listStatements returns the statements, other than row writes, between two points on this server. It uses
// SHOW BINLOG EVENTS, which needs no new login and shows none of a session's settings. End is only
// somewhere in a statement's transaction. It reports false if it cannot list them all within maxEvents.
func (s *Server) listStatements(ctx context.Context, from, to Point, maxEvents int) (statements []Statement, ok bool) {
	const offsetColumn, typeColumn, infoColumn = 1, 2, 5
	at := Point{Server: s.ID, File: from.File, Offset: from.Offset}
	for at.Compare(to) < 0 {
		if maxEvents <= 0 || strings.ContainsAny(at.File, `'\`) {
			return nil, false
		}
		events, err := query(ctx, s.DB, fmt.Sprintf("SHOW BINLOG EVENTS IN '%s' FROM %d LIMIT %d", at.File, at.Offset, maxEvents))
		if err != nil || len(events) == 0 {
			return nil, false
		}
		for _, e := range events {
			if at.Offset, err = strconv.ParseUint(e[offsetColumn], 10, 64); err != nil {
				return nil, false
			}
			if at.Compare(to) >= 0 {
				return statements, true
			}
			if !strings.HasPrefix(e[typeColumn], "Query") {
				continue
			}
			if st := listedStatement(e[infoColumn], at); !st.isControlOrWrite() {
				statements = append(statements, st)
			}
		}
		maxEvents -= len(events)
		last := events[len(events)-1]
		if last[typeColumn] != "Rotate" {
			return statements, maxEvents > 0 && at.File == to.File
		}
		at.File, _, _ = strings.Cut(last[infoColumn], ";pos=")
		at.Offset = firstOffset
	}
	return statements, true
}

// listedStatement reads "use `database`; text", of which the first part may be missing.
func listedStatement(info string, at Point) Statement {
	rest, ok := strings.CutPrefix(info, "use ")
	if !ok || rest == "" {
		return Statement{SQL: info, End: at}
	}
	size := quotedSize(rest, false)
	database, _ := splitWords(rest[:size], modeANSIQuotes).table("")
	return Statement{Database: database.Table, SQL: strings.TrimPrefix(rest[size:], "; "), End: at}
}

func (st Statement) isControlOrWrite() bool {
	w := st.words()
	_, writes := st.writes(w)
	return w.is("BEGIN", "COMMIT", "ROLLBACK", "SAVEPOINT", "XA") || writes && !w.is("CREATE")
}

// onlyWritesBetween reports whether a listing shows nothing but row writes between two points.
func (s *Server) onlyWritesBetween(ctx context.Context, from, to Point, maxEvents int) bool {
	if from.Server != to.Server {
		return false
	}
	statements, ok := s.listStatements(ctx, from, to, maxEvents)
	return ok && len(statements) == 0
}

// listDDL stands in for a scan while the server refuses logins. It reports false
// if what some DDL does depends on its session's sql_mode or character set.
func (s *Server) listDDL(ctx context.Context, from, to Point) (found []ddl, ok bool) {
	statements, ok := s.listStatements(ctx, from, to, manyEvents)
	if !ok {
		return nil, false
	}
	garbled := func(w word) bool { return !utf8.ValidString(w.text) || strings.Contains(w.text, "?") }
	for _, st := range statements {
		d, isDDL := s.parseDDL(st)
		if !isDDL {
			continue
		}
		if slices.ContainsFunc(st.words(), garbled) {
			return nil, false
		}
		for _, mode := range []uint64{modeANSIQuotes, modeNoBackslashEscapes, modeANSIQuotes | modeNoBackslashEscapes} {
			st.SQLMode = mode
			if other, _ := s.parseDDL(st); !reflect.DeepEqual(d, other) {
				return nil, false
			}
		}
		if s.MariaDB { // any body may be in Oracle's syntax
			st.SQLMode = modeOracle
			d, _ = s.parseDDL(st)
		}
		found = append(found, d)
	}
	return found, true
}
