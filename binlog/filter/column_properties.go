package filter

import (
	"hash"

	"heaviside/internal/javaregex"
)

// ColumnProperty is a property of a Debezium connector that lists columns, such as column.exclude.list.
type ColumnProperty struct {
	// Name is the property's name without its salt, so it is fit for logs and checkpoints.
	Name string
	// Treatment is Keep for column.include.list, and for a property that truncates.
	Treatment Treatment
	Truncates bool
	// Length is the number of a mask's asterisks, or the length to which values are truncated.
	Length int

	// NewHash and Salt make a hash. With Serialized, it is of a String as Java serializes it, and not of the UTF-8.
	NewHash    func() hash.Hash
	Salt       []byte
	Serialized bool
}

// Rules returns a rule for each regex in the property's value.
//
// Such a regex is for the whole of database.table.column. So the rule has no parts, and it covers every table.
func (p *ColumnProperty) Rules(value javaregex.List) ColumnRules {
	var rules ColumnRules
	for _, entry := range value {
		rules = append(rules, &ColumnRule{Treatment: p.Treatment, Property: p, Entry: entry})
	}
	return rules
}

// Protective returns the rules that hash, mask or exclude the columns that they match.
func (rules ColumnRules) Protective() ColumnRules {
	var protective ColumnRules
	for _, rule := range rules {
		if rule.Treatment != Keep {
			protective = append(protective, rule)
		}
	}
	return protective
}

// IsIncludeList reports whether the rule is an entry of column.include.list.
func (r *ColumnRule) IsIncludeList() bool {
	return r.Property != nil && r.Treatment == Keep && !r.Property.Truncates
}

// Truncates reports whether the rule is an entry of column.truncate.to.N.chars.
func (r *ColumnRule) Truncates() bool { return r.Property != nil && r.Property.Truncates }
