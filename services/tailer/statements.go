package tailer

import (
	"context"

	"heaviside/binlog"
	"heaviside/binlog/catalog"
	"heaviside/binlog/format"
	"heaviside/internal/owntables"
	"heaviside/services/tailer/internal/batch"
	"heaviside/services/tailer/internal/snapshots"
)

// statementSender deals with the DDL statements of a transaction.
type statementSender struct {
	cfg        *Config
	format     format.Format
	catalog    *catalog.Catalog
	exclusions *columnExclusions
	snapshots  *snapshots.Scheduler
	cascades   *cascadeFollower
	batch      *batch.Batcher
	planner    *planner
	rows       *rowSender
	// notices is nil unless the format asks for them.
	notices *noticeSender
}

// send applies the statements to the catalogue, sends their messages, and starts the snapshots that they call for.
// The caller must make this one atomic step of the batch.
func (s *statementSender) send(ctx context.Context, tx *binlog.Tx) error {
	// The catalogue may have to wait for MySQL. So no message, which would open a Kafka transaction, is sent until it has finished.
	var schemaChanges, notices []format.SchemaChange
	var truncations []truncation
	for _, statement := range tx.Statements {
		if s.format.Properties().Truncates {
			truncations = append(truncations, s.truncationsOf(statement)...)
		}
		var targets []catalog.Target
		if s.notices != nil {
			targets = s.notices.targetsOf(statement)
		}
		changes, err := s.catalog.Apply(ctx, statement)
		if err != nil {
			return err
		}
		if err := s.exclusions.follow(statement, changes); err != nil {
			return err
		}
		if s.format.Properties().SchemaChanges {
			schemaChanges = append(schemaChanges, s.describe(tx, statement, changes)...)
		}
		if len(targets) > 0 {
			notices = append(notices, s.notices.describe(tx, statement, targets)...)
		}
		s.snapshots.NoteDDL(s.catalog.Impact())
		if err := s.cascades.noteDDL(ctx, statement, changes); err != nil {
			return err
		}
	}

	for _, truncated := range truncations {
		if err := s.sendTruncation(ctx, tx, truncated); err != nil {
			return err
		}
	}
	for _, change := range schemaChanges {
		if err := s.rows.sendOther(ctx, func(emit format.Emit) error { return s.format.EncodeSchemaChange(&change, emit) }); err != nil {
			return err
		}
	}
	for i := range notices {
		if err := s.notices.send(ctx, &notices[i]); err != nil {
			return err
		}
	}
	// A snapshot's start marker must come right here. Otherwise a mirror would apply later changes to the rows from before the DDL.
	return s.snapshots.Announce(ctx)
}

// describe returns those of a statement's changes that pass the filter.
func (s *statementSender) describe(tx *binlog.Tx, statement binlog.Statement, changes []catalog.Change) []format.SchemaChange {
	var described []format.SchemaChange
	for _, change := range changes {
		isOurOwn := change.Name.Database == s.cfg.SchemaDatabase || owntables.Contains(change.Name.Table)
		if isOurOwn || !s.cfg.Filter.IncludesChange(change) {
			continue
		}
		schemaChange := format.SchemaChange{
			Change:   change,
			SQL:      statement.SQL,
			Time:     statement.Time.Unix(),
			File:     statement.End.File,
			Offset:   statement.Offset,
			GTID:     tx.GTID(),
			SchemaID: s.catalog.SchemaID(),
		}
		s.exclusions.tracker.ProtectSchemaChange(&schemaChange, statement)
		described = append(described, schemaChange)
	}
	return described
}
