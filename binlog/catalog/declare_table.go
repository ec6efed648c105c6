package catalog

import (
	"slices"
	"strings"

	"heaviside/binlog/catalog/schema"
	"heaviside/internal/sqltext"
)

// This file applies a CREATE TABLE or ALTER TABLE to a table's declarations.
//
// Debezium reads a statement's clauses in order, and remembers one key for a table, but not the index that it came from.
// So a unique key counts only if the table has no key yet, and only DROP PRIMARY KEY or dropping its columns removes a key.

// declaring is what a statement says about declarations.
type declaring struct {
	mariaDB bool
	// clauses is in the statement's order.
	clauses []declaringClause
	// comment is the table's new comment, if it gets one.
	comment *string
}

type declaringVerb uint8

const (
	addsColumn declaringVerb = iota
	modifiesColumn
	changesColumn
	dropsColumn
	setsDefault
	addsPrimaryKey
	addsUniqueKey
	dropsPrimaryKey
)

type declaringClause struct {
	verb declaringVerb
	// name is the column's name after the clause, and oldName the one before it.
	name, oldName string
	// column has only its Default for setsDefault.
	column declaredColumn
	// conditional marks MariaDB's IF NOT EXISTS.
	conditional bool
	// key has the columns of a new key, with "" for an expression.
	key []string
}

// readDeclaring reads the body of a CREATE TABLE or ALTER TABLE. It passes over what it does not recognise.
func readDeclaring(verb sqltext.Verb, body sqltext.Tokens, mariaDB bool) *declaring {
	d := &declaring{mariaDB: mariaDB}
	body, _, _ = cutPartitioning(body)
	if verb == sqltext.CreateTable {
		d.readElements(body.Take().Inside().Items(), false)
		d.readOptions(body)
		return d
	}
	body, _ = body.Cut("ORDER BY")
	for _, clause := range body.Items() {
		d.readAlterClause(clause)
	}
	if !mariaDB { // Debezium's connector for MySQL heeds a column's UNIQUE only in CREATE TABLE
		for i := range d.clauses {
			d.clauses[i].column.unique = false
		}
	}
	return d
}

func (d *declaring) add(clause declaringClause) { d.clauses = append(d.clauses, clause) }

func (d *declaring) readAlterClause(rest sqltext.Tokens) {
	takeName := func() string {
		rest.Accept("COLUMN")
		rest.Accept("IF EXISTS")
		return rest.TakeName().Text
	}
	switch {
	case rest.StartsWith("ADD SYSTEM VERSIONING", "DROP SYSTEM VERSIONING", "DROP PERIOD FOR", "DROP PERIOD IF", "RENAME",
		"DROP INDEX", "DROP KEY", "DROP FOREIGN", "DROP CHECK", "DROP CONSTRAINT"):
	case rest.Accept("ADD COLUMN", "ADD"):
		d.readAddition(rest)
	case rest.Accept("MODIFY"):
		name := takeName()
		d.add(declaringClause{verb: modifiesColumn, name: name, oldName: name, column: readDeclaredColumn(rest, d.mariaDB)})
	case rest.Accept("CHANGE"):
		oldName := takeName()
		name := rest.TakeName().Text
		d.add(declaringClause{verb: changesColumn, name: name, oldName: oldName, column: readDeclaredColumn(rest, d.mariaDB)})
	case rest.Accept("DROP PRIMARY KEY"):
		d.add(declaringClause{verb: dropsPrimaryKey})
	case rest.Accept("DROP"):
		d.add(declaringClause{verb: dropsColumn, oldName: takeName()})
	case rest.Accept("ALTER"):
		name := takeName()
		d.readNewDefault(name, rest)
	default:
		d.readOptions(rest)
	}
}

