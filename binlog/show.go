package binlog

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"
)

// show returns an object's present definition, as far as the account may see it.
// The answer is for a statement that ran at the given time.
func (s *Server) show(ctx context.Context, o object, ranAt time.Time) (definition, error) {
	lines, err := query(ctx, s.DB, "SHOW GRANTS")
	if err != nil {
		return definition{}, err
	}
	if o.kind == tableKind {
		return s.showTable(ctx, o.name, lines, ranAt)
	}
	return s.showRoutine(ctx, o, lines)
}

// tableType returns "" for a table that is missing, or hidden from the account.
func (s *Server) tableType(ctx context.Context, name TableName) (string, error) {
	rows, err := query(ctx, s.DB, "SELECT TABLE_TYPE FROM information_schema.TABLES WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?", name.Database, name.Table)
	if len(rows) == 0 {
		return "", err
	}
	return rows[0][0], err
}

func (s *Server) showTable(ctx context.Context, name TableName, g grants, ranAt time.Time) (definition, error) {
	hidden := func(privileges, what string) *doubt {
		return &doubt{why: "the account may not see " + what + name.String(), grant: privileges + " ON " + Quote(name.Database) + ".*"}
	}
	switch kind, err := s.tableType(ctx, name); {
	case err != nil:
		return definition{}, err
	case kind == "" && g.allow("SELECT", name):
		return definition{missing: true}, nil
	case kind == "":
		return definition{doubt: hidden("SELECT, SHOW VIEW, TRIGGER", "whether a view or a trigger stands behind ")}, nil
	case kind == "VIEW":
		view, ok, err := s.showCreate(ctx, "VIEW", name)
		if !ok {
			return definition{view: true, doubt: hidden("SELECT, SHOW VIEW", "the definition of view ")}, err
		}
		return view.definition, nil
	case g.allow("TRIGGER", name):
		return s.showTriggers(ctx, name)
	}
	none, grant := s.hasLoadedNoTrigger(ctx, name.Database, ranAt)
	if none {
		return definition{}, nil
	}
	unseen := hidden("TRIGGER", "the triggers of ")
	unseen.lesserGrant = grant
	return definition{doubt: unseen}, nil
}

func (s *Server) showTriggers(ctx context.Context, table TableName) (def definition, err error) {
	names, err := query(ctx, s.DB, "SELECT TRIGGER_NAME FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = ? AND EVENT_OBJECT_TABLE = ?",
		table.Database, table.Table)
	if err != nil {
		return def, err
	}
	for _, name := range names {
		created, ok, err := s.showCreate(ctx, "TRIGGER", TableName{table.Database, name[0]})
		if err != nil {
			return def, err
		}
		if !ok {
			def.doubt = &doubt{why: fmt.Sprintf("the server does not show trigger %s of %s", name[0], table)}
		}
		def.triggers = append(def.triggers, created.trigger)
	}
	return def, nil
}

// hasLoadedNoTrigger needs no TRIGGER privilege. A write loads its table's triggers, and the
// server counts those since its start: MariaDB all together, and MySQL by database.
// If the account only lacks a privilege to read the count, that is returned.
func (s *Server) hasLoadedNoTrigger(ctx context.Context, database string, since time.Time) (none bool, grant string) {
	// Whatever cannot be read proves nothing.
	status := func(name string) string {
		rows, _ := query(ctx, s.DB, "SHOW GLOBAL STATUS LIKE '"+name+"'")
		if len(rows) == 0 {
			return ""
		}
		return rows[0][1]
	}
	uptime, _ := strconv.Atoi(status("Uptime"))
	covered, _ := query(ctx, s.DB, fmt.Sprintf("SELECT 1 FROM DUAL WHERE UNIX_TIMESTAMP() - %d < %d", uptime, since.Unix()))
	if len(covered) == 0 {
		return false, ""
	}
	if s.MariaDB {
		return status("Feature_trigger") == "0", ""
	}
	counting, _ := query(ctx, s.DB, "SELECT 1 FROM DUAL WHERE @@performance_schema")
	if len(counting) == 0 || status("Performance_schema_program_lost") != "0" {
		return false, ""
	}
	const programs = "performance_schema.events_statements_summary_by_program"
	loaded, err := query(ctx, s.DB, "SELECT 1 FROM "+programs+" WHERE OBJECT_TYPE = 'TRIGGER' AND LOWER(OBJECT_SCHEMA) = LOWER(?) LIMIT 1", database)
	if Code(err) == gomysql.ER_TABLEACCESS_DENIED_ERROR {
		return false, "SELECT ON " + programs
	}
	return err == nil && len(loaded) == 0, ""
}

