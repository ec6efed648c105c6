package filter

import (
	"errors"
	"fmt"
	"strings"

	"heaviside/binlog/row"
	"heaviside/internal/javaregex"
	"heaviside/internal/onlineddl"
)

// Exclusion is one entry of exclude_columns: column, table.column or database.table.column.
// The column may be a /regex/, which must match a whole name. Letter case does not matter, and * stands for any one part.
type Exclusion struct {
	// text is the entry as it was given.
	text string
	// database and table are * if they are left out.
	database, table, column string
	// regex is set if column is a /regex/.
	regex javaregex.Regex
}

// Exclusions is the whole list in exclude_columns.
type Exclusions []Exclusion

// ParseExclusions reads the entries of exclude_columns.
func ParseExclusions(entries []string) (Exclusions, error) {
	exclusions := make(Exclusions, len(entries))
	for i, entry := range entries {
		exclusion, err := parseExclusion(entry)
		if err != nil {
			return nil, fmt.Errorf("exclude_columns: %q %w", entry, err)
		}
		exclusions[i] = exclusion
	}
	return exclusions, nil
}

func parseExclusion(entry string) (Exclusion, error) {
	parts, isRegex := splitEntry(entry)
	exclusion := Exclusion{text: entry, database: "*", table: "*"}
	switch len(parts) {
	case 1:
		exclusion.column = parts[0]
	case 2:
		exclusion.table, exclusion.column = parts[0], parts[1]
	case 3:
		exclusion.database, exclusion.table, exclusion.column = parts[0], parts[1], parts[2]
	default:
		exclusion.column = entry // With so many dots, the entry can only be a column's own name.
	}
	if strings.HasPrefix(exclusion.database, "/") || strings.HasPrefix(exclusion.table, "/") {
		return Exclusion{}, errMisplacedRegex
	}
	if !isRegex {
		return exclusion, nil
	}

	expr := strings.TrimPrefix(parts[len(parts)-1], "/")
	expr, isClosed := strings.CutSuffix(expr, "/")
	if !isClosed {
		return Exclusion{}, errMisplacedRegex
	}
	compiled, err := javaregex.CompileWhole("(?i)" + expr)
	if err != nil {
		return Exclusion{}, fmt.Errorf("has a regex that cannot be used: %w", err)
	}
	exclusion.regex = compiled
	return exclusion, nil
}

// errMisplacedRegex is worded to follow the entry that it is about.
var errMisplacedRegex = errors.New("lacks its closing /, or has a regex in place of a database or table; only the column can be one")

// splitEntry splits an entry into its dotted parts, and reports whether the last part is a regex.
// A regex is not split at its own dots, and keeps its slashes.
func splitEntry(entry string) (parts []string, isRegex bool) {
	if strings.HasPrefix(entry, "/") {
		return []string{entry}, true
	}
	if qualifier, rest, found := strings.Cut(entry, "./"); found {
		return append(splitName(qualifier), "/"+rest), true
	}
	return splitName(entry), false
}

// splitName splits a name at the dots that are outside backquotes, and drops the backquotes.
func splitName(name string) []string {
	var parts []string
	var part []byte
	inQuotes := false
	for _, char := range []byte(name) {
		switch {
		case char == '`':
			inQuotes = !inQuotes
		case char == '.' && !inQuotes:
			parts = append(parts, string(part))
			part = part[:0]
		default:
			part = append(part, char)
		}
	}
	return append(parts, string(part))
}

// String returns the entry as it was given.
func (x Exclusion) String() string { return x.text }

// Matches reports whether the entry excludes a column.
func (x Exclusion) Matches(database, table, column string) (bool, error) {
	if strings.EqualFold(x.text, column) { // A column's own name may contain dots.
		return true, nil
	}
	if !x.Covers(database, table) {
		return false, nil
	}
	return x.matchesColumn(column)
}

// Covers reports whether the entry applies to a table, whatever the table's columns are. An entry also applies
// to the copy of its table that a tool for online schema changes makes, since the copy gets the same values.
func (x Exclusion) Covers(database, table string) bool {
	return matchesName(x.database, database) && (matchesName(x.table, table) || onlineddl.IsCopyOf(table, x.table))
}

// For returns the text of an entry that excludes the same columns of another table.
// Checkpoints store that text, so its form must not change.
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

// matchesName reports whether one part of an entry matches a name.
func matchesName(part, name string) bool { return part == "*" || strings.EqualFold(part, name) }

// Hide returns the table as a format is to see it, with each excluded column hidden.
// It never modifies its argument, and returns that same pointer if no column is excluded.
// An excluded column of the primary key stays in that key.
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
			visible = table.Clone()
		}
		visible.Columns[i].Hidden = true
	}
	return visible, nil
}

func (xs Exclusions) excludes(database, table, column string) (bool, error) {
	for _, exclusion := range xs {
		matches, err := exclusion.Matches(database, table, column)
		if err != nil {
			return false, fmt.Errorf("exclude_columns: %w", err)
		}
		if matches {
			return true, nil
		}
	}
	return false, nil
}
