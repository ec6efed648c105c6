package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"heaviside/binlog/catalog/schema"
)

const (
	primaryIndex = "PRIMARY"
	// databaseCharset is the name in CHARACTER SET DEFAULT.
	databaseCharset = "default"
)

// edit is what an ALTER TABLE asks for. A CREATE TABLE is an edit of a table
// without columns.
type edit struct {
	mysql8 bool // the server is MySQL 8 or later

	columns []columnEdit
	drops   []columnDrop
	renames []rename

	// charset is the table's new default, and convertTo the argument of CONVERT TO.
	// Either may be databaseCharset.
	charset, convertTo string
	// jsonChecks names the columns that a new table constraint makes JSON, on MariaDB.
	jsonChecks []string

	primaryKey     []string
	conditionalKey bool   // ADD PRIMARY KEY IF NOT EXISTS
	keyPeriod      string // the period that the primary key has WITHOUT OVERLAPS
	dropPrimaryKey bool
	indexes        []schema.Index
	dropIndexes    []string
	renameIndexes  []rename

	addVersioning, dropVersioning bool
	rowEnd                        string // the column that is declared AS ROW END
	periods                       []period
}

type period struct{ name, start, end string }

type columnEdit struct {
	schema.Column
	old         string    // the column that it replaces; "" for a new one
	kept        bool      // the statement does not redefine it
	again       bool      // it redefines a column that the same statement adds
	literals    []literal // the labels as they were written
	first       bool
	after       string
	primaryKey  bool
	conditional bool // MariaDB's IF EXISTS or IF NOT EXISTS
}

func (c columnEdit) placed() bool { return c.first || c.after != "" }

type columnDrop struct {
	name        string
	conditional bool
}

type rename struct {
	from, to    string
	conditional bool
}

// changesRows reports whether rows can read differently after the edit.
func (e *edit) changesRows() bool {
	return len(e.columns)+len(e.drops)+len(e.renames)+len(e.primaryKey)+len(e.jsonChecks) > 0 ||
		e.convertTo != "" || e.dropPrimaryKey || e.addVersioning || e.dropVersioning
}

// apply returns the edited table, or an error if the edit does not fit it or
// its outcome is not certain. The labels of the columns in relabelled, which is
// keyed by a column's place, have yet to be put into the column's character set.
func (e *edit) apply(old *schema.Table) (t *schema.Table, relabelled map[int]columnEdit, err error) {
	if e, err = e.withoutNoOps(old); err != nil {
		return nil, nil, err
	}
	columns, err := e.arrange(old)
	if err != nil {
		return nil, nil, err
	}
	if e.mysql8 {
		if columns, err = generatedKeyFirst(old, columns); err != nil {
			return nil, nil, err
		}
	}
	t, relabelled = &schema.Table{Charset: cmp.Or(e.charset, e.convertTo, old.Charset)}, map[int]columnEdit{}
	for i, edited := range columns {
		if findColumn(t.Columns, edited.Name) >= 0 {
			return nil, nil, fmt.Errorf("column %q exists already", edited.Name)
		}
		c, err := settle(edited, cmp.Or(e.convertTo, t.Charset), e.convertTo != "")
		if err != nil {
			return nil, nil, fmt.Errorf("column %q: %w", c.Name, err)
		}
		if isLabelled(c.Type) && (!edited.kept || canonical(c.Charset) != canonical(edited.Charset)) {
			relabelled[i] = edited
		}
		c.JSON = c.JSON || slices.ContainsFunc(e.jsonChecks, func(name string) bool { return strings.EqualFold(name, c.Name) })
		c.JSON = c.JSON && (c.Type == "varchar" || slices.Contains(textTypes, c.Type))
		c.RowEnd = c.RowEnd || strings.EqualFold(c.Name, e.rowEnd)
		t.Columns = append(t.Columns, c)
	}
	if t.PrimaryKey, err = e.newPrimaryKey(old, columns); err != nil {
		return nil, nil, err
	}
	t.Indexes = e.newIndexes(old, columns, t.Columns)
	return t, relabelled, e.setVersioning(t, old)
}

func (e *edit) setVersioning(t, old *schema.Table) error {
	rowEnd := slices.IndexFunc(t.Columns, func(c schema.Column) bool { return c.RowEnd })
	switch {
	case e.dropVersioning:
	case rowEnd >= 0:
		t.Versioning = schema.Explicit
		if name := t.Columns[rowEnd].Name; t.PrimaryKey != nil && !slices.Contains(t.PrimaryKey, name) {
			t.PrimaryKey = append(t.PrimaryKey, name)
		}
	case old.Versioning == schema.Explicit:
		return errors.New("it redefines or hides the end of a row's period")
	case e.addVersioning || old.Versioning == schema.Implicit:
		t.Versioning = schema.Implicit
	}
	return nil
}

