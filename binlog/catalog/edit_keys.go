package catalog

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"heaviside/binlog/catalog/schema"
)

func (e *edit) newPrimaryKey(old *schema.Table, columns []columnEdit) ([]string, error) {
	if i := slices.IndexFunc(columns, func(c columnEdit) bool { return c.primaryKey }); i >= 0 {
		return []string{columns[i].Name}, nil
	}
	if e.primaryKey == nil && !e.dropPrimaryKey {
		return follow(old.PrimaryKey, columns), nil
	}
	names := e.primaryKey
	if e.keyPeriod != "" {
		i := slices.IndexFunc(e.periods, func(p period) bool { return strings.EqualFold(p.name, e.keyPeriod) })
		if i < 0 {
			return nil, fmt.Errorf("the columns of period %q are not known", e.keyPeriod)
		}
		names = append(slices.Clip(names), e.periods[i].end, e.periods[i].start)
	}
	var key []string
	for _, name := range names {
		i := indexByName(columns, name)
		if i < 0 {
			return nil, fmt.Errorf("there is no column %q", name)
		}
		key = append(key, columns[i].Name)
	}
	return key, nil
}

func (e *edit) newIndexes(old *schema.Table, edits []columnEdit, columns []schema.Column) (indexes []schema.Index) {
	for _, index := range old.Indexes {
		if slices.ContainsFunc(e.dropIndexes, func(name string) bool { return strings.EqualFold(name, index.Name) }) {
			continue
		}
		if to, ok := renamed(e.renameIndexes, index.Name); ok {
			index.Name = to
		}
		index.Columns = follow(index.Columns, edits)
		if index.Columns != nil || index.Hidden > 0 {
			indexes = append(indexes, index)
		}
	}
	indexes = append(indexes, e.indexes...)
	for i := range indexes {
		settleIndex(&indexes[i], columns)
	}
	return indexes
}

// follow returns the new names of a key's columns, less those that were dropped.
// As on the servers, a column that is dropped and added again stays in the key.
func follow(key []string, columns []columnEdit) (names []string) {
	for _, name := range key {
		if i := slices.IndexFunc(columns, func(c columnEdit) bool { return strings.EqualFold(cmp.Or(c.old, c.Name), name) }); i >= 0 {
			names = append(names, columns[i].Name)
		}
	}
	return names
}

// generatedKeyFirst keeps a generated invisible primary key in the first place, as
// MySQL does. It does not once the column is visible, which a TABLE_MAP then shows.
func generatedKeyFirst(old *schema.Table, columns []columnEdit) ([]columnEdit, error) {
	key := schema.Column{Name: "my_row_id", Type: "bigint", Unsigned: true}
	if !slices.Equal(old.PrimaryKey, []string{key.Name}) || !reflect.DeepEqual(old.Columns[0], key) {
		return columns, nil
	}
	i := slices.IndexFunc(columns, func(c columnEdit) bool { return c.kept && c.Name == key.Name })
	switch {
	case i <= 0:
		return columns, nil
	case columns[0].Type == key.Type && columns[0].Unsigned:
		return nil, fmt.Errorf("the place of column %q depends on whether %s is invisible", columns[0].Name, key.Name)
	}
	return slices.Concat(columns[i:i+1], columns[:i], columns[i+1:]), nil
}
