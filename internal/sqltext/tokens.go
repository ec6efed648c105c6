package sqltext

import (
	"slices"
	"strings"
)

// Tokens is a statement, or the part of one that is still to be read. The methods with a pointer receiver consume
// tokens from its front.
//
// Several methods take a phrase, which is keywords or symbols with one space between them, such as "IF NOT EXISTS".
type Tokens []Token

// Tokenize returns all of a statement's tokens, without the semicolons at its end.
func Tokenize(sql string, dialect Dialect) Tokens {
	var tokens Tokens
	lexer := NewLexer(sql, dialect)
	for {
		token, ok := lexer.Next()
		if !ok {
			break
		}
		tokens = append(tokens, token)
	}
	for tokens.At(len(tokens) - 1).Is(";") {
		tokens = tokens[:len(tokens)-1]
	}
	return tokens
}

// Fragment tokenizes SQL that needs no particular dialect, such as a constant in our own code.
func Fragment(sql string) Tokens { return Tokenize(sql, Dialect{}) }

// String returns the tokens as SQL, with quoted names in backquotes.
func (ts Tokens) String() string {
	var sql strings.Builder
	for i, token := range ts {
		// In a list that has been edited, a joined token may have a new neighbour, with which it must not merge.
		staysJoined := token.Joined && token.Kind != ts.At(i-1).Kind && token.Kind != QuotedName
		if i > 0 && !staysJoined {
			sql.WriteByte(' ')
		}
		if token.Kind == QuotedName {
			sql.WriteString(QuoteName(token.Text))
		} else {
			sql.WriteString(token.Text)
		}
	}
	return sql.String()
}

// At returns the token at an index, or the zero Token if the index is out of range.
func (ts Tokens) At(i int) Token {
	if i < 0 || i >= len(ts) {
		return Token{}
	}
	return ts[i]
}

// StartsWith reports whether the tokens start with any of the phrases.
func (ts Tokens) StartsWith(phrases ...string) bool { return ts.Accept(phrases...) }

// Accept consumes the first of the phrases that the tokens start with, and reports whether there was one.
func (ts *Tokens) Accept(phrases ...string) bool {
	for _, phrase := range phrases {
		if length := ts.matchLength(phrase); length > 0 {
			*ts = (*ts)[length:]
			return true
		}
	}
	return false
}

// matchLength returns the number of tokens in a phrase if the tokens start with it, and otherwise 0.
func (ts Tokens) matchLength(phrase string) int {
	length := 0
	for keyword := range strings.SplitSeq(phrase, " ") {
		if !ts.At(length).Is(keyword) {
			return 0
		}
		length++
	}
	return length
}

// Take consumes and returns the first token. If that is "(", it takes everything through the matching ")".
func (ts *Tokens) Take() Tokens {
	depth := 0
	for i, token := range *ts {
		if token.Is("(") {
			depth++
		} else if token.Is(")") {
			depth--
		}
		if depth <= 0 || i == len(*ts)-1 {
			taken := slices.Clip((*ts)[:i+1])
			*ts = (*ts)[i+1:]
			return taken
		}
	}
	return nil
}

// TakeName consumes a name that may be qualified, as in database.table.column. It returns the last part, quoted.
func (ts *Tokens) TakeName() Token {
	ts.Accept(".")
	name := ts.Take().At(0)
	for ts.Accept(".") {
		name = ts.Take().At(0)
	}
	return name.Quoted()
}

// Inside returns what is between the parentheses of a group that [Tokens.Take] returned.
func (ts Tokens) Inside() Tokens {
	if len(ts) < 2 {
		return nil
	}
	return ts[1 : len(ts)-1]
}

// Parenthesized returns the tokens between parentheses.
func (ts Tokens) Parenthesized() Tokens { return slices.Concat(Fragment("("), ts, Fragment(")")) }

// Cut splits the tokens at the first occurrence of a phrase outside parentheses.
// The second result starts with the phrase, and is nil if the phrase does not occur.
func (ts Tokens) Cut(phrase string) (before, from Tokens) {
	from = ts
	for len(from) > 0 {
		if from.StartsWith(phrase) {
			return slices.Clip(ts[:len(ts)-len(from)]), from
		}
		from.Take()
	}
	return ts, nil
}

// Contains reports whether a phrase occurs outside parentheses.
func (ts Tokens) Contains(phrase string) bool {
	_, from := ts.Cut(phrase)
	return from != nil
}

// Items splits a list at the commas outside parentheses.
func (ts Tokens) Items() []Tokens {
	var items []Tokens
	for len(ts) > 0 {
		var item Tokens
		item, ts = ts.Cut(",")
		items = append(items, item)
		ts.Accept(",")
	}
	return items
}

// MapItems returns a list in which each item is replaced with its rewritten form. Items that become empty are left out.
func (ts Tokens) MapItems(rewrite func(item Tokens) Tokens) Tokens {
	var list Tokens
	for _, item := range ts.Items() {
		rewritten := rewrite(item)
		if len(rewritten) > 0 && len(list) > 0 {
			list = append(list, Token{Kind: Symbol, Text: ","})
		}
		list = append(list, rewritten...)
	}
	return list
}
