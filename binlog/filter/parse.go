package filter

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const maxFilterLength = 1 << 20

// Parse parses Maxwell's filter language. An empty text includes all.
//
//	filter  = { rule [","] }
//	rule    = ("include" | "exclude" | "blacklist") ":" pattern "." pattern [ "." word "=" pattern ]
//	pattern = "*" | word | `quoted` | 'quoted' | "quoted" | /regex/
func Parse(text string) (*Filter, error) {
	if len(text) > maxFilterLength {
		return nil, fmt.Errorf("filter: longer than %d bytes", maxFilterLength)
	}
	f := &Filter{text: strings.TrimSpace(text)}
	p := filterParser{text: text}
	for p.skipSpace(); p.pos < len(text); p.skipSpace() {
		start := p.pos
		r, err := p.rule()
		if err != nil {
			return nil, err
		}
		r.text = strings.TrimSpace(text[start:p.pos])
		f.rules = append(f.rules, r)
		p.accept(',')
	}
	return f, nil
}

type filterParser struct {
	text string
	pos  int
}

var actions = map[string]action{"include": include, "exclude": exclude, "blacklist": blacklist}

func (p *filterParser) rule() (r rule, err error) {
	start := p.pos
	keyword := p.word()
	var known bool
	if r.action, known = actions[strings.ToLower(keyword)]; !known {
		return r, p.errorAt(start, "expected include, exclude or blacklist; each rule has its own, and a name with other signs than _ and - needs quotes")
	}
	if !p.accept(':') {
		return r, p.errorAt(p.pos, "expected ':' after "+keyword)
	}
	if r.database, err = p.pattern("a database"); err != nil {
		return r, err
	}
	if !p.accept('.') {
		return r, p.errorAt(p.pos, "expected '.' and a table after the database, as in shop.*")
	}
	if r.table, err = p.pattern("a table"); err != nil || !p.accept('.') {
		return r, err
	}
	if r.column = p.word(); r.column == "" {
		return r, p.errorAt(p.pos, "expected a column name, without quotes")
	}
	if !p.accept('=') {
		return r, p.errorAt(p.pos, "expected '=' and a value after the column")
	}
	r.value, err = p.pattern("a value")
	return r, err
}

func (p *filterParser) pattern(what string) (pattern, error) {
	const starAlone = "* stands only alone; for part of a name use a regex, as in /^log/"
	p.skipSpace()
	start := p.pos
	switch c := p.peek(); c {
	case '*':
		if p.pos++; isWordRune(p.peek()) {
			return pattern{}, p.errorAt(start, starAlone)
		}
		return pattern{any: true}, nil
	case '`', '\'', '"':
		text, err := p.delimited(byte(c))
		return pattern{literal: unescape(text)}, err
	case '/':
		expr, err := p.delimited('/')
		if err != nil || expr == "" {
			return pattern{any: true}, err
		}
		re, err := compileRegex(expr)
		if err != nil {
			return pattern{}, p.errorAt(start, err.Error())
		}
		return pattern{regex: re}, nil
	}
	word := p.word()
	if word == "" {
		return pattern{}, p.errorAt(start, "expected "+what+": a word, *, quoted text or a /regex/")
	}
	if p.peek() == '*' {
		return pattern{}, p.errorAt(start, starAlone)
	}
	return pattern{literal: word}, nil
}

// delimited reads up to the closing delimiter and keeps backslash escapes.
func (p *filterParser) delimited(delimiter byte) (string, error) {
	start := p.pos
	for i := start + 1; i < len(p.text); i++ {
		switch p.text[i] {
		case '\\':
			i++
		case delimiter:
			p.pos = i + 1
			return p.text[start+1 : i], nil
		}
	}
	return "", p.errorAt(start, fmt.Sprintf("the closing %c is missing", delimiter))
}

// unescape reads a backslash as "take the next character as it is".
func unescape(text string) string {
	var b strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		b.WriteByte(text[i])
	}
	return b.String()
}

// word reads a bare word, or returns "".
func (p *filterParser) word() string {
	p.skipSpace()
	rest := p.text[p.pos:]
	if strings.HasPrefix(rest, "-") {
		return ""
	}
	word := rest[:len(rest)-len(strings.TrimLeftFunc(rest, isWordRune))]
	p.pos += len(word)
	return word
}

func isWordRune(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '-' || r >= utf8.RuneSelf && !unicode.IsSpace(r)
}

func (p *filterParser) accept(c rune) bool {
	if p.skipSpace(); p.peek() != c {
		return false
	}
	p.pos++
	return true
}

// peek returns the next character, or 0 at the end.
func (p *filterParser) peek() rune {
	if p.pos == len(p.text) {
		return 0
	}
	r, _ := utf8.DecodeRuneInString(p.text[p.pos:])
	return r
}

func (p *filterParser) skipSpace() {
	p.pos = len(p.text) - len(strings.TrimLeftFunc(p.text[p.pos:], unicode.IsSpace))
}

func (p *filterParser) errorAt(pos int, problem string) error {
	if pos == len(p.text) {
		return fmt.Errorf("filter: at the end: %s", problem)
	}
	return fmt.Errorf("filter: at character %d (%q): %s", utf8.RuneCountInString(p.text[:pos])+1, shorten(p.text[pos:]), problem)
}
