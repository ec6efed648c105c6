package cascade

import (
	"heaviside/binlog"
	"heaviside/binlog/row"
)

// change is a logged change of a table's key columns.
type change struct {
	table *table
	// before is nil for an insert, and after for a delete. Either may have absent values.
	before, after record
	// cascades is set if the change may have set off a rule.
	cascades bool
}

// trigger returns the rules for the change's kind.
func (c *change) trigger() *trigger {
	if c.after == nil {
		return &c.table.onDelete
	}
	return &c.table.onUpdate
}

// fires reports whether the change may have set off one of its trigger's rules.
// InnoDB compares bytes here, so a change of letter case counts.
func (c *change) fires(f *firing) bool {
	return !c.before.hasNull(f.parentColumns) && (c.after == nil || c.before.isChangedBy(c.after, f.parentColumns))
}

// binding locates a table's key columns in one shape of its rows.
type binding struct {
	table *table
	// positions has an index into the shape's columns for each kept column, or -1.
	positions  []int
	versioning *row.Versioning
}

func newBinding(t *table, shape *row.Table) *binding {
	bound := &binding{table: t, versioning: row.VersioningOf(shape)}
	for _, c := range t.kept {
		bound.positions = append(bound.positions, shape.ColumnIndex(c.Name))
	}
	return bound
}

// decoder turns row images into records. The zero value is ready for use.
type decoder struct {
	// bindings has nil for a shape that is of no interest. last repeats the entry of lastShape.
	bindings  map[*binlog.Table]*binding
	lastShape *binlog.Table
	last      *binding

	scratch   scratch
	canonical []byte
}

// bind returns nil for a table whose logged changes tell the engine nothing.
func (d *decoder) bind(g *graph, shape *binlog.Table) *binding {
	if shape == d.lastShape || len(g.tables) == 0 {
		return d.last
	}
	bound, known := d.bindings[shape]
	if !known {
		t := g.tables[binlog.TableName{Database: shape.Database, Table: shape.Name}]
		if t != nil && (t.indexed || len(t.referrers) > 0) {
			bound = newBinding(t, shape.Table)
		}
		if d.bindings == nil {
			d.bindings = map[*binlog.Table]*binding{}
		}
		d.bindings[shape] = bound
	}
	d.lastShape, d.last = shape, bound
	return bound
}

// decode returns a change that is valid until the next call. matters is false if it can have no effect, even on an index.
func (d *decoder) decode(bound *binding, logged *binlog.Change) (decoded change, matters bool, err error) {
	before, after := bound.currentRows(logged)
	isInsert := before == nil
	if isInsert && (after == nil || !bound.table.indexed) || !isInsert && after != nil && bound.keepsKeys(before, after) {
		return change{}, false, nil
	}
	d.scratch.reset()
	decoded.table = bound.table
	if decoded.before, err = d.record(bound, before, false); err != nil {
		return change{}, false, err
	}
	if decoded.after, err = d.record(bound, after, isInsert); err != nil {
		return change{}, false, err
	}
	if !isInsert && !logged.NoForeignKeyChecks {
		for _, f := range decoded.trigger().firings {
			decoded.cascades = decoded.cascades || decoded.fires(f)
		}
	}
	return decoded, decoded.cascades || bound.table.indexed, nil
}

// currentRows returns a change's images, with nil for one that is a history row of a system-versioned table.
func (b *binding) currentRows(logged *binlog.Change) (before, after *row.Image) {
	if b.versioning == nil {
		return logged.Before, logged.After
	}
	wasCurrent, isCurrent := b.versioning.Current(logged.Before, logged.After)
	if wasCurrent {
		before = logged.Before
	}
	if isCurrent {
		after = logged.After
	}
	return before, after
}

// keepsKeys reports whether an update is known to leave all the key columns alone.
func (b *binding) keepsKeys(before, after *row.Image) bool {
	for _, i := range b.positions {
		if i < 0 || after.Has(i) && !after.SameRaw(before, i) {
			return false
		}
	}
	return true
}

// record returns nil for a nil image. A column that an insert lacks has taken its default.
func (d *decoder) record(bound *binding, image *row.Image, isInsert bool) (record, error) {
	if image == nil {
		return nil, nil
	}
	data := d.scratch.data
	start := len(data)
	for column, i := range bound.positions {
		switch {
		case i >= 0 && image.HasValue(i):
			var err error
			d.canonical, err = image.AppendCanonical(d.canonical[:0], i)
			if err != nil {
				return nil, &binlog.Error{Kind: binlog.Gap, Cause: err, Tables: []binlog.TableName{bound.table.name}}
			}
			data = appendValue(data, d.canonical)
		case i >= 0 && image.Has(i):
			data = append(data, null...)
		case i >= 0 && isInsert:
			data = append(data, bound.table.kept[column].byDefault...)
		default:
			data = append(data, absent...)
		}
	}
	d.scratch.data = data
	return data[start:], nil
}
