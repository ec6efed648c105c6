package binlog

import (
	"slices"
	"strings"
)

// Bits of sql_mode that change how a statement's text is read.
const (
	modeANSIQuotes         = 1 << 2
	modeOracle             = 1 << 9
	modeNoBackslashEscapes = 1 << 20
)

var modeBits = map[string]uint64{"ANSI_QUOTES": modeANSIQuotes, "ORACLE": modeOracle, "NO_BACKSLASH_ESCAPES": modeNoBackslashEscapes}

// word is a keyword, a name or one character of punctuation.
type word struct {
	text string
	// quoted marks a word that can only be a name, by its quotes or by a dot or an @ beside it.
	quoted bool
}

// words is a statement without its comments and string literals. It is enough
// to tell what kind of statement it is and which tables it names, whatever syntax the rest has.
type words []word

func splitWords(sql string, mode uint64) (out words) {
	for sql != "" {
		size := 1
		switch c := sql[0]; {
		case c <= ' ':
		case strings.HasPrefix(sql, "/*!"), strings.HasPrefix(sql, "/*M!"): // the server runs what is inside
			size = len(sql) - len(strings.TrimLeft(sql[strings.IndexByte(sql, '!')+1:], "0123456789"))
		case strings.HasPrefix(sql, "*/"):
			size = 2
		case strings.HasPrefix(sql, "/*"):
			size = 2 + through(sql[2:], "*/")
		case c == '#', strings.HasPrefix(sql, "--") && (len(sql) == 2 || sql[2] <= ' '):
			size = through(sql, "\n")
		case c == '`', c == '"' && mode&modeANSIQuotes != 0:
			size = quotedSize(sql, false)
			name := strings.TrimSuffix(sql[1:size], sql[:1])
			out = append(out, word{strings.ReplaceAll(name, sql[:1]+sql[:1], sql[:1]), true})
		case c == '\'', c == '"':
			size = quotedSize(sql, mode&modeNoBackslashEscapes == 0)
			if out.endsInQualifier() { // as in @'name'
				out = append(out, word{quoted: true})
			}
		default:
			for inName(c) && size < len(sql) && inName(sql[size]) {
				size++
			}
			qualifies := len(sql) > size+1 && sql[size] == '.' && inName(sql[size+1]) && !isNumber(sql[:size])
			out = append(out, word{sql[:size], inName(c) && (qualifies || out.endsInQualifier())})
		}
		sql = sql[size:]
	}
	return out
}

// endsInQualifier reports whether the next word is a name even if it is a reserved word.
func (w words) endsInQualifier() bool {
	last := w[max(len(w)-1, 0):]
	afterNumber := len(w) > 1 && !w[len(w)-2].quoted && isNumber(w[len(w)-2].text) // as in "DEFAULT 1. SELECT"
	return last.is("@") || last.is(".") && !afterNumber
}

func isNumber(text string) bool { return strings.Trim(text, "0123456789") == "" }

func inName(c byte) bool {
	return c == '_' || c == '$' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// through returns the length of s up to and including end, or all of it.
func through(s, end string) int {
	if i := strings.Index(s, end); i >= 0 {
		return i + len(end)
	}
	return len(s)
}

func quotedSize(s string, backslashes bool) int {
	for i := 1; i < len(s); i++ {
		switch {
		case backslashes && s[i] == '\\', s[i] == s[0] && i+1 < len(s) && s[i+1] == s[0]:
			i++
		case s[i] == s[0]:
			return i + 1
		}
	}
	return len(s)
}

// is reports whether the first word is one of the keywords.
func (w words) is(keywords ...string) bool {
	for _, k := range keywords {
		if len(w) > 0 && !w[0].quoted && strings.EqualFold(w[0].text, k) {
			return true
		}
	}
	return false
}

// mentions reports whether any word is the name.
func (w words) mentions(name string) bool {
	return slices.ContainsFunc(w, func(other word) bool { return strings.EqualFold(other.text, name) })
}

// after drops the first n words.
func (w words) after(n int) words { return w[min(n, len(w)):] }

// skip drops leading words that are among the keywords.
func (w words) skip(keywords ...string) words {
	for w.is(keywords...) {
		w = w[1:]
	}
	return w
}

// from drops all before the first of the keywords.
func (w words) from(keywords ...string) words {
	for len(w) > 0 && !w.is(keywords...) {
		w = w[1:]
	}
	return w
}

// before drops all from the first of the keywords on.
func (w words) before(keywords ...string) words { return w[:len(w)-len(w.from(keywords...))] }

// outside is from, but passes over what stands in brackets.
func (w words) outside(keyword string) words {
	for w = w.from(keyword, "("); w.is("("); w = w.from(keyword, "(") {
		_, w = w.brackets()
	}
	return w
}

// brackets returns what stands in the brackets that come next, if any do, and what follows them.
func (w words) brackets() (inside, rest words) {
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

// isName reports whether the first word is a name or a keyword.
func (w words) isName() bool { return len(w) > 0 && (w[0].quoted || inName(w[0].text[0])) }

// table reads a table's name, which is empty if none comes next.
func (w words) table(database string) (TableName, words) {
	switch {
	case w.is(".") && w[1:].isName(): // the default database
		return TableName{database, w[1].text}, w[2:]
	case !w.isName():
		return TableName{}, w.after(1)
	case w[1:].is(".") && w[2:].isName():
		return TableName{w[0].text, w[2].text}, w[3:]
	default:
		return TableName{database, w[0].text}, w[1:]
	}
}

// tables reads every word as a table's name.
func (w words) tables(database string) (names []TableName) {
	for len(w) > 0 {
		var name TableName
		if name, w = w.table(database); name.Table != "" {
			names = append(names, name)
		}
	}
	return names
}

// clauses splits at the commas outside brackets.
func (w words) clauses() (all []words) {
	depth, start := 0, 0
	for i := range w {
		switch rest := w[i:]; {
		case rest.is("("):
			depth++
		case rest.is(")"):
			depth--
		case rest.is(",") && depth == 0:
			all, start = append(all, w[start:i]), i+1
		}
	}
	return append(all, w[start:])
}
