package sqltext

import "strings"

// Lexer splits a statement into tokens, and drops its spaces and comments.
//
// The contents of a version comment, such as /*!50100 ... */, are read as part of the statement, whatever the
// version. That is right for a binlog: a server that skipped such a comment blanks its "!" before it logs the statement.
//
// A string, quoted name or comment that is never closed runs to the end of the text.
type Lexer struct {
	rest    string
	dialect Dialect

	inVersionComment bool
	// afterNumber says that the last token was a run of digits, so that a dot after it is a decimal point.
	afterNumber bool
	// afterQualifier says that the last token was an @, or a dot that is not a decimal point.
	afterQualifier bool
	started        bool
}

// NewLexer returns a lexer at the start of a statement.
func NewLexer(sql string, dialect Dialect) Lexer {
	return Lexer{rest: sql, dialect: dialect}
}

// Next returns the next token, or false at the end of the text.
func (l *Lexer) Next() (Token, bool) {
	skipped := l.skipSpace()
	if l.rest == "" {
		return Token{}, false
	}
	token := Token{Joined: l.started && !skipped, Qualified: l.afterQualifier}
	l.started = true

	first := l.rest[0]
	switch {
	case isWordByte(first):
		l.scanWord(&token)
	case l.opensName(first):
		l.scanQuotedName(&token)
	case first == '\'' || first == '"':
		token.Kind = String
		token.Text = l.advance(l.stringLength())
	default:
		token.Kind = Symbol
		token.Text = l.advance(1)
		token.Qualified = false
	}

	l.afterQualifier = first == '@' || (first == '.' && !l.afterNumber)
	l.afterNumber = token.Kind == Word && !token.Qualified && isDigits(token.Text)
	return token, true
}

// advance consumes and returns the next n bytes.
func (l *Lexer) advance(n int) string {
	text := l.rest[:n]
	l.rest = l.rest[n:]
	return text
}

// skipSpace consumes spaces, comments and the delimiters of version comments. It reports whether there were any.
func (l *Lexer) skipSpace() (skipped bool) {
	for l.rest != "" {
		switch first := l.rest[0]; {
		case first <= ' ':
			l.advance(1)
		case first == '#', first == '-' && opensDashComment(l.rest):
			l.skipPast("\n")
		case first == '/' && strings.HasPrefix(l.rest, "/*"):
			l.skipComment()
		case l.inVersionComment && strings.HasPrefix(l.rest, "*/"):
			l.advance(len("*/"))
			l.inVersionComment = false
		default:
			return skipped
		}
		skipped = true
	}
	return skipped
}

// opensDashComment requires a space after the two dashes, since 1--1 is a subtraction.
func opensDashComment(text string) bool {
	return strings.HasPrefix(text, "--") && (len(text) == 2 || text[2] <= ' ')
}

// skipPast consumes the text up to and including end, or all of it.
func (l *Lexer) skipPast(end string) {
	_, l.rest, _ = strings.Cut(l.rest, end)
}

// skipComment consumes a whole /* comment */, or only the opening of a version comment.
func (l *Lexer) skipComment() {
	l.advance(len("/*"))
	contents, isVersionComment := strings.CutPrefix(l.rest, "!")
	if !isVersionComment && l.dialect.MariaDB {
		contents, isVersionComment = strings.CutPrefix(l.rest, "M!")
	}
	if !isVersionComment {
		l.skipPast("*/")
		return
	}
	l.rest = contents
	l.inVersionComment = true

	// The version is optional. Fewer digits than a version has are part of the statement.
	const minVersionDigits, maxVersionDigits = 5, 6
	if digits := countDigits(contents); digits >= minVersionDigits {
		l.advance(min(digits, maxVersionDigits))
	}
}

func (l *Lexer) scanWord(token *Token) {
	length := 1
	for length < len(l.rest) && isWordByte(l.rest[length]) {
		length++
	}
	token.Kind = Word
	token.Text = l.advance(length)

	beforeDottedName := len(l.rest) > 1 && l.rest[0] == '.' && isWordByte(l.rest[1])
	if beforeDottedName && !isDigits(token.Text) {
		token.Qualified = true
	}
}

// opensName reports whether a byte opens a quoted name in the lexer's dialect.
func (l *Lexer) opensName(first byte) bool {
	switch first {
	case '`':
		return true
	case '"':
		return l.dialect.HasMode(ModeANSIQuotes)
	case '[':
		return l.dialect.MariaDB && l.dialect.HasMode(ModeMSSQL)
	default:
		return false
	}
}

func (l *Lexer) scanQuotedName(token *Token) {
	quote := l.rest[:1]
	if quote == "[" {
		quote = "]"
	}
	quoted := l.advance(QuotedNameLength(l.rest))
	name := strings.TrimSuffix(quoted[1:], quote)
	token.Kind = QuotedName
	token.Text = strings.ReplaceAll(name, quote+quote, quote)
}

// QuotedNameLength returns the length, with its quotes, of the quoted name that text starts with.
// Inside a name, the closing quote is written twice, and a backslash has no special meaning.
func QuotedNameLength(text string) int {
	closing := text[0]
	if closing == '[' {
		closing = ']'
	}
	for i := 1; i < len(text); i++ {
		if text[i] != closing {
			continue
		}
		if i+1 == len(text) || text[i+1] != closing {
			return i + 1
		}
		i++
	}
	return len(text)
}

// stringLength returns the length, with its quotes, of the string literal that comes next.
func (l *Lexer) stringLength() int {
	text, quote := l.rest, l.rest[0]
	hasEscapes := !l.dialect.HasMode(ModeNoBackslashEscapes)
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == '\\' && hasEscapes:
			i++
		case text[i] == quote && i+1 < len(text) && text[i+1] == quote:
			i++
		case text[i] == quote:
			return i + 1
		}
	}
	return len(text)
}

// isWordByte reports whether a byte can be part of an unquoted name. Every byte of a non-ASCII character can.
func isWordByte(c byte) bool {
	isLetter := 'a' <= c|0x20 && c|0x20 <= 'z' // the bit 0x20 turns an ASCII letter to lower case
	return isLetter || isDigit(c) || c == '_' || c == '$' || c >= 0x80
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isDigits(text string) bool { return countDigits(text) == len(text) }

// countDigits counts the digits that text starts with.
func countDigits(text string) int {
	count := 0
	for count < len(text) && isDigit(text[count]) {
		count++
	}
	return count
}
