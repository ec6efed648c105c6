package tailer

import (
	"context"
	"fmt"
	"maps"

	"heaviside/internal/marks"

	"heaviside/binlog"
	"heaviside/binlog/format/maxwell"
	"heaviside/internal/retry"
)

// tableRows is a table's part in the latest transaction that had any.
type tableRows struct {
	// name is the table's key in [checkpoint.Partial].
	name string
	// serial is that transaction's.
	serial uint64
	// last is the last row that passes the filter.
	last binlog.RowID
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
	last  binlog.RowID
	event maxwell.Event
	// hasExcluded is set if it changes a table that has an excluded column, or a column rule. None of its statements is then sent.
	hasExcluded bool
	// touched lists its tables, out of all those known.
	touched []*tableRows
	plans   map[*binlog.Table]*plan
	known   map[binlog.TableName]*tableRows
}

// handle sends a transaction, or what is left of it.
func (s *session) handle(ctx context.Context, tx *binlog.Tx) error {
	t := &s.tx
	t.tx, t.last, t.touched, t.resumed, t.begun = tx, binlog.RowID{}, t.touched[:0], nil, false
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
	if t.last != (binlog.RowID{}) {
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
		t.hasExcluded = t.hasExcluded || p.hidesValues()
		spot := c.ID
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
		ev.Commit, ev.Query = c.ID == t.last, nil
		if len(c.Query) > 0 && !t.hasExcluded {
			ev.Query = p.query(c.Query, s.cfg.Filter)
		}
		mark := marks.Mark{Epoch: s.cp.Epoch, Tx: s.cp.Transactions + 1, Row: step, End: spread || c.ID == p.rows.last}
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
	p, planned := s.tx.plans[c.Table]
	if !planned {
		if p, err = s.planChanges(c.Table); err != nil {
			return nil, false, err
		}
	}
	ev := &s.tx.event
	ev.Time, ev.Offset = int64(c.Time), c.Offset
	if passes, err = p.describe(ev, c); err != nil {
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
		s.tx.plans = map[*binlog.Table]*plan{}
	}
	if s.tx.known[name] == nil {
		s.tx.known[name] = &tableRows{name: name.SQL()}
	}
	p.rows = s.tx.known[name]
	s.tx.plans[t] = p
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
