package threat

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// maxRepeats is how often a pattern in braces can match.
const maxRepeats = 6

var lexeme = regexp.MustCompile(`[A-Z_]+|[a-z0-9/]+|\S`)

// A parser reads the notation that the top of rules.txt describes.
type parser struct {
	// defined has the pattern of each name.
	defined map[string]pattern
	// sets has every word set that is a part of a larger pattern.
	sets map[*wordSet]bool
	// rest has the lexemes that are still to be read.
	rest []string
	// err is the first error. The parser goes on after it, but its results are not used.
	err error
}

func parseGrammar(file string) (*grammar, error) {
	p := parser{defined: map[string]pattern{"_": &wordSet{words: []string{anyWord}}}, sets: map[*wordSet]bool{}}
	var rules []pattern
	file = regexp.MustCompile(`#.*`).ReplaceAllString(file, "")
	// A line that starts with a space continues the one before it.
	for definition := range strings.Lines(strings.ReplaceAll(file, "\n ", " ")) {
		if strings.TrimSpace(definition) == "" {
			continue
		}
		name, body, _ := strings.Cut(definition, " = ")
		p.rest = lexeme.FindAllString(body, -1)
		parsed := p.choice("")
		switch {
		case p.err != nil:
			return nil, fmt.Errorf("%.50q: %w", definition, p.err)
		case name == "THREAT":
			rules = append(rules, p.use(parsed))
		case p.defined[name] != nil:
			return nil, fmt.Errorf("%s is defined twice", name)
		default:
			p.define(name, parsed)
		}
	}
	return newGrammar(rules, slices.Collect(maps.Keys(p.sets)), len(p.defined))
}

func (p *parser) define(name string, parsed pattern) {
	// A word set stays bare, so that it can be joined with others.
	if _, isSet := parsed.(*wordSet); !isSet {
		parsed = &named{pattern: parsed, index: len(p.defined), keys: keysOf(parsed)}
	}
	p.defined[name] = parsed
}

// next returns "" at the end of the definition.
func (p *parser) next() string {
	if len(p.rest) == 0 {
		return ""
	}
	first := p.rest[0]
	p.rest = p.rest[1:]
	return first
}

// use notes that a pattern is matched as it is. A word set that is only joined into a larger one needs no index.
func (p *parser) use(used pattern) pattern {
	if set, ok := used.(*wordSet); ok {
		p.sets[set] = true
	}
	return used
}

func (p *parser) fail(format string, args ...any) pattern {
	if p.err == nil {
		p.err = fmt.Errorf(format, args...)
	}
	return sequence{}
}

// choice reads alternatives up to the closing lexeme. It joins those of one word into one set, which is matched in one step.
func (p *parser) choice(closing string) pattern {
	var alternatives choice
	var singleWords []string
	for isLast := false; !isLast; {
		var parts sequence
		next := p.next()
		for ; next != "|" && next != closing && next != ""; next = p.next() {
			parts = append(parts, p.part(next))
		}
		isLast = next != "|"
		if len(parts) == 0 || (isLast && next != closing) {
			return p.fail("a bracket is not closed, or an alternative is empty")
		}
		if len(parts) > 1 {
			for _, part := range parts {
				p.use(part)
			}
			alternatives = append(alternatives, parts)
		} else if set, ok := parts[0].(*wordSet); ok {
			singleWords = append(singleWords, set.words...)
		} else {
			alternatives = append(alternatives, parts[0])
		}
	}
	if singleWords != nil {
		alternatives = append(alternatives, &wordSet{words: singleWords})
	}
	if len(alternatives) == 1 {
		return alternatives[0]
	}
	p.use(alternatives[len(alternatives)-1])
	return alternatives
}

func (p *parser) operand() pattern { return p.use(p.part(p.next())) }

// part reads the part of a sequence that begins with the given lexeme.
func (p *parser) part(first string) pattern {
	switch first {
	case "(":
		return p.choice(")")
	case "[":
		return repeat{pattern: p.use(p.choice("]")), limit: 1}
	case "{":
		return repeat{pattern: p.use(p.choice("}")), limit: maxRepeats}
	case "!":
		return notBefore{p.operand()}
	case "<":
		return notAfter{p.operand()}
	case ">":
		return notBefore{notBefore{p.operand()}}
	case "@":
		if set, ok := p.operand().(*wordSet); ok {
			return topic{set}
		}
		return p.fail("@ takes only single words")
	}
	if defined := p.defined[first]; defined != nil {
		return defined
	}
	if strings.Trim(first, "abcdefghijklmnopqrstuvwxyz0123456789/.,") != "" || first == "" {
		return p.fail("%q is not a word, nor a name that is defined above", first)
	}
	endings := strings.Split(first, "/")
	forms := []string{endings[0]}
	for _, ending := range endings[1:] {
		forms = append(forms, endings[0]+ending)
	}
	return &wordSet{words: forms}
}
