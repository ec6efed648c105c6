package history

import (
	"context"
	"fmt"
	"strings"

	"heaviside/binlog"
	"heaviside/internal/sqltext"
)

// optionalTables are the tables that an account may be unable to use, if its grants name the history's tables one by one.
// Without them, the history keeps only figures for one euro, knows no origins, and cannot undo an import.
var optionalTables = []string{"heaviside_quotes", "heaviside_replaced_quotes", "heaviside_change_details"}

// hasOptionalTables reports whether the account may use [optionalTables].
// It asks again until the answer is yes, so a grant takes effect without a restart.
func (s *Service) hasOptionalTables(ctx context.Context) (bool, error) {
	if s.granted.Load() {
		return true, nil
	}
	ctx, cancel := context.WithTimeout(ctx, mysqlTimeout)
	defer cancel()
	for _, table := range optionalTables {
		// MySQL checks the privileges when it prepares a statement. This one needs SELECT, INSERT and DELETE, and is never run.
		statement, err := s.db.PrepareContext(ctx, "REPLACE INTO "+table+" SELECT * FROM "+table)
		if binlog.Denied(err) {
			return false, nil
		}
		if err != nil {
			return false, err
		}
		statement.Close()
	}
	s.granted.Store(true)
	return true, nil
}

// missingGrants returns the statements that give the account all that the history can use.
func (s *Service) missingGrants() string {
	var statements []string
	grant := func(privileges, table string) {
		statements = append(statements, fmt.Sprintf("GRANT %s ON %s.%s TO '%s';", privileges, sqltext.QuoteName(s.mysql.DBName), table, s.mysql.User))
	}
	for _, table := range optionalTables {
		grant("SELECT, INSERT, UPDATE, DELETE", table)
	}
	grant("DELETE", "heaviside_published")
	grant("SELECT", "heaviside_deletions")
	return strings.Join(statements, " ")
}
