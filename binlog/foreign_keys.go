package binlog

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"heaviside/internal/sqlrows"
	"heaviside/internal/sqltext"
)

const (
	// cascadesTimeout allows for an old server, which opens every table to answer a query of information_schema.
	cascadesTimeout = time.Minute
	// fewTables is the number of tables up to which it is quicker to ask about each than about their databases.
	fewTables = 4
)

// Rule is what a foreign key does to the child's rows when their parent row is deleted or updated.
type Rule string

// These are the rules that change rows. The zero Rule stands for all the others, which refuse the parent's change.
const (
	Cascade Rule = "CASCADE"
	SetNull Rule = "SET NULL"
)

// ForeignKey is a foreign key that has a [Cascade] or [SetNull] rule.
type ForeignKey struct {
	Name string
	// Columns of Child refer to ParentColumns of Parent, in the same order.
	Child, Parent          TableName
	Columns, ParentColumns []string
	OnDelete, OnUpdate     Rule
}

// String returns the key's name and table, for messages.
func (k *ForeignKey) String() string { return fmt.Sprintf("%s of %s", Quote(k.Name), k.Child) }

// LogsCascades reports whether the rows that foreign keys change are in the binlog.
// They are from MySQL 9.6 on, unless innodb_native_foreign_keys hands the keys back to InnoDB.
func (s *Server) LogsCascades() bool { return s.Settings["innodb_native_foreign_keys"] == "OFF" }

// Cascades returns a problem for each foreign key of the given tables that has a CASCADE or SET NULL rule.
// InnoDB applies such a rule by itself, so the rows that it changes are not in the binlog.
// Tables that are missing, or that the account may not read, are skipped.
func (s *Server) Cascades(ctx context.Context, tables []TableName) ([]Problem, error) {
	if s.LogsCascades() {
		return nil, nil
	}
	keysOf, err := s.CascadingKeys(ctx, tables)
	if err != nil {
		return nil, err
	}
	var problems []Problem
	for _, table := range tables {
		for _, key := range keysOf[table] {
			problems = append(problems, Problem{
				Found: fmt.Sprintf("foreign key %s has%s, and rows that change in that way are not in the binlog", &key, key.rules()),
				Fix: fmt.Sprintf("ALTER TABLE %s DROP FOREIGN KEY %s; "+
					"add it again without that rule, and change the rows by statements of their own", table.SQL(), Quote(key.Name)),

				Kind:    "foreign keys have CASCADE or SET NULL, and rows that change in that way are not in the binlog",
				Subject: key.String(),
			})
		}
	}
	return problems, nil
}

// rules returns the key's rules as SQL that starts with a space, as in " ON DELETE CASCADE".
func (k *ForeignKey) rules() (text string) {
	if k.OnDelete != "" {
		text += " ON DELETE " + string(k.OnDelete)
	}
	if k.OnUpdate != "" {
		text += " ON UPDATE " + string(k.OnUpdate)
	}
	return text
}

// CascadingKeys returns the foreign keys by which the given tables' rows can change, as the server has them now.
// A table that is missing, or that the account may not read, has none.
func (s *Server) CascadingKeys(ctx context.Context, tables []TableName) (map[TableName][]ForeignKey, error) {
	tables, err := s.MayHaveForeignKeys(ctx, tables)
	if err != nil {
		return nil, err
	}
	keysOf := map[TableName][]ForeignKey{}
	for _, table := range tables {
		keys, err := s.CascadingKeysOf(ctx, table)
		if err != nil && !Denied(err) {
			return nil, err
		}
		if len(keys) > 0 {
			keysOf[table] = keys
		}
	}
	return keysOf, nil
}

// MayHaveForeignKeys shortens a long list of tables to those in which the account can see a foreign key, whatever its rules are.
func (s *Server) MayHaveForeignKeys(ctx context.Context, tables []TableName) ([]TableName, error) {
	if len(tables) <= fewTables {
		return tables, nil
	}
	return s.withForeignKeys(ctx, tables)
}

func (s *Server) withForeignKeys(ctx context.Context, tables []TableName) ([]TableName, error) {
	ctx, cancel := context.WithTimeout(ctx, cascadesTimeout)
	defer cancel()
	databases, args := DatabaseList(tables)
	hasKey := map[TableName]bool{}
	err := sqlrows.EachText(ctx, s.DB, `SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.KEY_COLUMN_USAGE
		WHERE REFERENCED_TABLE_NAME IS NOT NULL AND TABLE_SCHEMA IN `+databases, args, func(row []string) {
		hasKey[TableName{row[0], row[1]}] = true
	})
	if err != nil {
		return nil, fmt.Errorf("list the foreign keys: %w", err)
	}
	return slices.DeleteFunc(slices.Clone(tables), func(table TableName) bool { return !hasKey[table] }), nil
}

