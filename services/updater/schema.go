package updater

// This file finds out which optional parts of the schema the updater can use. An account
// with grants on the currency table alone has none of them, and can still write rates.

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"

	"heaviside/internal/sqltext"
	"heaviside/migrations"
)

const (
	// inspectInterval is how soon the updater notices a new column or grant.
	inspectInterval = time.Minute
	// keptDeletions bounds heaviside_deletions. The history service needs a row only until it has recorded that delete.
	keptDeletions = 100_000
)

// schema says which of the optional parts exist, and may be used by the updater's account.
type schema struct {
	// hasDetail is set if the currency table has our detail column, and not merely one of that name.
	hasDetail    bool
	hasDeletions bool
	// hasJournal stands for heaviside_imports and heaviside_import_rows.
	hasJournal bool
}

// inspect updates s.schema, and logs what is missing if that has changed.
func (s *Service) inspect(ctx context.Context, conn *sql.Conn) error {
	const query = `SELECT COUNT(*) > 0 FROM information_schema.columns
		WHERE table_schema = DATABASE() AND table_name = 'currency' AND column_name = 'detail' AND column_comment = ?`
	var found schema
	err := conn.QueryRowContext(ctx, query, migrations.DetailComment).Scan(&found.hasDetail)
	if err != nil {
		return err
	}
	if found.hasDetail {
		found.hasDetail, err = canRun(ctx, conn, "INSERT INTO currency (symbol, rate, detail) VALUES (?, ?, ?)")
		if err != nil {
			return err
		}
	}
	found.hasDeletions, err = canRun(ctx, conn, insertDeletion+" VALUES "+deletionTuple)
	if err != nil {
		return err
	}
	found.hasJournal, err = canRun(ctx, conn, journalStatements...)
	if err != nil {
		return err
	}
	if previous := s.schema.Swap(&found); previous == nil || *previous != found {
		for _, advice := range s.advise(found) {
			s.log.Warn(advice)
		}
	}
	return nil
}

// canRun reports whether the statements' tables exist and the account has the privileges. The server checks both when it prepares a statement.
func canRun(ctx context.Context, conn *sql.Conn, statements ...string) (bool, error) {
	for _, statement := range statements {
		prepared, err := conn.PrepareContext(ctx, statement)
		if isSchemaError(err) {
			return false, nil
		}
		if err != nil {
			return false, err
		}
		prepared.Close()
	}
	return true, nil
}

// advise returns a sentence for each missing part, with the statement that adds it.
func (s *Service) advise(found schema) (advice []string) {
	if !found.hasDetail {
		advice = append(advice, fmt.Sprintf("The currency table has no column for the dates, published figures and origins of its rates, "+
			"so conversions use the rounded rates. To add it (before MySQL 8.0.23, without the word INVISIBLE), run ALTER TABLE %s.currency ADD COLUMN %s",
			sqltext.QuoteName(s.mysql.DBName), migrations.DetailColumn))
	}
	var losses []string
	if !found.hasJournal {
		losses = append(losses, "imports cannot be listed or undone")
	}
	if !found.hasDeletions {
		losses = append(losses, "the history cannot say who deleted a rate")
	}
	if losses != nil {
		advice = append(advice, fmt.Sprintf("The updater cannot use its own tables, so %s. To fix that, %s, and restart the updater.",
			strings.Join(losses, ", and "), s.grantAdvice()))
	}
	return advice
}

func (s *Service) grantAdvice() string {
	return fmt.Sprintf("run GRANT CREATE, DROP, SELECT, INSERT, UPDATE, DELETE ON %s.* TO '%s'", sqltext.QuoteName(s.mysql.DBName), s.mysql.User)
}

// refreshSchema is [Service.inspect] on a connection of its own.
func (s *Service) refreshSchema(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return s.inspect(ctx, conn)
}

// maintain notices changes of the schema, and prunes heaviside_deletions, until ctx ends.
func (s *Service) maintain(ctx context.Context) {
	ticker := time.NewTicker(inspectInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		err := s.refreshSchema(ctx)
		if err == nil && s.schema.Load().hasDeletions {
			err = s.pruneDeletions(ctx)
		}
		if err != nil && ctx.Err() == nil {
			s.log.Warn("cannot check the schema and prune heaviside_deletions", "error", err)
		}
	}
}

func (s *Service) pruneDeletions(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	var oldest, newest int64
	err := s.db.QueryRowContext(ctx, "SELECT COALESCE(MIN(id), 0), COALESCE(MAX(id), 0) FROM heaviside_deletions").Scan(&oldest, &newest)
	if err != nil || newest-oldest < keptDeletions {
		return err
	}
	_, err = s.db.ExecContext(ctx, "DELETE FROM heaviside_deletions WHERE id <= ? ORDER BY id LIMIT ?", newest-keptDeletions, keptDeletions)
	return err
}
