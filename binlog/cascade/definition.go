package cascade

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"heaviside/binlog"
	"heaviside/binlog/row"
	"heaviside/internal/sqlrows"
	"heaviside/internal/sqltext"
)

// definition is what the server says about a table that has a cascading key, or that one refers to.
type definition struct {
	// shape has no columns if the table is missing or has a problem.
	shape *row.Table
	// columns has an element for each column of shape.
	columns []column
	keys    []binlog.ForeignKey
	// problem is set if the table or its changes cannot be read.
	problem *binlog.Problem
}

// column is a column with the facts about it that decide what a cascade does.
type column struct {
	row.Column
	// position is the column's index in its table's shape.
	position  int
	collation string
	// characters is the declared length of a string.
	characters int
	// identifies marks a column of the primary key, or of the UNIQUE NOT NULL index that the server uses in its place.
	identifies bool
	// expression is that of a generated column.
	expression sqltext.Tokens
	// byDefault is the value of an insert that leaves the column out. It is absent if that is not known.
	byDefault value
}

// column returns the column with a name, or nil.
func (d *definition) column(name string) *column {
	if i := d.shape.ColumnIndex(name); i >= 0 {
		return &d.columns[i]
	}
	return nil
}

// definitions reads definitions from the server, and keeps each until DDL names its table.
type definitions struct {
	cfg    Config
	tables map[binlog.TableName]*definition
	// children has the followed tables that have cascading keys, or whose keys the account may not read.
	children   map[binlog.TableName]bool
	collations map[string]*collation
}

func newDefinitions(cfg Config) *definitions {
	return &definitions{
		cfg:        cfg,
		tables:     map[binlog.TableName]*definition{},
		children:   map[binlog.TableName]bool{},
		collations: map[string]*collation{},
	}
}

// findChildren looks up which of some tables are followed and may have cascading keys, and reports whether any is.
func (d *definitions) findChildren(ctx context.Context, tables []binlog.TableName) (found bool, err error) {
	for _, name := range tables {
		if !d.cfg.Followed(name) {
			continue
		}
		keys, err := d.cfg.Server.CascadingKeysOf(ctx, name)
		switch {
		case len(keys) > 0 || binlog.Denied(err):
			d.children[name] = true
			found = true
		case err != nil:
			return false, err
		}
	}
	return found, nil
}

// forget drops the definitions that DDL on a table can change. A rename of a table or a column changes its children's keys.
func (d *definitions) forget(name binlog.TableName) {
	maps.DeleteFunc(d.tables, func(other binlog.TableName, def *definition) bool {
		return other == name || slices.ContainsFunc(def.keys, func(key binlog.ForeignKey) bool { return key.Parent == name })
	})
}

// keepOnly drops the definitions of the tables that are not in a graph, since DDL on those goes unnoticed.
func (d *definitions) keepOnly(g *graph) {
	maps.DeleteFunc(d.tables, func(name binlog.TableName, _ *definition) bool { return g.tables[name] == nil })
}

func (d *definitions) get(ctx context.Context, name binlog.TableName) (*definition, error) {
	if def := d.tables[name]; def != nil {
		return def, nil
	}
	def, err := d.read(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("read the definition of %s, to follow its foreign keys: %w", name, err)
	}
	d.tables[name] = def
	return def, nil
}

func (d *definitions) read(ctx context.Context, name binlog.TableName) (*definition, error) {
	server := d.cfg.Server
	def := &definition{shape: &row.Table{Database: name.Database, Name: name.Table}}
	if d.cfg.Forbidden != nil && d.cfg.Forbidden(name) {
		def.problem = &binlog.Problem{Found: fmt.Sprintf("%s is blacklisted", name), Fix: "exclude it, and do not blacklist it"}
		return def, nil
	}
	problems, err := server.CheckTable(ctx, name)
	if err != nil {
		return nil, err
	}
	if len(problems) > 0 {
		def.problem = &problems[0]
		return def, nil
	}
	shapes, err := row.Describe(ctx, server.DB, name.Database, name.Table)
	if err != nil {
		return nil, err
	}
	if len(shapes) > 0 {
		def.shape = shapes[0]
		if err := def.readColumns(ctx, server); err != nil {
			return nil, err
		}
	}
	// This comes last because it fails if the grant has just been withdrawn, while information_schema only hides the table.
	def.keys, err = server.CascadingKeysOf(ctx, name)
	return def, err
}

func (d *definition) readColumns(ctx context.Context, server *binlog.Server) error {
	for i, described := range d.shape.Columns {
		d.columns = append(d.columns, column{Column: described, position: i, byDefault: absent})
	}
	// MariaDB shows a default of NULL as text, and puts a default that is text in quotes.
	const query = `SELECT COLUMN_NAME, COLLATION_NAME, CHARACTER_MAXIMUM_LENGTH, COLUMN_KEY, GENERATION_EXPRESSION, COLUMN_DEFAULT,
		IS_NULLABLE = 'YES' AND (COLUMN_DEFAULT IS NULL /*M! OR COLUMN_DEFAULT = 'NULL' */)
		FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?`
	return sqlrows.EachText(ctx, server.DB, query, []any{d.shape.Database, d.shape.Name}, func(cells []string) {
		c := d.column(cells[0])
		if c == nil {
			return // DDL has added it since, and the stream will come to that statement
		}
		c.collation = cells[1]
		c.characters, _ = strconv.Atoi(cells[2]) // it is empty for a column that is not a string
		c.identifies = cells[3] == "PRI" && !c.RowEnd
		// MySQL escapes the quotes of strings in the expression. Only its names matter.
		c.expression = sqltext.Tokenize(strings.ReplaceAll(cells[4], "'", " "), sqltext.Dialect{Mode: sqltext.ModeANSIQuotes})
		if len(c.expression) == 0 {
			c.byDefault = parseDefault(c.Kind(), cells[5], cells[6] == "1")
		}
	})
}

// parseDefault returns a default that is NULL or an integer, and otherwise absent.
func parseDefault(kind row.Kind, text string, isNull bool) value {
	if isNull {
		return null
	}
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil || kind != row.KindInt && kind != row.KindUint {
		return absent
	}
	return appendValue(nil, strconv.AppendInt(nil, number, 10))
}

// mentions reports whether SQL has a word or a name, in any letter case.
func mentions(tokens sqltext.Tokens, name string) bool {
	return slices.ContainsFunc(tokens, func(token sqltext.Token) bool { return token.IsName() && strings.EqualFold(token.Text, name) })
}
