package maxwell

import (
	"fmt"
	"strings"
)

// Exclusion is one entry of exclude_columns: a column, table.column,
// database.table.column, or a /regex/ for a column's whole name.
// Letter case does not matter, and * stands for any database, table or column.
type Exclusion struct {
	text string
	// names holds the database, the table and the column, with * for a part that is left out.
	names [3]string
	regex regex
}

// ParseExclusions reads the entries of exclude_columns.
func ParseExclusions(entries []string) ([]Exclusion, error) {
	exclusions := make([]Exclusion, len(entries))
	for i, entry := range entries {
		x := Exclusion{text: entry, names: [3]string{"*", "*", entry}}
		switch {
		case !strings.HasPrefix(entry, "/"):
			if parts := splitName(entry); len(parts) <= len(x.names) {
				copy(x.names[len(x.names)-len(parts):], parts)
			}
		case len(entry) < 2 || !strings.HasSuffix(entry, "/"):
			return nil, fmt.Errorf("exclude_columns: %q lacks its closing /", entry)
		default:
			var err error
			if x.regex, err = compileWholeRegex("(?i)" + entry[1:len(entry)-1]); err != nil {
				return nil, fmt.Errorf("exclude_columns: %q: %w", entry, err)
			}
		}
		exclusions[i] = x
	}
	return exclusions, nil
}

// splitName splits a name at the dots that are outside backquotes, and drops the backquotes.
func splitName(name string) []string {
	parts := []string{""}
	for i, piece := range strings.Split(name, "`") {
		pieces := []string{piece}
		if quoted := i%2 == 1; !quoted {
			pieces = strings.Split(piece, ".")
		}
		parts[len(parts)-1] += pieces[0]
		parts = append(parts, pieces[1:]...)
	}
	return parts
}

// String returns the entry as it was given.
func (x Exclusion) String() string { return x.text }

// Matches reports whether the entry excludes a column.
func (x Exclusion) Matches(database, table, column string) (bool, error) {
	if strings.EqualFold(x.text, column) { // a column's own name may have dots
		return true, nil
	}
	if !matchesName(x.names[0], database) || !matchesName(x.names[1], table) && !isMigrationCopy(table, x.names[1]) {
		return false, nil
	}
	return x.matchesColumn(column)
}

func (x Exclusion) matchesColumn(column string) (bool, error) {
	if x.regex != nil {
		return x.regex([]byte(column))
	}
	return matchesName(x.names[2], column), nil
}

func matchesName(want, name string) bool { return want == "*" || strings.EqualFold(want, name) }

// isMigrationCopy reports whether table is named as gh-ost, pt-online-schema-change and
// their like name the copy that they fill with every row of original: _staff_gho, _staff_new, staff_new.
func isMigrationCopy(table, original string) bool {
	table, original = strings.ToLower(table), strings.ToLower(strings.TrimLeft(original, "_"))
	bare := strings.TrimLeft(table, "_")
	suffix, found := strings.CutPrefix(bare, original+"_")
	return found && (bare != table || suffix == "new")
}

// excluded reports whether any of the entries excludes a column.
func excluded(exclusions []Exclusion, database, table, column string) (bool, error) {
	for _, x := range exclusions {
		if ok, err := x.Matches(database, table, column); err != nil {
			return false, fmt.Errorf("exclude_columns: %w", err)
		} else if ok {
			return true, nil
		}
	}
	return false, nil
}
