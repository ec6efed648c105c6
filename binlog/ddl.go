package binlog

import (
	"slices"
	"strings"
)

// ddl is what one DDL statement does to the definitions that tracing depends on.
// It has no columns or keys; following those is the job of package catalog.
type ddl struct {
	// end is the point after the statement.
	end Point
	// conditional marks IF EXISTS and IF NOT EXISTS, with which a statement is logged even if it does nothing.
	conditional bool

	dropped []object
	// isDropTable marks DROP TABLE, which never drops a view.
	isDropTable bool

	// renamed is in the order in which the names change.
	renamed []rename

	// created is the zero object unless the statement creates or replaces one.
	// A trigger is then described by trigger, and any other object by definition.
	created    object
	definition definition
	trigger    trigger
}

type rename struct{ from, to object }

// objectKinds maps the keyword after CREATE, ALTER, DROP or RENAME to a namespace.
var objectKinds = map[string]objectKind{
	"TABLE": tableKind, "TABLES": tableKind, "VIEW": tableKind, "TRIGGER": triggerKind,
	"FUNCTION": functionKind, "PROCEDURE": procedureKind, "DATABASE": databaseKind, "SCHEMA": databaseKind,
}

// parseDDL reports false for a statement that creates, drops and renames no object of the kinds in objectKinds.
func (s *Server) parseDDL(statement Statement) (ddl, bool) {
	sql := statement.words()
	// keyword starts at the word that says what kind of object the statement is about.
	keyword := sql.after(1).skip("OR", "REPLACE", "ONLINE", "IGNORE")
	if keyword.is("ALGORITHM", "DEFINER", "SQL", "AGGREGATE") {
		keyword = keyword.from("VIEW", "TRIGGER", "FUNCTION", "PROCEDURE", "EVENT", "PACKAGE")
	}
	if len(keyword) == 0 || !sql.is("CREATE", "ALTER", "DROP", "RENAME") {
		return ddl{}, false
	}
	kind, ok := objectKinds[strings.ToUpper(keyword[0].text)]
	if !ok {
		return ddl{}, false
	}
	objectNamed := func(name TableName) object {
		if kind == databaseKind {
			name = TableName{Database: name.Table}
		}
		return s.canonical(object{kind, name})
	}

	change := ddl{end: statement.End}
	conditional := keyword[1:].is("IF")
	names := keyword[1:].skip("IF", "NOT", "EXISTS")
	firstName, afterName := names.table(statement.Database)
	switch {
	case sql.is("DROP"):
		for _, name := range names.tables(statement.Database) {
			change.dropped = append(change.dropped, objectNamed(name))
		}
		change.isDropTable = keyword.is("TABLE", "TABLES")
		change.conditional = conditional
	case sql.is("RENAME"):
		for _, clause := range names.clauses() {
			from, rest := clause.table(statement.Database)
			to, _ := rest.from("TO").after(1).table(statement.Database)
			change.renamed = append(change.renamed, rename{objectNamed(from), objectNamed(to)})
		}
	case sql.is("ALTER") && !keyword.is("VIEW"):
		for _, clause := range afterName.clauses() {
			if clause.is("RENAME") && !clause[1:].is("COLUMN", "INDEX", "KEY") {
				to, _ := clause[1:].skip("TO", "AS").table(statement.Database)
				change.renamed = []rename{{objectNamed(firstName), objectNamed(to)}}
			}
		}
		return change, change.renamed != nil
	default: // CREATE, CREATE OR REPLACE or ALTER VIEW
		change.created = objectNamed(firstName)
		change.conditional = conditional
		if sql.is("ALTER") || sql.after(1).is("OR") {
			change.dropped = []object{change.created}
		}
		s.parseCreated(&change, keyword, afterName, statement)
	}
	return change, true
}

// parseCreated fills in the definition or the trigger that a statement creates, from the words after its name.
func (s *Server) parseCreated(change *ddl, keyword, afterName words, statement Statement) {
	database := change.created.name.Database
	// In Oracle's syntax a procedure is called by its bare name, so a body's calls cannot all be found.
	oracleSyntax := s.MariaDB && statement.SQLMode&modeOracle != 0
	switch {
	case keyword.is("VIEW"):
		change.definition = parseView(afterName.from("AS").after(1), statement.Database)
	case keyword.is("TRIGGER"):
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
	case keyword.is("FUNCTION", "PROCEDURE"):
		_, afterParameters := afterName.brackets()
		change.definition.body = afterParameters.effects(database)
		if oracleSyntax {
			change.definition.body.unclear = true
		}
	}
}

// parseView reads a view's SELECT. If its outer FROM clause names no table, any table that it reads counts as a base table.
func parseView(query words, database string) definition {
	view := definition{isView: true, body: query.effects(database)}
	bases, _ := query.outside("FROM").after(1).references(database)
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
