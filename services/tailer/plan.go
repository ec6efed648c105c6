package tailer

import (
	"cmp"
	"context"
	"fmt"

	"heaviside/binlog"
	"heaviside/binlog/catalog"
	"heaviside/binlog/filter"
	"heaviside/binlog/format"
	"heaviside/binlog/row"
	"heaviside/internal/retry"
	"heaviside/services/tailer/internal/columns"
)

// planner makes a tablePlan for each shape of a table.
type planner struct {
	cfg        *Config
	format     format.Format
	exclusions *columnExclusions
	// catalog adds the declarations that a snapshot's table lacks. A preview has none.
	catalog *catalog.Catalog
	// server is needed only to plan cascades.
	server *binlog.Server
	// isMirrored reports whether a table is in --snapshot.
	isMirrored func(binlog.TableName) bool
}

// tablePlan is how the rows of one table shape are filtered and encoded. It is worked out once for all of them.
type tablePlan struct {
	name    binlog.TableName
	table   *row.Table
	encoder format.Encoder
	filter  *filter.RowFilter
	// versioning is nil unless the table is system-versioned.
	versioning *row.Versioning
	// protection is nil unless a column rule applies to the table.
	protection *columns.Protection

	// isRequestTable is set for the bootstrap table. Its inserts are sent, and nothing else of it, whatever the filter says.
	isRequestTable bool
	// isMirrored is set for a --snapshot table. A mirror may follow it, and must never be left with an outdated row.
	isMirrored bool
	// filtersByValue is set if a row's values decide whether it is sent.
	filtersByValue bool
	// hidesValues is set if the options keep some columns or rows of the table out of the messages.
	hidesValues bool

	// lastQuery is the latest statement that changed the table, and mayQuoteLastQuery says whether it may be sent.
	lastQuery         []byte
	mayQuoteLastQuery bool
}

// plan is for the shape that a table's rows have at the stream's position.
func (p *planner) plan(ctx context.Context, table *row.Table) (*tablePlan, error) {
	p.exclusions.tracker.NoteColumns(table)
	if p.catalog == nil {
		return p.planAnyShape(ctx, table)
	}
	plan, err := p.planAnyShape(ctx, p.catalog.Declare(table))
	if err != nil {
		return nil, err
	}
	plan.table = table // callers know a shape by this pointer
	return plan, nil
}

// planAnyShape is for a snapshot's markers, which have no values. Their table may have only its key, or an earlier or later shape.
func (p *planner) planAnyShape(ctx context.Context, table *row.Table) (*tablePlan, error) {
	name := binlog.TableName{Database: table.Database, Table: table.Name}
	protection, visible, err := p.exclusions.apply(table)
	if err != nil {
		return nil, retry.Stopf("table %s: %w", name, err)
	}
	encoder, err := p.format.Plan(ctx, visible)
	if err != nil {
		return nil, retry.Stopf("table %s: %w", name, err)
	}
	plan := &tablePlan{
		name:           name,
		table:          table,
		encoder:        encoder,
		filter:         p.cfg.Filter.Table(table), // the filter may test a column that is protected
		versioning:     row.VersioningOf(table),
		protection:     protection,
		isRequestTable: table.Database == p.cfg.SchemaDatabase,
		isMirrored:     p.isMirrored(name),
	}
	hasProtectedColumns := keepsValuesOut(table, protection, visible)
	plan.filtersByValue = plan.filter.ByValue() || plan.versioning != nil
	plan.hidesValues = plan.filter.ByValue() || hasProtectedColumns
	return plan, nil
}

// mayQuote reports whether a statement that changed the table can be sent without revealing what is excluded of other tables.
func (p *planner) mayQuote(plan *tablePlan, changed *binlog.Change) bool {
	query := changed.Query
	// All rows of one statement share the same bytes, so each statement is examined once.
	isLastQuery := len(plan.lastQuery) > 0 && &plan.lastQuery[0] == &query[0]
	if !isLastQuery {
		plan.lastQuery = query
		guard := filter.QueryGuard{Filter: p.cfg.Filter, Exclusions: p.exclusions.list, Rules: p.exclusions.rules}
		plan.mayQuoteLastQuery = guard.MayQuote(query, plan.table, changed.QueryTables)
	}
	return plan.mayQuoteLastQuery
}

// opOf translates the binlog's operations into a format's.
var opOf = [...]format.Op{binlog.Insert: format.Insert, binlog.Update: format.Update, binlog.Delete: format.Delete}

// describe copies a changed row into change, and reports whether it is to be sent.
// It may turn an update into an insert or a delete.
func (p *tablePlan) describe(change *format.Change, changed *binlog.Change) (passes bool, err error) {
	change.Op = opOf[changed.Op]
	change.Before = changed.Before
	change.After = changed.After
	change.Time = int64(changed.Time)
	change.Offset = changed.Offset
	change.RowInEvent = changed.RowInEvent

	if p.isRequestTable {
		return change.Op == format.Insert, nil
	}
	if p.versioning != nil {
		touchesCurrentRow := narrowToCurrentRows(change, p.versioning)
		if !touchesCurrentRow {
			return false, nil
		}
	}
	if p.isMirrored && p.filter.ByValue() {
		return p.matchForMirror(change)
	}
	return p.filter.Match(change)
}

// matchForMirror applies the filter's rules on values so that a mirror holds exactly the rows that pass.
func (p *tablePlan) matchForMirror(change *format.Change) (passes bool, err error) {
	earliestImage := cmp.Or(change.Before, change.After)
	if column := p.filter.MissingColumn(earliestImage); column != "" {
		return false, p.rowFault(fmt.Errorf("a row of %s was logged without its column %q, which the filter tests, "+
			"so a cache of that table would go wrong; its writers need binlog_row_image=FULL", p.name, column))
	}
	passes, err = p.filter.Match(change)
	if err != nil || change.Op != format.Update {
		return passes, err
	}
	passedBefore, err := p.filter.MatchSnapshot(change.Before)
	if err != nil {
		return false, err
	}
	return narrowUpdate(change, passedBefore, passes), nil
}

// rowFault makes an error that stops the stream, and that leaving this table out would get past.
func (p *tablePlan) rowFault(cause error) error {
	return &binlog.Error{Kind: binlog.Gap, Tables: []binlog.TableName{p.name}, Cause: cause}
}

// narrowUpdate rewrites an update for a consumer that sees only a subset of the table's rows. An update that takes a row out
// of the subset becomes a delete, and one that brings it in becomes an insert. It reports false if the row stays outside.
func narrowUpdate(change *format.Change, wasInside, isInside bool) bool {
	switch {
	case wasInside && !isInside:
		change.Op = format.Delete
		change.After = nil
	case !wasInside && isInside:
		change.Op = format.Insert
		change.Before = nil
	}
	return wasInside || isInside
}
