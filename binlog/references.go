package binlog

import "strings"

// reference is one table in a FROM clause, or in the list of tables of an UPDATE or a DELETE.
type reference struct {
	table TableName
	alias string
}

// references is a list of joined tables, which MySQL's grammar calls table_references.
type references []reference

var (
	// listEnds are the keywords that end a list of joined tables.
	listEnds = []string{
		"SET", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "UNION", "EXCEPT", "INTERSECT", "INTO", "RETURNING", "WINDOW", "DUPLICATE",
	}
	// afterTable are the other keywords that can follow a table in such a list, and so are not its alias.
	afterTable = []string{
		"JOIN", "STRAIGHT_JOIN", "INNER", "CROSS", "LEFT", "RIGHT", "NATURAL", "ON", "USING", "USE", "FORCE", "IGNORE", "FOR", "FROM", "LOCK",
	}
)

// references reads a list of joined tables, and returns what follows it. It leaves out derived tables.
func (w words) references(database string) (found references, rest words) {
	rest = w
	expectTable := true
	for len(rest) > 0 && !rest.is(")", ";") {
		// Some of these keywords are not reserved, and can be a table's name.
		if !expectTable && rest.is(listEnds...) {
			break
		}
		switch {
		case rest.is("("):
			var inside words
			inside, rest = rest.parentheses()
			isSubquery := inside.skip("(").is("SELECT", "WITH", "VALUES", "TABLE")
			if expectTable && !isSubquery {
				nested, _ := inside.references(database)
				found = append(found, nested...)
			}
			expectTable = false
		case rest.is(",", "JOIN", "STRAIGHT_JOIN"):
			rest = rest[1:]
			expectTable = true
		case rest.is("FOR"): // no table follows the JOIN in USE INDEX FOR JOIN
			rest = rest.after(2)
		case !expectTable || rest.is("LATERAL", "{", "OJ"):
			rest = rest[1:]
		default:
			var next reference
			next, rest = rest.reference(database)
			isTableFunction := rest.is("(") // such as JSON_TABLE(…)
			if next.table.Table != "" && !isTableFunction {
				found = append(found, next)
			}
			expectTable = false
		}
	}
	return found, rest
}

// reference reads "table [PARTITION (…)] [[AS] alias]", and returns what follows.
func (w words) reference(database string) (found reference, rest words) {
	found.table, rest = w.table(database)
	if rest.is("PARTITION") {
		_, rest = rest[1:].parentheses()
	}
	rest = rest.skip("AS")
	if rest.isName() && !rest.is(listEnds...) && !rest.is(afterTable...) {
		found.alias = rest[0].text
		rest = rest[1:]
	}
	return found, rest
}

func (refs references) tables() []TableName {
	var names []TableName
	for _, ref := range refs {
		names = append(names, ref.table)
	}
	return names
}

// named returns the tables that a qualifier, such as the t of t.column, can stand for.
// If the qualifier is empty or matches none of them, it returns all of them.
func (refs references) named(qualifier words) []TableName {
	name, _ := qualifier.table("")
	var names []TableName
	for _, ref := range refs {
		if name.Table != "" && ref.isCalled(name) {
			names = append(names, ref.table)
		}
	}
	if names == nil {
		return refs.tables()
	}
	return names
}

// isCalled reports whether a name, whose database may be empty, refers to this table. An alias hides the table's own name.
func (r reference) isCalled(name TableName) bool {
	if r.alias != "" {
		return name.Database == "" && strings.EqualFold(r.alias, name.Table)
	}
	inDatabase := name.Database == "" || strings.EqualFold(r.table.Database, name.Database)
	return inDatabase && strings.EqualFold(r.table.Table, name.Table)
}
