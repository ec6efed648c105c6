package sqltext

// Placed is a token with its place in a statement. Its Joined is not set.
type Placed struct {
	Token
	// Start and End are offsets in the statement's text.
	Start, End int
	// InVersionComment says that the token is inside a comment such as /*!50100 ... */.
	InVersionComment bool
}

// Place is [Tokenize] for a caller that quotes parts of a statement as they were written.
func Place(sql string, dialect Dialect) []Placed {
	var placed []Placed
	for lexer := NewLexer(sql, dialect); ; {
		lexer.skipSpace()
		start := len(sql) - len(lexer.rest)
		token, ok := lexer.Next()
		if !ok {
			break
		}
		token.Joined = false
		placed = append(placed, Placed{token, start, len(sql) - len(lexer.rest), lexer.inVersionComment})
	}
	for len(placed) > 0 && placed[len(placed)-1].Is(";") {
		placed = placed[:len(placed)-1]
	}
	return placed
}
