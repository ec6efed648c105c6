package tailer

import (
	"context"
	"fmt"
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

// planCascades plans the effects that have the same table and foreign key as this one.
// definition is the table's at the stream's position, or nil.
func (p *planner) planCascades(ctx context.Context, effect *cascade.Effect, definition *schema.Table) (*cascadePlan, error) {
	table, err := p.planAnyShape(ctx, effect.Table)
	if err != nil {
		return nil, err
	}
	plan := &cascadePlan{table: table, weakest: filter.Exclude}
	plan.encoder, _ = table.encoder.(format.CascadeEncoder)
	if plan.encoder == nil {
		plan.whyUnsendable = "the format has no message for a cascade"
	}
	key := effect.Key
	for i, column := range key.Columns {
		index := effect.Table.ColumnIndex(column)
		plan.columns = append(plan.columns, index)
		treatment := p.exclusions.treatment(table.name, column)
		plan.weakest = min(plan.weakest, treatment)
		if slices.Contains(effect.Table.PrimaryKey, index) {
			plan.weakest = filter.Keep
		}

		switch {
		case definition != nil && !hasColumn(definition, column):
			// The rules for the column's present name may not be known yet, and the consumer's rows have another name.
			plan.whyUnsendable = fmt.Sprintf("column %q had another name at that time", column)
			plan.weakest = filter.Keep
		case p.filtersByColumn(table.name, column):
			plan.whyUnsendable = fmt.Sprintf("a value rule of the filter tests column %q", column)
			plan.weakest = filter.Keep
		case treatment > filter.Hash:
			plan.whyUnsendable = fmt.Sprintf("column %q is masked or excluded", column)
		case p.exclusions.treatment(key.Parent, key.ParentColumns[i]) > treatment || p.filtersByColumn(key.Parent, key.ParentColumns[i]):
			// A cascade has the parent's value even if no row refers to it.
			plan.whyUnsendable = fmt.Sprintf("column %q would show values that the rules protect in %s", column, key.Parent)
		}
	}
	return plan, nil
}

func hasColumn(definition *schema.Table, name string) bool {
	return slices.ContainsFunc(definition.Columns, func(column schema.Column) bool { return strings.EqualFold(column.Name, name) })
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
