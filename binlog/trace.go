package binlog

import (
	"cmp"
	"slices"
	"time"
)

// trace follows one statement-format write through views, triggers, stored
// routines and cascading foreign keys, to the captured tables that it may change.
type trace struct {
	*dictionary
	ranAt time.Time
	// temporary says that the statement uses a temporary table.
	temporary bool
	// keyed says that a foreign key may refer to one of its tables.
	keyed bool
	// trusted is a table that counts as having no triggers, unless some are seen.
	trusted TableName

	visited map[step]bool
	reached []TableName
	// through is the first view, trigger, routine or key that led to a reached table.
	through string
	doubt   *doubt
	err     error
}

// step is a write to a table or, with no ops, a use of a view or a routine.
type step struct {
	object
	ops     ops
	cascade bool
}

// enter reports whether a step is worth taking. The server's own schemas hold no user's triggers or routines.
func (t *trace) enter(s step) bool {
	if t.err != nil || t.visited[s] || ownSchema(s.name.Database) {
		return false
	}
	t.visited[s] = true
	return true
}

// follow takes the effects of the statement itself, or of the object named by through.
func (t *trace) follow(e effects, through string) {
	if e.unclear {
		t.doubt = cmp.Or(t.doubt, &doubt{why: cmp.Or(through, "its text") + " is not understood"})
	}
	for _, w := range e.writes {
		t.write(w, through)
	}
	for _, name := range e.reads {
		t.read(name, through)
	}
	for _, c := range e.calls {
		t.call(c, through)
	}
}

func (t *trace) reach(table TableName, through string) {
	if t.stream.captured(table) && !slices.Contains(t.reached, table) {
		t.reached = append(t.reached, table)
		t.through = cmp.Or(t.through, through)
	}
}

func (t *trace) lookUp(o object, back uint64) (def definition) {
	if t.err == nil {
		def, t.err = t.definitionOf(o, t.ranAt, back)
	}
	return def
}

func (t *trace) write(w write, through string) {
	target := t.stream.server.canonical(object{tableKind, w.table})
	if ownSchema(target.name.Database) {
		t.reach(target.name, through)
	}
	if !t.enter(step{object: target, ops: w.ops}) {
		return
	}
	if t.stream.untraced(target.name) {
		t.reach(target.name, through)
		t.cascade(write{target.name, w.ops}, through)
		return
	}
	back := uint64(farBack)
	if target.name == t.trusted || t.stream.captured(target.name) {
		back = nearBack
	}
	def := t.lookUp(target, back)
	if def.view || target.name != t.trusted {
		t.doubt = cmp.Or(t.doubt, def.doubt)
	}
	switch {
	case def.view:
		through = cmp.Or(through, "view "+target.name.String())
		body := def.body
		body.writes = nil
		if def.doubt == nil {
			body.addWrites(w.ops, def.bases...)
		}
		t.follow(body, through)
	case def.missing && t.temporary:
	default:
		t.reach(target.name, through)
		for _, trigger := range def.triggers {
			if trigger.ops&w.ops != 0 {
				t.follow(trigger.body, cmp.Or(through, trigger.String()))
			}
		}
		t.cascade(write{target.name, w.ops}, through)
	}
}

// cascade follows the foreign keys that refer to a table. Their changes fire no triggers.
func (t *trace) cascade(w write, through string) {
	if !t.keyed || w.ops == inserts || !t.enter(step{object{tableKind, w.table}, w.ops, true}) {
		return
	}
	var rules []cascade
	rules, t.err = t.cascadesFrom(w.table)
	for _, rule := range rules {
		if rule.on&w.ops != 0 {
			through := cmp.Or(through, "a foreign key of "+rule.table.String())
			t.reach(rule.table, through)
			t.cascade(rule.write, through)
		}
	}
}

// read follows a view, which may call a function that writes.
func (t *trace) read(name TableName, through string) {
	source := t.stream.server.canonical(object{tableKind, name})
	if !t.enter(step{object: source}) || t.stream.untraced(source.name) {
		return
	}
	var view bool
	view, t.err = t.isView(source.name)
	if view {
		def := t.lookUp(source, farBack)
		t.doubt = cmp.Or(t.doubt, def.doubt)
		t.follow(def.body, cmp.Or(through, "view "+source.name.String()))
	}
}

func (t *trace) call(c call, through string) {
	routine := t.stream.server.canonical(c.routine)
	var builtIn bool
	if c.bare && t.err == nil && !ownSchema(routine.name.Database) {
		builtIn, t.err = t.isBuiltIn(routine.name.Table)
	}
	// With no default database, a bare name cannot be a stored function's.
	if builtIn || routine.name.Database == "" || !t.enter(step{object: routine}) {
		return
	}
	def := t.lookUp(routine, farBack)
	if def.missing && !c.bare { // as is a function of a MariaDB package
		def.doubt = &doubt{why: "the server does not show " + routine.String()}
	}
	t.doubt = cmp.Or(t.doubt, def.doubt)
	t.follow(def.body, cmp.Or(through, routine.String()))
}

// explain checks that the trace has come to a database which the server says that the write used.
func (t *trace) explain(database string) {
	for s := range t.visited {
		if s.name.Database == database {
			return
		}
	}
	if t.err != nil || t.doubt != nil {
		return
	}
	t.doubt = &doubt{why: "it used database " + database + " by a route that the server does not show"}
	var g grants
	g, t.err = query(t.stream.dump.ctx, t.stream.server.DB, "SHOW GRANTS")
	if !g.allow("SELECT", TableName{}) || !g.allow("SHOW VIEW", TableName{}) || !g.allow("TRIGGER", TableName{}) {
		t.doubt.grant = "SELECT, SHOW VIEW, TRIGGER ON *.*"
	}
}
