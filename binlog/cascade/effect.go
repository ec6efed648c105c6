package cascade

import (
	"slices"

	"heaviside/binlog/row"
)

// emitRows yields the effects of a firing on some rows: one for each row, or one for each spelling of the key.
func (p *propagator) emitRows(f *firing, rows []record, set record) error {
	if p.use == nil || !f.child.followed {
		return nil
	}
	var spellings []record
	for _, r := range rows {
		if set != nil && !r.isChangedBy(set, f.columns) {
			continue // the row already had the new spelling
		}
		if !p.rows {
			if slices.ContainsFunc(spellings, func(other record) bool { return !other.isChangedBy(r, f.columns) }) {
				continue
			}
			spellings = append(spellings, r)
		}
		if err := p.emit(f, r, set); err != nil {
			return err
		}
	}
	return nil
}

// emit yields one effect, if the child is followed. set is nil for a delete.
func (p *propagator) emit(f *firing, where, set record) error {
	child := f.child
	if p.use == nil || !child.followed {
		return nil
	}
	p.effect = Effect{Table: child.shape, Key: f.ForeignKey, Before: &p.before}
	child.builder.Reset(&p.before)
	child.fill(&p.before, where, f.columns)
	if p.rows {
		child.fill(&p.before, where, child.identity)
	}
	if set != nil {
		p.effect.After = &p.after
		child.builder.Reset(&p.after)
		if p.rows {
			child.fill(&p.after, where, child.identity)
		}
		child.fill(&p.after, set, f.columns)
	}
	return p.use(&p.effect)
}

// fill gives an image those of the columns that a record has.
func (t *table) fill(image *row.Image, r record, columns []int) {
	for _, column := range columns {
		if v := r.at(column); !v.isAbsent() {
			t.builder.Set(image, t.kept[column].position, v.canonical())
		}
	}
}