// DatabaseList returns "(?, ?, …)" with its arguments, for an IN that matches the databases of one or more tables.
func DatabaseList(tables []TableName) (placeholders string, args []any) {
	databases := map[any]bool{}
	for _, table := range tables {
		databases[table.Database] = true
	}
	return "(?" + strings.Repeat(", ?", len(databases)-1) + ")", slices.Collect(maps.Keys(databases))
}

// CascadingKeysOf is [Server.CascadingKeys] for one table. If the account may not read it, the error satisfies [Denied].
func (s *Server) CascadingKeysOf(ctx context.Context, table TableName) ([]ForeignKey, error) {
	ctx, cancel := context.WithTimeout(ctx, cascadesTimeout)
	defer cancel()
	// MariaDB hides the rules in information_schema from an account that has only SELECT.
	created, err := sqlrows.AllText(ctx, s.DB, "SHOW CREATE TABLE "+table.SQL())
	if Missing(err) {
		return nil, nil
	}
	if err != nil && !Denied(err) {
		// A table that the server cannot open, such as a broken MERGE table, matters here only if it has a key.
		if withKeys, listErr := s.withForeignKeys(ctx, []TableName{table}); listErr == nil && len(withKeys) == 0 {
			return nil, nil
		}
	}
	if err != nil {
		return nil, fmt.Errorf("read the foreign keys of %s: %w", table, err)
	}
	body, _ := splitWords(created[0][1], sqltext.ModeANSIQuotes).from("(").parentheses()
	var keys []ForeignKey
	for _, clause := range body.clauses() {
		if !clause.is("CONSTRAINT") || !clause.after(2).is("FOREIGN") {
			continue
		}
		key := parseForeignKey(table, clause)
		key.Parent = s.Name(key.Parent)
		if key.OnDelete != "" || key.OnUpdate != "" {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

// parseForeignKey reads CONSTRAINT name FOREIGN KEY (columns) REFERENCES parent (columns), and the rules after it.
func parseForeignKey(child TableName, clause words) ForeignKey {
	key := ForeignKey{Name: clause[1].text, Child: child}
	columns, rest := clause.from("(").parentheses()
	key.Parent, rest = rest.after(1).table(child.Database)
	parentColumns, rules := rest.parentheses()
	key.Columns, key.ParentColumns = columnNames(columns), columnNames(parentColumns)
	key.OnDelete = parseRule(rules.from("DELETE").after(1))
	key.OnUpdate = parseRule(rules.from("UPDATE").after(1))
	return key
}

func columnNames(list words) (names []string) {
	for _, name := range list {
		if !name.symbol {
			names = append(names, name.text)
		}
	}
	return names
}

func parseRule(rule words) Rule {
	switch {
	case rule.is("CASCADE"):
		return Cascade
	case rule.is("SET") && rule.after(1).is("NULL"):
		return SetNull
	default:
		return ""
	}
}

// cascadeRule is one rule of a cascading key: the operation onParent on the parent table causes childWrite.
type cascadeRule struct {
	onParent   ops
	childWrite write
}

func (k *ForeignKey) cascadeRules() (rules []cascadeRule) {
	switch k.OnDelete {
	case Cascade:
		rules = append(rules, cascadeRule{deletes, write{k.Child, deletes}})
	case SetNull:
		rules = append(rules, cascadeRule{deletes, write{k.Child, updates}})
	}
	if k.OnUpdate != "" {
		rules = append(rules, cascadeRule{updates, write{k.Child, updates}})
	}
	return rules
}

// showCascadeRules returns the rules of the foreign keys that refer to a table, as far as the account can see them.
func (s *Server) showCascadeRules(ctx context.Context, parent TableName) ([]cascadeRule, error) {
	children, err := sqlrows.AllText(ctx, s.DB, `SELECT DISTINCT TABLE_SCHEMA, TABLE_NAME FROM information_schema.KEY_COLUMN_USAGE
		WHERE REFERENCED_TABLE_SCHEMA = ? AND REFERENCED_TABLE_NAME = ?`, parent.Database, parent.Table)
	if err != nil {
		return nil, err
	}
	var rules []cascadeRule
	for _, cells := range children {
		keys, err := s.CascadingKeysOf(ctx, TableName{cells[0], cells[1]})
		if err != nil && !Denied(err) {
			return nil, err
		}
		for _, key := range keys {
			if key.Parent == parent {
				rules = append(rules, key.cascadeRules()...)
			}
		}
	}
	return rules, nil
}
