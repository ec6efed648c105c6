package filter

import (
	"fmt"
	"slices"
	"strings"

	"heaviside/internal/infoschema"
	"heaviside/internal/javaregex"
)

// The properties by which a Debezium connector picks tables.
const (
	DatabaseIncludeList = "database.include.list"
	DatabaseExcludeList = "database.exclude.list"
	TableIncludeList    = "table.include.list"
	TableExcludeList    = "table.exclude.list"
	IgnoreBuiltin       = "table.ignore.builtin"
)

// ListProperties are the properties that can stand as rules of a [Filter].
var ListProperties = []string{DatabaseIncludeList, DatabaseExcludeList, TableIncludeList, TableExcludeList, IgnoreBuiltin}

// ListRule returns the text of a rule that excludes the tables that a property of a Debezium connector would leave out.
// Such a rule includes nothing, so a table must pass all of them.
func ListRule(property, value string) string {
	return property + `: "` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"`
}

// tableList is what a rule from [ListRule] matches.
type tableList struct {
	property string
	entries  javaregex.List
	// inverted is set if the rule is about the names that no entry matches.
	inverted bool
}

// readListRule reads a rule that starts with one of [ListProperties].
func (p *parser) readListRule(property string) (rule, error) {
	p.offset += len(property)
	if !p.accept(':') {
		return rule{}, p.errorAt(p.offset, "expected ':' after "+property)
	}
	start := p.offset
	value, err := p.readPattern("a value")
	if err != nil {
		return rule{}, err
	}
	list := &tableList{property: property, inverted: property == DatabaseIncludeList || property == TableIncludeList}
	if property == IgnoreBuiltin {
		if value.literal != "true" {
			return rule{}, p.errorAt(start, "expected true; to capture the server's own tables, remove the rule")
		}
		return rule{action: exclude, list: list}, nil
	}
	list.entries, err = javaregex.ParseList(value.literal)
	if err != nil {
		return rule{}, fmt.Errorf("%s: %w", property, err)
	}
	if len(list.entries) == 0 {
		return rule{}, p.errorAt(start, "expected a list of regexes in quotes")
	}
	return rule{action: exclude, list: list}, nil
}

// covers is [rule.covers]. Only a list of databases has a say about a database itself.
func (l *tableList) covers(database, table string) (bool, error) {
	name := database + "." + table
	switch {
	case l.property == DatabaseIncludeList || l.property == DatabaseExcludeList:
		name = database
	case table == "":
		return false, nil
	case l.property == IgnoreBuiltin:
		return infoschema.IsSystemSchema(strings.ToLower(database)), nil
	}
	matched, err := l.entries.Match(name)
	return matched != l.inverted, err
}

// Entries is [Filter.Rules] with a rule for each regex of a list, which names what that regex matches.
func (f *Filter) Entries() []Rule {
	var entries []Rule
	for _, r := range f.Rules() {
		if r.list == nil {
			entries = append(entries, r)
			continue
		}
		for _, entry := range r.list.entries {
			single := &tableList{property: r.list.property, entries: javaregex.List{entry}}
			entries = append(entries, Rule{rule{text: single.property + "=" + entry.Text, list: single}})
		}
	}
	return entries
}

// WithoutLists returns the filter's rules other than those from [ListRule]. The result has no text.
func (f *Filter) WithoutLists() *Filter {
	if f == nil {
		return nil
	}
	return &Filter{rules: slices.DeleteFunc(slices.Clone(f.rules), func(r rule) bool { return r.list != nil })}
}

// IncludesDatabase reports whether a database itself passes. Of a connector's lists, only those of databases count.
func (f *Filter) IncludesDatabase(database string) bool { return f.includesDDL(database, "") }
