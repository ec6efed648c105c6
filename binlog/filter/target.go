package filter

import (
	"strings"

	"heaviside/internal/sqltext"
)

// A statement's targets are the tables that it writes to. They are named near its start, and the rest is never read.
//
// The session's sql_mode is not known here. But where a table must stand, "a" and [a] can only be names, so these dialects
// always read them as names. The two still differ, because only MariaDB runs the contents of a /*M! comment */.
var (
	mysqlDialect     = sqltext.Dialect{Mode: sqltext.ModeANSIQuotes}
	mariaDBDialect   = sqltext.Dialect{Mode: sqltext.ModeANSIQuotes | sqltext.ModeMSSQL, MariaDB: true}
	possibleDialects = []sqltext.Dialect{mysqlDialect, mariaDBDialect}
)

// targetReader reads the start of a statement, a token at a time.
type targetReader struct {
	lexer sqltext.Lexer
	// token is the next token to read. It is the zero token at the end of the text.
	token sqltext.Token
	// depth is the number of parentheses that are open before token.
	depth int
	// defaultDatabase is assumed for a table that is named without a database, since the session's database is not known.
	defaultDatabase string
	// unclear is set if the targets may have been misread.
	unclear bool
}

func newTargetReader(statement string, dialect sqltext.Dialect, defaultDatabase string) *targetReader {
	r := &targetReader{lexer: sqltext.NewLexer(statement, dialect), defaultDatabase: defaultDatabase}
	r.advance()
	return r
}

// readPossibleTargets returns every table that the statement may write to, and perhaps some other names.
// It sets r.unclear if there is no telling, as for a SELECT that calls a stored function.
func (r *targetReader) readPossibleTargets() []sqltext.Name {
	for r.token.Is("SET") { // MariaDB has the prefix SET STATEMENT settings FOR.
		r.skipTo("FOR")
		r.advance()
	}
	if r.token.Is("WITH") {
		r.skipTo("UPDATE", "DELETE")
	}
	switch {
	case r.token.Is("INSERT", "REPLACE"):
		r.skipVerb()
		return []sqltext.Name{r.readTable()}
	case r.token.Is("UPDATE", "DELETE"):
		r.skipVerb()
		return r.readTableList()
	case r.token.Is("LOAD", "CREATE"): // LOAD DATA ... INTO TABLE name, or CREATE TABLE name ... SELECT
		r.skipTo("TABLE")
		r.advance()
		for r.token.Is("IF", "NOT", "EXISTS") {
			r.advance()
		}
		return []sqltext.Name{r.readTable()}
	default:
		r.unclear = true
		return nil
	}
}

// skipVerb consumes INSERT, REPLACE, UPDATE or DELETE, and the keywords between that verb and the first table.
func (r *targetReader) skipVerb() {
	isDelete := r.token.Is("DELETE")
	r.advance()
	// QUICK is not reserved, so after another verb than DELETE it is a table's name.
	for r.token.Is("LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED", "IGNORE") || (isDelete && r.token.Is("QUICK")) {
		r.advance()
	}
	if r.token.Is("INTO", "FROM") {
		r.advance()
	}
}

// readTableList reads the tables of an UPDATE or DELETE, up to its SET or WHERE. It returns every name that stands
// where a table can. So a joined table that is only read is among them, and an alias or a column may be.
func (r *targetReader) readTableList() []sqltext.Name {
	var tables []sqltext.Name
	for {
		for r.token.Is("(") { // Joins can be nested in parentheses.
			r.advance()
		}
		tables = append(tables, r.readTable())

		for !r.token.Is(",", "JOIN", "STRAIGHT_JOIN", "FROM", "USING") {
			endsList := r.depth == 0 && r.token.Is("SET", "WHERE")
			if endsList || r.atEnd() {
				return tables
			}
			r.skipTokenOrGroup()
		}
		r.advance()
	}
}

// readTable consumes table or database.table.
func (r *targetReader) readTable() sqltext.Name {
	if !r.token.IsName() {
		r.unclear = true
		return sqltext.Name{}
	}
	first := r.token.Text
	r.advance()
	// In DELETE item.* FROM ..., no name follows the dot, and the dot is left unread.
	if !r.token.Is(".") || !r.peek().IsName() {
		return sqltext.Name{Database: r.defaultDatabase, Table: first}
	}
	r.advance()
	table := sqltext.Name{Database: first, Table: r.token.Text}
	r.advance()
	return table
}

// skipTo consumes everything before the first of the keywords that is outside parentheses.
func (r *targetReader) skipTo(keywords ...string) {
	for !r.atEnd() && !r.token.Is(keywords...) {
		r.skipTokenOrGroup()
	}
}

// skipTokenOrGroup consumes one token. If that is "(", it consumes everything through the matching ")".
func (r *targetReader) skipTokenOrGroup() {
	depth := r.depth
	r.advance()
	for r.depth > depth && !r.atEnd() {
		r.advance()
	}
}

// advance consumes one token.
func (r *targetReader) advance() {
	switch {
	case r.token.Is("("):
		r.depth++
	case r.token.Is(")"):
		r.depth--
	case strings.Contains(r.token.Text, `\`):
		// Whether a backslash escapes a quote depends on sql_mode, so the token may end elsewhere for the server.
		r.unclear = true
	}
	r.token, _ = r.lexer.Next()
}

// peek returns the token after r.token.
func (r *targetReader) peek() sqltext.Token {
	lexer := r.lexer
	token, _ := lexer.Next()
	return token
}

func (r *targetReader) atEnd() bool { return r.token == sqltext.Token{} }
