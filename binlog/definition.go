package binlog

import (
	"slices"
	"strings"
)

// objectKind is a name space. Tables and views share one.
type objectKind string

const (
	tableKind     objectKind = "table"
	triggerKind   objectKind = "trigger"
	functionKind  objectKind = "function"
	procedureKind objectKind = "procedure"
	databaseKind  objectKind = "database"
)

var objectKinds = map[string]objectKind{
	"TABLE": tableKind, "TABLES": tableKind, "VIEW": tableKind, "TRIGGER": triggerKind,
	"FUNCTION": functionKind, "PROCEDURE": procedureKind, "DATABASE": databaseKind, "SCHEMA": databaseKind,
}

type object struct {
	kind objectKind
	name TableName
}

func (o object) String() string { return string(o.kind) + " " + o.name.String() }

// canonical spells an object's name so that equal names compare as equal.
func (s *Server) canonical(o object) object {
	o.name = s.Name(o.name)
	if o.kind == functionKind || o.kind == procedureKind {
		o.name.Table = strings.ToLower(o.name.Table)
	}
	return o
}

// definition is as much of a table, view or routine as says where a write to it, or a use of it, leads.
type definition struct {
	// body is that of a view or a routine.
	body effects
	// view marks a view, and bases are the tables that a write to it changes.
	view     bool
	bases    []TableName
	triggers []trigger
	// missing says that there is no such object, or only a temporary table.
	missing bool
	// doubt is set when the rest may be incomplete.
	doubt *doubt
}

type trigger struct {
	object
	table TableName
	ops   ops
	body  effects
}

// doubt says why a definition is not known, and which grant would show it, if any would.
type doubt struct {
	why, grant string
	// lesserGrant only lets the account read, and does instead of grant if the table's database has no trigger in use.
	lesserGrant string
}

// ddl is what a statement does to definitions.
type ddl struct {
	end     Point
	dropped []object
	// dropsTables marks DROP TABLE, which drops no view.
	dropsTables bool
	// renamed is in the order in which the names change.
	renamed []rename
	created object
	// conditional marks IF EXISTS and IF NOT EXISTS, with which a statement is logged even if it does nothing.
	conditional bool
	definition  definition
	trigger     trigger
}

type rename struct{ from, to object }

// parseDDL reports false for a statement that makes, drops and renames no object of interest.
func (s *Server) parseDDL(st Statement) (d ddl, ok bool) {
	w := st.words()
	head := w.after(1).skip("OR", "REPLACE", "ONLINE", "IGNORE")
	if head.is("ALGORITHM", "DEFINER", "SQL", "AGGREGATE") {
		head = head.from("VIEW", "TRIGGER", "FUNCTION", "PROCEDURE", "EVENT", "PACKAGE")
	}
	if len(head) == 0 || !w.is("CREATE", "ALTER", "DROP", "RENAME") {
		return d, false
	}
	kind, ok := objectKinds[strings.ToUpper(head[0].text)]
	if !ok {
		return d, false
	}
	objects := func(names ...TableName) (all []object) {
		for _, name := range names {
			if kind == databaseKind {
				name = TableName{Database: name.Table}
			}
			all = append(all, s.canonical(object{kind, name}))
		}
		return all
	}
	d.end = st.End
	names := head[1:].skip("IF", "NOT", "EXISTS")
	name, rest := names.table(st.Database)
	switch {
	case w.is("DROP"):
		d.dropped = objects(names.tables(st.Database)...)
		d.dropsTables, d.conditional = head.is("TABLE", "TABLES"), head[1:].is("IF")
	case w.is("RENAME"):
		for _, clause := range names.clauses() {
			from, rest := clause.table(st.Database)
			to, _ := rest.from("TO").after(1).table(st.Database)
			d.renamed = append(d.renamed, rename{objects(from)[0], objects(to)[0]})
		}
	case w.is("ALTER") && !head.is("VIEW"):
		for _, clause := range rest.clauses() {
			if clause.is("RENAME") && !clause[1:].is("COLUMN", "INDEX", "KEY") {
				to, _ := clause[1:].skip("TO", "AS").table(st.Database)
				d.renamed = []rename{{objects(name)[0], objects(to)[0]}}
			}
		}
		return d, d.renamed != nil
	default:
		if w.is("ALTER") || w.after(1).is("OR") {
			d.dropped = objects(name)
		}
		d.created, d.conditional = objects(name)[0], head[1:].is("IF")
		s.readBody(&d, head, rest, st)
	}
	return d, true
}

// readBody reads what follows the name in a CREATE statement.
func (s *Server) readBody(d *ddl, kind, rest words, st Statement) {
	home := d.created.name.Database
	// Oracle's syntax calls a procedure by its bare name.
	oracle := st.SQLMode&modeOracle != 0 && s.MariaDB
	switch {
	case kind.is("VIEW"):
		selection := rest.from("AS").after(1)
		d.definition = definition{view: true, body: selection.effects(st.Database)}
		bases, _ := selection.outside("FROM").after(1).references(st.Database)
		d.definition.bases = bases.tables()
		if len(bases) == 0 {
			d.definition.bases = d.definition.body.reads
		}
	case kind.is("TRIGGER"):
		table, _ := rest.from("ON").after(1).table(home)
		d.created.name.Database = s.Name(table).Database
		d.trigger = trigger{object: d.created, table: s.Name(table), body: rest.from("EACH").effects(table.Database)}
		d.trigger.body.unclear = d.trigger.body.unclear || oracle
		for op, verb := range map[ops]string{inserts: "INSERT", updates: "UPDATE", deletes: "DELETE"} {
			if len(rest.before("ON").from(verb)) > 0 {
				d.trigger.ops |= op
			}
		}
	case kind.is("FUNCTION", "PROCEDURE"):
		_, body := rest.brackets()
		d.definition.body = body.effects(home)
		d.definition.body.unclear = d.definition.body.unclear || oracle
	}
}

// drops reports whether the statement drops an object, or the database that holds it.
func (d *ddl) drops(o object) bool {
	return slices.Contains(d.dropped, o) || slices.Contains(d.dropped, o.database())
}

// renames reports whether the statement gives a name or takes it away.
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

// nameBefore returns what an object was called before the statement. It reports false if the statement left the name unused.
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

func (o object) database() object {
	return object{databaseKind, TableName{Database: o.name.Database}}
}
