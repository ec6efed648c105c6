package binlog

import "slices"

// This file finds the tables that a statement writes and reads, and the routines that it calls. The stream needs them
// when a write was logged as a statement and not as rows, to decide whether a captured table may have changed.
// The reading errs towards finding too much: a table that is wrongly blamed stops the stream with an error,
// whereas one that is missed would lose changes in silence.

// ops is a set of [Op] values.
type ops byte

const (
	inserts ops = 1 << Insert
	updates ops = 1 << Update
	deletes ops = 1 << Delete
)

// write is the kinds of change that a statement may make to one table or view.
type write struct {
	table TableName
	ops   ops
}

// call is a use of what may be a stored routine.
type call struct {
	routine object
	// bare says that the call names no database, so it may be to one of the server's built-in functions.
	bare bool
}

// effects is what the text of a statement, or of the body of a view, trigger or routine, says that it does.
// It does not include what the triggers, views and routines that it uses do in turn.
type effects struct {
	writes []write
	reads  []TableName
	calls  []call
	// unclear says that the text may also write in ways that were not understood.
	unclear bool
}

// modifiers are the keywords that may stand between a write's verb and its table.
var modifiers = []string{"LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED", "QUICK", "IGNORE", "INTO"}

// effects reads one statement, or several with semicolons between them. Unqualified names are in database.
// It looks for keywords at every depth, so it needs no grammar for subqueries or for a routine's control flow.
func (w words) effects(database string) effects {
	var found effects
	for i := 0; i < len(w); i++ {
		here := w[i:]
		previous := w[max(i-1, 0):i]
		if here.is("UPDATE", "DELETE", "REPLACE") && previous.is("KEY", "ON", "OR") {
			continue // the verb is part of a clause: ON DUPLICATE KEY UPDATE, ON DELETE, OR REPLACE
		}
		switch {
		case here.is("INSERT", "REPLACE") && !here[1:].is("("): // with a parenthesis, both are string functions
			rest := found.readInsert(here, database)
			// Go on after the table's name, which its list of columns would make look like a call.
			i = len(w) - len(rest) - 1
		case here.is("UPDATE"):
			isUpdate := found.readUpdate(here, database)
			if !isUpdate && !previous.is("FOR") { // SELECT … FOR UPDATE only locks
				found.unclear = true
			}
		case here.is("DELETE"):
			found.readDelete(here, database)
		case here.is("FROM"):
			sources, _ := here[1:].references(database)
			found.reads = append(found.reads, sources.tables()...)
		case here.is("TABLE"):
			source, _ := here[1:].table(database)
			found.reads = append(found.reads, source)
		case here.is("CALL"):
			name, _ := here[1:].table(database)
			found.calls = append(found.calls, call{routine: object{procedureKind, name}})
		case here.isName() && !previous.is("@", "CALL", "AS", "WITH", "RECURSIVE"):
			found.readFunctionCall(here, previous, database)
		}
	}
	return found
}

// addWrites records a write to each of the tables. No table, or one whose name could not be read, makes the effects unclear.
func (e *effects) addWrites(what ops, tables ...TableName) {
	if len(tables) == 0 || slices.Contains(tables, TableName{}) {
		e.unclear = true
	}
	for _, table := range tables {
		added := write{table, what}
		if table.Table != "" && !slices.Contains(e.writes, added) {
			e.writes = append(e.writes, added)
		}
	}
}

// readFunctionCall records a call if the words start with a name and a parenthesis.
func (e *effects) readFunctionCall(here, previous words, database string) {
	name, rest := here.table(database)
	bare := !here[1:].is(".")
	endsQualifiedName := bare && previous.is(".") // the whole name was read at its first part
	if !rest.is("(") || endsQualifiedName {
		return
	}
	added := call{routine: object{functionKind, name}, bare: bare}
	if !slices.Contains(e.calls, added) {
		e.calls = append(e.calls, added)
	}
}

// readInsert records the write of an INSERT or a REPLACE, and returns what follows the table's name.
func (e *effects) readInsert(statement words, database string) words {
	what := inserts
	switch {
	case statement.is("REPLACE"):
		what |= deletes
	case len(statement.before(";").from("UPDATE")) > 0: // ON DUPLICATE KEY UPDATE
		what |= updates
	}
	table, rest := statement[1:].skip(modifiers...).table(database)
	e.addWrites(what, table)
	return rest
}

