package binlog

import "strings"

// reference is one table in a FROM clause, or in the head of an UPDATE or DELETE.
type reference struct {
	table TableName
	alias string
}

type references []reference

// Keywords that end a list of tables, and those that follow a table within one.
var (
	listEnds = []string{
		"SET", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "UNION", "EXCEPT", "INTERSECT", "INTO", "RETURNING", "WINDOW", "DUPLICATE",
	}
	afterTable = []string{
		"JOIN", "STRAIGHT_JOIN", "INNER", "CROSS", "LEFT", "RIGHT", "NATURAL", "ON", "USING", "USE", "FORCE", "IGNORE", "FOR", "FROM", "LOCK",
	}
)

// references reads a list of joined tables, and returns what follows it. It leaves out derived tables.
func (w words) references(database string) (found references, rest words) {
	wantsTable := true
	for len(w) > 0 && !w.is(")", ";") && (wantsTable || !w.is(listEnds...)) {
		switch {
		case w.is("("):
			inside, after := w.brackets()
			if wantsTable && !inside.skip("(").is("SELECT", "WITH", "VALUES", "TABLE") {
				nested, _ := inside.references(database)
				found = append(found, nested...)
			}
			w, wantsTable = after, false
		case w.is(",", "JOIN", "STRAIGHT_JOIN"):
			w, wantsTable = w[1:], true
		case w.is("FOR"): // as in USE INDEX FOR JOIN
			w = w.after(2)
		case !wantsTable || w.is("LATERAL", "{", "OJ"):
			w = w[1:]
		default:
			var r reference
			r, w = w.reference(database)
			if r.table.Table != "" && !w.is("(") { // JSON_TABLE(…) is none
				found = append(found, r)
			}
			wantsTable = false
		}
	}
	return found, w
}

func (w words) reference(database string) (r reference, rest words) {
	r.table, w = w.table(database)
	if w.is("PARTITION") {
		_, w = w[1:].brackets()
	}
	w = w.skip("AS")
	if w.isName() && !w.is(listEnds...) && !w.is(afterTable...) {
		r.alias, w = w[0].text, w[1:]
	}
	return r, w
}

func (refs references) tables() (names []TableName) {
	for _, r := range refs {
		names = append(names, r.table)
	}
	return names
}

// named returns the tables that a qualifier, such as the t of t.column, can stand for.
// In doubt that is all of them.
func (refs references) named(qualifier words) (names []TableName) {
	name, _ := qualifier.table("")
	for _, r := range refs {
		byAlias := name.Database == "" && strings.EqualFold(r.alias, name.Table)
		inDatabase := name.Database == "" || strings.EqualFold(r.table.Database, name.Database)
		if name.Table != "" && (byAlias || r.alias == "" && inDatabase && strings.EqualFold(r.table.Table, name.Table)) {
			names = append(names, r.table)
		}
	}
	if names == nil {
		return refs.tables()
	}
	return names
}
