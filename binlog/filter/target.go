package filter

import "heaviside/internal/sqltext"

// The session's sql_mode is not known here, but finding a statement's target does not need it. No string can come before
// the target, so "a" and [a] in that position can only be names, and these dialects always read them as names.
// The two still differ, because only MariaDB runs the contents of a /*M! comment */.
var (
	mysqlDialect     = sqltext.Dialect{Mode: sqltext.ModeANSIQuotes}
	mariaDBDialect   = sqltext.Dialect{Mode: sqltext.ModeANSIQuotes | sqltext.ModeMSSQL, MariaDB: true}
	possibleDialects = []sqltext.Dialect{mysqlDialect, mariaDBDialect}
)

// writeTarget is the first table that an INSERT, REPLACE, UPDATE or DELETE names.
type writeTarget struct {
	database, table string
	// next is the token after the table's name. It is the zero token at the end of the text.
	next sqltext.Token
}

// findWriteTarget reads the start of a statement, and reports false if the statement is of any other kind.
// The session's database is not known, so a table without a database is taken to be in defaultDatabase.
func findWriteTarget(statement string, dialect sqltext.Dialect, defaultDatabase string) (writeTarget, bool) {
	lexer := sqltext.NewLexer(statement, dialect)
	verb, _ := lexer.Next()
	if !verb.Is("INSERT", "REPLACE", "UPDATE", "DELETE") {
		return writeTarget{}, false
	}
	name, _ := lexer.Next()
	for isModifier(verb, name) {
		name, _ = lexer.Next()
	}
	if name.Is("INTO", "FROM") {
		name, _ = lexer.Next()
	}
	if !name.IsName() {
		return writeTarget{}, false
	}

	target := writeTarget{database: defaultDatabase, table: name.Text}
	target.next, _ = lexer.Next()
	if !target.next.Is(".") {
		return target, true
	}
	// In DELETE item.* FROM ..., no name follows the dot.
	if table, _ := lexer.Next(); table.IsName() {
		target = writeTarget{database: name.Text, table: table.Text}
		target.next, _ = lexer.Next()
	}
	return target, true
}

// isModifier reports whether a token that follows a statement's verb is an optional keyword, and not yet the table.
func isModifier(verb, token sqltext.Token) bool {
	if token.Is("QUICK") {
		return verb.Is("DELETE") // QUICK is not reserved, so after another verb it is a table's name.
	}
	return token.Is("LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED", "IGNORE")
}
