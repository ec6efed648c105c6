package binlog

import (
	"strings"

	"heaviside/internal/sqltext"
)

// handleQuery takes an event that holds SQL text: transaction control, DDL, or a write that was logged as a statement.
func (s *Stream) handleQuery(e *event) error {
	query, ok := parseQueryEvent(e)
	if !ok {
		return s.malformed(e)
	}
	pending := &s.pending
	if !pending.open {
		s.begin(e, gtid{})
	}
	if string(query.text) == "BEGIN" { // by far the most common, so it skips the lexer
		pending.endsWithCommit = true
		pending.opening = opening{offset: e.offset, time: e.time, threadID: query.threadID, hasThreadID: true}
		return nil
	}

	statement := s.statementOf(e, query)
	sql := statement.words()
	if sql.is("XA") {
		return s.handleXAStatement(e, query, sql)
	}
	if sql.is("COMMIT", "ROLLBACK", "SAVEPOINT") {
		return s.handleTransactionControl(e, sql)
	}

	parsed, isWrite := statement.writes(sql)
	if isWrite && s.emptiesMemoryTable(query, sql) {
		isWrite = false // it is emitted as a statement, like TRUNCATE
	}
	if isWrite && s.needsRowsOf(e) {
		if err := s.checkWrite(e, statementWrite{rowWrite: parsed, query: query, statement: statement, sql: sql}); err != nil {
			return err
		}
	}
	isEmitted := !isWrite || sql.is("CREATE") // CREATE TABLE … SELECT is both a write and DDL
	if isEmitted && !pending.uncommittedAlter {
		pending.statements = append(pending.statements, statement)
	}
	if pending.endsWithCommit {
		return nil
	}
	return s.commitPending(e)
}

// handleTransactionControl takes COMMIT, ROLLBACK, ROLLBACK TO and SAVEPOINT.
// The server writes the text of these itself, so their form is fixed.
func (s *Stream) handleTransactionControl(e *event, sql words) error {
	savepointName := sql[len(sql)-1].text
	switch {
	case sql.is("SAVEPOINT"):
		s.pending.setSavepoint(savepointName)
		return nil
	case sql.is("ROLLBACK") && sql.after(1).is("TO"):
		s.pending.rollBackTo(savepointName)
		return nil
	case sql.is("ROLLBACK"):
		s.pending.events.clear()
		return s.commitPending(e) // with no rows, which only moves the position
	default:
		return s.commitPending(e)
	}
}

// handleXAStatement takes XA START, XA END, XA COMMIT and XA ROLLBACK.
func (s *Stream) handleXAStatement(e *event, query queryEvent, sql words) error {
	// The server writes the transaction's id last, as X'…',X'…',N.
	text := string(query.text)
	id := text[strings.LastIndexByte(text, ' ')+1:]
	switch verb := sql.after(1); {
	case verb.is("COMMIT"):
		return s.commitXA(e, id)
	case verb.is("ROLLBACK"):
		return s.rollBackXA(e, id)
	case verb.is("START"): // MariaDB does not log it
		s.pending.opening = opening{offset: e.offset, time: e.time, threadID: query.threadID, hasThreadID: true}
	}
	s.pending.endsWithCommit = true
	s.pending.xaID = id
	return nil
}

// statementOf decodes a statement of the pending transaction. The event has the session's
// character set and sql_mode even if the server wrote the text, and they do not apply to such text.
func (s *Stream) statementOf(e *event, query queryEvent) Statement {
	fromClient := query.clientStatement(e)
	author, certain := s.server.authorOf(query.text, s.pending.endsWithCommit, fromClient.ThreadSpecific)
	if author == Client {
		return fromClient
	}
	fromServer := fromClient
	fromServer.Author = author
	fromServer.SQL = string(query.text)
	fromServer.ClientCharset = "utf8mb4"
	fromServer.ConnectionCharset = "utf8mb4"
	fromServer.SQLMode &^= sqltext.ModeNoBackslashEscapes
	if !certain {
		fromServer.Alternative = new(fromClient)
	}
	return fromServer
}
