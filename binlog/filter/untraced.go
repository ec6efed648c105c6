package filter

// BlacklistRule returns the text of a rule that blacklists one table.
func BlacklistRule(database, table string) string {
	return "blacklist: " + filterName(database) + "." + filterName(table)
}

// IncludesNothing reports whether the rules let no row pass, whatever tables there are.
func (f *Filter) IncludesNothing() (nothing bool) {
	if f == nil {
		return false
	}
	for i := range f.rules {
		r := &f.rules[i]
		switch everything := r.database.any && r.table.any; {
		case r.action == include:
			nothing = false
		case everything && r.action == blacklist:
			return true
		case everything && r.column == "":
			nothing = true
		}
	}
	return nothing
}