// readAddition reads what follows ADD or ADD COLUMN.
func (d *declaring) readAddition(rest sqltext.Tokens) {
	conditional := rest.Accept("IF NOT EXISTS")
	if !rest.StartsWith("(") {
		d.readElements([]sqltext.Tokens{rest}, conditional)
		return
	}
	list := declaring{mariaDB: d.mariaDB}
	list.readElements(rest.Take().Inside().Items(), conditional)
	for _, clause := range list.clauses {
		// Debezium's connector for MySQL overlooks every key in such a list.
		clause.column.primaryKey = clause.column.primaryKey && d.mariaDB
		if clause.verb == addsColumn || d.mariaDB {
			d.add(clause)
		}
	}
}

// readNewDefault reads what follows ALTER COLUMN and the column's name.
func (d *declaring) readNewDefault(name string, rest sqltext.Tokens) {
	clause := declaringClause{verb: setsDefault, name: name}
	if rest.Accept("SET DEFAULT") {
		clause.column.Default = takeDefault(&rest, d.mariaDB)
		if clause.column.Default == nil && d.mariaDB {
			return // Debezium's connector for MariaDB keeps the old default
		}
	} else if !rest.StartsWith("DROP DEFAULT") {
		return
	}
	d.add(clause)
}

func (d *declaring) readElements(elements []sqltext.Tokens, conditional bool) {
	for _, element := range elements {
		if isConstraint(element) {
			d.readKey(element)
			continue
		}
		name := element.TakeName().Text
		d.add(declaringClause{verb: addsColumn, name: name, column: readDeclaredColumn(element, d.mariaDB), conditional: conditional})
	}
}

func (d *declaring) readKey(rest sqltext.Tokens) {
	skipConstraintName(&rest)
	clause := declaringClause{verb: addsUniqueKey}
	if rest.StartsWith("PRIMARY") {
		clause.verb = addsPrimaryKey
	} else if !rest.StartsWith("UNIQUE") {
		return
	}
	_, parts := rest.Cut("(")
	for _, part := range parts.Take().Inside().Items() {
		name := ""
		if !part.StartsWith("(") {
			name = part.TakeName().Text
		}
		clause.key = append(clause.key, name)
	}
	d.add(clause)
}

func (d *declaring) readOptions(options sqltext.Tokens) {
	if _, rest := options.Cut("COMMENT"); rest.Accept("COMMENT =", "COMMENT") && rest.At(0).Kind == sqltext.String {
		d.comment = new(betweenQuotes(rest.At(0).Text))
	}
}

// applyTo completes the declarations of a table that [edit.apply] has made from old, or that was read from the server.
// A column that the statement keeps has its declaration already, and a column that it defines has none.
func (d *declaring) applyTo(table, old *schema.Table) {
	var declared schema.TableDeclaration
	if table.Declared != nil {
		declared = *table.Declared
	}
	if d.comment != nil {
		declared.Comment = *d.comment
	}
	state := newDeclarationState(table, old, declared.Key)
	for _, clause := range d.clauses {
		state.apply(clause)
	}
	for i := range table.Columns {
		column := &table.Columns[i]
		if column.Declared == nil {
			column.Declared = estimateDeclaration(*column, table)
		}
	}
	declared.Key = state.key
	declared.KeyInDoubt = declared.KeyInDoubt && len(declared.Key) == 0
	table.Declared = &declared
}

// declarationState is a table part of the way through a statement.
type declarationState struct {
	table, old *schema.Table
	// indexes has the index of each of the table's columns, by its name in lower case.
	indexes map[string]int
	// kept says, by index, which columns the statement does not define.
	kept []bool
	// key has the new names of the key's columns. oldKey has the old names of those that it has from before the statement.
	key, oldKey []string
}

func newDeclarationState(table, old *schema.Table, key []string) *declarationState {
	s := &declarationState{table: table, old: old, indexes: map[string]int{}, key: key}
	if old.Declared != nil {
		s.oldKey = old.Declared.Key
	}
	for i, column := range table.Columns {
		s.indexes[strings.ToLower(column.Name)] = i
		s.kept = append(s.kept, column.Declared != nil)
	}
	return s
}

