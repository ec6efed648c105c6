package binlog

import (
	"slices"
	"strings"

	"heaviside/internal/sqltext"
)

// ddl is what one DDL statement does to the definitions that tracing depends on.
// It has no columns or keys; following those is the job of package catalog.
type ddl struct {
	// end is the point after the statement.
	end Point
	// conditional marks IF EXISTS and IF NOT EXISTS, with which a statement is logged even if it does nothing.
	conditional bool

	dropped []object
	// isDropTable marks DROP TABLE and the other statements that drop a table, but never a view.
	isDropTable bool
	// unreadable says that the statement's tables could not be made out. Then dropped has every table that it may have
	// changed, so that their definitions are in doubt, although they may all still exist.
	unreadable bool

	// renamed is in the order in which the names change.
	renamed []rename

	// created is the zero object unless the statement creates or replaces one.
	// A trigger is then described by trigger, and any other object by definition.
	created    object
	definition definition
	trigger    trigger
}

type rename struct{ from, to object }

// parseDDL reports false for a statement that creates, drops and renames no table, view, database, trigger or routine.
func (s *Server) parseDDL(statement Statement) (ddl, bool) {
	dialect := sqltext.Dialect{Mode: statement.SQLMode, MariaDB: s.MariaDB}
	actions := sqltext.Classify(statement.SQL, statement.Database, dialect).Actions
	if len(actions) == 0 {
		return s.parseProgramDDL(statement)
	}
	change := ddl{end: statement.End}
	for _, action := range actions {
		s.addAction(&change, action, statement.Database)
	}
	return change, len(change.dropped) > 0 || len(change.renamed) > 0 || change.created != object{}
}

// addAction adds to change what a statement does to one table, view or database. database is the session's.
func (s *Server) addAction(change *ddl, action sqltext.Action, database string) {
	target := s.objectNamed(action.Name)
	switch action.Verb {
	case sqltext.CreateDatabase, sqltext.CreateTable:
		change.created = target
		change.conditional = action.Conditional
	case sqltext.CreateView, sqltext.AlterView:
		change.created = target
		change.conditional = action.Conditional
		change.definition = parseView(wordsOf(action.Body).from("AS").after(1), database)
	case sqltext.DropDatabase, sqltext.DropTable, sqltext.DropView, sqltext.UnknownChange:
		change.dropped = append(change.dropped, target)
		change.conditional = action.Conditional
		change.isDropTable = action.Verb == sqltext.DropTable
		change.unreadable = action.Verb == sqltext.UnknownChange
	case sqltext.AlterTable:
		if action.NewName != action.Name {
			change.renamed = append(change.renamed, rename{from: target, to: s.objectNamed(action.NewName)})
		}
	}
	if action.OrReplace || action.Verb == sqltext.AlterView {
		change.dropped = append(change.dropped, target)
	}
}

// objectNamed returns the table, view or database that an action names.
func (s *Server) objectNamed(name sqltext.Name) object {
	if name.Table == "" {
		return s.canonical(object{databaseKind, TableName(name)})
	}
	return s.canonical(object{tableKind, TableName(name)})
}

// programKinds maps the keyword for each kind of stored program that tracing follows to its namespace.
var programKinds = map[string]objectKind{"TRIGGER": triggerKind, "FUNCTION": functionKind, "PROCEDURE": procedureKind}

// parseProgramDDL reads the CREATE or DROP of a trigger or a routine, which [sqltext.Classify] does not cover.
// It reports false for any other statement.
func (s *Server) parseProgramDDL(statement Statement) (ddl, bool) {
	sql := statement.words()
	// keyword starts at the word that says what kind of object the statement is about.
	keyword := sql.after(1).skip("OR", "REPLACE")
	if keyword.is("DEFINER", "AGGREGATE") {
		keyword = keyword.from("TRIGGER", "FUNCTION", "PROCEDURE", "EVENT", "PACKAGE", "VIEW")
	}
	if len(keyword) == 0 || !sql.is("CREATE", "DROP") {
		return ddl{}, false
	}
	kind, ok := programKinds[strings.ToUpper(keyword[0].text)]
	if !ok {
		return ddl{}, false
	}
	name, afterName := keyword[1:].skip("IF", "NOT", "EXISTS").table(statement.Database)
	program := s.canonical(object{kind, name})

	change := ddl{end: statement.End, conditional: keyword[1:].is("IF")}
	if sql.is("DROP") || sql.after(1).is("OR") {
		change.dropped = []object{program}
	}
	if sql.is("CREATE") {
		change.created = program
		s.parseProgram(&change, afterName, statement)
	}
	return change, true
}

// parseProgram fills in the trigger or the routine that a statement creates, from the words after its name.
func (s *Server) parseProgram(change *ddl, afterName words, statement Statement) {
	database := change.created.name.Database
	// In Oracle's syntax a procedure is called by its bare name, so a body's calls cannot all be found.
	oracleSyntax := s.MariaDB && statement.SQLMode&sqltext.ModeOracle != 0
	if change.created.kind != triggerKind {
		_, afterParameters := afterName.parentheses()
		change.definition.body = afterParameters.effects(database)
		if oracleSyntax {
			change.definition.body.unclear = true
		}
		return
	}

	table, _ := afterName.from("ON").after(1).table(database)
	change.created.name.Database = s.Name(table).Database // a trigger is in its table's database
	change.trigger = trigger{
		object: change.created,
		table:  s.Name(table),
		ops:    parseTriggerOps(afterName.before("ON")),
		body:   afterName.from("EACH").effects(table.Database),
	}
	if oracleSyntax {
		change.trigger.body.unclear = true
	}
}

// parseView reads a view's SELECT. If its outer FROM clause names no table, any table that it reads counts as a base table.
func parseView(query words, database string) definition {
	view := definition{isView: true, body: query.effects(database)}
	bases, _ := query.fromTopLevel("FROM").after(1).references(database)
	view.baseTables = bases.tables()
	if len(bases) == 0 {
		view.baseTables = view.body.reads
	}
	return view
}

// parseTriggerOps reads the part of CREATE TRIGGER that says, for example, AFTER INSERT.
func parseTriggerOps(timing words) ops {
	var found ops
	for verb, op := range map[string]ops{"INSERT": inserts, "UPDATE": updates, "DELETE": deletes} {
		if len(timing.from(verb)) > 0 {
			found |= op
		}
	}
	return found
}

// creates reports whether the statement certainly creates an object.
func (d *ddl) creates(o object) bool { return d.created == o && !d.conditional }

// createsTrigger reports whether the statement certainly creates a trigger.
func (d *ddl) createsTrigger() bool { return d.created.kind == triggerKind && !d.conditional }

// drops reports whether the statement drops an object, or the database that holds it.
func (d *ddl) drops(o object) bool {
	return slices.Contains(d.dropped, o) || slices.Contains(d.dropped, o.database())
}

// renames reports whether the statement renames something to or from an object's name.
func (d *ddl) renames(o object) bool {
	return slices.ContainsFunc(d.renamed, func(r rename) bool { return r.from == o || r.to == o })
}

// nameAfter returns what an object is called after the statement.
func (d *ddl) nameAfter(o object) object {
	for _, r := range d.renamed {
		if r.from == o {
			o = r.to
		}
	}
	return o
}

// nameBefore returns what an object was called before the statement.
// It reports false if the statement renamed something away from this name, and left the name unused.
func (d *ddl) nameBefore(o object) (object, bool) {
	for _, r := range slices.Backward(d.renamed) {
		switch o {
		case r.to:
			o = r.from
		case r.from:
			return o, false
		}
	}
	return o, true
}
