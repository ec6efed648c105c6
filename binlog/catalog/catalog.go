package catalog

import (
	"cmp"
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/pingcap/tidb/pkg/parser"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
	"heaviside/internal/onlineddl"
)

// Change is what one statement did to one table or database.
type Change = schema.Change

// Config says which server and which tables a [Catalog] follows.
type Config struct {
	Server *binlog.Server
	// Captured reports whether a table's rows are wanted. If it is nil, all are.
	Captured func(database, table string) bool
	// Described, if it is not nil, adds tables whose definitions are wanted only to describe their DDL.
	// They are followed by the parser alone, so their statements wait for nothing. See [Catalog.LearnDescribed].
	Described func(database, table string) bool
	// BeforeWait, if it is not nil, is called before each query and each look-ahead in the binlog, either of which
	// may take long. Its error is returned to the catalogue's caller.
	//
	// It may call [Catalog.Dirty], and will never get part of a statement's changes: [Catalog.Apply] calls it
	// at most once, before the statement has any effect.
	BeforeWait func(context.Context) error
	// HideValues keeps the values that DDL may hold, such as defaults, out of errors and stored records.
	HideValues bool
	// Declarations keeps each table's [schema.TableDeclaration] and each column's [schema.Declaration].
	// Their defaults and comments are stored even with HideValues.
	Declarations bool
	Log          *slog.Logger
}

// Catalog holds the table definitions at one point in the binlog. It is not safe for concurrent use.
type Catalog struct {
	server     *binlog.Server
	captured   func(database, table string) bool
	described  func(database, table string) bool
	beforeWait func(context.Context) error
	hideValues bool
	log        *slog.Logger
	parser     *parser.Parser // made on first use

	declarations bool
	// warnedOfKey has the tables of which the log has said that their keys are in doubt.
	warnedOfKey map[schema.Name]bool
	// replaying says that the statements are from a history, and are not to be checked against the server.
	replaying bool

	// header, databases and tables are the stored state.
	header    header
	databases map[string]*databaseEntry
	tables    map[schema.Name]*tableEntry
	// dirty has the names of the records that have changed since the last call to Dirty.
	dirty map[schema.Name]bool

	// unstored has tables that the stream saw created and does not follow, in case one is renamed to a captured name.
	unstored map[schema.Name]*tableEntry
	ahead    lookahead
	// overtakenAt is the time of the last statement whose check found that later DDL had already changed its table.
	overtakenAt time.Time
	// lockedAt has, for each table, the time at which the wait for its metadata lock last timed out.
	lockedAt map[schema.Name]time.Time
	// trustServerLabels is set by Recapture. A "?" that the server shows in a label is then taken at face value.
	trustServerLabels bool

	// impact is that of the last statement that was applied.
	impact Impact

	// undo has the functions that revert the current statement's changes so far. It is nil between statements.
	undo []func()
	// waitAnnounced says that BeforeWait has been called for the current statement.
	waitAnnounced bool
}

// header is the stored state that belongs to no one database or table.
type header struct {
	SchemaID int64 `json:"schema_id"`
	// RecaptureWindow counts the DDL statements between the current point and the point at which Recapture ran.
	// While it is above zero, today's definition may stand in for an unknown one.
	RecaptureWindow int `json:"vouched,omitempty"`
	// Checked is false in a catalogue that was stored by a release which did not check definitions against the server.
	Checked bool `json:"checked,omitempty"`
	// HasTraits is false in a catalogue that was stored by a release which kept no [schema.Traits], until they are read.
	HasTraits bool             `json:"has_traits,omitempty"`
	Temporary []temporaryTable `json:"temporary,omitempty"`
}

// headerName is the name under which the header is marked dirty and stored.
var headerName = schema.Name{}

func newCatalog(cfg Config) *Catalog {
	c := &Catalog{
		server:     cfg.Server,
		captured:   cfg.Captured,
		described:  cfg.Described,
		beforeWait: cfg.BeforeWait,
		hideValues: cfg.HideValues,
		log:        cmp.Or(cfg.Log, slog.Default()),
		header:     header{SchemaID: 1},
		databases:  map[string]*databaseEntry{},
		tables:     map[schema.Name]*tableEntry{},
		dirty:      map[schema.Name]bool{},
		unstored:   map[schema.Name]*tableEntry{},
		lockedAt:   map[schema.Name]time.Time{},

		declarations: cfg.Declarations,
		warnedOfKey:  map[schema.Name]bool{},
	}
	if c.captured == nil {
		c.captured = func(string, string) bool { return true }
	}
	return c
}

// SchemaID returns a number that grows with each statement that makes a [Change].
func (c *Catalog) SchemaID() int64 { return c.header.SchemaID }

// isMySQL8 reports whether the server is MySQL 8 or later. Among other things, every TABLE_MAP of such a server has
// the signedness of its numbers and the character sets of its strings.
func (c *Catalog) isMySQL8() bool { return !c.server.MariaDB && !c.server.OlderThan(8, 0) }

// foldCase spells a name as the server stores it, which is in lower case under lower_case_table_names.
func (c *Catalog) foldCase(name schema.Name) schema.Name {
	if c.server.LowerCaseNames {
		return schema.Name{Database: strings.ToLower(name.Database), Table: strings.ToLower(name.Table)}
	}
	return name
}

func (c *Catalog) isCaptured(name schema.Name) bool { return c.captured(name.Database, name.Table) }

// isFollowed reports whether a table is captured, or is named like an online migration's copy of a captured table.
func (c *Catalog) isFollowed(name schema.Name) bool {
	if c.isCaptured(name) {
		return true
	}
	original, isCopy := onlineddl.OriginalOf(name.Table)
	return isCopy && c.captured(name.Database, original)
}
