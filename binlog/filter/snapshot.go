package filter

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"heaviside/binlog/format"
	"heaviside/binlog/row"
)

// Requested plans the filter for a bootstrap that was asked for by name. That overrides
// the exclusion of the whole table, and no rule that picks some of its rows.
func (f *Filter) Requested(t *row.Table) *RowFilter {
	rf, v := f.Table(t), f.judge(t.Database, t.Name)
	picksRows := slices.ContainsFunc(v.valueRules, func(r *rule) bool {
		_, hasColumn := findColumn(t, r.column)
		// A rule that names the table is meant for it, even if it misspells the column.
		return r.action == include && (hasColumn || r.table.literal != "")
	})
	if !picksRows && !v.blacklisted {
		rf.included = true
	}
	return rf
}

// MatchSnapshot reports whether a snapshot's row passes, as it would if it had just been inserted.
func (rf *RowFilter) MatchSnapshot(image *row.Image) (bool, error) {
	if !rf.ByValue() {
		return rf.included, rf.err
	}
	return rf.Match(&format.Change{Op: format.Insert, After: image})
}

// RowRules returns a short text that changes whenever the filter may pick other
// rows of the table. It is empty if no rule tests the table's values.
func (f *Filter) RowRules(database, table string) string {
	v := f.judge(database, table)
	if len(v.valueRules) == 0 {
		return ""
	}
	text := fmt.Append(nil, v.included)
	for _, r := range v.valueRules {
		value := r.value.literal
		if r.value.regex != nil {
			value = f.text // a compiled regex does not keep its own
		}
		text = fmt.Appendf(text, " %t %q %t %t %q", r.action == include, r.column, r.value.any, r.value.regex != nil, value)
	}
	sum := sha256.Sum256(text)
	return fmt.Sprintf("%x", sum[:8])
}
