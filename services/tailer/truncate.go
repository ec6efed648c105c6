package tailer

import (
	"context"
	"fmt"

	"heaviside/binlog"
	"heaviside/binlog/format"
	"heaviside/internal/marks"
	"heaviside/internal/retry"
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
	shape := s.catalog.Shape(truncated.table)
	if shape == nil {
		// The message has the table's schema, and a registry would hold later ones to a wrong one.
		return retry.Stopf("%s was truncated at a point where its definition is not known; "+
			"add t to skipped.operations until the tailer has passed that", truncated.table)
	}
	plan, err := s.planner.plan(ctx, shape)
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
