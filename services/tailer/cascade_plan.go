package tailer

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"heaviside/binlog"
	"heaviside/binlog/cascade"
	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/filter"
	"heaviside/binlog/format"
	"heaviside/binlog/row"
)

// cascadePlan is how the cascades through one foreign key are sent. It is worked out once for all of them.
type cascadePlan struct {
	table   *tablePlan
	encoder format.CascadeEncoder
	// columns are the foreign key's, as indexes into the table's columns.
	columns []int
	// whyUnsendable is empty if a message can describe the cascades.
	whyUnsendable string
	// weakest is the treatment of the key's least protected column. It is [filter.Keep] if a change to the key shows in another way.
	weakest filter.Treatment
}

// definitionOf returns a table's definition, or nil if that is not known.
type definitionOf func(binlog.TableName) *schema.Table

// keysByChild has the cascading keys of some tables and of all their ancestors.
type keysByChild map[binlog.TableName][]binlog.ForeignKey

type tableColumn struct {
	table  binlog.TableName
	column string
}

// readKeysAbove reads the cascading keys that lead to some tables, through any number of levels.
func readKeysAbove(ctx context.Context, server *binlog.Server, tables []binlog.TableName) (keysByChild, error) {
	all := keysByChild{}
	for len(tables) > 0 {
		keysOf, err := server.CascadingKeys(ctx, tables)
		if err != nil {
			return nil, err
		}
		for _, table := range tables {
			all[table] = keysOf[table]
		}
		parents := map[binlog.TableName]bool{}
		for _, keys := range keysOf {
			for _, key := range keys {
				if _, isRead := all[key.Parent]; !isRead {
					parents[key.Parent] = true
				}
			}
		}
		tables = slices.Collect(maps.Keys(parents))
	}
	return all, nil
}

// sourcesOf returns a column, and then each column that it refers to through any chain of keys. The keys may form cycles.
func (k keysByChild) sourcesOf(table binlog.TableName, column string) []tableColumn {
	sources := []tableColumn{{table, column}}
	for next := 0; next < len(sources); next++ {
		child := sources[next]
		for _, key := range k[child.table] {
			for i, name := range key.Columns {
				parent := tableColumn{key.Parent, key.ParentColumns[i]}
				if strings.EqualFold(name, child.column) && !slices.Contains(sources, parent) {
					sources = append(sources, parent)
				}
			}
		}
	}
	return sources
}

// keysAbove reads the keys that lead to a key's parent. It reads none if no option could protect a value.
func (p *planner) keysAbove(ctx context.Context, key *binlog.ForeignKey) (keysByChild, error) {
	if !p.cfg.hasColumnRules() && len(p.cfg.ExcludeColumns) == 0 && len(p.cfg.Filter.Rules()) == 0 {
		return keysByChild{}, nil
	}
	return readKeysAbove(ctx, p.server, []binlog.TableName{key.Parent})
}

// planCascades plans the effects that have the same table and foreign key as this one.
// definitions are those at the stream's position.
func (p *planner) planCascades(ctx context.Context, effect *cascade.Effect, definitions definitionOf) (*cascadePlan, error) {
	table, err := p.planAnyShape(ctx, effect.Table)
	if err != nil {
		return nil, err
	}
	keysOf, err := p.keysAbove(ctx, effect.Key)
	if err != nil {
		return nil, err
	}
	plan := &cascadePlan{table: table, weakest: filter.Exclude, whyUnsendable: p.whyCascadesAreHidden(effect.Key, keysOf, definitions)}
	definition := definitions(table.name)
	plan.encoder, _ = table.encoder.(format.CascadeEncoder)
	if plan.encoder == nil {
		plan.whyUnsendable = "the format has no message for a cascade"
	}
	for _, column := range effect.Key.Columns {
		index := effect.Table.ColumnIndex(column)
		plan.columns = append(plan.columns, index)
		plan.weakest = min(plan.weakest, p.exclusions.treatment(table.name, column))

		// Before a rename, the consumer's rows have another name, and the rules for the new one are not known.
		isRenamedLater := definition != nil && findColumn(definition, column) == nil
		if isRenamedLater {
			plan.whyUnsendable = fmt.Sprintf("column %q had another name at that time", column)
		}
		if isRenamedLater || slices.Contains(effect.Table.PrimaryKey, index) || p.filtersByColumn(table.name, column) {
			plan.weakest = filter.Keep
		}
	}
	return plan, nil
}

