package updater

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/go-sql-driver/mysql"

	"heaviside/binlog"
	"heaviside/internal/retry"
	"heaviside/migrations"
)

// prepare creates the currency table if it is missing, and checks that the updater can write to it safely.
// An error that only an operator can fix is permanent, and says how to fix it.
func (s *Service) prepare(ctx context.Context) error {
	if err := s.ensureTable(ctx); err != nil {
		return s.explainPrepareError(err)
	}
	if err := s.checkTable(ctx); err != nil {
		return s.explainPrepareError(err)
	}
	if err := s.refreshSchema(ctx); err != nil {
		return s.explainPrepareError(err)
	}
	return nil
}

func (s *Service) ensureTable(ctx context.Context) error {
	err := migrations.Apply(ctx, s.mysql)
	if hasCode(err, codeTableDenied) && s.checkColumns(ctx) == nil {
		return nil // An account with grants on the currency table alone cannot run migrations, but can use the table.
	}
	return err
}

// explainPrepareError adds the server's address to an error, and the remedy if a retry cannot help.
func (s *Service) explainPrepareError(err error) error {
	switch {
	case retry.Permanent(err):
		return err
	case errors.Is(err, mysql.ErrNoTLS):
		return retry.Stopf("MySQL at %s: %w", s.mysql.Addr, err)
	case hasCode(err, codeDatabaseDenied, codeTableDenied):
		return retry.Stopf("MySQL at %s: %w; %s", s.mysql.Addr, err, s.grantAdvice())
	case binlog.Denied(err):
		return retry.Stopf("MySQL at %s: %w; check the user and password in the DSN", s.mysql.Addr, err)
	case hasCode(err, codeBadDatabaseName, codeNameTooLong):
		return retry.Stopf("MySQL at %s: %w; check the database in the DSN", s.mysql.Addr, err)
	default:
		return fmt.Errorf("MySQL at %s: %w", s.mysql.Addr, err)
	}
}

func (s *Service) checkColumns(ctx context.Context) error {
	_, err := s.db.ExecContext(ctx, "SELECT symbol, rate FROM currency LIMIT 0")
	if hasCode(err, codeNoColumn) {
		return retry.Stopf("table %s.currency needs the columns symbol and rate: %w", s.mysql.DBName, err)
	}
	return err
}

// checkTable checks the two properties that writes rely on. The engine must have transactions, so that a rounded rate
// can be rolled back. And the whole symbol column must be a unique key by itself, so that a write replaces the symbol's row.
func (s *Service) checkTable(ctx context.Context) error {
	if err := s.checkColumns(ctx); err != nil {
		return err
	}
	const query = `
		SELECT engine, transactions = 'YES', EXISTS (
			SELECT 1 FROM information_schema.statistics
			WHERE table_schema = DATABASE() AND table_name = 'currency' AND non_unique = 0
			GROUP BY index_name HAVING COUNT(*) = 1 AND MAX(LOWER(column_name)) = 'symbol' AND MAX(sub_part) IS NULL)
		FROM information_schema.tables JOIN information_schema.engines USING (engine)
		WHERE table_schema = DATABASE() AND table_name = 'currency'`
	var engine string
	var transactional, symbolIsUnique bool
	err := s.db.QueryRowContext(ctx, query).Scan(&engine, &transactional, &symbolIsUnique)
	table := s.mysql.DBName + ".currency"
	switch {
	case errors.Is(err, sql.ErrNoRows): // A view has no engine.
		return retry.Stopf("%s must be a table, not a view", table)
	case err != nil:
		return err
	case !transactional:
		return retry.Stopf("table %[1]s uses %[2]s, which cannot roll back a rounded rate; run ALTER TABLE %[1]s ENGINE = InnoDB", table, engine)
	case !symbolIsUnique:
		return retry.Stopf("table %[1]s could hold one symbol twice; run ALTER TABLE %[1]s ADD UNIQUE (symbol)", table)
	default:
		return nil
	}
}
