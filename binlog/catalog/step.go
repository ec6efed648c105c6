package catalog

import (
	"errors"
	"slices"
	"strings"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
)

type verb uint8

const (
	createDatabase verb = iota
	alterDatabase
	dropDatabase
	createTable
	alterTable
	dropTable
	// obscureTable is whatever may have created, changed or dropped a table in a
	// way that is not followed.
	obscureTable
	// Views and temporary tables have no rows in the binlog, but their names are those of tables.
	createView
	dropView
	createTemporary
	dropTemporary
)

// step is what a statement does to one table or database. Finding the steps
// takes no parser, so even a statement that the parser cannot read harms only
// the tables that it names.
type step struct {
	verb verb
	// name and newName differ only in a rename.
	name, newName schema.Name
	like          schema.Name
	conditional   bool   // IF EXISTS or IF NOT EXISTS
	quiet         bool   // Maxwell has no message for it
	charset       string // of a database
	body          tokens // what follows the table's name, for the parser
	dialect       dialect
	unreadable    error // why the body is not to be trusted
}

// sequenceColumns are the same for every MariaDB sequence, whose NEXTVAL logs rows.
const sequenceColumns = `(next_not_cached_value bigint, minimum_value bigint, maximum_value bigint, start_value bigint,
	increment bigint, cache_size bigint unsigned, cycle_option tinyint unsigned, cycle_count bigint)`

// splitter walks over the verbs and names that open a statement.
type splitter struct {
	tokens
	dialect  dialect
	database string
	fold     func(schema.Name) schema.Name
	lost     bool // a name was missing
}

// steps returns nothing for a statement that is about neither tables nor databases.
func (c *Catalog) steps(s binlog.Statement) []step {
	d := dialect{mode: s.SQLMode, mariaDB: c.server.MariaDB}
	all := tokenize(s.SQL, d)
	p := &splitter{tokens: all, dialect: d, database: s.Database, fold: c.fold}
	var unreadable error
	if p.accept("SET STATEMENT") {
		var settings tokens
		settings, p.tokens = p.cut("FOR")
		p.take()
		// The session's mode applies, and the statement's is logged. A TABLE_MAP
		// would show a misread type, but not a misread label.
		if settings.has("sql_mode") && strings.ContainsAny(s.SQL, `\"`) {
			unreadable = errors.New("the binlog does not say under which sql_mode it was read")
		}
	}
	steps := p.statement()
	if p.lost {
		return p.everyName(all)
	}
	steps = afterFailure(steps, s.ErrorCode)
	for i := range steps {
		st := &steps[i]
		st.dialect, st.unreadable = d, unreadable
		if st.verb == createDatabase && st.charset == "" {
			st.charset = s.ServerCharset
		}
		if st.newName == (schema.Name{}) {
			st.newName = st.name
		}
	}
	return steps
}

// afterFailure adjusts the steps of a DROP that was logged although it failed for some of its names.
func afterFailure(steps []step, code uint16) []step {
	if code == 0 {
		return steps
	}
	for i, st := range steps {
		steps[i].conditional = true
		if st.verb == dropTable && code != gomysql.ER_BAD_TABLE_ERROR {
			steps[i].verb = obscureTable // a foreign key may have kept it
		}
	}
	return steps
}

func (p *splitter) statement() []step {
	switch {
	case p.accept("CREATE OR REPLACE DATABASE", "CREATE OR REPLACE SCHEMA"):
		create := p.databaseStep(createDatabase)
		return []step{{verb: dropDatabase, name: create.name, conditional: true}, create}
	case p.accept("CREATE DATABASE", "CREATE SCHEMA"):
		return []step{p.databaseStep(createDatabase)}
	case p.accept("ALTER DATABASE", "ALTER SCHEMA"):
		return []step{p.databaseStep(alterDatabase)}
	case p.accept("DROP DATABASE", "DROP SCHEMA"):
		return []step{p.databaseStep(dropDatabase)}
	case p.accept("CREATE OR REPLACE", "CREATE"):
		return p.create()
	case p.accept("ALTER TABLE", "ALTER ONLINE TABLE", "ALTER IGNORE TABLE", "ALTER ONLINE IGNORE TABLE", "ALTER IGNORE ONLINE TABLE"):
		return p.alter()
	case p.accept("RENAME TABLE", "RENAME TABLES"):
		return p.rename()
	case p.accept("DROP TABLE", "DROP TABLES"):
		return p.drop(step{verb: dropTable})
	case p.accept("DROP TEMPORARY TABLE", "DROP TEMPORARY SEQUENCE"):
		return p.drop(step{verb: dropTemporary})
	case p.accept("DROP VIEW"):
		return p.drop(step{verb: dropView})
	case p.accept("DROP SEQUENCE"):
		return p.drop(step{verb: dropTable, quiet: true})
	case p.accept("DROP INDEX IF EXISTS", "DROP INDEX"):
		body := append(sqlOf("DROP INDEX"), p.take()...)
		p.accept("ON")
		return []step{{verb: alterTable, name: p.table(), body: body, quiet: true}}
	}
	return nil
}