// readUpdate records a write to each table that has a column assigned. An unqualified column could be in any of
// the joined tables. It reports false, and records nothing, if the words are not of the form UPDATE tables SET.
func (e *effects) readUpdate(statement words, database string) bool {
	joined, rest := statement[1:].skip(modifiers...).references(database)
	if !rest.is("SET") {
		return false
	}
	e.reads = append(e.reads, joined.tables()...)
	for _, assignment := range rest[1:].before(";").clauses() {
		column := assignment.before("=", ":")
		if len(column) == len(assignment) {
			continue // with no = or :=, it is a term of ORDER BY
		}
		qualifier := column[:max(len(column)-2, 0)] // without the dot and the column's own name
		e.addWrites(updates, joined.named(qualifier)...)
	}
	return true
}

// readDelete records the writes of DELETE FROM t, DELETE t FROM joined, or DELETE FROM t USING joined.
func (e *effects) readDelete(statement words, database string) {
	rest := statement[1:].before(";").skip(modifiers...)
	// In MariaDB's DELETE HISTORY FROM t, HISTORY is a keyword. With a join it is a table's name.
	if rest.is("HISTORY") && rest.after(1).is("FROM") && len(rest.from("JOIN")) == 0 {
		rest = rest[1:]
	}
	joinKeyword := "FROM"
	if rest.is("FROM") {
		rest = rest[1:]
		joinKeyword = "USING"
	}
	targets := rest.before(joinKeyword, "WHERE", "ORDER", "RETURNING")
	rest = rest[len(targets):]
	if !rest.is(joinKeyword) {
		table, _ := targets.table(database)
		e.addWrites(deletes, table)
		return
	}
	joined, _ := rest[1:].references(database)
	e.reads = append(e.reads, joined.tables()...)
	for _, target := range targets.clauses() {
		e.addWrites(deletes, joined.named(target)...)
	}
}

// rowWrite is a statement that writes rows, as logged under binlog_format=STATEMENT.
type rowWrite struct {
	effects
	// created is the table of a CREATE TABLE … SELECT. It is not among the writes, since it is too new to have triggers.
	created TableName
}

// writes reports whether the statement writes rows, and how. all is the statement's words.
// A SELECT, DO or CALL counts, since a server logs one only if a routine that it called wrote something.
func (s Statement) writes(all words) (rowWrite, bool) {
	// Unlike ANALYZE TABLE, MariaDB's ANALYZE of a statement runs the statement.
	if all.is("ANALYZE") && !all.after(1).skip("NO_WRITE_TO_BINLOG", "LOCAL").is("TABLE", "TABLES") {
		all = all.from("INSERT", "REPLACE", "UPDATE", "DELETE", "SELECT")
	}
	switch {
	case all.is("INSERT", "REPLACE", "UPDATE", "DELETE", "WITH", "SELECT", "DO", "CALL"):
		return rowWrite{effects: all.effects(s.Database)}, true
	case all.is("LOAD"):
		table, rest := all.from("TABLE").after(1).table(s.Database)
		load := rowWrite{effects: rest.from("=").effects(s.Database)} // its SET clause may call functions
		load.addWrites(inserts|deletes, table)
		return load, true
	case all.is("CREATE"):
		return s.createWrites(all.after(1).skip("OR", "REPLACE"))
	default:
		return rowWrite{}, false
	}
}

// createWrites reports whether a CREATE statement fills a table from a query. It takes the words after CREATE [OR REPLACE].
func (s Statement) createWrites(create words) (rowWrite, bool) {
	temporary := create.is("TEMPORARY")
	create = create.skip("TEMPORARY")
	if !create.is("TABLE") {
		return rowWrite{}, false
	}
	table, rest := create.after(1).skip("IF", "NOT", "EXISTS").table(s.Database)
	if temporary {
		table = TableName{}
	}
	for {
		rest = rest.from("SELECT", "TABLE", "VALUES")
		if len(rest) == 0 {
			return rowWrite{}, false
		}
		boundsPartition := rest.is("VALUES") && rest[1:].is("LESS", "IN")
		if !boundsPartition {
			return rowWrite{effects: rest.effects(s.Database), created: table}, true
		}
		rest = rest[1:]
	}
}
