package snapshots

import (
	"context"
	"slices"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/format"
	"heaviside/binlog/row"
	"heaviside/binlog/snapshot"
	"heaviside/binlog/snapshot/merge"
)

// The initial snapshot has no start marker at which a consumer could empty its copy, so it must not send a row that the
// consumer has. Each of its jobs keeps a [merge.Ledger] of those rows, from the snapshot's beginning until the job's end.
// A ledger is not stored. Losing one repeats rows, and loses none.

// observeInLedger takes a change to a table of the initial snapshot that no scan is reading.
func (s *Scheduler) observeInLedger(ctx context.Context, job *Job, table *row.Table, before, after *row.Image) error {
	if job.ledger == nil {
		if job.ledgerFailed || s.cfg.Stream.Coordinates().Compare(s.initialSince) < 0 {
			return nil
		}
		key, _ := s.cfg.Catalog.PrimaryKey(job.TableName)
		job.ledger = s.ledgers.New(table, key, s.generatedColumns(job.TableName))
	}
	sendBefore, err := job.ledger.Observe(table, before, after)
	if err != nil {
		s.giveUpLedger(job, err)
		return nil
	}
	if !sendBefore {
		return nil
	}
	return s.sendOldRow(ctx, job, table, before)
}

func (s *Scheduler) generatedColumns(table binlog.TableName) (names []string) {
	if definition := s.cfg.Catalog.Definition(table); definition != nil {
		for _, column := range definition.Columns {
			if column.Traits.Has(schema.Generated) {
				names = append(names, column.Name)
			}
		}
	}
	return names
}

// sendOldRow sends a row ahead of its turn, since it is about to change.
func (s *Scheduler) sendOldRow(ctx context.Context, job *Job, table *row.Table, old *row.Image) error {
	// Only the server can tell whether a row meets a WHERE. The change itself then has to do.
	if job.Where != "" {
		return nil
	}
	if _, err := s.cfg.Output.PrepareRows(ctx, job, table); err != nil {
		return err
	}
	inTurn := s.places(job, tableEnd{})
	nextPlace := func() format.Place {
		isFirst := job.IsInitial() && !s.state.AwaitsLast
		if place := inTurn(); !isFirst {
			return place
		}
		return format.First
	}
	return s.cfg.Batch.Atomically(func() error {
		return s.sendRows(ctx, job, table, func(use func(*row.Image) error) error { return use(old) }, nextPlace)
	})
}

// fitLedger gives a job of the initial snapshot a ledger that suits the table as the server has it.
func (s *Scheduler) fitLedger(job *Job, info snapshot.Info, walks bool) {
	if !job.IsInitial() {
		return
	}
	if old := job.ledger; old != nil {
		if old.HasKey(info.Identity) || (!walks && old.CanScan(info.Table, info.Identity, info.Virtual)) {
			return
		}
		s.loseLedger(job, "the table's rows cannot be matched with those in the binlog")
	}
	job.ledger = s.ledgers.New(info.Table, info.Identity, info.Virtual)
}

// noteDDLInLedgers drops the ledgers that may no longer stand for the same rows. No scan may be using them.
func (s *Scheduler) noteDDLInLedgers(rewritten, reshaped []binlog.TableName) {
	for i, table := range slices.Concat(rewritten, reshaped) {
		job := s.jobOf(table)
		if job == nil || job.ledger == nil {
			continue
		}
		if key, _ := s.cfg.Catalog.PrimaryKey(table); i < len(rewritten) || !job.ledger.HasKey(key) {
			s.loseLedger(job, "DDL has changed the table")
		}
	}
}

const lostLedgerWarning = "the initial snapshot no longer knows which of a table's rows have been sent, and may repeat them"

// giveUpLedger is loseLedger after an error, which another ledger for the same changes would also meet.
func (s *Scheduler) giveUpLedger(job *Job, cause error) {
	if job.ledger != nil {
		s.cfg.Log.Warn(lostLedgerWarning, "table", job.String(), "cause", cause.Error())
	}
	job.ledgerFailed = true
	job.closeLedger()
}

func (s *Scheduler) loseLedger(job *Job, cause string) {
	if !job.ledger.IsEmpty() {
		s.cfg.Log.Warn(lostLedgerWarning, "table", job.String(), "cause", cause)
	}
	job.closeLedger()
}

func (j *Job) closeLedger() {
	if j.ledger != nil {
		j.ledger.Close()
	}
	j.ledger = nil
	j.rowsInLedger = 0
}

// warnOfRepeats is for a job that is about to read its table from the start.
func (s *Scheduler) warnOfRepeats(job *Job) {
	if repeats := job.Rows - job.rowsInLedger; job.IsInitial() && repeats > 0 {
		s.cfg.Log.Warn("the initial snapshot reads a table again from its start, and repeats the rows that it had sent. "+
			"A consumer that does not upsert by key gets them twice", "table", job.String(), "rows", repeats)
	}
}

// unsent leaves out of a walk's rows those that the consumer has.
func (j *Job) unsent(table *row.Table, rows merge.Rows) merge.Rows {
	if j.ledger == nil {
		return rows
	}
	return j.ledger.Unsent(table, rows)
}
