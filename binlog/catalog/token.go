package catalog

import (
	"slices"
	"strings"
)

// The sql_mode bits that change how a statement reads.
const (
	modeRealAsFloat        = 1 << 0
	modeANSIQuotes         = 1 << 2
	modeOracle             = 1 << 9
	modeMSSQL              = 1 << 10
	modeMaxDB              = 1 << 12
	modeNoBackslashEscapes = 1 << 20
)

// modesWithoutOptions make the server leave a table's options out of the text that it writes:
// POSTGRESQL, ORACLE, MSSQL, DB2, MAXDB, NO_TABLE_OPTIONS, MYSQL323, MYSQL40 and ANSI.
const modesWithoutOptions = 1<<8 | modeOracle | modeMSSQL | 1<<11 | modeMaxDB | 1<<14 | 1<<16 | 1<<17 | 1<<18

// dialect is what decides the meaning of a statement's text.
type dialect struct {
	mode    uint64
	mariaDB bool
}

type tokenKind uint8

const (
	word tokenKind = iota + 1 // a keyword, a number or a bare name
	quotedName
	text // a string, with its quotes and escapes
	symbol
)

type token struct {
	kind   tokenKind
	value  string
	joined bool // nothing parts it from the token before, as in x'ff' and 1.5
}

func (t token) isName() bool { return t.kind == word || t.kind == quotedName }

// is reports whether t is one of the keywords or symbols.
func (t token) is(choices ...string) bool {
	return (t.kind == word || t.kind == symbol) &&
		slices.ContainsFunc(choices, func(c string) bool { return strings.EqualFold(t.value, c) })
}

// quoted returns a bare name in quotes. The parser reserves words that the
// servers do not.
func (t token) quoted() token {
	if t.kind == word {
		t.kind = quotedName
	}
	return t
}

// tokenize splits a statement and drops its comments. What is inside a version
// comment stays: a server blanks the "!" of one that it did not run before it
// logs the statement.
func tokenize(sql string, d dialect) tokens {
	var all tokens
	joined, inVersionComment := false, false
	for sql != "" {
		n := spaceLength(sql)
		if open := versionCommentLength(sql, d); open > 0 {
			n, inVersionComment = open, true
		} else if inVersionComment && strings.HasPrefix(sql, "*/") {
			n, inVersionComment = 2, false
		}
		if n > 0 {
			sql, joined = sql[n:], false
			continue
		}
		t, n := scanToken(sql, d)
		t.joined = joined
		all, sql, joined = append(all, t), sql[n:], true
	}
	for all.at(len(all) - 1).is(";") {
		all = all[:len(all)-1]
	}
	return all
}

// spaceLength measures the blank or the comment that sql starts with.
func spaceLength(sql string) int {
	through := func(from int, end string) int {
		if i := strings.Index(sql[from:], end); i >= 0 {
			return from + i + len(end)
		}
		return len(sql)
	}
	switch {
	case sql[0] <= ' ':
		return 1
	case sql[0] == '#', strings.HasPrefix(sql, "--") && (len(sql) == 2 || sql[2] <= ' '):
		return through(1, "\n")
	case strings.HasPrefix(sql, "/*"):
		return through(2, "*/")
	}
	return 0
}

// versionCommentLength measures an opening such as /*!50100.
func versionCommentLength(sql string, d dialect) int {
	rest, ok := strings.CutPrefix(sql, "/*!")
	if !ok && d.mariaDB {
		rest, ok = strings.CutPrefix(sql, "/*M!")
	}
	if !ok {
		return 0
	}
	digits := len(rest) - len(strings.TrimLeft(rest, "0123456789"))
	if digits < 5 {
		digits = 0
	}
	return len(sql) - len(rest) + min(digits, 6)
}

func scanToken(sql string, d dialect) (token, int) {
	c := sql[0]
	switch {
	case c == '`', c == '"' && d.mode&modeANSIQuotes != 0, c == '[' && d.mariaDB && d.mode&modeMSSQL != 0:
		if c == '[' {
			c = ']'
		}
		n, quote := quotedLength(sql, c, false), string(c)
		name := strings.ReplaceAll(strings.TrimSuffix(sql[1:n], quote), quote+quote, quote)
		return token{kind: quotedName, value: name}, n
	case c == '\'', c == '"':
		n := quotedLength(sql, c, d.mode&modeNoBackslashEscapes == 0)
		return token{kind: text, value: sql[:n]}, n
	case !inWord(c):
		return token{kind: symbol, value: sql[:1]}, 1
	}
	n := 1
	for n < len(sql) && inWord(sql[n]) {
		n++
	}
	return token{kind: word, value: sql[:n]}, n
}

func inWord(c byte) bool {
	return c >= 0x80 || c == '_' || c == '$' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

func quotedLength(sql string, quote byte, backslashes bool) int {
	for i := 1; i < len(sql); i++ {
		switch {
		case sql[i] == '\\' && backslashes, sql[i] == quote && i+1 < len(sql) && sql[i+1] == quote:
			i++
		case sql[i] == quote:
			return i + 1
		}
	}
	return len(sql)
}
