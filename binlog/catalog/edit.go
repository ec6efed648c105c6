package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"heaviside/binlog/catalog/schema"
)

// edit is what an ALTER TABLE asks for. A CREATE TABLE is an edit of a table that has no columns.
type edit struct {
	// mysql8 says that the server is MySQL 8 or later.
	mysql8 bool

	// columns has the columns that are added or redefined, in the statement's order.
	columns       []columnEdit
	dropColumns   []columnDrop
	renameColumns []rename
	// clauses has what the parser does not see of each of the columns.
	clauses []columnClause

	// charset is the table's new default character set, and convertTo is the argument of CONVERT TO.
	// Either may be "" or, until Catalog.resolveCharsets has run, defaultCharset.
	charset, convertTo string
	// jsonChecks names the columns that a new table constraint makes JSON, on MariaDB.
	jsonChecks []string

	primaryKey            []string
	primaryKeyConditional bool   // MariaDB's ADD PRIMARY KEY IF NOT EXISTS
	primaryKeyPeriod      string // the period that the new primary key has WITHOUT OVERLAPS
	dropPrimaryKey        bool
	addIndexes            []schema.Index
	dropIndexes           []string
	renameIndexes         []rename

	addVersioning, dropVersioning bool
	rowEnd                        string // the column that is declared AS ROW END
	periods                       []period
}

// period is MariaDB's PERIOD FOR name (start, end).
type period struct{ name, start, end string }

// columnEdit is a column of the edited table, with where it came from and where it goes.
type columnEdit struct {
	schema.Column
	clause columnClause
	// oldName is the column that this one replaces, or "" if it is new.
	oldName string
	// kept marks a column of the old table that the statement does not redefine.
	kept bool
	// redefinesAdded marks a column that replaces one which the same statement adds.
	redefinesAdded bool
	// literals has the labels as the statement wrote them.
	literals []labelLiteral
	// first and after are the clauses FIRST and AFTER column.
	first      bool
	after      string
	primaryKey bool
	// conditional marks MariaDB's IF NOT EXISTS on a new column, and its IF EXISTS on a redefined one.
	conditional bool
}

func (c columnEdit) isNew() bool { return c.oldName == "" }

func (c columnEdit) hasPosition() bool { return c.first || c.after != "" }

type columnDrop struct {
	name        string
	conditional bool
}

// rename is a new name for a column or an index.
type rename struct {
	from, to    string
	conditional bool
}

// nameAfter returns what a column or an index is called after some renames, and whether one of them applies to it.
func nameAfter(renames []rename, name string) (newName string, renamed bool) {
	for _, rename := range renames {
		if strings.EqualFold(rename.from, name) {
			return rename.to, true
		}
	}
	return name, false
}

// changesFormat reports whether a row after the edit may have to be decoded differently from one before it.
func (e *edit) changesFormat() bool {
	changesColumns := len(e.columns) > 0 || len(e.dropColumns) > 0 || len(e.renameColumns) > 0 || len(e.jsonChecks) > 0 || e.convertTo != ""
	changesKey := len(e.primaryKey) > 0 || e.dropPrimaryKey
	return changesColumns || changesKey || e.addVersioning || e.dropVersioning
}

func (e *edit) dropsColumn(name string) bool {
	return slices.ContainsFunc(e.dropColumns, func(drop columnDrop) bool { return strings.EqualFold(drop.name, name) })
}

// apply returns the edited table, or an error if the edit does not fit the table or its outcome is not certain.
//
// Putting labels into a column's character set may need the server, and is left to the caller. relabelled has the
// columns that need it, by their indexes in the new table.
func (e *edit) apply(old *schema.Table) (table *schema.Table, relabelled map[int]columnEdit, err error) {
	effective, err := e.withoutNoOps(old)
	if err != nil {
		return nil, nil, err
	}
	columns, err := effective.arrangeColumns(old)
	if err != nil {
		return nil, nil, err
	}

	table = &schema.Table{Charset: cmp.Or(e.charset, e.convertTo, old.Charset)}
	relabelled = map[int]columnEdit{}
	for i, edited := range columns {
		if findColumn(table.Columns, edited.Name) >= 0 {
			return nil, nil, fmt.Errorf("column %q exists already", edited.Name)
		}
		column, err := e.finishColumn(edited, table.Charset)
		if err != nil {
			return nil, nil, fmt.Errorf("column %q: %w", edited.Name, err)
		}
		column.Traits = e.traitsOf(edited, old)
		keepsLabels := edited.kept && sameCharset(column.Charset, edited.Charset)
		if hasLabels(column.Type) && !keepsLabels {
			relabelled[i] = edited
		}
		table.Columns = append(table.Columns, column)
	}

	table.PrimaryKey, err = effective.newPrimaryKey(old, columns)
	if err != nil {
		return nil, nil, err
	}
	if old.Declared != nil {
		table.Declared = new(*old.Declared)
		table.Declared.Key = keyAfterEdit(old.Declared.Key, columns)
	}
	table.Indexes = e.newIndexes(old, columns)
	allowForHashColumns(table.Indexes, table.Columns)
	if err := e.setVersioning(table, old); err != nil {
		return nil, nil, err
	}
	return table, relabelled, nil
}

