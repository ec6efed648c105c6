package tailer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"heaviside/binlog"
	"heaviside/binlog/catalog"
	"heaviside/binlog/filter"
	"heaviside/binlog/format"
	"heaviside/internal/owntables"
	"heaviside/services/tailer/internal/columns"
	"heaviside/services/tailer/internal/notices"
	"heaviside/services/tailer/sink"
)

// noticeScope says which tables and databases get Debezium's schema-change notices.
type noticeScope struct {
	cfg   *Config
	asked format.NoticeScope
	// filter has the rules that always apply. A connector's lists apply only if it asks for that.
	filter *filter.Filter
}

// noticeScope returns nil if the format sends no notices.
func (c *Config) noticeScope(messageFormat format.Format) *noticeScope {
	scope := &noticeScope{cfg: c, asked: messageFormat.Properties().Notices, filter: c.Filter}
	if scope.asked == format.NoNotices {
		return nil
	}
	if c.Connector != nil && scope.asked != format.CapturedTables {
		scope.filter = c.Filter.WithoutLists()
	}
	return scope
}

// hasTable takes the table "" for a database itself.
func (s *noticeScope) hasTable(database, table string) bool {
	if database == s.cfg.SchemaDatabase || owntables.Contains(table) || !s.filter.MayInclude(database, table) {
		return false
	}
	return s.asked != format.CapturedDatabases || s.cfg.Filter.IncludesDatabase(database) || s.cfg.captures(database, table)
}

func (s *noticeScope) has(notice *notices.Notice) bool {
	if s.asked == format.CapturedTables && (notice.Bare || notice.ForIndex) {
		return false
	}
	return s.hasTable(notice.NewName.Database, notice.NewName.Table)
}

// noticeSender sends Debezium's schema-change notices. first_notices.go has those that open an initial snapshot.
type noticeSender struct {
	scope   *noticeScope
	mariaDB bool
	format  format.Format
	catalog *catalog.Catalog
	tracker *columns.Trackers
	rows    *rowSender
}

// newNoticeSender returns nil if the format sends no notices.
func (s *session) newNoticeSender(rows *rowSender) *noticeSender {
	scope := s.cfg.noticeScope(s.service.format)
	if scope == nil {
		return nil
	}
	return &noticeSender{
		scope: scope, mariaDB: s.server.MariaDB, format: s.service.format, catalog: s.catalog, tracker: s.exclusions.tracker, rows: rows,
	}
}

// targetsOf must be given a statement before the catalogue applies it.
func (n *noticeSender) targetsOf(statement binlog.Statement) []catalog.Target {
	return n.catalog.Targets(notices.WithPlainIndex(statement, n.mariaDB))
}

// describe returns the notices of a statement that the catalogue and the column rules have followed.
func (n *noticeSender) describe(tx *binlog.Tx, statement binlog.Statement, targets []catalog.Target) []format.SchemaChange {
	all := notices.Of(statement, n.mariaDB, targets, n.catalog.Definition)
	wanted := slices.DeleteFunc(slices.Clone(all), func(notice notices.Notice) bool { return !n.scope.has(&notice) })
	for i := range wanted {
		if name := wanted[i].NewName; wanted[i].ForIndex && !n.scope.cfg.captures(name.Database, name.Table) {
			wanted[i].MakeBare(statement) // Debezium reads the indexes of captured tables only
		}
		n.tracker.ProtectSchemaChange(&wanted[i].SchemaChange, statement)
	}
	if len(all) > 1 && all[0].Bare {
		// Each has the whole text, so one is enough. It must not show a table or a value that any of the others hides.
		isAsWritten := func(notice notices.Notice) bool { return notice.SQL == all[0].SQL }
		if len(wanted) < len(all) {
			return nil
		}
		masked := slices.IndexFunc(wanted, func(notice notices.Notice) bool { return !isAsWritten(notice) })
		wanted = wanted[max(masked, 0):][:1]
	}
	notices.Group(wanted)

	described := make([]format.SchemaChange, len(wanted))
	for i := range wanted {
		change := wanted[i].Finish(statement)
		change.Time, change.CommitMicros, change.GTID = statement.Time.Unix(), tx.CommitMicros, tx.GTID()
		change.File, change.Offset = statement.End.File, statement.Offset
		change.ServerID, change.ThreadID, change.HasThreadID = tx.ServerID, tx.ThreadID, tx.HasThreadID
		described[i] = change
	}
	return described
}

func (n *noticeSender) send(ctx context.Context, change *format.SchemaChange) error {
	err := n.rows.sendOther(ctx, func(emit format.Emit) error { return n.format.EncodeSchemaChange(change, emit) })
	if !errors.Is(err, sink.ErrTooLarge) {
		return err
	}
	cfg, name := n.scope.cfg, change.NewName
	if change.New != nil && n.rows.emitted == 0 && !cfg.captures(name.Database, name.Table) {
		cfg.Log.Warn("the schema-change notice of a table that is not captured is too large, so it goes without tableChanges", "table", name.String())
		change.New = nil
		return n.send(ctx, change)
	}
	subject := cmp.Or(strings.TrimSuffix(name.String(), "."), "a statement")
	return fmt.Errorf("the schema-change notice of %s, at %s:%d, makes a message of %d bytes: %w. "+
		"Raise its topic's max.message.bytes and kafka.message.max.bytes, or set include.schema.changes=false",
		subject, change.File, change.Offset, n.rows.refusedSize, err)
}
