// Package catalog knows what each captured table looked like at the stream's
// place in the binlog, for servers whose TABLE_MAP events carry no column names.
//
// A [Catalog] is captured from the server once, moved on by each statement, and
// stored with the position. After each statement it asks the server, and
// believes the answer if no later statement has changed the table. Failing that,
// the parser's reading stands. Where there is none, the table is unknown, which
// stops nothing until one of its rows needs names.
package catalog

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/pingcap/tidb/pkg/parser"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
)

// Change is what one statement did to one table or database.
type Change = schema.Change

// Config says whose tables a [Catalog] follows.
type Config struct {
	Server *binlog.Server
	// Captured reports whether a table's rows are wanted. Nil means all.
	Captured func(database, table string) bool
	// BeforeWait is called before each query and each look-ahead in the binlog,
	// which may take long. Its error is returned to the catalogue's caller. It
	// may call [Catalog.Dirty], which never holds part of a statement: from
	// [Catalog.Apply] it is called once, before the statement has any effect.
	// Nil is allowed.
	BeforeWait func(context.Context) error
	Log        *slog.Logger
}

const (
	// maxPassing bounds the definitions kept of tables that are not captured.
	maxPassing = 256
	// maxOthers keeps a database's record well below Kafka's default limit.
	maxOthers = 5000
)

// Catalog is the table definitions at one place in the binlog. One goroutine uses it.
type Catalog struct {
	server     *binlog.Server
	captured   func(database, table string) bool
	beforeWait func(context.Context) error
	log        *slog.Logger
	parser     *parser.Parser // made on first use

	header
	databases map[string]*database
	tables    map[schema.Name]*entry
	// passing has tables that were created in the stream and are not captured,
	// in case a RENAME brings one in. They are not stored.
	passing map[schema.Name]*entry

	ahead lookahead
	// migratingAt is the time of the last statement whose check found that later DDL had overtaken it.
	migratingAt time.Time
	// lockedAt has the time at which the server last did not grant a table's metadata lock.
	lockedAt map[schema.Name]time.Time
	// recaptured says that the operator vouches for labels as the server shows them.
	recaptured bool
	// dirty names the changed records. The zero name is the header.
	dirty map[schema.Name]bool
	// undo takes back what the current statement has done so far.
	undo []func()
	// announced says that BeforeWait has been called for the current statement.
	announced bool
}

type header struct {
	SchemaID int64 `json:"schema_id"`
	// Vouched counts the DDL statements still to come before the place at which
	// the schema was recaptured. Until then, today's definitions may stand in.
	Vouched int `json:"vouched,omitempty"`
	// Checked is false in a catalogue whose writer did not check definitions against the server.
	Checked   bool        `json:"checked,omitempty"`
	Temporary []temporary `json:"temporary,omitempty"`
}

// database and entry values are replaced, never changed.
type database struct {
	// Charset is empty where it is not known.
	Charset string `json:"charset,omitempty"`
	// Others names, in order, the tables that have no entry. It tells a real
	// CREATE TABLE IF NOT EXISTS from an idle one, and what a wider filter adds.
	Others []string `json:"others,omitempty"`
	// Views names the views, in order.
	Views []string `json:"views,omitempty"`
	// Unlisted says that there may be tables and views besides.
	Unlisted bool `json:"unlisted,omitempty"`
}

type entry struct {
	// Table is nil if the definition is unknown. Cause and Statement then say why.
	Table     *schema.Table `json:"definition,omitempty"`
	Cause     string        `json:"cause,omitempty"`
	Statement string        `json:"statement,omitempty"`
	// Shadow marks a copy of a followed table, or one under a new name.
	Shadow bool `json:"shadow,omitempty"`
	// Due says that the check against the server was put off until the table's next row.
	Due bool `json:"due,omitempty"`
	// Escaped says that a label was written with a backslash, and has not been checked against the server.
	Escaped bool `json:"escaped,omitempty"`
	// Superseded is the definition that the server corrected. If the cause was DDL
	// that is not in the binlog, it still holds for the rows before that DDL.
	Superseded *schema.Table `json:"superseded,omitempty"`
}

func (e *entry) definition() *schema.Table {
	if e == nil {
		return nil
	}
	return e.Table
}

func unknown(cause, statement string) *entry {
	return &entry{Cause: cause, Statement: shorten(statement, maxQuotedSQL)}
}

