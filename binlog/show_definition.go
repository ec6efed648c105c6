package binlog

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"

	"heaviside/internal/infoschema"
	"heaviside/internal/sqlrows"
	"heaviside/internal/sqltext"
)

// showDefinition asks the server for an object's current definition, as far as the account may see it.
// ranAt is the time of the statement that is being traced.
func (s *Server) showDefinition(ctx context.Context, target object, ranAt time.Time) (definition, error) {
	granted, err := s.showGrants(ctx)
	if err != nil {
		return definition{}, err
	}
	if target.kind == tableKind {
		return s.showTableOrView(ctx, target.name, granted, ranAt)
	}
	return s.showRoutine(ctx, target, granted)
}

func (s *Server) showTableOrView(ctx context.Context, name TableName, granted grants, ranAt time.Time) (definition, error) {
	hidden := func(what, privileges string) *uncertainty {
		return &uncertainty{
			reason: "the account may not see " + what + " " + name.String(),
			grant:  privileges + " ON " + sqltext.QuoteName(name.Database) + ".*",
		}
	}
	tableType, err := infoschema.TableType(ctx, s.DB, name.Database, name.Table)
	if err != nil {
		return definition{}, err
	}
	switch {
	case tableType == "" && granted.allow("SELECT", name):
		return definition{missing: true}, nil
	case tableType == "":
		return definition{unknown: hidden("whether a view or a trigger stands behind", "SELECT, SHOW VIEW, TRIGGER")}, nil
	case tableType == "VIEW":
		created, ok, err := s.showCreate(ctx, "VIEW", name)
		if !ok {
			return definition{isView: true, unknown: hidden("the definition of view", "SELECT, SHOW VIEW")}, err
		}
		return created.definition, nil
	case granted.allow("TRIGGER", name):
		return s.showTriggers(ctx, name)
	}
	none, readOnlyGrant := s.hasLoadedNoTrigger(ctx, name.Database, ranAt)
	if none {
		return definition{}, nil
	}
	unknown := hidden("the triggers of", "TRIGGER")
	unknown.readOnlyGrant = readOnlyGrant
	return definition{unknown: unknown}, nil
}

// showTriggers returns a table's definition. The account must have the TRIGGER privilege, or it would see no triggers.
func (s *Server) showTriggers(ctx context.Context, table TableName) (definition, error) {
	const query = "SELECT TRIGGER_NAME FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = ? AND EVENT_OBJECT_TABLE = ?"
	rows, err := sqlrows.AllText(ctx, s.DB, query, table.Database, table.Table)
	if err != nil {
		return definition{}, err
	}
	var result definition
	for _, cells := range rows {
		name := cells[0]
		created, ok, err := s.showCreate(ctx, "TRIGGER", TableName{table.Database, name})
		if err != nil {
			return result, err
		}
		if !ok {
			result.unknown = &uncertainty{reason: fmt.Sprintf("the server does not show trigger %s of %s", name, table)}
		}
		result.triggers = append(result.triggers, created.trigger)
	}
	return result, nil
}

// hasLoadedNoTrigger tries to prove, without the TRIGGER privilege, that a write at ranAt fired no trigger in a database.
//
// A write loads its table's triggers, and the server keeps count of the triggers that it has loaded since it started:
// MariaDB in one total, and MySQL by database. A query that fails proves nothing. If the account only
// lacks the privilege to read the count, missingGrant is that privilege.
func (s *Server) hasLoadedNoTrigger(ctx context.Context, database string, ranAt time.Time) (none bool, missingGrant string) {
	uptime, _ := strconv.Atoi(s.globalStatus(ctx, "Uptime"))
	startedBeforeWrite := s.isTrue(ctx, fmt.Sprintf("UNIX_TIMESTAMP() - %d < %d", uptime, ranAt.Unix()))
	if !startedBeforeWrite {
		return false, ""
	}
	if s.MariaDB {
		return s.globalStatus(ctx, "Feature_trigger") == "0", ""
	}
	countIsComplete := s.isTrue(ctx, "@@performance_schema") && s.globalStatus(ctx, "Performance_schema_program_lost") == "0"
	if !countIsComplete {
		return false, ""
	}
	const programs = "performance_schema.events_statements_summary_by_program"
	const query = "SELECT 1 FROM " + programs + " WHERE OBJECT_TYPE = 'TRIGGER' AND LOWER(OBJECT_SCHEMA) = LOWER(?) LIMIT 1"
	loaded, err := sqlrows.AllText(ctx, s.DB, query, database)
	if Code(err) == gomysql.ER_TABLEACCESS_DENIED_ERROR {
		return false, "SELECT ON " + programs
	}
	return err == nil && len(loaded) == 0, ""
}

