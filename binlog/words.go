package binlog

import (
	"slices"
	"strings"

	"heaviside/internal/sqltext"
)

// word is a keyword, a name or one character of punctuation.
type word struct {
	text string
	// nameOnly marks a word that can only be a name, because it is in quotes or has a dot or an @ beside it.
	nameOnly bool
	// symbol marks punctuation.
	symbol bool
}

// words is a statement without its comments and string literals, or the part of one that is still to be read.
// It is enough to find the tables that a statement uses, whatever syntax the rest has, and it holds none of the
// strings that a user wrote to a table.
//
// Its methods never change it. Each returns a part of it, which is empty when the method runs off the end.
type words []word

// splitWords returns the words of a statement under an sql_mode.
//
// It does not know which server logged the statement, and reads it as MariaDB would. That differs from MySQL's
// reading only in that the contents of a /*M! comment */ count.
func splitWords(sql string, mode uint64) words {
	var all words
	lexer := sqltext.NewLexer(sql, sqltext.Dialect{Mode: mode, MariaDB: true})
	for {
		token, ok := lexer.Next()
		if !ok {
			return all
		}
		all = appendWord(all, token)
	}
}

// wordsOf returns the words of a part of a statement that has already been split into tokens.
func wordsOf(tokens sqltext.Tokens) words {
	var all words
	for _, token := range tokens {
		all = appendWord(all, token)
	}
	return all
}

// appendWord appends the word for a token, unless the token is a string literal.
func appendWord(all words, token sqltext.Token) words {
	if token.Kind != sqltext.String {
		nameOnly := token.Kind == sqltext.QuotedName || token.Qualified
		return append(all, word{text: token.Text, nameOnly: nameOnly, symbol: token.Kind == sqltext.Symbol})
	}
	if token.Qualified {
		// The string in @'name' is a name. An empty word stands for it, so that the @ does not seem to precede the next word.
		return append(all, word{nameOnly: true})
	}
	return all
}

// is reports whether the first word is one of the keywords or symbols.
func (w words) is(keywords ...string) bool {
	if len(w) == 0 || w[0].nameOnly {
		return false
	}
	for _, keyword := range keywords {
		if strings.EqualFold(w[0].text, keyword) {
			return true
		}
	}
	return false
}

// isName reports whether the first word is a name or a keyword.
func (w words) isName() bool { return len(w) > 0 && !w[0].symbol }

// mentions reports whether any word is the given name, in any letter case.
func (w words) mentions(name string) bool {
	return slices.ContainsFunc(w, func(other word) bool { return strings.EqualFold(other.text, name) })
}

// after returns what follows the first n words.
func (w words) after(n int) words { return w[min(n, len(w)):] }

// skip returns what follows the leading words that are among the keywords.
func (w words) skip(keywords ...string) words {
	for w.is(keywords...) {
		w = w[1:]
	}
	return w
}

// from returns the words from the first occurrence of any of the keywords on.
func (w words) from(keywords ...string) words {
	for len(w) > 0 && !w.is(keywords...) {
		w = w[1:]
	}
	return w
}

// before returns the words before the first occurrence of any of the keywords, or all of them.
func (w words) before(keywords ...string) words { return w[:len(w)-len(w.from(keywords...))] }

// fromTopLevel is like from, but does not look inside parentheses.
func (w words) fromTopLevel(keyword string) words {
	for {
		w = w.from(keyword, "(")
		if !w.is("(") {
			return w
		}
		_, w = w.parentheses()
	}
}

// parentheses returns what is inside the parentheses that come next, and what follows them.
// If no parenthesis comes next, rest is all of the words.
func (w words) parentheses() (inside, rest words) {
	if !w.is("(") {
		return nil, w
	}
	depth := 0
	for i := range w {
		switch here := w[i:]; {
		case here.is("("):
			depth++
		case here.is(")") && depth == 1:
			return w[1:i], w[i+1:]
		case here.is(")"):
			depth--
		}
	}
	return w[1:], nil
}

// clauses splits the words at the commas outside parentheses. It returns at least one clause, which may be empty.
func (w words) clauses() []words {
	var all []words
	depth, start := 0, 0
	for i := range w {
		switch here := w[i:]; {
		case here.is("("):
			depth++
		case here.is(")"):
			depth--
		case here.is(",") && depth == 0:
			all = append(all, w[start:i])
			start = i + 1
		}
	}
	return append(all, w[start:])
}

// table reads table, .table or database.table, and returns what follows. The first two are in the given database.
// If no name comes next, it returns the zero name and skips one word.
func (w words) table(database string) (name TableName, rest words) {
	switch {
	case w.is(".") && w[1:].isName():
		return TableName{database, w[1].text}, w[2:]
	case !w.isName():
		return TableName{}, w.after(1)
	case w[1:].is(".") && w[2:].isName():
		return TableName{w[0].text, w[2].text}, w[3:]
	default:
		return TableName{database, w[0].text}, w[1:]
	}
}
