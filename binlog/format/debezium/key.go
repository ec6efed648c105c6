package debezium

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"heaviside/binlog/row"
)

// keyTable returns the table from which keys are planned. A connector's lists and masks of columns do not touch a key.
func keyTable(table *row.Table) *row.Table { return cmp.Or(table.KeySource, table) }

// keyOf returns the indexes of the columns of a table's key, in the key's order. There may be none.
func (o *Options) keyOf(table *row.Table) (key []int, err error) {
	key, err = o.chosenKeyOf(table)
	if err != nil {
		return nil, fmt.Errorf("message.key.columns: %w", err)
	}
	if len(key) == 0 {
		key = declaredKeyOf(table)
	}
	for _, i := range key {
		if column := &table.Columns[i]; column.Hidden {
			return nil, fmt.Errorf("the column %q is in the messages' key, but a column rule excludes it; "+
				"hash it instead, or choose another key with message.key.columns", column.Name)
		}
	}
	return key, nil
}

// chosenKeyOf returns the columns that message.key.columns names.
func (o *Options) chosenKeyOf(table *row.Table) (key []int, err error) {
	for _, pattern := range o.keyColumns {
		for i := range table.Columns {
			matches, err := pattern.Match(table.Database + "." + table.Name + "." + table.Columns[i].Name)
			if err != nil {
				return nil, err
			}
			if matches && !slices.Contains(key, i) {
				key = append(key, i)
			}
		}
	}
	return key, nil
}

// declaredKeyOf returns the primary key, or else the unique key that stands in for one.
func declaredKeyOf(table *row.Table) (key []int) {
	if table.Declared == nil {
		return slices.DeleteFunc(slices.Clone(table.PrimaryKey), func(i int) bool { return table.Columns[i].RowEnd })
	}
	for _, name := range table.Declared.Key {
		if i := slices.IndexFunc(table.Columns, func(column row.Column) bool { return strings.EqualFold(column.Name, name) }); i >= 0 {
			key = append(key, i)
		}
	}
	return key
}
