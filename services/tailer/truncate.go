package tailer

import (
	"context"
	"fmt"

	"heaviside/binlog"
	"heaviside/binlog/format"
	"heaviside/internal/marks"
)

// truncation is a TRUNCATE TABLE of a captured table.
type truncation struct {
	table     binlog.TableName
	statement binlog.Statement
}

// truncationsOf must be given a statement before the catalogue applies it.
func (s *statementSender) truncationsOf(statement binlog.Statement) (truncations []truncation) {
	for _, table := range s.catalog.Truncated(statement) {
		if s.cfg.captures(table.Database, table.Table) {
			truncations = append(truncations, truncation{table, statement})
		}
	}
	return truncations
}

func (s *statementSender) sendTruncation(ctx context.Context, tx *binlog.Tx, truncated truncation) error {
	plan, err := s.planner.plan(ctx, s.catalog.Shape(truncated.table))
	if err != nil {
		return err
	}
	statement := truncated.statement
	change := format.Change{
		Op: format.Truncate, Time: statement.Time.Unix(), CommitMicros: tx.CommitMicros,
		File: statement.End.File, Offset: statement.Offset, GTID: tx.GTID(), ServerID: tx.ServerID,
	}
	if err := s.rows.send(ctx, plan, &change, marks.Mark{}); err != nil {
		return fmt.Errorf("at %s:%d: %w", change.File, change.Offset, err)
	}
	return nil
}
