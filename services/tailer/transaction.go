package tailer

import (
	"context"
	"maps"

	"heaviside/binlog"
	"heaviside/binlog/catalog"
	"heaviside/binlog/format"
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
	// change is reused for every row, and marker for every BEGIN and END.
	change, marker format.Change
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
		t.inheritXA(tx)
		t.current.doneEarlier, t.current.begun = t.checkpoint.Partial[tx.ID()]
		t.current.markRow = t.current.doneEarlier[markRowKey]
	}
	t.cascades.reset()
	if err := t.sendOpening(ctx, tx); err != nil {
		return err
	}
	if err := t.sendChanges(ctx, tx); err != nil {
		return err
	}
	if err := t.sendEnd(ctx, tx); err != nil {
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
	if t.current.doneEarlier[allSentKey] != 0 {
		return nil
	}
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
	if t.current.begun {
		t.batch.CountTransaction()
	}
	return nil
}

// sendOpening sends what comes before a transaction's rows: its DDL statements, and its BEGIN marker.
func (t *transactionSender) sendOpening(ctx context.Context, tx *binlog.Tx) error {
	if len(tx.Statements) == 0 {
		return t.sendBegin(ctx, tx, t.current.begun)
	}
	// After DDL the stream hands over new shapes, so the old ones will not be seen again.
	clear(t.tables)
	clear(t.counts)
	clear(t.cascades.plans)
	t.latestTable = nil
	if t.current.begun {
		return t.sendBegin(ctx, tx, true) // an earlier session has sent the statements
	}
	// Applying DDL to the catalogue may have to wait for MySQL, and nothing can be committed during the atomic step.
	if err := t.batch.CommitBeforeWait(ctx); err != nil {
		return err
	}
	return t.batch.Atomically(func() error {
		t.current.begun = true
		if err := t.statements.send(ctx, tx); err != nil {
			return err
		}
		return t.sendBegin(ctx, tx, false)
	})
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