// finishColumn applies to a column the clauses that are about the whole table.
func (e *edit) finishColumn(edited columnEdit, tableCharset string) (schema.Column, error) {
	column, err := edited.resolve(tableCharset, e.convertTo)
	if err != nil {
		return column, err
	}
	hasJSONCheck := column.JSON || containsFold(e.jsonChecks, column.Name)
	canBeJSON := column.Type == "varchar" || slices.Contains(textTypes, column.Type)
	column.JSON = hasJSONCheck && canBeJSON
	if strings.EqualFold(column.Name, e.rowEnd) {
		column.RowEnd = true
	}
	return column, nil
}

// setVersioning sets the edited table's system versioning. As the server does, it adds a declared AS ROW END column to the primary key.
func (e *edit) setVersioning(table, old *schema.Table) error {
	if e.dropVersioning {
		return nil
	}
	switch rowEnd := findRowEnd(table.Columns); {
	case rowEnd >= 0:
		table.Versioning = schema.Explicit
		name := table.Columns[rowEnd].Name
		if table.PrimaryKey != nil && !slices.Contains(table.PrimaryKey, name) {
			table.PrimaryKey = append(table.PrimaryKey, name)
		}
	case old.Versioning == schema.Explicit:
		return errors.New("it redefines or hides the end of a row's period")
	case e.addVersioning || old.Versioning == schema.Implicit:
		table.Versioning = schema.Implicit
	}
	return nil
}

// withoutNoOps returns the edit without the clauses that IF EXISTS and IF NOT EXISTS cancel. MariaDB tests those
// conditions against the table as it was before the statement.
func (e *edit) withoutNoOps(old *schema.Table) (*edit, error) {
	hadColumn := func(name string) bool { return findColumn(old.Columns, name) >= 0 }
	hadPrimaryKey := len(old.PrimaryKey) > 0

	result := *e
	result.dropColumns = nil
	for _, drop := range e.dropColumns {
		exists := hadColumn(drop.name) && !result.dropsColumn(drop.name)
		if exists || !drop.conditional {
			result.dropColumns = append(result.dropColumns, drop)
		}
	}

	result.renameColumns = nil
	for _, rename := range e.renameColumns {
		if hadColumn(rename.from) || !rename.conditional {
			result.renameColumns = append(result.renameColumns, rename)
		}
	}

	result.columns = nil
	for _, column := range e.columns {
		if column.conditional && hadPrimaryKey {
			column.primaryKey = false
		}
		earlier := findColumnEdit(result.columns, column.Name)
		conditionHolds := hadColumn(column.oldName) // IF EXISTS
		if column.isNew() {
			conditionHolds = !hadColumn(column.Name) && earlier < 0 // IF NOT EXISTS
		}
		if column.conditional && !conditionHolds {
			if column.primaryKey {
				return nil, fmt.Errorf("it skips column %q, and may still make it the primary key", column.Name)
			}
			continue
		}

		// MariaDB lets a statement add a column and then MODIFY it.
		oldIsGone := !hadColumn(column.oldName) || result.dropsColumn(column.oldName)
		addedEarlier := earlier >= 0 && result.columns[earlier].isNew()
		if !column.isNew() && oldIsGone && addedEarlier {
			column.oldName = ""
			column.redefinesAdded = true
			column.primaryKey = column.primaryKey || result.columns[earlier].primaryKey
		}
		result.columns = append(result.columns, column)
	}

	if e.primaryKeyConditional && hadPrimaryKey {
		result.primaryKey = nil
		result.primaryKeyPeriod = ""
	}
	return &result, nil
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}
