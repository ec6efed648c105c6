package sqltext

import "strings"

// Kind is the lexical class of a [Token]. The zero Kind stands for no token.
type Kind uint8

// The kinds of token.
const (
	// Word is a keyword, an unquoted name or a run of digits.
	Word Kind = iota + 1
	// QuotedName is a name in quotes.
	QuotedName
	// String is a string literal.
	String
	// Symbol is one character of punctuation.
	Symbol
)

// Token is one lexical unit of a statement. The zero Token matches nothing.
type Token struct {
	// Text is the token as it was written, except that a QuotedName has lost its quotes.
	// A String keeps its quotes and escapes. Text may share memory with the whole statement.
	Text string
	Kind Kind
	// Joined says that no space or comment separates the token from the one before, as in x'ff' and 1.5.
	Joined bool
	// Qualified says that the token is part of a dotted name or follows an @. There a server takes even
	// a reserved word for a name, as in shop.select.
	Qualified bool
}

// IsName reports whether the token can be a name. A keyword counts, since most keywords are not reserved.
func (t Token) IsName() bool { return t.Kind == Word || t.Kind == QuotedName }

// Is reports whether the token is one of the given keywords or symbols, in any letter case.
func (t Token) Is(choices ...string) bool {
	isKeyword := t.Kind == Word && !t.Qualified
	if !isKeyword && t.Kind != Symbol {
		return false
	}
	for _, choice := range choices {
		if strings.EqualFold(t.Text, choice) {
			return true
		}
	}
	return false
}

// Quoted turns a Word into a QuotedName, and returns any other token unchanged.
func (t Token) Quoted() Token {
	if t.Kind == Word {
		t.Kind = QuotedName
	}
	return t
}
