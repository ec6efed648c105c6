package binlog

import (
	"slices"
	"strings"
	"time"

	"heaviside/internal/infoschema"
)

// writeTrace follows one statement-format write through views, triggers, stored routines and cascading foreign keys,
// to find the captured tables that it may have changed. It is a depth-first search, which starts at follow.
//
// Each method takes a route, which names for the error message the first view, trigger, routine or key on the way.
// The methods return no error. The first one is kept in err, and ends the search.
type writeTrace struct {
	*definitionCache
	ranAt              time.Time
	usesTemporaryTable bool
	// mayInvolveForeignKey is false if the event shows that no foreign key refers to any of the write's tables.
	mayInvolveForeignKey bool
	// perconaTable is a table of Percona Toolkit's. It counts as having no triggers, unless some are visible.
	perconaTable TableName
	visited      map[traceStep]bool

	// reached holds the captured tables that the write may have changed.
	reached []TableName
	// route is the first route, other than directly, that led to one of those tables.
	route string
	// unknown is the first reason why the trace may be incomplete.
	unknown *uncertainty
	err     error
}

// directly is the route of whatever the statement's own text names.
const directly = ""

// routeThrough returns the route after a view, trigger, routine or key. A route names only the first of these.
func routeThrough(route, next string) string {
	if route == directly {
		return next
	}
	return route
}

// traceStep is a write to a table or, with no ops, a use of a view or a routine.
type traceStep struct {
	object
	ops ops
	// isCascade marks the search for foreign keys that the write sets off.
	isCascade bool
}

// visit marks a step as taken, and reports whether it has to be followed.
// The system schemas are skipped, because they hold no user's triggers or routines.
func (t *writeTrace) visit(step traceStep) bool {
	if t.err != nil || t.visited[step] || infoschema.IsSystemSchema(step.name.Database) {
		return false
	}
	t.visited[step] = true
	return true
}

// reach records that the write may have changed a table. Only a captured one goes into t.reached.
func (t *writeTrace) reach(table TableName, route string) {
	t.stream.missWrite(table)
	if !t.stream.writeMatters(table) || slices.Contains(t.reached, table) {
		return
	}
	t.reached = append(t.reached, table)
	if t.route == directly {
		t.route = route
	}
}

// noteUnknown records why the trace may be incomplete, unless a reason is recorded already. unknown may be nil.
func (t *writeTrace) noteUnknown(unknown *uncertainty) {
	if t.unknown == nil {
		t.unknown = unknown
	}
}

// lookUp returns an object's definition, which is of no use if t.err is set afterwards.
func (t *writeTrace) lookUp(target object, searchBytes uint64) definition {
	var found definition
	if t.err == nil {
		found, t.err = t.definitionOf(target, t.ranAt, searchBytes)
	}
	return found
}

// follow traces everything that the statement, or the body of a view, trigger or routine, writes, reads and calls.
func (t *writeTrace) follow(body effects, route string) {
	if body.unclear {
		t.noteUnknown(&uncertainty{reason: routeThrough(route, "its text") + " is not understood"})
	}
	for _, written := range body.writes {
		t.followWrite(written, route)
	}
	for _, name := range body.reads {
		t.followRead(name, route)
	}
	for _, called := range body.calls {
		t.followCall(called, route)
	}
}

// followWrite traces a write to a table or a view.
func (t *writeTrace) followWrite(written write, route string) {
	target := t.stream.server.canonical(object{tableKind, written.table})
	written.table = target.name
	if infoschema.IsSystemSchema(target.name.Database) {
		t.reach(target.name, route)
	}
	if !t.visit(traceStep{object: target, ops: written.ops}) {
		return
	}
	if t.stream.isUntraced(target.name) {
		t.reach(target.name, route)
		t.followCascades(written, route)
		return
	}

	// A long search is worth its time only if the result decides whether the stream stops.
	isPercona := target.name == t.perconaTable
	searchBytes := uint64(longSearchBytes)
	if isPercona || t.stream.writeMatters(target.name) {
		searchBytes = shortSearchBytes
	}
	found := t.lookUp(target, searchBytes)
	if found.isView || !isPercona {
		t.noteUnknown(found.unknown)
	}

	if found.isView {
		body := found.body
		body.writes = nil
		if found.unknown == nil {
			body.addWrites(written.ops, found.baseTables...)
		}
		t.follow(body, routeThrough(route, "view "+target.name.String()))
		return
	}
	if found.missing && t.usesTemporaryTable {
		return // the target is that temporary table
	}
	t.reach(target.name, route)
	for _, trigger := range found.triggers {
		if trigger.ops&written.ops != 0 {
			t.follow(trigger.body, routeThrough(route, trigger.String()))
		}
	}
	t.followCascades(written, route)
}

