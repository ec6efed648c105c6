package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/pingcap/tidb/pkg/parser"
	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/charset"
	"github.com/pingcap/tidb/pkg/parser/mysql"
	_ "github.com/pingcap/tidb/pkg/parser/test_driver" // the parser's literals, without the rest of TiDB
	"github.com/pingcap/tidb/pkg/parser/types"

	"heaviside/binlog/catalog/schema"
)

// teachCharsets lets the parser accept the character sets that TiDB itself lacks.
var teachCharsets = sync.OnceFunc(func() {
	for name, length := range maxCharBytes {
		if _, err := charset.GetCharsetInfo(name); err != nil {
			charset.AddCharset(&charset.Charset{Name: name, DefaultCollation: name + "_bin", Maxlen: length})
		}
	}
})

// parse reads the body of a CREATE TABLE or ALTER TABLE.
func (c *Catalog) parse(st step) (*edit, error) {
	e := &edit{mysql8: !c.server.MariaDB && !c.server.OlderThan(8, 0)}
	r := &rewriter{dialect: st.dialect, spelling: map[string]string{}, edit: e}
	opening, body := "ALTER TABLE t ", r.alterBody
	if st.verb == createTable {
		opening, body = "CREATE TABLE t ", r.createBody
	}
	sql := body(st.body).String()
	if err := cmp.Or(st.unreadable, r.err); err != nil {
		return nil, err
	}
	if sql == "" {
		return e, nil
	}
	node, err := c.runParser(opening+sql, st.dialect)
	if err != nil {
		return nil, err
	}
	t := translator{edit: e, mariaDB: st.dialect.mariaDB, spelling: r.spelling}
	t.statement(node)
	return e, t.err
}

func (c *Catalog) runParser(sql string, d dialect) (node ast.StmtNode, err error) {
	// The stand-in for TiDB's literals panics on some, such as a very long number.
	defer func() {
		if cause := recover(); cause != nil {
			c.parser, err = nil, fmt.Errorf("the parser gave up: %v", cause)
		}
	}()
	if c.parser == nil {
		teachCharsets()
		c.parser = parser.New()
	}
	c.parser.SetSQLMode(mysql.SQLMode(d.mode & (modeRealAsFloat | modeNoBackslashEscapes)))
	nodes, _, err := c.parser.ParseSQL(sql)
	if err != nil {
		_, near, _ := strings.Cut(err.Error(), " near ")
		return nil, fmt.Errorf("the parser stopped at %s", shorten(strings.TrimSpace(cmp.Or(near, err.Error())), 80))
	}
	if len(nodes) != 1 {
		return nil, errors.New("it is several statements")
	}
	return nodes[0], nil
}

// translator turns the parser's tree into an edit.
type translator struct {
	*edit
	mariaDB  bool
	spelling map[string]string
	err      error
}

func (t *translator) statement(node ast.StmtNode) {
	switch node := node.(type) {
	case *ast.CreateTableStmt:
		if node.Select != nil {
			t.err = errors.New("its columns come from a query")
		}
		t.alterSpec(&ast.AlterTableSpec{Tp: ast.AlterTableAddColumns, NewColumns: node.Cols, NewConstraints: node.Constraints})
		if len(node.Options) > 0 {
			t.err = errors.New("one of its options is not understood")
		}
	case *ast.AlterTableStmt:
		for _, spec := range node.Specs {
			t.alterSpec(spec)
		}
	}
}

func (t *translator) alterSpec(spec *ast.AlterTableSpec) {
	switch spec.Tp {
	case ast.AlterTableAddColumns:
		for _, def := range spec.NewColumns {
			t.column(def, "", spec)
		}
		for _, constraint := range spec.NewConstraints {
			t.constraint(constraint)
		}
	case ast.AlterTableModifyColumn:
		t.column(spec.NewColumns[0], spec.NewColumns[0].Name.Name.O, spec)
	case ast.AlterTableChangeColumn:
		t.column(spec.NewColumns[0], spec.OldColumnName.Name.O, spec)
	case ast.AlterTableDropColumn:
		t.drops = append(t.drops, columnDrop{spec.OldColumnName.Name.O, spec.IfExists})
	case ast.AlterTableAddConstraint:
		t.constraint(spec.Constraint)
	case ast.AlterTableDropPrimaryKey:
		t.dropPrimaryKey = true
	case ast.AlterTableDropIndex:
		t.dropPrimaryKey = t.dropPrimaryKey || strings.EqualFold(spec.Name, primaryIndex)
		t.dropIndexes = append(t.dropIndexes, spec.Name)
	case ast.AlterTableForce, ast.AlterTableEnableKeys, ast.AlterTableDisableKeys, ast.AlterTableWithValidation,
		ast.AlterTableWithoutValidation, ast.AlterTableSecondaryLoad, ast.AlterTableSecondaryUnload:
	default:
		t.err = errors.New("one of its clauses is not understood")
	}
}

