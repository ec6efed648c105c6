package tailer

import (
	"slices"

	"heaviside/binlog"
	"heaviside/binlog/maxwell"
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
	encoder, err := maxwell.NewEncoder(t, &s.cfg.Output)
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
	if p.versioning != nil && !p.versioning.translate(ev) {
		return false, nil
	}
	passes, err := p.filter.Match(ev)
	if passes || err != nil || !p.cached || ev.Type != maxwell.Update {
		return passes, err
	}
	// To a cache, an update that takes a row out of the filter deletes that row.
	ev.Type, ev.Data, ev.Old = maxwell.Delete, ev.Old, nil
	return p.filter.Match(ev)
}

// query returns the statement if it cannot give away an excluded column's value, and otherwise nil.
func (p *plan) query(statement []byte) []byte {
	// The rows of one statement share its bytes, so it is examined once.
	if len(p.statement) == 0 || &p.statement[0] != &statement[0] {
		p.statement, p.quotable = statement, p.encoder.MayQuote(statement)
	}
	if !p.quotable {
		return nil
	}
	return statement
}
