package cascade

import (
	"fmt"
	"slices"

	"heaviside/binlog"
	"heaviside/binlog/row"
)

// firing is one of a key's two rules, as set off by a delete or by an update of a parent row.
type firing struct {
	*key
	rule binlog.Rule
	// deletes is set if the rule deletes the child's rows. Otherwise it updates them.
	deletes bool
	// next has the firings that the changes to the child's rows can set off in turn.
	next []*firing
	// sideEffect is set if the rule also changes columns that are no part of the key.
	sideEffect string
}

// copies reports whether the rule gives the child's rows the parent's new values.
func (f *firing) copies() bool { return f.rule == binlog.Cascade && !f.deletes }

// trigger is what one kind of logged change of a table can set off.
type trigger struct {
	// firings are the rules of the keys that refer to the table.
	firings []*firing
	// racing has the firings, at any depth, whose result depends on the order in which InnoDB takes the keys.
	racing map[*firing]bool
}

// linkFirings fills in the tables' triggers, and what each firing leads to.
func linkFirings(tables []*table) {
	for _, t := range tables {
		for _, k := range t.referrers {
			if k.onDelete != nil {
				t.onDelete.firings = append(t.onDelete.firings, k.onDelete)
			}
			if k.onUpdate != nil {
				t.onUpdate.firings = append(t.onUpdate.firings, k.onUpdate)
			}
		}
	}
	for _, t := range tables {
		for _, f := range slices.Concat(t.onDelete.firings, t.onUpdate.firings) {
			f.link()
		}
	}
	for _, t := range tables {
		t.onDelete.findRaces()
		t.onUpdate.findRaces()
	}
}

func (f *firing) link() {
	if f.deletes {
		f.next = f.child.onDelete.firings
		return
	}
	for _, next := range f.child.onUpdate.firings {
		if overlap(f.columns, next.parentColumns) {
			f.next = append(f.next, next)
		}
	}
	f.sideEffect = f.findSideEffect()
}

// findSideEffect looks for a column of interest that changes when the key's columns do.
func (f *firing) findSideEffect() string {
	child := f.child
	if child.followed && row.VersioningOf(child.shape) != nil {
		return fmt.Sprintf("foreign key %s updated rows of a system-versioned table, which gives them a new period", f.key)
	}
	keepsGenerated := slices.ContainsFunc(child.kept, func(c *column) bool { return len(c.expression) > 0 })
	if !child.followed && !keepsGenerated {
		return ""
	}
	for _, c := range child.columns {
		if slices.ContainsFunc(f.Columns, func(name string) bool { return mentions(c.expression, name) }) {
			return fmt.Sprintf("foreign key %s updated a column from which the column %s is generated", f.key, c.Name)
		}
	}
	return ""
}

// reach returns the firings, and all that they can lead to.
func reach(firings []*firing) []*firing {
	return closure(firings, func(f *firing) []*firing { return f.next })
}

// findRaces looks for two firings that can act on the same row, where one changes what the other does.
// An update can take the row out of the other key's reach. Or its own cascade can come before or after the other's.
func (t *trigger) findRaces() {
	t.racing = map[*firing]bool{}
	all := reach(t.firings)
	for _, update := range all {
		for _, other := range all {
			meet := !update.deletes && update != other && update.child == other.child
			if meet && (overlap(update.columns, other.columns) || len(update.next) > 0) {
				t.racing[update], t.racing[other] = true, true
			}
		}
	}
}

func overlap(a, b []int) bool {
	return slices.ContainsFunc(a, func(column int) bool { return slices.Contains(b, column) })
}
