package catalog

import (
	"context"
	"fmt"
	"strings"

	"heaviside/binlog"
	"heaviside/internal/sqltext"
)

// FromHistory returns the catalogue that results from the statements in Debezium's schema history, up to the given point.
// Only their SQL and Database are read. So it knows tables that DDL has changed since that point, which [Capture] does not,
// and it has the same declarations as the connector had.
//
// A captured table that the history does not define is learnt as Capture learns it. Where the server certainly had
// another definition at the point, as after DDL that the connector skipped, the server's holds.
func FromHistory(ctx context.Context, cfg Config, at binlog.Point, statements []binlog.Statement) (*Catalog, error) {
	history, err := replay(ctx, cfg, statements)
	if err != nil {
		return nil, err
	}
	c, err := Capture(ctx, cfg, at)
	if err != nil {
		return nil, err
	}
	c.inheritCharsets(history)
	for name, entry := range history.tables {
		if !entry.isKnown() || !c.mayExist(name) {
			continue
		}
		captured := c.knownDefinition(name)
		c.putTable(name, entry)
		if captured != nil {
			c.correct(name, serverTable{definition: captured})
		}
	}
	return c, nil
}

// replay applies a history to an empty catalogue, with no check against the server.
func replay(ctx context.Context, cfg Config, statements []binlog.Statement) (*Catalog, error) {
	c := newCatalog(cfg)
	c.replaying = true
	var serverCharset string
	for _, recorded := range statements {
		statement := binlog.Statement{SQL: recorded.SQL, Database: recorded.Database, ServerCharset: serverCharset}
		switch words := sqltext.Fragment(statement.SQL); {
		case words.Accept("SET"):
			if charset, ok := acceptSetting(&words, "character_set_server"); ok {
				serverCharset = charset
			}
			continue
		case words.StartsWith("UNIQUE INDEX"): // Debezium's connector for MySQL records CREATE UNIQUE INDEX without its first word
			statement.SQL = "CREATE " + statement.SQL
		case strings.HasPrefix(statement.SQL, "CREATE TABLE `") && strings.Contains(statement.SQL, "` (\n  `"):
			statement.Author = binlog.Rewritten // it is laid out as by SHOW CREATE TABLE
		}
		if _, err := c.Apply(ctx, statement); err != nil {
			return nil, fmt.Errorf("replay the schema history: %w", err)
		}
	}
	return c, nil
}
