package tailer

import (
	"context"
	"fmt"

	"heaviside/binlog"
	"heaviside/binlog/format"
	"heaviside/internal/marks"
	"heaviside/internal/retry"
)

// findLastRows is a first pass over the rows. It finds the last row that passes the filter, in the
// whole transaction and in each table, because the messages of those rows must say that they are last.
// It also collects the cascades.
func (t *transactionSender) findLastRows(ctx context.Context, tx *binlog.Tx) error {
	current := &t.current
	return tx.Each(func(row *binlog.Change) error {
		table, passes, err := t.filterRow(ctx, row)
		if err != nil {
			return err
		}
		if err := t.collectCascades(ctx, table, row); err != nil {
			return err
		}
		if table.plan == nil {
			return skipEventUnless(table.isWatched)
		}
		count := table.count
		if count.transaction != current.number {
			*count = tableCount{key: count.key, transaction: current.number, done: current.doneEarlier[count.key]}
			current.counts = append(current.counts, count)
		}
		if table.plan.hidesValues {
			current.hidesValues = true
		}

		// Unless the filter looks at values, all rows of an event pass or fail together, and need not be decoded.
		id := row.ID
		if !table.plan.filtersByValue {
			id = id.LastOfEvent()
		}
		if passes {
			count.lastRow = id
			count.lastRowPosition = t.cascades.position
			current.lastRow = id
		}
		return skipEventUnless(table.plan.filtersByValue || table.isWatched)
	})
}

func skipEventUnless(needsEachRow bool) error {
	if needsEachRow {
		return nil
	}
	return binlog.ErrSkipEvent
}

// longFirstPass is the number of changes after which collecting their cascades counts as slow work.
const longFirstPass = 1 << 16

// collectCascades is the part of the first pass that is about cascades.
func (t *transactionSender) collectCascades(ctx context.Context, table *streamTable, row *binlog.Change) error {
	if table.transaction != t.current.number {
		table.transaction = t.current.number
		table.isWatched = t.cascades.watches(table.shape)
	}
	if !table.isWatched {
		return nil
	}
	if t.cascades.position == 0 {
		t.cascades.change = t.describeTransaction(t.current.tx)
	}
	if t.cascades.position == longFirstPass {
		if err := t.batch.CommitBeforeWait(ctx); err != nil {
			return err
		}
	}
	return t.cascades.add(ctx, row)
}

// sendRows is the second pass. It sends each row that passes the filter, and commits whenever the batch is due.
func (t *transactionSender) sendRows(ctx context.Context, tx *binlog.Tx) error {
	current := &t.current
	change := &t.change
	t.change = t.describeTransaction(tx)
	// A mark numbers a row among all the transaction's rows, and Change.Index among those that pass the filter.
	var rowsRead, watchedRead uint64
	rowsPassed := 0
	return tx.Each(func(row *binlog.Change) error {
		table, passes, err := t.filterRow(ctx, row)
		if err != nil {
			return err
		}
		if table.isWatched {
			watchedRead++
			if err := t.sendCascades(ctx, watchedRead); err != nil {
				return err
			}
		}
		if table.plan == nil {
			return nil
		}
		count := table.count
		rowsRead++
		count.read++
		if !passes {
			return nil
		}
		change.Index = rowsPassed
		rowsPassed++
		if count.read <= count.done {
			return t.recount(ctx, table.plan) // an earlier session has sent this row
		}

		if err := t.snapshots.Observe(ctx, table.plan.table, change.Before, change.After); err != nil {
			return err
		}
		change.Last = row.ID == current.lastRow
		change.Query = nil
		if len(row.Query) > 0 && !current.hidesValues && t.planner.mayQuote(table.plan, row) {
			change.Query = row.Query
		}
		mark := t.nextMark(rowsRead, row.ID == count.lastRow)
		if t.isSplitRow(count) {
			err = t.finishSplitRow(ctx, table.plan, mark)
		} else {
			err = t.rows.send(ctx, table.plan, change, mark)
		}
		if err != nil {
			return fmt.Errorf("at %s:%d: %w", tx.File, change.Offset, err)
		}
		current.begun = true
		count.done = count.read

		if rowsPassed%checkClockEvery == 0 && t.batch.Due() {
			return t.batch.Commit(ctx)
		}
		return nil
	})
}

// nextMark returns the mark of the transaction's next message. Its Row is rowNumber, unless cascades have taken the numbers up to that.
func (t *transactionSender) nextMark(rowNumber uint64, endsTable bool) marks.Mark {
	t.current.markRow = max(rowNumber, t.current.markRow+1)
	return marks.Mark{Epoch: t.checkpoint.Epoch, Tx: t.checkpoint.Transactions + 1, Row: t.current.markRow, End: endsTable}
}

// describeTransaction returns a change with the fields that all rows of a transaction share.
func (t *transactionSender) describeTransaction(tx *binlog.Tx) format.Change {
	change := format.Change{
		SchemaID:     t.catalog.SchemaID(),
		XID:          tx.XID,
		HasXID:       tx.HasXID,
		File:         tx.File,
		ServerID:     tx.ServerID,
		ThreadID:     tx.ThreadID,
		HasThreadID:  tx.HasThreadID,
		CommitMicros: tx.CommitMicros,
	}
	if t.properties.GTIDs {
		change.GTID = tx.GTID()
	}
	return change
}

// filterRow makes t.change describe the row, and reports whether the row passes the filter.
func (t *transactionSender) filterRow(ctx context.Context, row *binlog.Change) (table *streamTable, passes bool, err error) {
	table = t.latestTable
	if table == nil || table.shape != row.Table {
		table, err = t.lookUpTable(ctx, row.Table)
		if err != nil {
			return nil, false, err
		}
		t.latestTable = table
	}
	if table.plan == nil {
		return table, false, nil
	}
	passes, err = table.plan.describe(&t.change, row)
	if err != nil {
		return nil, false, retry.Stopf("at %s:%d: %w", t.current.tx.File, row.Offset, err)
	}
	return table, passes, nil
}

// lookUpTable returns a shape's entry. It plans a shape that it has not seen before.
func (t *transactionSender) lookUpTable(ctx context.Context, shape *binlog.Table) (*streamTable, error) {
	if table := t.tables[shape]; table != nil {
		return table, nil
	}
	if !t.cfg.captures(shape.Database, shape.Name) {
		t.tables[shape] = &streamTable{shape: shape}
		return t.tables[shape], nil
	}
	plan, err := t.planner.plan(ctx, shape.Table)
	if err != nil {
		return nil, err
	}
	if t.counts[plan.name] == nil {
		t.counts[plan.name] = &tableCount{key: plan.name.SQL()}
	}
	table := &streamTable{shape: shape, plan: plan, count: t.counts[plan.name]}
	t.tables[shape] = table
	return table, nil
}
