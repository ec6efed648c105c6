package binlog

import "slices"

// ops is a set of [Op] values.
type ops byte

const (
	inserts ops = 1 << Insert
	updates ops = 1 << Update
	deletes ops = 1 << Delete
)

type write struct {
	table TableName
	ops   ops
}

// call is a use of what may be a stored routine.
type call struct {
	routine object
	// bare says that no database is named, so it may be one of the server's own functions.
	bare bool
}

// effects is what a statement, or the body of a view, trigger or routine, says that it does.
type effects struct {
	writes []write
	reads  []TableName
	calls  []call
	// unclear says that it may also write in ways that are not understood.
	unclear bool
}

// modifiers may stand between a write's verb and its table.
var modifiers = []string{"LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED", "QUICK", "IGNORE", "INTO"}

// effects reads one statement, or several with semicolons between them.
func (w words) effects(database string) (e effects) {
	for i := 0; i < len(w); i++ {
		here, previous := w[i:], w[max(i-1, 0):i]
		switch {
		case here.is("UPDATE", "DELETE", "REPLACE") && previous.is("KEY", "ON", "OR"): // part of a clause
		case here.is("INSERT", "REPLACE") && !here[1:].is("("): // both are also functions
			i = len(w) - len(e.readInsert(here, database)) - 1 // so that a list of columns is not read as a call
		case here.is("UPDATE"):
			e.readUpdate(here, previous.is("FOR"), database)
		case here.is("DELETE"):
			e.readDelete(here, database)
		case here.is("FROM"):
			sources, _ := here[1:].references(database)
			e.reads = append(e.reads, sources.tables()...)
		case here.is("TABLE"):
			source, _ := here[1:].table(database)
			e.reads = append(e.reads, source)
		case here.is("CALL"):
			name, _ := here[1:].table(database)
			e.calls = append(e.calls, call{routine: object{procedureKind, name}})
		case here.isName() && !previous.is("@", "CALL", "AS", "WITH", "RECURSIVE"):
			name, rest := here.table(database)
			bare := !here[1:].is(".")
			if c := (call{object{functionKind, name}, bare}); rest.is("(") && (!bare || !previous.is(".")) && !slices.Contains(e.calls, c) {
				e.calls = append(e.calls, c)
			}
		}
	}
	return e
}

func (e *effects) addWrites(what ops, tables ...TableName) {
	e.unclear = e.unclear || len(tables) == 0 || slices.Contains(tables, TableName{})
	for _, table := range tables {
		if w := (write{table, what}); table.Table != "" && !slices.Contains(e.writes, w) {
			e.writes = append(e.writes, w)
		}
	}
}

// readInsert returns what follows the table's name.
func (e *effects) readInsert(w words, database string) words {
	what := inserts
	switch {
	case w.is("REPLACE"):
		what |= deletes
	case len(w.before(";").from("UPDATE")) > 0: // ON DUPLICATE KEY UPDATE
		what |= updates
	}
	table, rest := w[1:].skip(modifiers...).table(database)
	e.addWrites(what, table)
	return rest
}

// readUpdate blames the tables whose columns are assigned. A column with no qualifier could be any table's.
func (e *effects) readUpdate(w words, mayBeLock bool, database string) {
	joined, rest := w[1:].skip(modifiers...).references(database)
	if !rest.is("SET") {
		e.unclear = e.unclear || !mayBeLock // SELECT … FOR UPDATE
		return
	}
	e.reads = append(e.reads, joined.tables()...)
	for _, assignment := range rest[1:].before(";").clauses() {
		column := assignment.before("=", ":")
		if len(column) < len(assignment) { // the rest are terms of ORDER BY
			e.addWrites(updates, joined.named(column[:max(len(column)-2, 0)])...)
		}
	}
}

// readDelete knows DELETE FROM t, DELETE t FROM joined, and DELETE FROM t USING joined.
func (e *effects) readDelete(w words, database string) {
	w = w[1:].before(";").skip(modifiers...)
	if w.is("HISTORY") && w.after(1).is("FROM") && len(w.from("JOIN")) == 0 {
		w = w[1:]
	}
	separator := "FROM"
	if w.is("FROM") {
		w, separator = w[1:], "USING"
	}
	targets := w.before(separator, "WHERE", "ORDER", "RETURNING")
	rest := w[len(targets):]
	if !rest.is(separator) {
		only, _ := targets.table(database)
		e.addWrites(deletes, only)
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
	// created is the table of a CREATE TABLE … SELECT, which is too new to have triggers.
	created TableName
}

// writes reports whether the statement writes rows, and how.
func (s Statement) writes(w words) (rowWrite, bool) {
	if w.is("ANALYZE") && !w.after(1).skip("NO_WRITE_TO_BINLOG", "LOCAL").is("TABLE", "TABLES") { // MariaDB runs what it analyses
		w = w.from("INSERT", "REPLACE", "UPDATE", "DELETE", "SELECT")
	}
	switch {
	case w.is("INSERT", "REPLACE", "UPDATE", "DELETE", "WITH", "SELECT", "DO", "CALL"):
		return rowWrite{effects: w.effects(s.Database)}, true
	case w.is("LOAD"):
		table, rest := w.from("TABLE").after(1).table(s.Database)
		load := rowWrite{effects: rest.from("=").effects(s.Database)}
		load.addWrites(inserts|deletes, table)
		return load, true
	case w.is("CREATE"):
		return s.createWrites(w.after(1).skip("OR", "REPLACE"))
	default:
		return rowWrite{}, false
	}
}

func (s Statement) createWrites(w words) (rowWrite, bool) {
	if !w.skip("TEMPORARY").is("TABLE") {
		return rowWrite{}, false
	}
	table, rest := w.skip("TEMPORARY").after(1).skip("IF", "NOT", "EXISTS").table(s.Database)
	if w.is("TEMPORARY") {
		table = TableName{}
	}
	for rest = rest.from("SELECT", "TABLE", "VALUES"); len(rest) > 0; rest = rest[1:].from("SELECT", "TABLE", "VALUES") {
		if !rest.is("VALUES") || !rest[1:].is("LESS", "IN") { // those two bound a partition
			return rowWrite{rest.effects(s.Database), table}, true
		}
	}
	return rowWrite{}, false
}