// withoutNoOps leaves out what IF EXISTS and IF NOT EXISTS cancel. MariaDB
// tests them against the table as it was before the statement.
func (e *edit) withoutNoOps(old *schema.Table) (*edit, error) {
	out, hadKey := *e, len(old.PrimaryKey) > 0
	out.columns, out.drops, out.renames = nil, nil, nil
	had := func(name string) bool { return findColumn(old.Columns, name) >= 0 }
	for _, d := range e.drops {
		if !d.conditional || had(d.name) && !out.isDropped(d.name) {
			out.drops = append(out.drops, d)
		}
	}
	for _, r := range e.renames {
		if !r.conditional || had(r.from) {
			out.renames = append(out.renames, r)
		}
	}
	for _, c := range e.columns {
		earlier := indexByName(out.columns, c.Name)
		exists := had(cmp.Or(c.old, c.Name)) || c.old == "" && earlier >= 0
		c.primaryKey = c.primaryKey && (!c.conditional || !hadKey)
		if c.conditional && exists != (c.old != "") {
			if c.primaryKey {
				return nil, fmt.Errorf("it skips column %q, and may still make it the primary key", c.Name)
			}
			continue
		}
		if c.old != "" && (!had(c.old) || out.isDropped(c.old)) && earlier >= 0 && out.columns[earlier].old == "" {
			c.old, c.again, c.primaryKey = "", true, c.primaryKey || out.columns[earlier].primaryKey
		}
		out.columns = append(out.columns, c)
	}
	if e.conditionalKey && hadKey {
		out.primaryKey, out.keyPeriod = nil, ""
	}
	return &out, nil
}

func (e *edit) isDropped(column string) bool {
	return slices.ContainsFunc(e.drops, func(d columnDrop) bool { return strings.EqualFold(d.name, column) })
}

// arrange orders the columns as the servers do. First each old column is
// dropped, replaced or renamed where it stands, all by their old names. Then,
// in the statement's order, columns are added and moved, by their new names.
func (e *edit) arrange(old *schema.Table) ([]columnEdit, error) {
	columns, err := e.survivors(old)
	if err != nil {
		return nil, err
	}
	for _, c := range e.columns {
		if c.old != "" {
			if !c.placed() {
				continue
			}
			columns = slices.DeleteFunc(columns, func(o columnEdit) bool { return strings.EqualFold(o.old, c.old) })
		}
		if c.again {
			columns = slices.DeleteFunc(columns, func(o columnEdit) bool { return o.old == "" && strings.EqualFold(o.Name, c.Name) })
		}
		place := len(columns)
		if c.first {
			place = 0
		} else if c.after != "" {
			if place = indexByName(columns, c.after) + 1; place == 0 {
				return nil, fmt.Errorf("there is no column %q", c.after)
			}
		}
		columns = slices.Insert(columns, place, c)
	}
	return columns, nil
}

func (e *edit) survivors(old *schema.Table) (columns []columnEdit, err error) {
	unmatched := len(e.drops) + len(e.renames)
	for _, c := range e.columns {
		if c.old != "" {
			unmatched++
		}
	}
	for _, c := range old.Columns {
		if e.isDropped(c.Name) {
			unmatched--
			continue
		}
		next := columnEdit{Column: c, old: c.Name, kept: true}
		if i := slices.IndexFunc(e.columns, func(n columnEdit) bool { return strings.EqualFold(n.old, c.Name) }); i >= 0 {
			next = e.columns[i]
			unmatched--
		} else if to, ok := renamed(e.renames, c.Name); ok {
			next.Name = to
			unmatched--
		}
		columns = append(columns, next)
	}
	if unmatched != 0 {
		return nil, errors.New("it names a column that the table does not have, or names one twice")
	}
	return columns, nil
}

func renamed(renames []rename, name string) (string, bool) {
	for _, r := range renames {
		if strings.EqualFold(r.from, name) {
			return r.to, true
		}
	}
	return name, false
}

func indexByName(columns []columnEdit, name string) int {
	return slices.IndexFunc(columns, func(c columnEdit) bool { return strings.EqualFold(c.Name, name) })
}

func findColumn(columns []schema.Column, name string) int {
	return slices.IndexFunc(columns, func(c schema.Column) bool { return strings.EqualFold(c.Name, name) })
}
