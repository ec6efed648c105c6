package tailer

import (
	"cmp"
	"fmt"
	"slices"

	"heaviside/binlog"
	"heaviside/binlog/format/maxwell"
	"heaviside/binlog/row"
	"heaviside/internal/retry"
)

// plan is what is worked out once for a table's shape.
type plan struct {
	table   *row.Table
	encoder *maxwell.Encoder
	filter  *maxwell.RowFilter
	// versioning is nil unless the table is system-versioned.
	versioning *versioning
	// requests is set for the bootstrap table, whose inserts alone are sent, whatever the filter says.
	requests bool
	// cached is set for a --snapshot table. A cache follows it, and must never be left with an old row.
	cached bool
	// rows is shared by a table's shapes.
	rows *tableRows
	// statement is the latest that changed this table, and quotable says whether its text may be sent.
	statement []byte
	quotable  bool
}

func (s *session) newPlan(t *row.Table) (*plan, error) {
	name := binlog.TableName{Database: t.Database, Table: t.Name}
	encoder, err := maxwell.NewEncoder(t, &s.output)
	if err != nil {
		return nil, retry.Stopf("table %s: %w", name, err)
	}
	return &plan{
		table:      t,
		encoder:    encoder,
		filter:     s.cfg.Filter.Table(t),
		versioning: versioningOf(t),
		requests:   t.Database == s.cfg.SchemaDatabase,
		cached:     slices.Contains(s.snapshots.tables, name),
	}, nil
}

// describe sets the event's type and row images for a change, and reports whether it is to be sent.
func (p *plan) describe(ev *maxwell.Event, c *binlog.Change) (bool, error) {
	switch c.Op {
	case binlog.Insert:
		ev.Type, ev.Data, ev.Old = maxwell.Insert, c.After, nil
	case binlog.Update:
		ev.Type, ev.Data, ev.Old = maxwell.Update, c.After, c.Before
	case binlog.Delete:
		ev.Type, ev.Data, ev.Old = maxwell.Delete, c.Before, nil
	}
	if p.requests {
		return c.Op == binlog.Insert, nil
	}
	if p.versioning != nil {
		current := p.versioning.translate(ev)
		if !current {
			return false, nil
		}
	}
	if p.cached && p.filter.ByValue() {
		return p.matchForCache(ev)
	}
	return p.filter.Match(ev)
}

// matchForCache applies column rules so that a cache holds just the rows that pass.
// An update that takes a row out of the filter becomes a delete, and one that brings it in an insert.
func (p *plan) matchForCache(ev *maxwell.Event) (bool, error) {
	first := cmp.Or(ev.Old, ev.Data)
	if column := p.filter.MissingColumn(first); column != "" {
		name := binlog.TableName{Database: p.table.Database, Table: p.table.Name}
		return false, &binlog.Error{Kind: binlog.Gap, Tables: []binlog.TableName{name}, Cause: fmt.Errorf(
			"a row of %s was logged without its column %q, which the filter tests, so a cache of that table would go wrong; its writers need binlog_row_image=FULL", name, column)}
	}
	passes, err := p.filter.Match(ev)
	if err != nil || ev.Type != maxwell.Update {
		return passes, err
	}
	passed, err := p.filter.MatchSnapshot(ev.Old)
	switch {
	case passed && !passes:
		ev.Type, ev.Data, ev.Old = maxwell.Delete, ev.Old, nil
	case passes && !passed:
		ev.Type, ev.Old = maxwell.Insert, nil
	}
	return passed || passes, err
}

// hidesValues reports whether a statement that changed the table could show what the options keep out of its messages.
func (p *plan) hidesValues() bool { return p.encoder.ExcludesColumns() || p.filter.ByValue() }

// query returns the statement if it cannot give away what is excluded of other tables, and otherwise nil.
func (p *plan) query(statement []byte, filter *maxwell.Filter) []byte {
	// The rows of one statement share its bytes, so it is examined once.
	if len(p.statement) == 0 || &p.statement[0] != &statement[0] {
		p.statement, p.quotable = statement, p.encoder.MayQuote(statement, filter)
	}
	if !p.quotable {
		return nil
	}
	return statement
}
