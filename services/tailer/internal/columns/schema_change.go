package columns

import (
	"slices"
	"strings"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/filter"
	"heaviside/binlog/format"
	"heaviside/binlog/row"
	"heaviside/internal/sqltext"
)

// typesWithSize are the types whose numbers in parentheses are sizes, and not values.
var typesWithSize = []string{
	"CHAR", "VARCHAR", "BINARY", "VARBINARY", "TEXT", "BLOB", "BIT", "TINYINT", "SMALLINT", "MEDIUMINT", "INT", "INTEGER", "BIGINT",
	"DECIMAL", "NUMERIC", "FLOAT", "DOUBLE", "TIME", "DATETIME", "TIMESTAMP", "VECTOR",
}

// ProtectSchemaChange makes a DDL message describe a table as its rows are sent. If the statement may give values of a protected
// column, as a default, a label, a check or a partition's bound, then its literals are masked.
func (t *Tracker) ProtectSchemaChange(change *format.SchemaChange, statement binlog.Statement) {
	if !t.HasRules() || change.Name.Table == "" {
		return
	}
	oldName, newName := binlog.TableName(change.Name), binlog.TableName(change.NewName)
	isProtected := func(column string) bool {
		return t.Treatment(oldName, column) != filter.Keep || t.Treatment(newName, column) != filter.Keep
	}
	var columns []string
	for _, definition := range []*schema.Table{change.Old, change.New} {
		if definition != nil {
			columns = append(columns, namesIn(definition)...)
		}
	}
	protected := slices.DeleteFunc(columns, func(column string) bool { return !isProtected(column) })
	// The text of a snapshot's notice is today's, so it may have columns that the definition lacks, or has under other names.
	isUnknown := change.New == nil && change.Kind != schema.TableDrop || change.InSnapshot()

	tokens := sqltext.Tokenize(change.SQL, t.dialectOf(statement))
	mayGiveValues := slices.ContainsFunc(tokens, func(token sqltext.Token) bool {
		if token.Is("PARTITION") {
			return isUnknown || len(protected) > 0
		}
		return token.IsName() && (containsFold(protected, token.Text) || isUnknown && isProtected(token.Text))
	})
	if mayGiveValues || change.InSnapshot() && len(protected) > 0 {
		change.SQL = maskLiterals(tokens).String()
	}
	change.Old = t.protectDefinition(oldName, change.Old)
	change.New = t.protectDefinition(newName, change.New)
}

// maskBounds masks the literals of a statement that names a protected column in a check or a partitioning, or after one.
func (t *Tracker) maskBounds(change *format.SchemaChange, statement binlog.Statement) {
	if !t.HasRules() || change.Name.Table == "" {
		return
	}
	tokens := sqltext.Tokenize(change.SQL, t.dialectOf(statement))
	start := slices.IndexFunc(tokens, func(token sqltext.Token) bool { return token.Is("PARTITION", "CHECK") })
	isProtected := func(token sqltext.Token) bool {
		return token.IsName() && (change.New == nil || containsFold(namesIn(change.New), token.Text)) &&
			t.Treatment(binlog.TableName(change.NewName), token.Text) != filter.Keep
	}
	if start >= 0 && slices.ContainsFunc(tokens[start:], isProtected) {
		change.SQL = maskLiterals(tokens).String()
	}
}

func maskLiterals(tokens sqltext.Tokens) sqltext.Tokens {
	inSize := false
	for i, token := range tokens {
		isNumber := token.Kind == sqltext.Word && strings.ContainsAny(token.Text[:1], "0123456789")
		switch {
		case token.Is("(", ")"):
			inSize = token.Is("(") && tokens.At(i-1).Is(typesWithSize...)
		case token.Kind == sqltext.String || isNumber && !inSize:
			tokens[i] = sqltext.Token{Kind: sqltext.String, Text: "'" + row.Mask + "'", Joined: token.Joined}
		}
	}
	return tokens
}

func (t *Tracker) protectDefinition(table binlog.TableName, definition *schema.Table) *schema.Table {
	if definition == nil {
		return nil
	}
	protected := *definition
	protected.Columns = nil
	for _, column := range definition.Columns {
		treatment := t.Treatment(table, column.Name)
		if treatment != filter.Keep && definition.Declared != nil {
			protected.Declared = &schema.TableDeclaration{Key: definition.Declared.Key} // the table's comment may give values too
		}
		switch treatment {
		case filter.Keep:
			protected.Columns = append(protected.Columns, column)
		case filter.Hash, filter.Mask:
			text := schema.Column{Name: column.Name, Type: "varchar", Charset: "utf8mb4", Length: len(hexHash{})}
			if column.Declared != nil {
				text.Declared = &schema.Declaration{TypeName: "VARCHAR", Length: new(text.Length), Nullable: column.Declared.Nullable}
			}
			protected.Columns = append(protected.Columns, text)
		case filter.Exclude:
			// It is left out.
		}
	}
	return &protected
}
