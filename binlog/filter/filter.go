// Package filter decides which tables, rows and columns are sent. It comes before the format, so every format obeys it.
//
// A [Filter] is Maxwell's filter language. It picks tables by name, and rows by a column's value.
// [Exclusions] are Maxwell's exclude_columns. They hide columns.
package filter

import (
	"fmt"
	"slices"
	"strings"

	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/format"
	"heaviside/binlog/row"
)

// Filter is a parsed filter option. Every row starts as included, and the last
// rule that matches it decides. A nil Filter has no rules. Goroutines may share one.
type Filter struct {
	text  string
	rules []rule
}

type action uint8

const (
	include action = iota
	exclude
	blacklist
)

type rule struct {
	text            string // as the user wrote it
	action          action
	database, table pattern
	column          string // "" unless the rule tests a value
	value           pattern
}

func (r *rule) covers(database, table string) (bool, error) {
	if ok, err := r.database.match([]byte(database)); !ok {
		return false, err
	}
	return r.table.match([]byte(table))
}

// Within returns the filter with one change: only a database's rows start as included.
func (f *Filter) Within(database string) *Filter {
	all := pattern{any: true}
	return &Filter{
		text:  fmt.Sprintf("exclude: *.*, include: `%s`.*, %s", database, f.text),
		rules: append([]rule{{action: exclude, database: all, table: all}, {action: include, database: pattern{literal: database}, table: all}}, f.rules...),
	}
}

// verdict is what the rules make of a table before any row is seen.
type verdict struct {
	included    bool
	blacklisted bool
	// valueRules are the column rules that can still overturn included.
	valueRules []*rule
	// err is a regex that gave up. RowFilter.Match reports it, and until then the
	// table counts as included, so that nothing is skipped in silence.
	err error
}

func (f *Filter) judge(database, table string) verdict {
	if database == "mysql" && (table == "ha_health_check" || strings.HasPrefix(table, "rds_heartbeat")) {
		return verdict{blacklisted: true}
	}
	v := verdict{included: true}
	if f == nil {
		return v
	}
	for i := range f.rules {
		r := &f.rules[i]
		switch covered, err := r.covers(database, table); {
		case err != nil:
			return verdict{included: true, err: err}
		case !covered:
		case r.action == blacklist && (table != "" || r.table.any):
			return verdict{blacklisted: true}
		case r.column != "":
			v.valueRules = append(v.valueRules, r)
		default:
			v = verdict{included: r.action == include}
		}
	}
	return v
}

// MayInclude reports whether some row of the table could pass.
func (f *Filter) MayInclude(database, table string) bool {
	v := f.judge(database, table)
	for _, r := range v.valueRules {
		if r.action == include {
			return true
		}
	}
	return v.included
}

// IncludesDDL reports whether DDL messages about the table pass. Column rules
// play no part. The table is "" for DDL on a database.
func (f *Filter) IncludesDDL(database, table string) bool {
	return f.judge(database, table).included
}

// IncludesChange reports whether the DDL message about a change passes. For a rename, both names must pass.
func (f *Filter) IncludesChange(c schema.Change) bool {
	return f.IncludesDDL(c.Name.Database, c.Name.Table) && f.IncludesDDL(c.NewName.Database, c.NewName.Table)
}

// Blacklisted reports whether the table, or with table "" the whole database,
// is to be left alone: no rows, and no tracking of its definition.
func (f *Filter) Blacklisted(database, table string) bool {
	return f.judge(database, table).blacklisted
}

// String returns the text that the filter was parsed from.
func (f *Filter) String() string {
	if f == nil {
		return ""
	}
	return f.text
}

// RowFilter is a filter's plan for one table shape, for one goroutine.
type RowFilter struct {
	included bool
	tests    []valueTest
	err      error
	text     []byte
}

type valueTest struct {
	column     int
	columnName string
	value      pattern
	wantsNull  bool
	include    bool
}

// Table plans the filter for the rows of one shape.
func (f *Filter) Table(t *row.Table) *RowFilter {
	v := f.judge(t.Database, t.Name)
	rf := &RowFilter{included: v.included}
	if v.err != nil {
		rf.err = fmt.Errorf("filter on table %q.%q: %w", t.Database, t.Name, v.err)
	}
	for _, r := range v.valueRules {
		if i, ok := findColumn(t, r.column); ok {
			rf.tests = append(rf.tests, valueTest{
				column:     i,
				columnName: r.column,
				value:      r.value,
				wantsNull:  strings.EqualFold(r.value.literal, "null"),
				include:    r.action == include,
			})
		}
	}
	return rf
}

// ByValue reports whether the filter can pass some of the table's rows and not others.
func (rf *RowFilter) ByValue() bool { return len(rf.tests) > 0 }

// MissingColumn returns the name of a column that the filter tests and the image lacks, or "".
func (rf *RowFilter) MissingColumn(image *row.Image) string {
	for i := range rf.tests {
		if test := &rf.tests[i]; !image.Has(test.column) {
			return test.columnName
		}
	}
	return ""
}

// Match reports whether a changed row passes. A rule tests the column's latest value.
func (rf *RowFilter) Match(change *format.Change) (bool, error) {
	for i := len(rf.tests) - 1; i >= 0; i-- {
		test := &rf.tests[i]
		matched, err := rf.matches(test, change)
		if err != nil {
			return false, fmt.Errorf("filter on column %q: %w", test.columnName, err)
		}
		if matched {
			return test.include, nil
		}
	}
	return rf.included, rf.err
}

func (rf *RowFilter) matches(test *valueTest, change *format.Change) (bool, error) {
	image := change.ImageWith(test.column)
	switch {
	case image == nil:
		return false, nil
	case test.value.any:
		return true, nil
	case image.IsNull(test.column):
		return test.wantsNull, nil
	}
	text, err := image.AppendText(rf.text[:0], test.column)
	rf.text = text
	switch {
	case err != nil:
		return false, err
	case test.wantsNull:
		return string(text) == "null" || string(text) == "NULL", nil
	}
	return test.value.match(text)
}

// findColumn returns the index of the visible column with exactly this name.
func findColumn(t *row.Table, name string) (int, bool) {
	i := slices.IndexFunc(t.Columns, func(c row.Column) bool { return c.Name == name && !c.Hidden })
	return i, i >= 0
}