func (s *Server) showRoutine(ctx context.Context, routine object, g grants) (definition, error) {
	created, ok, err := s.showCreate(ctx, string(routine.kind), routine.name)
	if ok || err != nil {
		return created.definition, err
	}
	grant, seesAll := "SHOW_ROUTINE ON *.*", g.allow("SELECT", TableName{}) || g.allow("SHOW_ROUTINE", TableName{})
	if s.MariaDB || s.OlderThan(8, 0) {
		grant, seesAll = "SELECT ON mysql.proc", g.allow("SELECT", TableName{"mysql", "proc"})
	}
	if seesAll {
		return definition{missing: true}, nil
	}
	return definition{doubt: &doubt{why: "the account may not see the definition of " + routine.String(), grant: grant}}, nil
}

// showCreate reports false for an object that is missing, or whose text the account may not see.
func (s *Server) showCreate(ctx context.Context, kind string, name TableName) (d ddl, ok bool, err error) {
	rows, err := query(ctx, s.DB, "SHOW CREATE "+kind+" "+name.SQL())
	if code := Code(err); Missing(err) || Denied(err) || code == gomysql.ER_SP_DOES_NOT_EXIST || code == gomysql.ER_TRG_DOES_NOT_EXIST {
		return d, false, nil
	}
	if len(rows) == 0 {
		return d, false, err
	}
	// A view's text is the server's own. The others are as they were written, after their sql_mode.
	st := Statement{Database: name.Database, SQL: rows[0][1], SQLMode: modeANSIQuotes}
	if kind != "VIEW" {
		st.SQL, st.SQLMode = rows[0][2], 0
		for mode := range strings.SplitSeq(rows[0][1], ",") {
			st.SQLMode |= modeBits[mode]
		}
	}
	d, ok = s.parseDDL(st)
	return d, ok, err
}

// notFunctions come before a bracket, and some servers take them for a stored function's name when they stand alone.
var notFunctions = []string{
	"AGAINST", "COLUMNS", "JSON_TABLE", "OVER",
	"POINT", "LINESTRING", "POLYGON", "MULTIPOINT", "MULTILINESTRING", "MULTIPOLYGON", "GEOMETRYCOLLECTION",
}

// isBuiltIn reports whether a bare name before a bracket is a keyword or one of the
// server's own functions. It has the server parse a call, and does not run it.
func (s *Server) isBuiltIn(ctx context.Context, name string) (bool, error) {
	w := splitWords(name, 0)
	if len(w) != 1 || w[0].text != name || w[0].quoted {
		return false, nil
	}
	if w.is(notFunctions...) {
		return true, nil
	}
	prepared, err := s.DB.PrepareContext(ctx, "SELECT "+name+"()")
	switch Code(err) {
	case 0:
		if err != nil {
			return false, err
		}
		return true, prepared.Close()
	case gomysql.ER_PARSE_ERROR, gomysql.ER_WRONG_PARAMCOUNT_TO_NATIVE_FCT, gomysql.ER_CANT_INITIALIZE_UDF:
		return true, nil
	default:
		if isPassing(err) {
			return false, err
		}
		return false, nil
	}
}

// cascade is a foreign key's rule: when its parent's rows undergo on, its own table's do too.
type cascade struct {
	on ops
	write
}

// showCascades returns the rules of the visible foreign keys that refer to a table.
func (s *Server) showCascades(ctx context.Context, parent TableName) (rules []cascade, err error) {
	children, err := query(ctx, s.DB, `SELECT DISTINCT TABLE_SCHEMA, TABLE_NAME FROM information_schema.KEY_COLUMN_USAGE
		WHERE REFERENCED_TABLE_SCHEMA = ? AND REFERENCED_TABLE_NAME = ?`, parent.Database, parent.Table)
	if err != nil {
		return nil, err
	}
	for _, row := range children {
		child := TableName{row[0], row[1]}
		keys, err := s.cascadingKeys(ctx, child)
		if err != nil {
			return nil, err
		}
		for _, key := range keys {
			if s.Name(key.parent) != parent {
				continue
			}
			for rule, c := range map[string]cascade{
				"DELETE CASCADE": {deletes, write{child, deletes}}, "DELETE SET NULL": {deletes, write{child, updates}},
				"UPDATE CASCADE": {updates, write{child, updates}}, "UPDATE SET NULL": {updates, write{child, updates}},
			} {
				if strings.Contains(key.rules, rule) {
					rules = append(rules, c)
				}
			}
		}
	}
	return rules, nil
}
