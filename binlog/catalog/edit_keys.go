package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"heaviside/binlog/catalog/schema"
)

const (
	// primaryIndex is the name of the primary key's index.
	primaryIndex = "PRIMARY"
	// maxUnhashedKeyBytes is the longest UNIQUE key that every engine of MariaDB indexes without a hash.
	maxUnhashedKeyBytes = 767
)

// newPrimaryKey returns the names of the columns in the edited table's primary key.
func (e *edit) newPrimaryKey(old *schema.Table, columns []columnEdit) ([]string, error) {
	if i := slices.IndexFunc(columns, func(column columnEdit) bool { return column.primaryKey }); i >= 0 {
		return []string{columns[i].Name}, nil
	}
	if e.primaryKey == nil && !e.dropPrimaryKey {
		return keyAfterEdit(old.PrimaryKey, columns), nil
	}

	names := e.primaryKey
	if e.primaryKeyPeriod != "" { // the server adds the period's end and start to the key, in that order
		i := slices.IndexFunc(e.periods, func(p period) bool { return strings.EqualFold(p.name, e.primaryKeyPeriod) })
		if i < 0 {
			return nil, fmt.Errorf("the columns of period %q are not known", e.primaryKeyPeriod)
		}
		names = append(slices.Clip(names), e.periods[i].end, e.periods[i].start)
	}
	var key []string
	for _, name := range names {
		i := findColumnEdit(columns, name)
		if i < 0 {
			return nil, fmt.Errorf("there is no column %q", name)
		}
		key = append(key, columns[i].Name) // the column's own spelling, which may differ in letter case
	}
	return key, nil
}

// newIndexes returns those indexes of the edited table that may have hidden columns.
func (e *edit) newIndexes(old *schema.Table, columns []columnEdit) []schema.Index {
	var indexes []schema.Index
	for _, index := range old.Indexes {
		if containsFold(e.dropIndexes, index.Name) {
			continue
		}
		index.Name, _ = nameAfter(e.renameIndexes, index.Name)
		index.Columns = keyAfterEdit(index.Columns, columns)
		if index.Columns != nil || index.Hidden > 0 {
			indexes = append(indexes, index)
		}
	}
	return append(indexes, e.addIndexes...)
}

// keyAfterEdit returns the new names of a key's columns, without those that were dropped. As on the servers,
// a column that one statement drops and adds again stays in the key.
func keyAfterEdit(key []string, columns []columnEdit) []string {
	var names []string
	for _, name := range key {
		i := slices.IndexFunc(columns, func(column columnEdit) bool { return strings.EqualFold(cmp.Or(column.oldName, column.Name), name) })
		if i >= 0 {
			names = append(names, columns[i].Name)
		}
	}
	return names
}

// allowForHashColumns allows a hidden column for each UNIQUE index that may be too long for its engine, since MariaDB
// then indexes a hash. The allowance is never taken back, so the index's columns are no longer needed.
func allowForHashColumns(indexes []schema.Index, columns []schema.Column) {
	for i := range indexes {
		index := &indexes[i]
		keyBytes := 0
		for _, name := range index.Columns {
			if found := findColumn(columns, name); found >= 0 {
				keyBytes += maxBytesInKey(columns[found])
			}
		}
		if keyBytes > maxUnhashedKeyBytes {
			index.Hidden = max(index.Hidden, 1)
		}
		if index.Hidden > 0 {
			index.Columns = nil
		}
	}
}

// maxBytesInKey returns an upper bound on the bytes that a column takes in a key.
func maxBytesInKey(column schema.Column) int {
	const (
		stringOverhead = 3 // for the length and the NULL flag
		widestNumber   = 32
	)
	switch code := binlogTypes[column.Type]; {
	case isSizedString(column.Type):
		return column.Length*maxBytesPerChar(column.Charset) + stringOverhead
	case code == typeBlob, code == typeGeometry:
		return maxVarcharBytes
	default:
		return widestNumber
	}
}
