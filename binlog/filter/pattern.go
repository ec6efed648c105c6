package filter

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
)

const (
	maxRegexLength = 64 << 10
	maxRegexDepth  = 100
	// matchTimeout bounds backtracking, which only lookaround and the like need.
	matchTimeout = 2 * time.Second
)

// pattern matches a name or a value: anything, a regex, or else the literal.
type pattern struct {
	any     bool
	regex   regex
	literal string
}

func (p *pattern) match(text []byte) (bool, error) {
	switch {
	case p.any:
		return true, nil
	case p.regex != nil:
		return p.regex(text)
	}
	return string(text) == p.literal, nil
}

// regex searches text.
type regex func(text []byte) (bool, error)

// compileRegex compiles a regular expression in Java's syntax. Go's engine, which
// takes linear time, runs all that it can. A backtracking one runs the rest:
// lookaround, backreferences and atomic groups.
func compileRegex(expr string) (regex, error) {
	if err := checkJavaSyntax(expr); err != nil {
		return nil, err
	}
	linear, err := regexp.Compile(expr)
	if err == nil {
		return func(text []byte) (bool, error) { return linear.Match(text), nil }, nil
	}
	var cause *syntax.Error
	if !errors.As(err, &cause) {
		return nil, err
	}
	refusal := fmt.Errorf("%s: %q", cause.Code, shorten(cause.Expr))
	if cause.Code == syntax.ErrLarge || cause.Code == syntax.ErrInvalidRepeatSize {
		return nil, refusal
	}
	backtracking, err := regexp2.Compile(expr, regexp2.RE2)
	if err != nil {
		return nil, refusal
	}
	backtracking.MatchTimeout = matchTimeout
	return func(text []byte) (bool, error) {
		ok, err := backtracking.MatchString(string(text))
		if err != nil { // it would quote the row's value
			return false, fmt.Errorf("the regex %q backtracks too much; simplify it", shorten(expr))
		}
		return ok, nil
	}, nil
}

// compileWholeRegex is compileRegex for a match of the whole text.
func compileWholeRegex(expr string) (regex, error) {
	if _, err := compileRegex(expr); err != nil {
		return nil, err
	}
	return compileRegex(`\A(?:` + expr + `)\z`)
}

// checkJavaSyntax refuses what Java reads one way and our engines another.
func checkJavaSyntax(expr string) error {
	if len(expr) > maxRegexLength {
		return fmt.Errorf("a regex may have at most %d bytes", maxRegexLength)
	}
	inClass, depth := false, 0
	for i := 0; i < len(expr); i++ {
		switch rest := expr[i:]; {
		case strings.HasPrefix(rest, `\Q`):
			quoted, _, _ := strings.Cut(rest, `\E`)
			i += len(quoted) + 1
		case rest[0] == '\\':
			if i++; len(rest) > 1 && strings.IndexByte("hHvVRXN", rest[1]) >= 0 {
				return fmt.Errorf("the escape %s is not supported; list the characters in a class", rest[:2])
			}
		case inClass && (rest[0] == '[' || strings.HasPrefix(rest, "&&")):
			return errors.New("unions and intersections of classes, as in [a[b]] and [a&&b], are not supported; write one plain class")
		case inClass || rest[0] == '[':
			inClass = rest[0] != ']'
		case strings.HasPrefix(rest, "(?U"):
			return errors.New(`the flag (?U) is not supported; use classes such as \p{L}`)
		case rest[0] == '(':
			if depth++; depth > maxRegexDepth {
				return fmt.Errorf("a regex may nest at most %d groups", maxRegexDepth)
			}
		case rest[0] == ')':
			depth--
		}
	}
	return nil
}

// shorten keeps the start of a text that an error quotes.
func shorten(text string) string {
	const keep = 40
	if len(text) <= keep {
		return text
	}
	return strings.ToValidUTF8(text[:keep], "") + "…"
}
