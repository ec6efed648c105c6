package filter

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"heaviside/binlog/format"
	"heaviside/binlog/row"
)

// RowFilter applies a [Filter] to the rows of one shape of a table. It is not safe for concurrent use.
type RowFilter struct {
	// included is the answer for a row that none of the tests matches.
	included bool
	tests    []valueTest
	// err is set if a regex timed out on the table's name.
	err error
	// valueText is a buffer for the value that is being tested.
	valueText []byte
}

// valueTest is a value rule whose column has been found in the table.
type valueTest struct {
	columnIndex int
	columnName  string
	value       pattern
	// wantsNull is set if the rule's value is the word null, in any letter case.
	wantsNull bool
	// include is the answer for a row that the test matches.
	include bool
}

// Table returns the filter for the rows of one shape of a table. A value rule is ignored if the table lacks its column.
func (f *Filter) Table(table *row.Table) *RowFilter {
	decision := f.decide(table.Database, table.Name)
	rowFilter := &RowFilter{included: decision.included}
	if decision.err != nil {
		rowFilter.err = fmt.Errorf("filter on table %q.%q: %w", table.Database, table.Name, decision.err)
	}
	for _, rule := range decision.valueRules {
		index, found := findColumn(table, rule.column)
		if !found {
			continue
		}
		rowFilter.tests = append(rowFilter.tests, valueTest{
			columnIndex: index,
			columnName:  rule.column,
			value:       rule.value,
			wantsNull:   strings.EqualFold(rule.value.literal, "null"),
			include:     rule.action == include,
		})
	}
	return rowFilter
}

// Requested is [Filter.Table] for a bootstrap request. Since the user asked for the table by name, the request overrides
// a rule that excludes the whole table. It overrides neither a blacklist nor the rules that pick some of the table's rows.
func (f *Filter) Requested(table *row.Table) *RowFilter {
	decision := f.decide(table.Database, table.Name)
	includesOnlySomeRows := slices.ContainsFunc(decision.valueRules, func(r *rule) bool {
		_, hasColumn := findColumn(table, r.column)
		// A rule that names the table is meant for that table, even if it misspells the column.
		appliesToTable := hasColumn || r.table.literal != ""
		return r.action == include && appliesToTable
	})
	rowFilter := f.Table(table)
	if !includesOnlySomeRows && !decision.blacklisted {
		rowFilter.included = true
	}
	return rowFilter
}

// findColumn returns the index of the visible column with exactly this name.
func findColumn(table *row.Table, name string) (index int, found bool) {
	index = slices.IndexFunc(table.Columns, func(c row.Column) bool { return c.Name == name && !c.Hidden })
	return index, index >= 0
}

// RowRules returns a fingerprint that changes whenever the filter may pick other rows of the table.
// It is empty if no rule tests the table's values.
//
// Checkpoints store the fingerprint, and a table is sent again when it differs. So the hashed text must not change.
func (f *Filter) RowRules(database, table string) string {
	decision := f.decide(database, table)
	if len(decision.valueRules) == 0 {
		return ""
	}
	text := fmt.Append(nil, decision.included)
	for _, rule := range decision.valueRules {
		value := rule.value.literal
		isRegex := rule.value.regex != nil
		if isRegex {
			value = f.text // A compiled regex does not keep its source, so the whole filter stands in for it.
		}
		text = fmt.Appendf(text, " %t %q %t %t %q", rule.action == include, rule.column, rule.value.isWildcard, isRegex, value)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}

// ByValue reports whether the filter can pass some of the table's rows and not others.
func (rf *RowFilter) ByValue() bool { return len(rf.tests) > 0 }

// MissingColumn returns the name of a column that the filter tests and the image lacks, or "".
func (rf *RowFilter) MissingColumn(image *row.Image) string {
	for i := range rf.tests {
		if test := &rf.tests[i]; !image.Has(test.columnIndex) {
			return test.columnName
		}
	}
	return ""
}

// Match reports whether a changed row passes. A rule tests the column's latest value.
func (rf *RowFilter) Match(change *format.Change) (bool, error) {
	// The last rule that matches decides, so the search runs backwards.
	for i := len(rf.tests) - 1; i >= 0; i-- {
		test := &rf.tests[i]
		matched, err := rf.runTest(test, change.ImageWith(test.columnIndex))
		if err != nil {
			return false, fmt.Errorf("filter on column %q: %w", test.columnName, err)
		}
		if matched {
			return test.include, nil
		}
	}
	return rf.included, rf.err
}

// MatchSnapshot reports whether a snapshot's row passes, as it would if it had just been inserted.
func (rf *RowFilter) MatchSnapshot(image *row.Image) (bool, error) {
	if !rf.ByValue() {
		return rf.included, rf.err
	}
	return rf.Match(&format.Change{Op: format.Insert, After: image})
}

// runTest reports whether a test matches its column's value. The image is nil if the column was not logged.
func (rf *RowFilter) runTest(test *valueTest, image *row.Image) (bool, error) {
	switch {
	case image == nil:
		return false, nil
	case test.value.isWildcard:
		return true, nil
	case image.IsNull(test.columnIndex):
		return test.wantsNull, nil
	}
	text, err := image.AppendText(rf.valueText[:0], test.columnIndex)
	rf.valueText = text
	if err != nil {
		return false, err
	}
	if test.wantsNull {
		// Besides SQL's NULL, the word null matches these two strings.
		return string(text) == "null" || string(text) == "NULL", nil
	}
	return test.value.match(text)
}