func newCatalog(cfg Config) *Catalog {
	c := &Catalog{
		server: cfg.Server, captured: cfg.Captured, beforeWait: cfg.BeforeWait, log: cmp.Or(cfg.Log, slog.Default()),
		header:    header{SchemaID: 1},
		databases: map[string]*database{},
		tables:    map[schema.Name]*entry{},
		passing:   map[schema.Name]*entry{},
		lockedAt:  map[schema.Name]time.Time{},
		dirty:     map[schema.Name]bool{},
	}
	if c.captured == nil {
		c.captured = func(string, string) bool { return true }
	}
	return c
}

// SchemaID grows with each statement that makes a [Change].
func (c *Catalog) SchemaID() int64 { return c.header.SchemaID }

func (c *Catalog) isMySQL57() bool { return !c.server.MariaDB && c.server.OlderThan(8, 0) }

// logsCharsets reports whether every TABLE_MAP has signedness, and the character sets of its strings.
func (c *Catalog) logsCharsets() bool { return !c.server.MariaDB && !c.isMySQL57() }

func (c *Catalog) fold(n schema.Name) schema.Name {
	if c.server.LowerCaseNames {
		return schema.Name{Database: strings.ToLower(n.Database), Table: strings.ToLower(n.Table)}
	}
	return n
}

func (c *Catalog) isCaptured(n schema.Name) bool { return c.captured(n.Database, n.Table) }

// isFollowed reports whether a table is captured, or is named as online
// migrations name their copy of one: _orders_gho, _orders_new, orders_new.
func (c *Catalog) isFollowed(n schema.Name) bool {
	if c.isCaptured(n) {
		return true
	}
	bare := strings.TrimLeft(n.Table, "_")
	i := strings.LastIndexByte(bare, '_')
	return i > 0 && (bare != n.Table || bare[i:] == "_new") && c.captured(n.Database, bare[:i])
}

func (c *Catalog) lookUp(n schema.Name) *entry { return cmp.Or(c.tables[n], c.passing[n]) }

// mayExist is false only for a table that is certainly not there.
func (c *Catalog) mayExist(n schema.Name) bool {
	db := c.databases[n.Database]
	if db == nil || db.Unlisted || c.tables[n] != nil {
		return true
	}
	_, listed := slices.BinarySearch(db.Others, n.Table)
	return listed
}

// put records a table, or with nil that it is gone.
func (c *Catalog) put(n schema.Name, e *entry) {
	var stored, passing *entry
	switch {
	case e != nil && (c.isCaptured(n) || e.Table != nil && (e.Shadow || c.isFollowed(n))):
		stored = e
	case e.definition() != nil:
		passing = e
		for other := range c.passing {
			if len(c.passing) < maxPassing {
				break
			}
			delete(c.passing, other)
		}
	}
	if c.tables[n] != stored {
		c.dirty[n] = true
	}
	assign(c, c.tables, n, stored)
	assign(c, c.passing, n, passing)
	c.list(n, e != nil && stored == nil)
	if e != nil {
		c.listView(n, false)
	}
}

// list adds a table to its database's others, or removes it.
func (c *Catalog) list(n schema.Name, other bool) {
	db := c.database(n.Database)
	if _, listed := slices.BinarySearch(db.Others, n.Table); !db.Unlisted && listed != other {
		db.Others = toggled(db.Others, n.Table)
		c.putDatabase(n.Database, &db)
	}
}

func (c *Catalog) putDatabase(name string, db *database) {
	if db != nil && (db.Unlisted || len(db.Others)+len(db.Views) > maxOthers) {
		db = &database{Charset: db.Charset, Unlisted: true}
	}
	c.dirty[schema.Name{Database: name}] = true
	assign(c, c.databases, name, db)
}

// database returns a copy of a database's record. Of one that has none, because
// it is a system database or the account cannot see it, nothing is known.
func (c *Catalog) database(name string) database {
	return *cmp.Or(c.databases[name], &database{Unlisted: true})
}

// tablesIn lists the tables of a database that have an entry.
func (c *Catalog) tablesIn(database string) (names []schema.Name) {
	for _, entries := range []map[schema.Name]*entry{c.tables, c.passing} {
		for n := range entries {
			if n.Database == database {
				names = append(names, n)
			}
		}
	}
	return names
}

// assign sets a key, or with nil deletes it, in a way that can be undone.
func assign[K comparable, V any](c *Catalog, m map[K]*V, key K, value *V) {
	set := func(value *V) {
		if value == nil {
			delete(m, key)
		} else {
			m[key] = value
		}
	}
	if old := m[key]; c.undo != nil {
		c.undo = append(c.undo, func() { set(old) })
	}
	set(value)
}
