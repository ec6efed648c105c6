package tailer

import (
	"context"

	"heaviside/internal/marks"

	"heaviside/binlog"
	"heaviside/binlog/catalog"
	"heaviside/binlog/format/maxwell"
	"heaviside/internal/owntables"
)

// handleStatements moves the catalogue past a transaction's DDL, and sends what that calls for.
func (s *session) handleStatements(ctx context.Context, tx *binlog.Tx) error {
	clear(s.tx.plans)
	clear(s.tx.known) // the stream has dropped its shapes

	// The catalogue may have to wait for the server. So nothing is sent until it has seen every statement.
	var messages []maxwell.DDL
	for _, statement := range tx.Statements {
		changes, err := s.catalog.Apply(ctx, statement)
		if err != nil {
			return err
		}
		if err := s.followRenames(changes); err != nil {
			return err
		}
		if s.cfg.Output.OutputDDL {
			messages = append(messages, s.ddlMessages(tx, statement, changes)...)
		}
		for _, table := range s.snapshots.tables {
			if statement.Rewrites(table) {
				s.cfg.Log.Info("DDL may have changed rows, so the table is sent again", "table", table.String())
				s.queueSnapshot(table)
			}
		}
	}
	for _, ddl := range messages {
		maxwell.EncodeDDL(&s.message, s.cfg.Output, ddl)
		if err := s.send(ctx, marks.Mark{}); err != nil {
			return err
		}
	}
	// The start marker goes right here, so that no later change is taken to follow the old rows.
	return s.beginJobs(ctx)
}

func (s *session) ddlMessages(tx *binlog.Tx, statement binlog.Statement, changes []catalog.Change) (messages []maxwell.DDL) {
	for _, change := range changes {
		if change.Name.Database == s.cfg.SchemaDatabase || owntables.Contains(change.Name.Table) || !s.cfg.Filter.IncludesChange(change) {
			continue
		}
		messages = append(messages, maxwell.DDL{
			Change: change, SQL: statement.SQL, Time: statement.Time.Unix(),
			File: statement.End.File, Offset: statement.Offset, GTID: tx.GTID(), SchemaID: s.catalog.SchemaID(),
		})
	}
	return messages
}
