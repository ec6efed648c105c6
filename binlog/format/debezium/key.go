package debezium

import (
	"cmp"
	"fmt"
	"log/slog"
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
		if column := &table.Columns[i]; column.Hidden || column.Masked {
			return nil, fmt.Errorf("the column %q is in the messages' key, but --columns or --exclude_columns keeps its values out; "+
				"use a hash rule in --columns instead, or choose another key with message.key.columns", column.Name)
		}
	}
	return key, nil
}

// warnOfClearKey logs, once for each, the columns of a key that the messages' values leave out or mask.
func (f *Format) warnOfClearKey(table *row.Table, key []int) {
	for _, i := range key {
		column := &table.Columns[i]
		if !column.Hidden && !column.Replacement.Masked {
			continue
		}
		name := table.Database + "." + table.Name + "." + column.Name
		if !f.clearKeyColumns[name] {
			f.clearKeyColumns[name] = true
			slog.Warn("a masked or excluded column is in the messages' key, where its values stay; "+
				"to hide them, use a hash rule in --columns, or choose another key with message.key.columns", "column", name)
		}
	}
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
