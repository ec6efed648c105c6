package tailer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"heaviside/binlog"
	"heaviside/internal/infoschema"
	"heaviside/services/tailer/internal/takeover"
)

// connectorTakeover is what the rest of a session's start needs of the offset at which it begins.
type connectorTakeover struct {
	offset *takeover.Offset
	// begunStatements are the DDL statements of the transaction that the connector has sent in part.
	begunStatements []binlog.Statement
}

// takeOverFromConnector returns the position of the connector's offset, if the stream is to begin there.
// It then records in the checkpoint what the connector has sent of the transactions that follow, and reads its schema history.
func (s *session) takeOverFromConnector(ctx context.Context) (position binlog.Position, found bool, err error) {
	log := s.cfg.Log
	s.service.status.SetStep("looking for the connector's offset")
	offset, err := s.findConnectorOffset(ctx)
	if err != nil {
		return position, false, err
	}
	if offset == nil {
		log.Info("starting with no offset of a connector")
		return position, false, nil
	}
	if offset.InInitialSnapshot() && !s.cfg.snapshotMode().NoData {
		log.Info("the connector had not finished its initial snapshot, so its offset is not used, and the snapshot starts again", "offset", offset.String())
		return position, false, nil
	}

	s.service.status.SetStep("finding the connector's offset in the binlog")
	options := binlog.Options{Captured: s.cfg.captures, Untraced: s.cfg.skipsTracing, SpillDir: s.cfg.SpillDir, Log: log}
	located, err := s.server.Locate(ctx, offset.Cursor(s.service.format.Properties().Queries), options)
	if err != nil {
		return position, false, explainUnusableOffset(offset, err)
	}
	log.Info("taking over from the connector", "offset", offset.String())
	s.takeover = &connectorTakeover{offset: offset}
	s.inheritProgress(located)
	offset.WarnOfSnapshot(log)

	s.service.status.SetStep("reading the connector's schema history")
	s.history, err = s.cfg.Connector.Predecessor.ReadHistory(ctx, offset, located.Position.Emitted)
	if err != nil && ctx.Err() == nil {
		log.Warn("the connector's schema history cannot be read, so the tables' definitions are taken from the server. "+
			"A BOOL column that the connector sent as a boolean is now a number, and DDL since the offset can stop the stream", "cause", err.Error())
	}
	return located.Position, true, context.Cause(ctx)
}

func (s *session) findConnectorOffset(ctx context.Context) (*takeover.Offset, error) {
	search := takeover.Search{Debezium: s.cfg.Connector.Predecessor, HasOtherStart: !s.service.startAt.IsZero(), Replay: s.cfg.Replay}
	if s.cfg.Producer != ProducerKafka {
		return search.Offset(ctx)
	}
	search.Kafka = s.cfg.Kafka
	tables, err := infoschema.BaseTables(ctx, s.server.DB)
	if err != nil {
		return nil, err
	}
	for _, table := range tables {
		if s.cfg.captures(table.Database, table.Table) {
			search.TableTopics = append(search.TableTopics, s.service.format.TopicOf(table.Database, table.Table))
		}
	}
	slices.Sort(search.TableTopics)
	search.TableTopics = slices.Compact(search.TableTopics)
	return search.Offset(ctx)
}

func explainUnusableOffset(offset *takeover.Offset, err error) error {
	err = fmt.Errorf("the connector's offset %s cannot be used: %w", offset, err)
	if fault, ok := errors.AsType[*binlog.Error](err); ok && fault.Kind == binlog.Setup && offset.GTIDs != "" {
		return fmt.Errorf(`%w. If this is the server that the connector read, give the offset without its "gtids" as --debezium_offset`, err)
	}
	return err
}

// inheritProgress makes the checkpoint say what the connector has sent from the position on, as if an earlier session had.
func (s *session) inheritProgress(located binlog.Located) {
	s.checkpoint.Partial = map[string]rowsByTable{}
	for _, id := range located.PreparedXA {
		s.cfg.Log.Warn("an XA transaction was prepared before the connector's offset, and has not ended there. "+
			"Debezium sends the rows at XA PREPARE, so they are not sent again", "xid", id)
		s.checkpoint.Partial[xaKeyPrefix+id] = rowsByTable{allSentKey: 1}
	}
	next := located.Next
	if next == nil {
		return
	}
	if next.Doubtful > 0 {
		s.cfg.Log.Warn("the offset is inside a transaction whose events differ here, as after a failover, so some of its rows may be sent again",
			"transaction", next.ID, "rows", next.Doubtful)
	}
	sentBegin := next.Entered && s.takeover.offset.TransactionID != ""
	if !sentBegin && len(next.Rows) == 0 && len(next.Statements) == 0 {
		return
	}
	done := rowsByTable{}
	for table, rows := range next.Rows {
		done[table.SQL()] = rows
	}
	if last := next.Last.SQL(); done[last] > 0 && s.takeover.offset.Row > 0 && s.cfg.Producer == ProducerKafka {
		done[splitKeyPrefix+last] = done[last]
		done[last]--
	}
	s.checkpoint.Partial[next.ID] = done
	if next.XA != "" {
		s.checkpoint.Partial[next.ID], s.checkpoint.Partial[xaKeyPrefix+next.XA] = rowsByTable{allSentKey: 1}, done
	}
	s.takeover.begunStatements = next.Statements
}

// applyBegunStatements tells the catalogue of a CREATE TABLE … SELECT inside which the connector has stopped.
// The stream will not, since the statements of a transaction in [checkpoint.Partial] count as done.
func (s *session) applyBegunStatements(ctx context.Context) error {
	if s.takeover == nil {
		return nil
	}
	for _, statement := range s.takeover.begunStatements {
		changes, err := s.catalog.Apply(ctx, statement)
		if err != nil {
			return err
		}
		if err := s.exclusions.follow(statement, changes); err != nil {
			return err
		}
	}
	return nil
}

// recordConnectorTakeover follows the first commit. For a destination that delivers at least once, a repeat is better than a refusal.
func (s *session) recordConnectorTakeover(ctx context.Context) {
	if s.takeover == nil || s.service.election == nil {
		return
	}
	if err := s.cfg.Connector.Predecessor.RecordTakeover(ctx, s.cfg.Kafka, s.takeover.offset, s.cfg.ClientID); err != nil {
		s.cfg.Log.Warn("the take-over from the connector cannot be recorded. Delete the connector's offset with DELETE /connectors/NAME/offsets, "+
			"or a tailer that loses its own position would start there and repeat messages", "cause", err.Error())
	}
}

// noteUnusedOffset says, at the first session, that a stored position goes before the connector's offset.
func (s *session) noteUnusedOffset() {
	if s.replacesMaxwell() || s.service.hasStarted {
		return
	}
	s.cfg.Log.Info("no connector's offset is read, since this client_id has a stored position; to take over from a connector again, use a new client_id",
		"client_id", s.cfg.ClientID)
}