// whyCascadesAreHidden says why the options let no message describe the cascades through a key. It returns "" if they do.
func (p *planner) whyCascadesAreHidden(key *binlog.ForeignKey, keysOf keysByChild, definitions definitionOf) string {
	child := definitions(key.Child)
	// Nothing tells whether the rows that a cascade reaches pass the filter. Their key is no secret if the parent's row is sent.
	mayShowHiddenRows := p.hidesRows(key.Child, child) && p.hidesRows(key.Parent, definitions(key.Parent))
	for i, column := range key.Columns {
		treatment := p.exclusions.treatment(key.Child, column)
		sources := keysOf.sourcesOf(key.Parent, key.ParentColumns[i])
		protected := slices.IndexFunc(sources, func(source tableColumn) bool {
			return p.exclusions.treatment(source.table, source.column) > treatment || p.filtersByColumn(source.table, source.column)
		})
		switch {
		case p.filtersByColumn(key.Child, column):
			return fmt.Sprintf("a value rule of the filter tests column %q", column)
		case treatment > filter.Hash:
			return fmt.Sprintf("column %q is masked or excluded", column)
		case protected >= 0:
			// A cascade has the parent's value, and so that of each ancestor, even if no row refers to it.
			return fmt.Sprintf("column %q would show values that the rules protect in %s", column, sources[protected].table)
		case mayShowHiddenRows && treatment != filter.Hash && !isInteger(findColumn(child, column)):
			return fmt.Sprintf("column %q would show values from rows that the filter leaves out", column)
		}
	}
	return ""
}

// hidesRows reports whether the filter may leave out some or all of a table's rows. The definition may be nil.
func (p *planner) hidesRows(table binlog.TableName, definition *schema.Table) bool {
	switch {
	case !p.cfg.captures(table.Database, table.Table):
		return true
	case p.cfg.Filter.RowRules(table.Database, table.Table) == "":
		return false
	case definition == nil:
		return true
	}
	shape := &row.Table{Database: table.Database, Name: table.Table}
	for _, column := range definition.Columns {
		shape.Columns = append(shape.Columns, row.Column{Name: column.Name})
	}
	rows := p.cfg.Filter.Table(shape)
	if rows.ByValue() {
		return true
	}
	passes, _ := rows.MatchSnapshot(nil) // with no value to test, all rows pass or none does
	return !passes
}

// findColumn returns nil if the definition is nil, or has no such column.
func findColumn(definition *schema.Table, name string) *schema.Column {
	if definition == nil {
		return nil
	}
	i := slices.IndexFunc(definition.Columns, func(column schema.Column) bool { return strings.EqualFold(column.Name, name) })
	if i < 0 {
		return nil
	}
	return &definition.Columns[i]
}

// isInteger is true of the usual surrogate key, whose values say nothing of their rows. The column may be nil.
func isInteger(column *schema.Column) bool {
	return column != nil && slices.Contains([]string{"tinyint", "smallint", "mediumint", "int", "bigint"}, column.Type)
}

// filtersByColumn reports whether a value rule tests a column.
func (p *planner) filtersByColumn(table binlog.TableName, column string) bool {
	return p.cfg.Filter.Table(&row.Table{Database: table.Database, Name: table.Table, Columns: []row.Column{{Name: column}}}).ByValue()
}

// isInvisible reports whether a cascade changes nothing that a message has, so that a consumer need not hear of it.
func (p *cascadePlan) isInvisible(effect *cascade.Effect) bool {
	if effect.After == nil {
		return false
	}
	return p.weakest == filter.Exclude || (p.weakest == filter.Mask && !slices.ContainsFunc(p.columns, effect.After.IsNull))
}
