package tailer

import (
	"context"

	"heaviside/binlog"
	"heaviside/binlog/row"
	"heaviside/services/tailer/internal/snapshots"
	"heaviside/services/tailer/sink"
)

func (s *session) openStream(ctx context.Context) (err error) {
	s.stream, err = s.cascades.openStream(ctx, s.server, s.checkpoint.Position, binlog.Options{
		Captured:   s.cfg.sendsChangesOf,
		Required:   s.cfg.namedSnapshots(),
		Untraced:   s.cfg.skipsTracing,
		BeforeWait: s.batch.CommitBeforeWait,
		Complete: func(ctx context.Context, table *row.Table, at binlog.Point) error {
			return binlog.AwaitConnection(ctx, s.cfg.Log, func() error { return s.catalog.Complete(ctx, table, at) })
		},
		Queries:  s.service.format.Properties().Queries,
		SpillDir: s.cfg.SpillDir,
		Log:      s.cfg.Log,

		WakeForCurrentAt: true,
	})
	s.service.control.stream.Store(s.stream)
	return err
}

// buildParts makes the parts that the session's loop drives, and connects them to each other.
func (s *session) buildParts(writer sink.Writer, stored sink.State) error {
	messageFormat := s.service.format
	exclusions, err := s.newColumnExclusions(stored)
	if err != nil {
		return err
	}
	s.exclusions = exclusions
	planner := &planner{cfg: s.cfg, format: messageFormat, exclusions: exclusions, catalog: s.catalog, server: s.server}
	rows := newRowSender(s.cfg, s.batch, messageFormat)
	s.heartbeats = heartbeats{every: messageFormat.Properties().HeartbeatEvery, format: messageFormat, rows: rows}

	s.snapshots, err = s.newScheduler(stored, planner, rows)
	if err != nil {
		return err
	}
	s.cascades.snapshots = s.snapshots
	planner.isMirrored = s.snapshots.Follows
	s.requests = &snapshots.RequestPoller{Scheduler: s.snapshots, Table: s.requestTable(), ReadOnly: !s.mayWriteToMySQL()}

	s.notices = s.newNoticeSender(rows)
	s.transactions = &transactionSender{
		cfg:        s.cfg,
		properties: messageFormat.Properties(),
		checkpoint: s.checkpoint,
		catalog:    s.catalog,
		batch:      s.batch,
		planner:    planner,
		rows:       rows,
		snapshots:  s.snapshots,
		cascades:   s.newCascadeCollector(planner),
		statements: &statementSender{
			cfg: s.cfg, format: messageFormat, catalog: s.catalog, exclusions: exclusions,
			snapshots: s.snapshots, cascades: s.cascades, batch: s.batch, planner: planner, rows: rows, notices: s.notices,
		},
		tables: map[*binlog.Table]*streamTable{},
		counts: map[binlog.TableName]*tableCount{},
	}
	s.reporter = &progressReporter{clientID: s.cfg.ClientID, writer: writer, stream: s.stream, snapshots: s.snapshots, status: &s.service.status}
	return nil
}
