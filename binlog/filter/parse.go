package filter

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"heaviside/internal/javaregex"
)

const maxFilterLength = 1 << 20

// Parse parses Maxwell's filter language. An empty text gives a filter that includes every row.
//
//	filter  = { rule [","] }
//	rule    = ("include" | "exclude" | "blacklist") ":" pattern "." pattern [ "." word "=" pattern ]
//	        | property ":" "quoted"
//	pattern = "*" | word | `quoted` | 'quoted' | "quoted" | /regex/
//
// A property is one of [ListProperties], and comes with the value that it would have in a Debezium connector.
func Parse(text string) (*Filter, error) {
	if len(text) > maxFilterLength {
		return nil, fmt.Errorf("filter: longer than %d bytes", maxFilterLength)
	}
	filter := &Filter{text: strings.TrimSpace(text)}
	p := parser{text: text}
	for {
		p.skipSpace()
		if p.offset == len(text) {
			return filter, nil
		}
		start := p.offset
		parsed, err := p.readRule()
		if err != nil {
			return nil, fmt.Errorf("filter: %w", err)
		}
		parsed.text = strings.TrimSpace(text[start:p.offset])
		filter.rules = append(filter.rules, parsed)
		p.accept(',')
	}
}

// parser reads a filter, or another list of patterns, from left to right. Its errors do not say which option they are about.
type parser struct {
	text string
	// offset is where the unread part of the text starts.
	offset int
}

var actions = map[string]action{"include": include, "exclude": exclude, "blacklist": blacklist}

func (p *parser) readRule() (rule, error) {
	for _, property := range ListProperties {
		if strings.HasPrefix(p.text[p.offset:], property) {
			return p.readListRule(property)
		}
	}
	ruleAction, err := p.readAction()
	if err != nil {
		return rule{}, err
	}
	database, err := p.readPattern("a database")
	if err != nil {
		return rule{}, err
	}
	if !p.accept('.') {
		return rule{}, p.errorAt(p.offset, "expected '.' and a table after the database, as in shop.*")
	}
	table, err := p.readPattern("a table")
	if err != nil {
		return rule{}, err
	}
	parsed := rule{action: ruleAction, database: database, table: table}
	if !p.accept('.') {
		return parsed, nil
	}

	parsed.column = p.readWord()
	if parsed.column == "" {
		return rule{}, p.errorAt(p.offset, "expected a column name, without quotes")
	}
	if !p.accept('=') {
		return rule{}, p.errorAt(p.offset, "expected '=' and a value after the column")
	}
	parsed.value, err = p.readPattern("a value")
	return parsed, err
}

// readAction reads the keyword and the colon that start a rule.
func (p *parser) readAction() (action, error) {
	start := p.offset
	keyword := p.readWord()
	ruleAction, known := actions[strings.ToLower(keyword)]
	if !known {
		return 0, p.errorAt(start,
			"expected include, exclude or blacklist; each rule has its own, and a name with other signs than _ and - needs quotes")
	}
	if !p.accept(':') {
		return 0, p.errorAt(p.offset, "expected ':' after "+keyword)
	}
	return ruleAction, nil
}

// readPattern reads a pattern. For the error message, expected says what the pattern stands for.
func (p *parser) readPattern(expected string) (pattern, error) {
	const misplacedStar = "* stands only alone; for part of a name use a regex, as in /^log/"
	p.skipSpace()
	start := p.offset
	switch first := p.peek(); first {
	case '*':
		p.offset++
		if isWordRune(p.peek()) {
			return pattern{}, p.errorAt(start, misplacedStar)
		}
		return pattern{isWildcard: true}, nil
	case '`', '\'', '"':
		text, err := p.readDelimited(byte(first))
		return pattern{literal: unescape(text)}, err
	case '/':
		return p.readRegex()
	}
	word := p.readWord()
	if word == "" {
		return pattern{}, p.errorAt(start, "expected "+expected+": a word, *, quoted text or a /regex/")
	}
	if p.peek() == '*' {
		return pattern{}, p.errorAt(start, misplacedStar)
	}
	return pattern{literal: word}, nil
}

// readRegex reads a /regex/. An empty one is the same as *.
func (p *parser) readRegex() (pattern, error) {
	start := p.offset
	expr, err := p.readDelimited('/')
	if err != nil {
		return pattern{}, err
	}
	if expr == "" {
		return pattern{isWildcard: true}, nil
	}
	compiled, err := javaregex.Compile(expr)
	if err != nil {
		return pattern{}, p.errorAt(start, err.Error())
	}
	return pattern{regex: compiled}, nil
}

// readDelimited returns the text between two delimiters, with its backslash escapes still in it.
func (p *parser) readDelimited(delimiter byte) (string, error) {
	start := p.offset
	for i := start + 1; i < len(p.text); i++ {
		switch p.text[i] {
		case '\\':
			i++
		case delimiter:
			p.offset = i + 1
			return p.text[start+1 : i], nil
		}
	}
	return "", p.errorAt(start, fmt.Sprintf("the closing %c is missing", delimiter))
}

// unescape removes each escaping backslash, and keeps the character after it as it is.
func unescape(text string) string {
	var result strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		result.WriteByte(text[i])
	}
	return result.String()
}

// readWord reads an unquoted word, or returns "". A word may contain a dash, but not start with one.
func (p *parser) readWord() string {
	p.skipSpace()
	rest := p.text[p.offset:]
	if strings.HasPrefix(rest, "-") {
		return ""
	}
	word := rest[:len(rest)-len(strings.TrimLeftFunc(rest, isWordRune))]
	p.offset += len(word)
	return word
}

func isWordRune(r rune) bool {
	if r >= utf8.RuneSelf {
		return !unicode.IsSpace(r)
	}
	return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '-'
}

// accept consumes an ASCII symbol if it comes next, and reports whether it did.
func (p *parser) accept(symbol rune) bool {
	p.skipSpace()
	if p.peek() != symbol {
		return false
	}
	p.offset++
	return true
}

// peek returns the next character, or 0 at the end.
func (p *parser) peek() rune {
	if p.offset == len(p.text) {
		return 0
	}
	r, _ := utf8.DecodeRuneInString(p.text[p.offset:])
	return r
}

func (p *parser) skipSpace() {
	p.offset = len(p.text) - len(strings.TrimLeftFunc(p.text[p.offset:], unicode.IsSpace))
}

func (p *parser) errorAt(offset int, problem string) error {
	if offset == len(p.text) {
		return fmt.Errorf("at the end: %s", problem)
	}
	character := utf8.RuneCountInString(p.text[:offset]) + 1
	return fmt.Errorf("at character %d (%q): %s", character, shorten(p.text[offset:]), problem)
}

// shorten truncates a text so that an error can quote it.
func shorten(text string) string {
	const maxBytes = 40
	if len(text) <= maxBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxBytes], "") + "…"
}