// followCascades traces the foreign keys that refer to a written table. The changes that they make fire no triggers.
func (t *writeTrace) followCascades(written write, route string) {
	if !t.mayInvolveForeignKey || written.ops == inserts {
		return
	}
	if !t.visit(traceStep{object: object{tableKind, written.table}, ops: written.ops, isCascade: true}) {
		return
	}
	var rules []cascadeRule
	rules, t.err = t.cascadesFrom(written.table)
	for _, rule := range rules {
		if rule.onParent&written.ops != 0 {
			child := rule.childWrite.table
			childRoute := routeThrough(route, "a foreign key of "+child.String())
			t.reach(child, childRoute)
			t.followCascades(rule.childWrite, childRoute)
		}
	}
}

// followRead traces a read from a view, because the view may call a function that writes.
func (t *writeTrace) followRead(name TableName, route string) {
	source := t.stream.server.canonical(object{tableKind, name})
	if !t.visit(traceStep{object: source}) || t.stream.isUntraced(source.name) {
		return
	}
	var isView bool
	isView, t.err = t.isView(source.name)
	if !isView {
		return
	}
	view := t.lookUp(source, longSearchBytes)
	t.noteUnknown(view.unknown)
	t.follow(view.body, routeThrough(route, "view "+source.name.String()))
}

// followCall traces a call of what may be a stored routine.
func (t *writeTrace) followCall(called call, route string) {
	routine := t.stream.server.canonical(called.routine)
	var builtIn bool
	if called.bare && t.err == nil && !infoschema.IsSystemSchema(routine.name.Database) {
		builtIn, t.err = t.isBuiltIn(routine.name.Table)
	}
	// With no default database, an unqualified name cannot be a stored function's.
	if builtIn || routine.name.Database == "" || !t.visit(traceStep{object: routine}) {
		return
	}
	found := t.lookUp(routine, longSearchBytes)
	if found.missing && !called.bare { // a function of a MariaDB package looks like this
		found.unknown = &uncertainty{reason: "the server does not show " + routine.String()}
	}
	t.noteUnknown(found.unknown)
	t.follow(found.body, routeThrough(route, routine.String()))
}

// requireVisited takes a database that the event lists as used. If the trace
// never came to that database, the write took a route that the trace has missed.
func (t *writeTrace) requireVisited(database string) {
	for step := range t.visited {
		if step.name.Database == database {
			return
		}
	}
	if t.err != nil || t.unknown != nil {
		return
	}
	t.unknown = &uncertainty{reason: "it used database " + database + " by a route that the server does not show"}
	var granted grants
	granted, t.err = t.stream.server.showGrants(t.stream.Context())
	if !granted.allowGlobally("SELECT") || !granted.allowGlobally("SHOW VIEW") || !granted.allowGlobally("TRIGGER") {
		t.unknown.grant = "SELECT, SHOW VIEW, TRIGGER ON *.*"
	}
}

// isPerconaToolkitWrite reports whether a write is to a table that pt-table-checksum or pt-heartbeat keeps for itself.
func (t *writeTrace) isPerconaToolkitWrite(table TableName, sql words) bool {
	if table.Database == "percona" {
		return true
	}
	checksumColumns := []string{"this_crc", "master_crc", "source_crc", "chunk_time"}
	if sql.mentions("db") && sql.mentions("tbl") && sql.mentions("chunk") && slices.ContainsFunc(checksumColumns, sql.mentions) {
		return true
	}
	// pt-table-checksum also sends DELETE FROM … WHERE db = '…' AND tbl = '…'. Another program
	// could send the same, so the table's columns decide, if the account can see them.
	_, condition := sql.after(2).table("")
	sameWord := func(got word, want string) bool { return strings.EqualFold(got.text, want) }
	if !sql.is("DELETE") || !slices.EqualFunc(condition, strings.Fields("WHERE db = AND tbl ="), sameWord) {
		return false
	}
	var columns []string
	columns, t.err = t.columnsOf(table)
	if len(columns) == 0 {
		return true
	}
	return slices.Contains(columns, "chunk") && slices.Contains(columns, "this_crc")
}