func (t *translator) spell(charset string) string {
	return cmp.Or(t.spelling[canonical(charset)], canonical(charset))
}

func (t *translator) constraint(c *ast.Constraint) {
	index := schema.Index{Name: c.Name}
	for _, part := range c.Keys {
		if part.Column == nil {
			index.Hidden++
		} else {
			index.Columns = append(index.Columns, part.Column.Name.O)
		}
	}
	if c.Tp == ast.ConstraintPrimaryKey {
		t.primaryKey = index.Columns
		return
	}
	if t.mariaDB && c.Option != nil && c.Option.Tp == ast.IndexTypeHash {
		index.Hidden = 1
	}
	t.indexes = append(t.indexes, index)
}

// column records the definition of a new column, or of one that replaces old.
func (t *translator) column(def *ast.ColumnDef, old string, spec *ast.AlterTableSpec) {
	c := columnEdit{Column: t.columnType(def.Tp), old: old, conditional: spec.IfExists || spec.IfNotExists}
	c.Name = def.Name.Name.O
	if isLabelled(c.Type) {
		c.literals = literalsOf(def.Tp)
	}
	if p := spec.Position; p != nil && p.Tp == ast.ColumnPositionAfter {
		c.after = p.RelativeColumn.Name.O
	} else if p != nil {
		c.first = p.Tp == ast.ColumnPositionFirst
	}
	for _, o := range def.Options {
		switch {
		case o.Tp == ast.ColumnOptionPrimaryKey:
			c.primaryKey = true
		case o.Tp == ast.ColumnOptionCollate && (c.Charset == "" || c.JSON) && hasCharset(c.Type):
			c.Charset = t.spell(collationCharset(o.StrValue))
		case o.Tp == ast.ColumnOptionUniqKey && t.mariaDB:
			t.indexes = append(t.indexes, schema.Index{Columns: []string{c.Name}})
		case o.Tp == ast.ColumnOptionCheck && t.mariaDB:
			_, c.JSON = o.Expr.(*ast.ColumnNameExpr)
		}
	}
	t.columns = append(t.columns, c)
}

func (t *translator) columnType(tp *types.FieldType) schema.Column {
	c := schema.Column{Type: types.TypeStr(tp.GetType())}
	length, scale := tp.GetFlen(), max(tp.GetDecimal(), 0)
	switch c.Type {
	case "char":
		if c.Length = length; length < 0 {
			c.Length = 1
		}
	case "varchar", "bit", "text":
		c.Length = max(length, 0)
	case "decimal":
		if c.Length, c.Scale = length, scale; length <= 0 {
			c.Length = 10
		}
	case "time", "datetime", "timestamp":
		c.Length = scale
	case "enum", "set":
		if name, marked := strings.CutPrefix(tp.GetElem(0), typeMark); marked {
			return schema.Column{Type: ownTypeName(name)}
		}
	case "json":
		if t.mariaDB {
			return schema.Column{Type: "longtext", Charset: "utf8mb4", JSON: true}
		}
	}
	c.Unsigned = isNumber(c.Type) && mysql.HasUnsignedFlag(tp.GetFlag())
	if hasCharset(c.Type) {
		c.Charset = t.spell(tp.GetCharset())
	}
	return c
}

func literalsOf(tp *types.FieldType) (literals []literal) {
	for _, elem := range tp.GetElems() {
		value, isText := strings.CutSuffix(elem, labelEnd)
		literals = append(literals, literal{value: value, bytes: !isText})
	}
	return literals
}
