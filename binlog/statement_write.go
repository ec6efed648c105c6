package binlog

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/replication"
)

// anyTable stands for a table that no rule singles out by its name.
const anyTable = "\x00"

func ownSchema(database string) bool {
	return slices.Contains([]string{"mysql", "sys", "performance_schema", "information_schema"}, database)
}

// captured reports whether a statement-format write to a table matters. Servers, and
// hosts such as Amazon RDS, write to their own schemas in that format every few minutes.
// A table there counts only if the caller has singled it out.
func (s *Stream) captured(table TableName) bool {
	table = s.server.Name(table)
	if ownSchema(table.Database) && !slices.Contains(s.opts.Required, table) && s.opts.Captured(table.Database, anyTable) {
		return false
	}
	return s.opts.Captured(table.Database, table.Table)
}

// checkWrite returns a fault if a write that was logged as a statement may have changed a captured table.
func (s *Stream) checkWrite(e *event, q queryEvent, st Statement, w words, statement rowWrite) error {
	if s.dictionary == nil {
		s.dictionary = newDictionary(s)
	}
	databases, listed := q.databases()
	t := &trace{
		dictionary: s.dictionary, ranAt: st.Time, visited: map[step]bool{},
		temporary: e.flags&replication.LOG_EVENT_THREAD_SPECIFIC_F != 0, keyed: !listed,
	}
	var named []TableName
	for _, target := range statement.writes {
		named = append(named, s.server.Name(target.table))
	}
	if statement.created != (TableName{}) {
		named = append(named, s.server.Name(statement.created))
		t.reach(s.server.Name(statement.created), "")
	}

	exposed, err := s.capturingAmong(databases)
	if err != nil {
		return err
	}
	if listed && len(exposed) == 0 && !slices.ContainsFunc(named, s.captured) {
		return nil
	}
	if len(named) == 1 && t.isPerconaToolkits(named[0], w) {
		t.trusted = named[0]
	}
	t.follow(statement.effects, "")
	for _, database := range exposed {
		if !w.mentions(database) && database != st.Database {
			t.explain(database)
		}
	}
	if t.err != nil {
		return fmt.Errorf("at %s:%d: trace a write that was logged as a statement: %w", s.read.place.File, e.offset, t.err)
	}
	subjects := s.subjects(named, statement.calls)
	doubtful := slices.DeleteFunc(slices.Clone(subjects), s.untraced)
	if len(subjects) > 0 && len(doubtful) == 0 {
		t.doubt = nil
	}
	return s.writeFault(e, strings.ToUpper(w[0].text), named, doubtful, t)
}

func (s *Stream) untraced(table TableName) bool {
	return s.opts.Untraced != nil && s.opts.Untraced(table.Database, table.Table)
}

// subjects returns the names by which a user can vouch for a write: its tables, or else its stored functions.
func (s *Stream) subjects(named []TableName, calls []call) (names []TableName) {
	names = slices.Clone(named)
	for _, c := range calls {
		if len(named) == 0 && !c.bare {
			names = append(names, s.server.Name(c.routine.name))
		}
	}
	return slices.Compact(names)
}

// capturingAmong returns those of the databases that may hold a captured table.
func (s *Stream) capturingAmong(databases []string) (capturing []string, err error) {
	for _, database := range databases {
		captures, err := s.dictionary.capturesIn(database)
		if err != nil {
			return nil, err
		}
		if captures {
			capturing = append(capturing, database)
		}
	}
	return capturing, nil
}

// isPerconaToolkits reports whether a write is to a table that pt-table-checksum or pt-heartbeat keeps for itself.
func (t *trace) isPerconaToolkits(table TableName, w words) bool {
	if table.Database == "percona" {
		return true
	}
	checksumColumns := []string{"this_crc", "master_crc", "source_crc", "chunk_time"}
	if w.mentions("db") && w.mentions("tbl") && w.mentions("chunk") && slices.ContainsFunc(checksumColumns, w.mentions) {
		return true
	}
	// Its DELETE is one that others could write too, so the table's columns count where the account sees them.
	_, condition := w.after(2).table("")
	sameWord := func(got word, want string) bool { return strings.EqualFold(got.text, want) }
	if !w.is("DELETE") || !slices.EqualFunc(condition, strings.Fields("WHERE db = AND tbl ="), sameWord) {
		return false
	}
	var columns []string
	columns, t.err = t.columnsOf(table)
	return len(columns) == 0 || slices.Contains(columns, "chunk") && slices.Contains(columns, "this_crc")
}

