package filter

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"heaviside/binlog/row"
	"heaviside/internal/onlineddl"
)

// Exclusion is one entry of exclude_columns: column, table.column or database.table.column.
// The column may be a /regex/ for its whole name. Letter case does not matter, and * stands for any one part.
type Exclusion struct {
	text string
	// database and table are * if they are left out.
	database, table, column string
	// regex is set if column is one.
	regex regex
}

// Exclusions is the whole list in exclude_columns.
type Exclusions []Exclusion

// ParseExclusions reads the entries of exclude_columns.
func ParseExclusions(entries []string) (Exclusions, error) {
	exclusions := make(Exclusions, len(entries))
	for i, entry := range entries {
		x, err := parseExclusion(entry)
		if err != nil {
			return nil, fmt.Errorf("exclude_columns: %q %w", entry, err)
		}
		exclusions[i] = x
	}
	return exclusions, nil
}

func parseExclusion(entry string) (x Exclusion, err error) {
	parts := splitName(entry)
	expr, isRegex := strings.CutPrefix(entry, "/")
	if isRegex {
		parts = []string{entry}
	} else if qualifier, rest, found := strings.Cut(entry, "./"); found {
		expr, isRegex = rest, true
		parts = append(splitName(qualifier), "/"+rest)
	}
	names := []string{"*", "*", entry} // with more parts than three, it can only be a column's own name
	if len(parts) <= len(names) {
		copy(names[len(names)-len(parts):], parts)
	}
	x = Exclusion{text: entry, database: names[0], table: names[1], column: names[2]}
	if strings.HasPrefix(x.database, "/") || strings.HasPrefix(x.table, "/") || isRegex && !strings.HasSuffix(expr, "/") {
		return x, errors.New("lacks its closing /, or has a regex in place of a database or table; only the column can be one")
	}
	if !isRegex {
		return x, nil
	}
	x.regex, err = compileWholeRegex("(?i)" + strings.TrimSuffix(expr, "/"))
	if err != nil {
		return x, fmt.Errorf("has a regex that cannot be used: %w", err)
	}
	return x, nil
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
	if !x.Covers(database, table) {
		return false, nil
	}
	return x.matchesColumn(column)
}

// Covers reports whether the entry applies to a table, whichever columns that has.
func (x Exclusion) Covers(database, table string) bool {
	return matchesName(x.database, database) && (matchesName(x.table, table) || onlineddl.IsCopyOf(table, x.table))
}

// For returns the text of an entry that excludes the same columns of another table.
func (x Exclusion) For(database, table string) string {
	column := x.column
	if x.regex == nil {
		column = "`" + column + "`"
	}
	return "`" + database + "`.`" + table + "`." + column
}

func (x Exclusion) matchesColumn(column string) (bool, error) {
	if x.regex != nil {
		return x.regex([]byte(column))
	}
	return matchesName(x.column, column), nil
}

func matchesName(want, name string) bool { return want == "*" || strings.EqualFold(want, name) }

// Hide returns the table as a format is to see it, with each excluded column hidden.
// It returns the table itself if no column is excluded. An excluded column of the primary key stays in that key.
func (xs Exclusions) Hide(table *row.Table) (*row.Table, error) {
	visible := table
	for i, column := range table.Columns {
		if column.Hidden {
			continue
		}
		excluded, err := xs.excludes(table.Database, table.Name, column.Name)
		if err != nil {
			return nil, err
		}
		if !excluded {
			continue
		}
		if visible == table {
			visible = new(*table)
			visible.Columns = slices.Clone(table.Columns)
		}
		visible.Columns[i].Hidden = true
	}
	return visible, nil
}

func (xs Exclusions) excludes(database, table, column string) (bool, error) {
	for _, x := range xs {
		matches, err := x.Matches(database, table, column)
		if err != nil {
			return false, fmt.Errorf("exclude_columns: %w", err)
		}
		if matches {
			return true, nil
		}
	}
	return false, nil
}