func (s *declarationState) hasKey() bool { return len(s.key) > 0 || len(s.oldKey) > 0 }

func (s *declarationState) setKey(key []string) { s.key, s.oldKey = key, nil }

// column returns nil if the table has no such column after the statement.
func (s *declarationState) column(name string) *schema.Column {
	if i, ok := s.indexes[strings.ToLower(name)]; ok {
		return &s.table.Columns[i]
	}
	return nil
}

// declarationBefore returns nil if the table had no such column before the statement.
func (s *declarationState) declarationBefore(name string) *schema.Declaration {
	if i := findColumn(s.old.Columns, name); i >= 0 {
		return s.old.Columns[i].Declared
	}
	return nil
}

func (s *declarationState) apply(clause declaringClause) {
	switch clause.verb {
	case addsColumn, modifiesColumn, changesColumn:
		s.define(clause)
	case setsDefault:
		if column := s.column(clause.name); column != nil && column.Declared != nil {
			declaration := *column.Declared
			declaration.Default = defaultIn(*column, clause.column.Default)
			column.Declared = &declaration
		}
	case dropsColumn:
		isDropped := func(name string) bool { return strings.EqualFold(name, clause.oldName) }
		if slices.ContainsFunc(s.oldKey, isDropped) {
			s.oldKey = slices.DeleteFunc(slices.Clone(s.oldKey), isDropped)
			s.key = slices.DeleteFunc(slices.Clone(s.key), isDropped)
		}
	case addsPrimaryKey:
		s.addPrimaryKey()
	case addsUniqueKey:
		s.addUniqueKey(clause.key)
	case dropsPrimaryKey:
		s.setKey(nil)
	}
}

func (s *declarationState) define(clause declaringClause) {
	i, exists := s.indexes[strings.ToLower(clause.name)]
	if !exists || s.kept[i] || clause.conditional && s.table.Columns[i].Declared != nil {
		return // IF EXISTS or IF NOT EXISTS has cancelled the clause
	}
	column := &s.table.Columns[i]
	declaration := clause.column.Declaration
	declaration.Nullable = declaration.Nullable && !clause.column.primaryKey
	declaration.Default = defaultIn(*column, declaration.Default)
	if before := s.declarationBefore(clause.oldName); before != nil && clause.verb == changesColumn {
		declaration.AutoIncrement = declaration.AutoIncrement || before.AutoIncrement
		if declaration.Comment == "" {
			declaration.Comment = before.Comment
		}
	}
	column.Declared = &declaration

	// Unlike a UNIQUE constraint, the attribute also makes a key of a nullable column.
	if clause.column.primaryKey || clause.column.unique && !s.hasKey() {
		s.setKey([]string{column.Name})
	}
}

// defaultIn returns a default, which may be nil, as it applies to a column.
func defaultIn(column schema.Column, value *schema.Default) *schema.Default {
	if value != nil && value.Keyword != "" && hasCharset(column.Type) {
		return &schema.Default{Kind: schema.DefaultString, Text: value.Keyword}
	}
	return value
}

// addPrimaryKey makes NOT NULL those of the key's columns that the statement does not define later on.
func (s *declarationState) addPrimaryKey() {
	key := declaredPrimaryKey(s.table)
	for _, name := range key {
		if column := s.column(name); column != nil && column.Declared != nil {
			declaration := *column.Declared
			declaration.Nullable = false
			column.Declared = &declaration
		}
	}
	s.setKey(key)
}

// addUniqueKey takes the columns as the key if there is none, and all of them are known to be NOT NULL by now.
func (s *declarationState) addUniqueKey(names []string) {
	if s.hasKey() {
		return
	}
	var key []string
	for _, name := range names {
		column := s.column(name)
		if column == nil {
			return
		}
		declaration := column.Declared
		if declaration == nil {
			declaration = s.declarationBefore(name)
		}
		if declaration == nil || declaration.Nullable {
			return
		}
		key = append(key, column.Name)
	}
	s.setKey(key)
}