// writeFault leaves the statement's text out of the message, since that holds the users' data.
func (s *Stream) writeFault(e *event, verb string, named, doubtful []TableName, t *trace) error {
	if len(t.reached) == 0 && t.doubt == nil {
		return nil
	}
	what := "a write (" + verb + ")"
	if len(named) > 0 {
		what += " to " + listNames(named)
	}
	what += " was logged as a statement, since its session did not have binlog_format=ROW"
	if s.server.MariaDB {
		what += " or since it changed a table that is system-versioned by transaction id (its row start and end are BIGINT UNSIGNED), " +
			"which MariaDB never logs as rows"
	}
	fault := &Error{Kind: Gap, At: fmt.Sprintf("%s:%d", s.read.place.File, e.offset), Tables: t.reached}
	switch {
	case t.through != "":
		fault.Cause = fmt.Errorf("%s; it goes through %s, so the changes to %s are unknown", what, t.through, listNames(t.reached))
	case len(t.reached) > 0:
		fault.Cause = fmt.Errorf("%s, so the changes to %s are unknown", what, listNames(t.reached))
	default:
		fault.Doubtful = doubtful
		fault.Cause = fmt.Errorf("%s; it may have changed a captured table, because %s", what, t.doubt.why)
	}
	if t.doubt == nil || t.doubt.grant == "" {
		return fault
	}
	account, err := s.server.account(s.dump.ctx)
	if err != nil {
		return err
	}
	grant := func(privileges string) string { return fmt.Sprintf("GRANT %s TO %s;", privileges, account) }
	if len(t.reached) > 0 {
		fault.Cause = fmt.Errorf("%w (showing that it changed no other table may take %s)", fault.Cause, grant(t.doubt.grant))
		return fault
	}
	if t.doubt.lesserGrant != "" {
		fault.Grants = append(fault.Grants, grant(t.doubt.lesserGrant))
	}
	fault.Grants = append(fault.Grants, grant(t.doubt.grant))
	return fault
}

func listNames(tables []TableName) string {
	var names []string
	for _, table := range tables {
		if !slices.Contains(names, table.String()) {
			names = append(names, table.String())
		}
	}
	return strings.Join(names, ", ")
}

// emptiesMemoryTable reports whether the server wrote this DELETE itself, for a MEMORY table
// after a restart. MySQL 5.7 may add no comment, but lists databases for every DELETE of a user's.
func (s *Stream) emptiesMemoryTable(q queryEvent, w words) bool {
	if !w.is("DELETE") {
		return false
	}
	table, _ := w.after(2).table("")
	comment, ok := bytes.CutPrefix(q.text, []byte("DELETE FROM "+table.SQL()))
	if ok && len(comment) == 0 {
		return !s.server.MariaDB && q.statusValue(statusDatabases) == nil
	}
	return ok && bytes.HasPrefix(comment, []byte(" /* generated by server"))
}

// statusDatabases is the code of the status variable Q_UPDATED_DB_NAMES.
const statusDatabases = 12

// databases returns the databases of all tables that a write used, through triggers, views and
// routines too. MariaDB lists none, and neither does MySQL if a foreign key refers to one of the tables.
func (q queryEvent) databases() (names []string, listed bool) {
	const maxListed = 16
	value := q.statusValue(statusDatabases)
	if len(value) == 0 || value[0] == 0 || value[0] > maxListed {
		return nil, false
	}
	count := int(value[0])
	names = strings.SplitN(string(value[1:]), "\x00", count+1)
	if len(names) <= count {
		return nil, false
	}
	return names[:count], true
}

// statusValue returns the status variables from the value of one on, or nil. It knows the codes up to statusDatabases.
func (q queryEvent) statusValue(code byte) []byte {
	const timeZone, catalog, invoker = 5, 6, 11
	fixedSizes := map[byte]int{0: 4, 1: 8, 3: 4, 4: 6, 7: 2, 8: 2, 9: 8, 10: 4}
	v := q.status
	skipString := func() {
		if len(v) > 0 {
			v = v[min(1+int(v[0]), len(v)):]
		}
	}
	for len(v) > 1 {
		next := v[0]
		v = v[1:]
		switch {
		case next == code:
			return v
		case next == timeZone, next == catalog:
			skipString()
		case next == invoker:
			skipString()
			skipString()
		case fixedSizes[next] > 0:
			v = v[min(fixedSizes[next], len(v)):]
		default:
			return nil
		}
	}
	return nil
}
