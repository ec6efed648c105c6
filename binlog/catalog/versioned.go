package catalog

import (
	"context"
	"fmt"
	"slices"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/row"
)

// learnVersioning is learn for a MariaDB table that today's definition does not fit. Full
// metadata does not show system versioning, and without it history rows would pass for current ones.
func (c *Catalog) learnVersioning(ctx context.Context, name schema.Name, t *row.Table, at binlog.Point) error {
	def := definitionOf(t, "")
	if !mayBeVersioned(def) {
		c.put(name, &entry{Table: def})
		return nil
	}
	f, err := c.futureOf(ctx, name, at, untilUnlocked)
	if err != nil {
		return fmt.Errorf("find out whether %q is system-versioned: %w", name, err)
	}
	rowEnd, certain := f.rowEndOf(def)
	switch {
	case !certain:
		failure := &Error{Table: name, Named: true, Remedy: RemedyExclude}
		failure.Cause = "they have the columns of a system-versioned table, and the server no longer shows whether it was one"
		if f.today.denied {
			failure.Remedy = RemedyGrant
		}
		return failure
	case rowEnd < 0:
		c.put(name, &entry{Table: def})
	case hasImplicitPeriod(def): // the two may also have been declared, and ALTER TABLE treats those differently
		t.Columns[rowEnd].RowEnd = true
		c.put(name, unknown("full metadata does not show how it is versioned", ""))
	default:
		t.Columns[rowEnd].RowEnd = true
		c.put(name, &entry{Table: definitionOf(t, schema.Explicit)})
	}
	return nil
}

// rowEndOf returns the place of the column that ends a row's period at the stream's place, or -1.
func (f future) rowEndOf(def *schema.Table) (place int, certain bool) {
	for _, a := range f.alters {
		switch {
		case a.body.has("ADD SYSTEM VERSIONING"):
			return -1, true
		case a.body.has("DROP SYSTEM VERSIONING"):
			return rowEndByShape(def)
		case a.body.has("WITH SYSTEM VERSIONING") && a.body.has("AS ROW END"):
			return -1, false
		}
	}
	switch today := f.today.table; {
	case today == nil:
		return -1, false
	case today.Versioning == "":
		return -1, true
	case today.Versioning == schema.Implicit && hasImplicitPeriod(def):
		return len(def.Columns) - 1, true
	}
	place = slices.IndexFunc(def.Columns, func(c schema.Column) bool {
		today, _ := f.columnToday(c.Name)
		return today != nil && today.RowEnd && fitsPeriod(c)
	})
	return place, place >= 0
}

// fitsPeriod reports whether a column's type can hold a period's start or end. A period
// may also be of transaction ids, but the server logs the writes to such a table as statements.
func fitsPeriod(c schema.Column) bool { return c.Type == "timestamp" && c.Length == 6 }

// mayBeVersioned reports whether a table has the two columns of a period, and one
// of them in its key if it has a key. The server adds the period's end to every unique key.
func mayBeVersioned(def *schema.Table) bool {
	first := slices.IndexFunc(def.Columns, fitsPeriod)
	hasPeriod := first >= 0 && slices.ContainsFunc(def.Columns[first+1:], fitsPeriod)
	return hasPeriod && (len(def.PrimaryKey) == 0 || len(periodColumnsInKey(def)) > 0)
}

func periodColumnsInKey(def *schema.Table) (places []int) {
	for i, c := range def.Columns {
		if fitsPeriod(c) && slices.Contains(def.PrimaryKey, c.Name) {
			places = append(places, i)
		}
	}
	return places
}

func hasImplicitPeriod(def *schema.Table) bool {
	last := def.Columns[max(len(def.Columns)-len(periodColumns), 0):]
	return slices.EqualFunc(last, periodColumns, func(got, want schema.Column) bool {
		return got.Name == want.Name && got.Type == want.Type && got.Length == want.Length
	})
}

// rowEndByShape returns the column that ends the period of a table which is known to be versioned.
func rowEndByShape(def *schema.Table) (place int, certain bool) {
	if hasImplicitPeriod(def) {
		return len(def.Columns) - 1, true
	}
	if places := periodColumnsInKey(def); len(places) == 1 {
		return places[0], true
	}
	return -1, false
}
