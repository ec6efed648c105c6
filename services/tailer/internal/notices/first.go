package notices

import (
	"context"
	"fmt"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/format"
	"heaviside/internal/sqlrows"
	"heaviside/internal/sqltext"
)

// ID tells one of the notices that open an initial snapshot from the others. It is stored in checkpoints.
type ID struct {
	Verb     string `json:"verb,omitempty"`
	Database string `json:"database,omitempty"`
	Table    string `json:"table,omitempty"`
}

// First is one of the notices that open an initial snapshot.
type First struct {
	ID   ID
	Kind schema.Kind
	SQL  string
}

// Change returns the notice with no definition and no position.
func (f First) Change() format.SchemaChange {
	name := schema.Name{Database: f.ID.Database, Table: f.ID.Table}
	change := format.SchemaChange{Change: schema.Change{Kind: f.Kind, Name: name, NewName: name}, SQL: f.SQL, Place: format.Between}
	if name.Table != "" {
		change.Together = []string{name.Table}
	}
	return change
}

// Charsets has the default character set and collation of each database, and under "" those of the server.
type Charsets map[string][2]string

// ReadCharsets returns today's.
func ReadCharsets(ctx context.Context, db sqlrows.Querier) (Charsets, error) {
	charsets := Charsets{}
	for _, query := range []string{
		"SELECT '', @@character_set_server, @@collation_server",
		"SELECT SCHEMA_NAME, DEFAULT_CHARACTER_SET_NAME, DEFAULT_COLLATION_NAME FROM information_schema.SCHEMATA",
	} {
		if err := sqlrows.EachText(ctx, db, query, nil, func(row []string) { charsets[row[0]] = [2]string{row[1], row[2]} }); err != nil {
			return nil, fmt.Errorf("read the default character sets: %w", err)
		}
	}
	return charsets, nil
}

// Script returns the notices that drop some tables and their databases, and create them again. creates has the tables'
// SHOW CREATE TABLE. One that is missing there is only dropped.
func Script(tables []schema.Name, creates map[schema.Name]string, charsets Charsets, mariaDB bool) []First {
	server := charsets[""]
	script := []First{{ID: ID{Verb: "SET"}, SQL: "SET character_set_server=" + server[0] + ", collation_server=" + server[1]}}
	var databases []string
	tablesIn := map[string][]schema.Name{}
	for _, table := range tables {
		script = append(script, First{ID{"DROP", table.Database, table.Table}, schema.TableDrop, dropTable(table, true)})
		if tablesIn[table.Database] == nil {
			databases = append(databases, table.Database)
		}
		tablesIn[table.Database] = append(tablesIn[table.Database], table)
	}
	for _, database := range databases {
		quoted, options := sqltext.QuoteName(database), ""
		if charset, ok := charsets[database]; ok {
			options = " CHARSET " + charset[0] + " COLLATE " + charset[1]
		}
		script = append(script,
			First{ID{Verb: "DROP", Database: database}, schema.DatabaseDrop, "DROP DATABASE IF EXISTS " + quoted},
			First{ID{Verb: "CREATE", Database: database}, schema.DatabaseCreate, "CREATE DATABASE " + quoted + options},
			First{ID{Verb: "USE", Database: database}, "", "USE " + quoted},
		)
		for _, table := range tablesIn[database] {
			// The server writes strings in single quotes, so any double quotes are around a name.
			if create := textOf(binlog.Statement{SQL: creates[table], SQLMode: sqltext.ModeANSIQuotes}, mariaDB); len(create.words) > 0 {
				script = append(script, First{ID{"CREATE", database, table.Table}, schema.TableCreate, create.quote(create.words)})
			}
		}
	}
	return script
}
