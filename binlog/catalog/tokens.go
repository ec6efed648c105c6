package catalog

import (
	"slices"
	"strings"
)

// tokens is a statement, or what is left of one.
type tokens []token

// sqlOf tokenizes SQL that this package wrote.
func sqlOf(sql string) tokens { return tokenize(sql, dialect{}) }

func quoteName(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// String puts the tokens together again.
func (ts tokens) String() string {
	var b strings.Builder
	for i, t := range ts {
		// Rewriting can bring two tokens together that must not fuse.
		if i > 0 && (!t.joined || t.kind == ts[i-1].kind || t.kind == quotedName) {
			b.WriteByte(' ')
		}
		if t.kind == quotedName {
			b.WriteString(quoteName(t.value))
		} else {
			b.WriteString(t.value)
		}
	}
	return b.String()
}

// at returns the token at i, or one that matches nothing.
func (ts tokens) at(i int) token {
	if i < 0 || i >= len(ts) {
		return token{}
	}
	return ts[i]
}

// startsWith reports whether the tokens open with the phrase, whose keywords
// are parted by spaces.
func (ts tokens) startsWith(phrase string) bool { return ts.accept(phrase) }

// accept removes the first of the phrases that the tokens open with.
func (ts *tokens) accept(phrases ...string) bool {
	for _, phrase := range phrases {
		n := 0
		for keyword := range strings.SplitSeq(phrase, " ") {
			if !ts.at(n).is(keyword) {
				n = -1
				break
			}
			n++
		}
		if n > 0 {
			*ts = (*ts)[n:]
			return true
		}
	}
	return false
}

// take removes and returns the first token, or the whole group if that token is "(".
func (ts *tokens) take() tokens {
	depth := 0
	for i, t := range *ts {
		if t.is("(") {
			depth++
		} else if t.is(")") {
			depth--
		}
		if depth <= 0 || i == len(*ts)-1 {
			head := (*ts)[: i+1 : i+1]
			*ts = (*ts)[i+1:]
			return head
		}
	}
	return nil
}

// takeName removes a name, which may have a table's and a database's before it, and returns its last part in quotes.
func (ts *tokens) takeName() token {
	ts.accept(".")
	name := ts.take().at(0)
	for ts.accept(".") {
		name = ts.take().at(0)
	}
	return name.quoted()
}

// skipAssignment removes name = value, which is how MariaDB's engines add options of their own.
func (ts *tokens) skipAssignment() bool {
	if !ts.at(0).isName() || !ts.at(1).is("=") {
		return false
	}
	*ts = (*ts)[2:]
	ts.take()
	return true
}

// inside returns what is between the parentheses of a group.
func (ts tokens) inside() tokens {
	if len(ts) < 2 {
		return nil
	}
	return ts[1 : len(ts)-1]
}

// cut parts the tokens before the first phrase that is outside parentheses and
// is not the end of a dotted name.
func (ts tokens) cut(phrase string) (before, from tokens) {
	for from = ts; len(from) > 0; from.take() {
		n := len(ts) - len(from)
		if from.startsWith(phrase) && (phrase == "," || !ts.at(n-1).is(".")) {
			return ts[:n:n], from
		}
	}
	return ts, nil
}

func (ts tokens) has(phrase string) bool {
	_, from := ts.cut(phrase)
	return from != nil
}

// list splits at the commas outside parentheses.
func (ts tokens) list() []tokens {
	var items []tokens
	for len(ts) > 0 {
		var item tokens
		item, ts = ts.cut(",")
		items = append(items, item)
		ts.take()
	}
	return items
}

// rewriteList applies f to each item of a list, and leaves out those that f empties.
func rewriteList(list tokens, f func(tokens) tokens) tokens {
	var out tokens
	for _, item := range list.list() {
		if item = f(item); len(item) > 0 && len(out) > 0 {
			out = append(out, token{kind: symbol, value: ","})
		}
		out = append(out, item...)
	}
	return out
}

func parenthesize(ts tokens) tokens { return slices.Concat(sqlOf("("), ts, sqlOf(")")) }