// globalStatus returns one of the server's status variables, or "" if it cannot be read.
func (s *Server) globalStatus(ctx context.Context, name string) string {
	rows, _ := sqlrows.AllText(ctx, s.DB, "SHOW GLOBAL STATUS LIKE '"+name+"'")
	if len(rows) == 0 {
		return ""
	}
	return rows[0][1]
}

// isTrue has the server evaluate an SQL condition. It reports false if the query fails.
func (s *Server) isTrue(ctx context.Context, condition string) bool {
	rows, _ := sqlrows.AllText(ctx, s.DB, "SELECT 1 FROM DUAL WHERE "+condition)
	return len(rows) > 0
}

func (s *Server) showRoutine(ctx context.Context, routine object, granted grants) (definition, error) {
	created, ok, err := s.showCreate(ctx, string(routine.kind), routine.name)
	if ok || err != nil {
		return created.definition, err
	}
	// The routine is missing or hidden. It is known to be missing only if the account may see every routine.
	grant := "SHOW_ROUTINE ON *.*"
	seesAll := granted.allowGlobally("SELECT") || granted.allowGlobally("SHOW_ROUTINE")
	if s.MariaDB || s.OlderThan(8, 0) {
		grant = "SELECT ON mysql.proc"
		seesAll = granted.allow("SELECT", TableName{"mysql", "proc"})
	}
	if seesAll {
		return definition{missing: true}, nil
	}
	return definition{unknown: &uncertainty{reason: "the account may not see the definition of " + routine.String(), grant: grant}}, nil
}

// modeBits maps the names in the text of sql_mode to their bits, for the modes that change how a body is read.
var modeBits = map[string]uint64{
	"ANSI_QUOTES":          sqltext.ModeANSIQuotes,
	"MSSQL":                sqltext.ModeMSSQL,
	"NO_BACKSLASH_ESCAPES": sqltext.ModeNoBackslashEscapes,
	"ORACLE":               sqltext.ModeOracle,
}

// showCreate runs SHOW CREATE for a view, trigger or routine, and parses the result.
// It reports false for an object that is missing, or whose text the account may not see.
func (s *Server) showCreate(ctx context.Context, keyword string, name TableName) (created ddl, ok bool, err error) {
	rows, err := sqlrows.AllText(ctx, s.DB, "SHOW CREATE "+keyword+" "+name.SQL())
	if code := Code(err); Missing(err) || Denied(err) || code == gomysql.ER_SP_DOES_NOT_EXIST || code == gomysql.ER_TRG_DOES_NOT_EXIST {
		return ddl{}, false, nil
	}
	if len(rows) == 0 {
		return ddl{}, false, err
	}
	cells := rows[0]
	statement := Statement{Database: name.Database}
	if keyword == "VIEW" {
		// The server writes a view's text itself, and never puts a string in double quotes.
		statement.SQL = cells[1]
		statement.SQLMode = sqltext.ModeANSIQuotes
	} else {
		// Any other object's text is as its author wrote it, and comes after the sql_mode that applies to it.
		for mode := range strings.SplitSeq(cells[1], ",") {
			statement.SQLMode |= modeBits[mode]
		}
		statement.SQL = cells[2]
	}
	created, ok = s.parseDDL(statement)
	return created, ok, err
}

// keywordsBeforeBracket can be followed by a bracket, but on their own some servers take them for a stored function's name.
var keywordsBeforeBracket = []string{
	"AGAINST", "COLUMNS", "JSON_TABLE", "OVER",
	"POINT", "LINESTRING", "POLYGON", "MULTIPOINT", "MULTILINESTRING", "MULTIPOLYGON", "GEOMETRYCOLLECTION",
}

// isBuiltIn reports whether an unqualified name before a bracket is a keyword or a built-in function,
// and so not a stored function. It has the server prepare a call, and does not execute that call.
func (s *Server) isBuiltIn(ctx context.Context, name string) (bool, error) {
	// Only a plain word may go into the query unquoted.
	parsed := splitWords(name, 0)
	if len(parsed) != 1 || parsed[0].text != name || parsed[0].nameOnly {
		return false, nil
	}
	if parsed.is(keywordsBeforeBracket...) {
		return true, nil
	}
	prepared, err := s.DB.PrepareContext(ctx, "SELECT "+name+"()")
	if err == nil {
		return true, prepared.Close()
	}
	switch Code(err) {
	case gomysql.ER_PARSE_ERROR, gomysql.ER_WRONG_PARAMCOUNT_TO_NATIVE_FCT, gomysql.ER_CANT_INITIALIZE_UDF:
		return true, nil
	}
	if isTransient(err) {
		return false, err
	}
	return false, nil
}
