package binlog

// words returns the statement's words, without MariaDB's prefix SET STATEMENT … FOR, which may be repeated.
func (s Statement) words() words {
	all := splitWords(s.SQL, s.SQLMode)
	for all.is("SET") && all.after(1).is("STATEMENT") {
		all = all.fromTopLevel("FOR").after(1)
	}
	return all
}

// IsTruncate reports whether the statement is a TRUNCATE TABLE.
func (s Statement) IsTruncate() bool { return s.words().is("TRUNCATE") }
