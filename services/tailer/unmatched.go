package tailer

import (
	"context"
	"database/sql"
	"slices"

	"heaviside/binlog"
	"heaviside/binlog/format/maxwell"
)

// serverObject is a database, a table or a column. The names that it does not have are empty.
type serverObject struct {
	database, table, column string
	inKey                   bool
}

// warnOfUnmatched names each filter rule and each entry of exclude_columns that matches nothing on the server,
// since a misspelt one lets out what it was meant to keep in. It is no error, because
// the safe moment to exclude a table or a column is before it is created.
func (s *Service) warnOfUnmatched(ctx context.Context, server *binlog.Server) error {
	exclusions, err := maxwell.ParseExclusions(s.cfg.Output.ExcludeColumns)
	if err != nil {
		return err
	}
	unmatched, rules := slices.Clone(exclusions), s.cfg.Filter.Rules()
	visit := func(o serverObject) {
		rules = slices.DeleteFunc(rules, func(r maxwell.Rule) bool { return r.Names(o.database, o.table, o.column) })
		for _, x := range exclusions {
			if matches, _ := x.Matches(o.database, o.table, o.column); !matches || o.column == "" { // a regex that gives up stops the stream later
				continue
			}
			unmatched = slices.DeleteFunc(unmatched, func(other maxwell.Exclusion) bool { return other.String() == x.String() })
			if o.inKey && s.cfg.captured(o.database, o.table) {
				s.cfg.Log.Warn("an excluded column is part of a primary key, so its values stay in the messages' keys",
					"column", o.database+"."+o.table+"."+o.column)
			}
		}
	}
	for _, query := range []string{
		"SELECT schema_name, '', '', FALSE FROM information_schema.schemata",
		"SELECT table_schema, table_name, '', FALSE FROM information_schema.tables",
		"SELECT table_schema, table_name, column_name, column_key = 'PRI' FROM information_schema.columns",
	} {
		if len(rules) == 0 && len(exclusions) == 0 {
			break
		}
		if err := eachObject(ctx, server.DB, query, visit); err != nil {
			return err
		}
	}
	for _, rule := range rules {
		s.cfg.Log.Warn("a filter rule matches nothing that this account can see; check its spelling and letter case", "rule", rule.String())
	}
	for _, x := range unmatched {
		s.cfg.Log.Warn("an entry of exclude_columns matches no column that this account can see; check its spelling", "entry", x.String())
	}
	return nil
}

func eachObject(ctx context.Context, db *sql.DB, query string, visit func(serverObject)) error {
	rows, err := db.QueryContext(ctx, query)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var o serverObject
		if err := rows.Scan(&o.database, &o.table, &o.column, &o.inKey); err != nil {
			return err
		}
		visit(o)
	}
	return rows.Err()
}