func (p *splitter) databaseStep(v verb) step {
	st := step{verb: v, conditional: p.accept("IF NOT EXISTS", "IF EXISTS")}
	name := p.database
	unnamed := p.at(0).is("DEFAULT", "CHARACTER", "CHAR", "COLLATE", "READ") ||
		p.at(0).is("CHARSET", "ENCRYPTION", "COMMENT") && (len(p.tokens) == 2 || p.at(1).is("=") || p.at(1).kind == text || p.at(2).is("COLLATE"))
	if v != alterDatabase || !unnamed {
		name = p.identifier()
	}
	st.name = p.fold(schema.Name{Database: name})
	for len(p.tokens) > 0 {
		if charset, stated := p.acceptCharset(); stated {
			st.charset = charset
		} else if charset, stated := p.acceptCollation(); !stated {
			p.take()
		} else if st.charset == "" {
			st.charset = charset
		}
	}
	return st
}

func (p *splitter) create() []step {
	switch {
	case p.startsWith("VIEW"), p.startsWith("ALGORITHM ="): // the server logs a view's algorithm first
		_, p.tokens = p.cut("VIEW")
		p.take()
		return []step{{verb: createView, conditional: p.accept("IF NOT EXISTS"), name: p.table()}}
	case p.accept("TEMPORARY TABLE", "TEMPORARY SEQUENCE"):
		return []step{{verb: createTemporary, conditional: p.accept("IF NOT EXISTS"), name: p.table()}}
	case p.accept("SEQUENCE"):
		conditional := p.accept("IF NOT EXISTS")
		return []step{{verb: createTable, conditional: conditional, name: p.table(), body: sqlOf(sequenceColumns), quiet: true}}
	case p.startsWith("INDEX"), p.startsWith("UNIQUE INDEX"):
		var index tokens
		index, p.tokens = p.cut("ON")
		p.take()
		name := p.table()
		body := slices.Concat(sqlOf("ADD"), index, p.take(), p.tokens)
		return []step{{verb: alterTable, name: name, body: body, quiet: true}}
	case !p.accept("TABLE"):
		return nil
	}
	st := step{verb: createTable, conditional: p.accept("IF NOT EXISTS")}
	st.name = p.table()
	if p.accept("LIKE", "( LIKE") {
		st.like = p.table()
	} else {
		st.body = p.tokens
	}
	return []step{st}
}

func (p *splitter) alter() []step {
	st := step{verb: alterTable, conditional: p.accept("IF EXISTS")}
	st.name = p.table()
	p.skipWait()
	switch {
	case p.accept("CONVERT PARTITION"):
		p.take()
		p.accept("TO TABLE")
		return []step{st, {verb: createTable, name: p.table(), like: st.name, quiet: true}}
	case p.accept("CONVERT TABLE"):
		return []step{st, {verb: dropTable, name: p.table(), quiet: true}}
	}
	st.body = rewriteList(p.tokens, func(clause tokens) tokens {
		if !clause.at(0).is("RENAME") || clause.at(1).is("COLUMN", "INDEX", "KEY") {
			return clause
		}
		p.tokens = clause[1:]
		p.accept("TO", "AS", "=")
		st.newName = p.table()
		return p.tokens
	})
	return []step{st}
}

func (p *splitter) rename() (steps []step) {
	conditional := p.accept("IF EXISTS")
	for more := true; more; more = p.accept(",") {
		from := p.table()
		p.skipWait()
		p.accept("TO")
		steps = append(steps, step{verb: alterTable, conditional: conditional, name: from, newName: p.table()})
	}
	p.lost = p.lost || len(p.tokens) > 0
	return steps
}

func (p *splitter) drop(st step) (steps []step) {
	st.conditional = p.accept("IF EXISTS")
	for more := true; more; more = p.accept(",") {
		st.name = p.table()
		steps = append(steps, st)
	}
	return steps
}

func (p *splitter) skipWait() {
	if !p.accept("NOWAIT") && p.accept("WAIT") {
		p.take()
	}
}

func (p *splitter) identifier() string {
	t := p.take().at(0)
	p.lost = p.lost || !t.isName()
	// A copy, so that a stored name does not keep the whole statement in memory.
	return strings.Clone(t.value)
}

func (p *splitter) table() schema.Name {
	p.accept(".")
	name := schema.Name{Database: p.database, Table: p.identifier()}
	if p.accept(".") {
		name = schema.Name{Database: name.Table, Table: p.identifier()}
	}
	return p.fold(name)
}

// everyName is the last resort for DDL whose tables cannot be made out: it
// casts doubt on every existing table that the statement might name.
func (p *splitter) everyName(all tokens) (steps []step) {
	for i := range all {
		if p.tokens = all[i:]; all[i].isName() {
			name := p.table()
			steps = append(steps, step{verb: obscureTable, name: name, newName: name, conditional: true})
		}
	}
	return steps
}
