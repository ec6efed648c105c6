package tailer

import (
	"context"
	"fmt"
	"maps"

	"heaviside/binlog"
	"heaviside/binlog/catalog"
	"heaviside/binlog/format"
	"heaviside/internal/marks"
	"heaviside/internal/retry"
	"heaviside/services/tailer/internal/batch"
	"heaviside/services/tailer/internal/snapshots"
)

// transactionSender sends the binlog's transactions: first the DDL statements of each, and then its rows.
//
// The messages of cascades go among the rows: see cascade_collect.go and cascade_send.go.
//
// A large transaction spans several commits. The sender then records in the checkpoint how many
// rows of each table are done, so that the next session skips exactly those.
type transactionSender struct {
	cfg        *Config
	properties format.Properties
	checkpoint *checkpoint
	catalog    *catalog.Catalog
	batch      *batch.Batcher
	planner    *planner
	rows       *rowSender
	statements *statementSender
	snapshots  *snapshots.Scheduler
	cascades   *cascadeCollector

	// tables has what is known of each table shape that the stream has handed over since the last DDL statement.
	tables map[*binlog.Table]*streamTable
	// latestTable is the entry that was used last. It saves a map look-up for most rows.
	latestTable *streamTable
	// counts has a counter for each table's name. The shapes of one table share it.
	counts map[binlog.TableName]*tableCount

	current openTransaction
	// change is reused for every row.
	change format.Change
}

// openTransaction is the progress of the transaction that is being sent.
type openTransaction struct {
	// tx is nil between transactions.
	tx *binlog.Tx
	// number counts the transactions of this session. It tells which table counters are left over from earlier ones.
	number uint64
	// begun is set once any part of the transaction has been sent, by this session or an earlier one.
	begun bool
	// doneEarlier says how many rows of each table an earlier session has dealt with.
	doneEarlier rowsByTable
	// counts lists the counters of the transaction's tables.
	counts []*tableCount
	// lastRow is the last row that passes the filter. It is zero if no row does.
	lastRow binlog.RowID
	// markRow is the Row in the mark of the latest message.
	markRow uint64
	// cascadesArePrepared is set once it is decided which cascades are sent.
	cascadesArePrepared bool
	// hidesValues is set if the transaction changes a table some of whose values are kept out of the messages.
	// No row then carries its SQL statement, which could show those values.
	hidesValues bool
}

// streamTable is one shape of a table in the stream.
type streamTable struct {
	shape *binlog.Table
	// plan and count are nil for a table that the filter leaves out, and that is read only for its cascades.
	plan  *tablePlan
	count *tableCount
	// isWatched says whether the table's changes can cause cascades. It is worked out anew for each transaction.
	isWatched   bool
	transaction uint64
}

// tableCount is one table's share in a transaction.
type tableCount struct {
	// key is the table's key in a rowsByTable.
	key string
	// transaction is the number of the transaction that the fields below are about.
	transaction uint64
	// lastRow is the table's last row that passes the filter.
	lastRow binlog.RowID
	// lastRowPosition is the [cascadeCollector.position] at that row.
	lastRowPosition uint64
	// read counts the table's rows so far, filtered or not. done counts those up to the last one that was sent.
	read, done uint64
}

// send sends a transaction, or the part of it that an earlier session did not.
func (t *transactionSender) send(ctx context.Context, tx *binlog.Tx) error {
	t.current = openTransaction{tx: tx, number: t.current.number + 1, counts: t.current.counts[:0]}
	if len(t.checkpoint.Partial) > 0 { // tx.ID allocates, so it is called only when needed
		t.current.doneEarlier, t.current.begun = t.checkpoint.Partial[tx.ID()]
		t.current.markRow = t.current.doneEarlier[markRowKey]
	}
	t.cascades.reset()
	if len(tx.Statements) > 0 {
		if err := t.sendStatements(ctx, tx); err != nil {
			return err
		}
	}
	if err := t.sendChanges(ctx, tx); err != nil {
		return err
	}

	if len(t.checkpoint.Partial) > 0 {
		delete(t.checkpoint.Partial, tx.ID())
	}
	t.checkpoint.Transactions++
	t.current.tx = nil
	return nil
}

// sendChanges sends a transaction's rows and cascades.
func (t *transactionSender) sendChanges(ctx context.Context, tx *binlog.Tx) error {
	if err := t.findLastRows(ctx, tx); err != nil {
		return err
	}
	t.cascades.finish()
	hasRows := t.current.lastRow != (binlog.RowID{})
	if !hasRows && len(t.cascades.targets) == 0 {
		return nil
	}
	if err := t.prepareCascades(ctx); err != nil {
		return err
	}
	t.current.cascadesArePrepared = true
	if hasRows {
		if err := t.sendRows(ctx, tx); err != nil {
			return err
		}
	}
	if err := t.finishCascades(ctx); err != nil {
		return err
	}
	t.batch.CountTransaction()
	return nil
}

func (t *transactionSender) sendStatements(ctx context.Context, tx *binlog.Tx) error {
	// After DDL the stream hands over new shapes, so the old ones will not be seen again.
	clear(t.tables)
	clear(t.counts)
	clear(t.cascades.plans)
	t.latestTable = nil
	if t.current.begun {
		return nil // an earlier session has sent the statements
	}
	// Applying DDL to the catalogue may have to wait for MySQL, and nothing can be committed during the atomic step.
	if err := t.batch.CommitBeforeWait(ctx); err != nil {
		return err
	}
	return t.batch.Atomically(func() error {
		t.current.begun = true
		return t.statements.send(ctx, tx)
	})
}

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
			return nil // an earlier session has sent this row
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
		if err := t.rows.send(ctx, table.plan, change, mark); err != nil {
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
		SchemaID:    t.catalog.SchemaID(),
		XID:         tx.XID,
		HasXID:      tx.HasXID,
		File:        tx.File,
		ServerID:    tx.ServerID,
		ThreadID:    tx.ThreadID,
		HasThreadID: tx.HasThreadID,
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

// recordPartial is called before each commit. If that commit falls within a transaction, it notes in the checkpoint how much has been sent.
func (t *transactionSender) recordPartial() {
	if current := &t.current; current.tx != nil && current.begun {
		done := rowsByTable{}
		maps.Copy(done, current.doneEarlier)
		for _, count := range current.counts {
			done[count.key] = count.done
		}
		t.recordCascades(done)
		done[markRowKey] = current.markRow
		if t.checkpoint.Partial == nil {
			t.checkpoint.Partial = map[string]rowsByTable{}
		}
		t.checkpoint.Partial[current.tx.ID()] = done
	}
	t.checkpoint.PartialFilter = ""
	if len(t.checkpoint.Partial) > 0 {
		t.checkpoint.PartialFilter = t.cfg.Filter.String()
	}
}
