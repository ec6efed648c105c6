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
	plan := &cascadePlan{table: table, weakest: filter.Exclude, whyUnsendable: p.whyCascadesAreHidden(effect.Key)}
	plan.encoder, _ = table.encoder.(format.CascadeEncoder)
	if plan.encoder == nil {
		plan.whyUnsendable = "the format has no message for a cascade"
	}
	for _, column := range effect.Key.Columns {
		index := effect.Table.ColumnIndex(column)
		plan.columns = append(plan.columns, index)
		plan.weakest = min(plan.weakest, p.exclusions.treatment(table.name, column))

		// Before a rename, the consumer's rows have another name, and the rules for the new one are not known.
		isRenamedLater := definition != nil && !hasColumn(definition, column)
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
func (p *planner) whyCascadesAreHidden(key *binlog.ForeignKey) string {
	for i, column := range key.Columns {
		treatment := p.exclusions.treatment(key.Child, column)
		parentColumn := key.ParentColumns[i]
		switch {
		case p.filtersByColumn(key.Child, column):
			return fmt.Sprintf("a value rule of the filter tests column %q", column)
		case treatment > filter.Hash:
			return fmt.Sprintf("column %q is masked or excluded", column)
		case p.exclusions.treatment(key.Parent, parentColumn) > treatment || p.filtersByColumn(key.Parent, parentColumn):
			// A cascade has the parent's value even if no row refers to it.
			return fmt.Sprintf("column %q would show values that the rules protect in %s", column, key.Parent)
		}
	}
	return ""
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
