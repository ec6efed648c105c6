package cascade

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"heaviside/binlog"
	"heaviside/binlog/row"
)

// maxDepth is well beyond the 15 levels at which InnoDB refuses a statement.
const maxDepth = 64

// propagator applies changes to a set of indexes, and follows their cascades as InnoDB does.
type propagator struct {
	indexes map[*table]*index
	// use receives the effects on followed tables, unless it is nil. rows is [Config.Rows].
	use  func(*Effect) error
	rows bool
	// doubt is told of each table whose rows may have changed in an unknown way.
	doubt func(t *table, reason string)

	// racing is that of the logged change which is being followed.
	racing map[*firing]bool
	// reached is a stack of the rows that each level of the cascade has changed.
	reached []record
	slots   []slot
	scratch scratch

	effect        Effect
	before, after row.Image
}

// apply takes a logged change. It tolerates one that the table's index already includes.
func (p *propagator) apply(ctx context.Context, c change) error {
	p.scratch.reset()
	if x := p.indexes[c.table]; x != nil {
		if err := p.updateIndex(ctx, x, &c); err != nil {
			return err
		}
	}
	if !c.cascades {
		return nil
	}
	p.racing = c.trigger().racing
	return p.fireAll(ctx, &c, c.trigger().firings, 0)
}

// updateIndex applies a logged change to its table's index, and takes from there the old values that the change lacks.
func (p *propagator) updateIndex(ctx context.Context, x *index, c *change) error {
	if c.before != nil {
		if !c.before.has(c.table.identity) {
			delete(p.indexes, c.table)
			return nil
		}
		s := x.find(c.before)
		if s != noSlot {
			c.before = p.scratch.overlay(x.record(s), c.before)
			x.remove(s)
		} else if !c.before.isWhole() {
			return nil // the index is from after the row's deletion
		}
	}
	if c.after == nil {
		return nil
	}
	after := c.after
	if c.before != nil {
		after = p.scratch.overlay(c.before, after)
	}
	if !after.isWhole() {
		delete(p.indexes, c.table)
		return nil
	}
	return p.put(ctx, x, after)
}

// put adds a row to an index, and drops the index if it is full.
func (p *propagator) put(ctx context.Context, x *index, r record) error {
	err := x.put(ctx, r)
	if errors.Is(err, errIndexFull) {
		delete(p.indexes, x.table)
		return nil
	}
	return err
}

// fireAll follows those of the rules that a change of a parent row sets off.
func (p *propagator) fireAll(ctx context.Context, parent *change, firings []*firing, depth int) error {
	for _, f := range firings {
		if !parent.fires(f) {
			continue
		}
		if err := p.fire(ctx, parent, f, depth); err != nil {
			return err
		}
	}
	return nil
}

func (p *propagator) fire(ctx context.Context, parent *change, f *firing, depth int) error {
	if reason := cannotMatch(parent, f, depth); reason != "" {
		p.giveUp([]*firing{f}, reason)
		return nil
	}
	where, set := p.condition(parent, f), p.assignment(parent, f)
	x := p.indexes[f.child]
	if x != nil {
		var err error
		p.slots, err = x.appendMatches(ctx, p.slots[:0], f.key, where)
		if err != nil || len(p.slots) == 0 {
			return err
		}
	}
	switch {
	case f.sideEffect != "":
		p.giveUp([]*firing{f}, f.sideEffect)
		return nil
	case p.racing[f]:
		p.giveUp([]*firing{f}, fmt.Sprintf("foreign key %s and another key can change the same rows, in an order that is not known", f.key))
		return nil
	case x == nil:
		return p.fireWithoutIndex(f, where, set)
	default:
		return p.fireOnRows(ctx, f, x, set, depth)
	}
}

// cannotMatch returns the reason, if there is one, why the rows that refer to a parent cannot be told.
func cannotMatch(parent *change, f *firing, depth int) string {
	var copied record
	if f.copies() {
		copied = parent.after
	}
	switch {
	case f.mismatch != "":
		return f.mismatch
	case !parent.before.has(f.parentColumns):
		return fmt.Sprintf("a row of %s was logged without a column that foreign key %s refers to; set binlog_row_image=FULL", f.Parent, f.key)
	case f.paddingMatters(parent.before, copied):
		return fmt.Sprintf("foreign key %s joins a CHAR and a VARCHAR, and InnoDB may have padded a value", f.key)
	case depth > maxDepth:
		return fmt.Sprintf("a cascade through foreign key %s does not end", f.key)
	default:
		return ""
	}
}

// condition returns a record of the child that has only the key's columns, with the parent's old values.
func (p *propagator) condition(parent *change, f *firing) record {
	return p.scratch.build(len(f.child.kept), func(column int) value {
		if i := slices.Index(f.columns, column); i >= 0 {
			return parent.before.at(f.parentColumns[i])
		}
		return absent
	})
}

// assignment returns a record of the child that has only the new values, or nil for a delete.
// CASCADE copies just the columns that changed, so the others keep the child's own spelling.
func (p *propagator) assignment(parent *change, f *firing) record {
	if f.deletes {
		return nil
	}
	return p.scratch.build(len(f.child.kept), func(column int) value {
		switch i := slices.Index(f.columns, column); {
		case i >= 0 && f.rule == binlog.SetNull:
			return null
		case i >= 0 && parent.before.isChangedBy(parent.after, f.parentColumns[i:i+1]):
			return parent.after.at(f.parentColumns[i])
		default:
			return absent
		}
	})
}

// fireWithoutIndex does what can be done without knowing the child's rows. That is all, for the last table of a chain.
func (p *propagator) fireWithoutIndex(f *firing, where, set record) error {
	needsRows := f.child.followed && (p.rows || f.isCollated())
	if needsRows || len(f.next) > 0 {
		reason := fmt.Sprintf("a cascade reached %s while its keys were not loaded", f.Child)
		if needsRows {
			p.doubt(f.child, reason)
		}
		p.giveUp(f.next, reason)
	}
	if needsRows {
		return nil
	}
	return p.emit(f, where, set)
}

// fireOnRows changes the rows in p.slots, and then follows the cascades from each of them.
func (p *propagator) fireOnRows(ctx context.Context, f *firing, x *index, set record, depth int) error {
	first := len(p.reached)
	for _, s := range p.slots {
		p.reached = append(p.reached, x.record(s))
		x.remove(s)
	}
	rows := p.reached[first:]
	defer p.popReached(first)
	if err := p.emitRows(f, rows, set); err != nil {
		return err
	}
	if set != nil {
		for _, r := range rows {
			if err := p.put(ctx, x, p.scratch.overlay(r, set)); err != nil {
				return err
			}
		}
	}
	for _, r := range rows {
		if err := p.fireAll(ctx, &change{table: f.child, before: r, after: set}, f.next, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// popReached shortens the stack, and lets go of the indexes' memory that its records point into.
func (p *propagator) popReached(length int) {
	clear(p.reached[length:])
	p.reached = p.reached[:length]
}

// giveUp doubts every table that some firings can reach.
func (p *propagator) giveUp(firings []*firing, reason string) {
	doubted := map[*table]bool{}
	for _, f := range reach(firings) {
		if !doubted[f.child] {
			doubted[f.child] = true
			p.doubt(f.child, reason)
		}
	}
}
