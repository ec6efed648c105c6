package tailer

import (
	"context"
	"fmt"
	"maps"

	"heaviside/binlog"
	"heaviside/binlog/maxwell"
	"heaviside/binlog/row"
	"heaviside/internal/feed"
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
	// rows is shared by a table's shapes.
	rows *tableRows
	// statement is the latest that changed this table, and quotable says whether its text may be sent.
	statement []byte
	quotable  bool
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

// tableRows is a table's part in the latest transaction that had any.
type tableRows struct {
	// name is the table's key in [checkpoint.Partial].
	name string
	// serial is that transaction's.
	serial uint64
	// last is the last row that passes the filter.
	last binlog.Spot
	// read counts the rows so far, and done those up to the latest that was sent.
	read, done uint64
}

// txState is the transaction being sent.
type txState struct {
	tx     *binlog.Tx
	serial uint64
	// begun is set once any of it has been sent. resumed is what an earlier session sent.
	begun   bool
	resumed map[string]uint64
	// last is the last row that passes the filter.
	last  binlog.Spot
	event maxwell.Event
	// hasExcluded is set if it changes a table that has an excluded column. None of its statements is then sent.
	hasExcluded bool
	// touched lists its tables, out of all those known.
	touched []*tableRows
	known   map[binlog.TableName]*tableRows
}

func (s *session) newPlan(t *row.Table) (*plan, error) {
	encoder, err := maxwell.NewEncoder(t, &s.cfg.Output)
	if err != nil {
		return nil, retry.Stopf("table %s.%s: %w", t.Database, t.Name, err)
	}
	return &plan{
		table: t, encoder: encoder, filter: s.cfg.Filter.Table(t),
		versioning: versioningOf(t), requests: t.Database == s.cfg.SchemaDatabase,
	}, nil
}

// handle sends a transaction, or what is left of it.
func (s *session) handle(ctx context.Context, tx *binlog.Tx) error {
	t := &s.tx
	t.tx, t.last, t.touched, t.resumed, t.begun = tx, binlog.Spot{}, t.touched[:0], nil, false
	t.hasExcluded = false
	t.serial++
	if len(s.cp.Partial) > 0 {
		t.resumed, t.begun = s.cp.Partial[tx.ID()]
	}
	if !t.begun && len(tx.Statements) > 0 {
		if err := s.commitBeforeWait(ctx); err != nil {
			return err
		}
		s.torn = true
		if err := s.handleStatements(ctx, tx); err != nil {
			return err
		}
		s.torn, t.begun = false, true
	}
	if err := s.findLastRows(tx); err != nil {
		return err
	}
	if t.last != (binlog.Spot{}) {
		if err := s.sendRows(ctx, tx); err != nil {
			return err
		}
		s.batch.transactions++
	}
	if len(s.cp.Partial) > 0 {
		delete(s.cp.Partial, tx.ID())
	}
	s.cp.Transactions++
	t.tx = nil
	return nil
}

// findLastRows is a first pass, for the rows that carry "commit" and the end marks.
func (s *session) findLastRows(tx *binlog.Tx) error {
	t := &s.tx
	return tx.Each(func(c *binlog.Change) error {
		p, passes, err := s.filter(c)
		if err != nil {
			return err
		}
		if rows := p.rows; rows.serial != t.serial {
			*rows = tableRows{name: rows.name, serial: t.serial, done: t.resumed[rows.name]}
			t.touched = append(t.touched, rows)
		}
		t.hasExcluded = t.hasExcluded || p.encoder.ExcludesColumns()
		spot := c.Spot
		if !p.filter.ByValue() && p.versioning == nil { // the first row of an event speaks for all
			spot, err = spot.LastOfEvent(), binlog.ErrSkipEvent
		}
		if passes {
			p.rows.last, t.last = spot, spot
		}
		return err
	})
}

func (s *session) sendRows(ctx context.Context, tx *binlog.Tx) error {
	t, ev := &s.tx, &s.tx.event
	*ev = maxwell.Event{
		XID: tx.XID, HasXID: tx.HasXID, XOffset: -1, File: tx.File, ServerID: tx.ServerID,
		ThreadID: tx.ThreadID, HasThreadID: tx.HasThreadID, SchemaID: s.catalog.SchemaID(),
	}
	if s.cfg.Output.OutputGTIDPosition {
		ev.GTID = tx.GTID()
	}
	// Where a table is spread over partitions, no record can close the others.
	spread := !s.cfg.Output.TableOnOnePartition()
	var step uint64
	return tx.Each(func(c *binlog.Change) error {
		step++
		p, passes, err := s.filter(c)
		if err != nil {
			return err
		}
		if p.rows.read++; !passes {
			return nil
		}
		if ev.XOffset++; p.rows.read <= p.rows.done {
			return nil
		}
		ev.Commit, ev.Query = c.Spot == t.last, nil
		if len(c.Query) > 0 && !t.hasExcluded {
			ev.Query = p.query(c.Query)
		}
		mark := feed.Mark{Epoch: s.cp.Epoch, Tx: s.cp.Transactions + 1, Row: step, End: spread || c.Spot == p.rows.last}
		if err := s.sendRow(ctx, p, ev, mark); err != nil {
			return fmt.Errorf("at %s:%d: %w", tx.File, ev.Offset, err)
		}
		if t.begun, p.rows.done = true, p.rows.read; ev.XOffset%choresEvery == choresEvery-1 && s.batchIsDue() {
			return s.commit(ctx)
		}
		return nil
	})
}

// filter makes s.tx.event describe the row, and reports whether that passes the filter.
func (s *session) filter(c *binlog.Change) (p *plan, passes bool, err error) {
	p, planned := c.Table.Plan.(*plan)
	if !planned {
		if p, err = s.planChanges(c.Table); err != nil {
			return nil, false, err
		}
	}
	ev := &s.tx.event
	ev.Time, ev.Offset = int64(c.Time), c.Offset
	switch c.Op {
	case binlog.Insert:
		ev.Type, ev.Data, ev.Old = maxwell.Insert, c.After, nil
	case binlog.Update:
		ev.Type, ev.Data, ev.Old = maxwell.Update, c.After, c.Before
	case binlog.Delete:
		ev.Type, ev.Data, ev.Old = maxwell.Delete, c.Before, nil
	}
	if p.requests {
		return p, c.Op == binlog.Insert, nil
	}
	if p.versioning != nil && !p.versioning.translate(ev) {
		return p, false, nil
	}
	if passes, err = p.filter.Match(ev); err != nil {
		return nil, false, retry.Stopf("at %s:%d: %w", s.tx.tx.File, c.Offset, err)
	}
	return p, passes, nil
}

func (s *session) planChanges(t *binlog.Table) (*plan, error) {
	p, err := s.newPlan(t.Table)
	if err != nil {
		return nil, err
	}
	name := binlog.TableName{Database: t.Database, Table: t.Name}
	if s.tx.known == nil {
		s.tx.known = map[binlog.TableName]*tableRows{}
	}
	if s.tx.known[name] == nil {
		s.tx.known[name] = &tableRows{name: name.SQL()}
	}
	p.rows, t.Plan = s.tx.known[name], p
	return p, nil
}

// notePartial records how much has been sent of a transaction that a commit interrupts.
// It counts by table, so that a changed filter does not move the place to go on from.
func (s *session) notePartial() {
	if t := &s.tx; t.tx != nil && t.begun {
		done := map[string]uint64{}
		maps.Copy(done, t.resumed)
		for _, rows := range t.touched {
			done[rows.name] = rows.done
		}
		if s.cp.Partial == nil {
			s.cp.Partial = map[string]map[string]uint64{}
		}
		s.cp.Partial[t.tx.ID()] = done
	}
	if s.cp.PartialFilter = ""; len(s.cp.Partial) > 0 {
		s.cp.PartialFilter = s.cfg.Filter.String()
	}
}
