// Package javaregex compiles regular expressions in Java's syntax, which is what the users of Maxwell and Debezium write.
package javaregex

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
	// matchTimeout limits one match by the backtracking engine, which can take exponential time.
	matchTimeout = 2 * time.Second
)

// Regex reports whether a compiled regular expression matches somewhere in the text. It fails only by timing out.
type Regex func(text []byte) (bool, error)

// Compile prefers Go's engine, which takes linear time. It falls back on a backtracking engine
// for what Go's lacks: lookaround, backreferences and atomic groups.
func Compile(expr string) (Regex, error) {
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
	syntaxErr := fmt.Errorf("%s: %.40q", cause.Code, cause.Expr)
	if cause.Code == syntax.ErrLarge || cause.Code == syntax.ErrInvalidRepeatSize {
		return nil, syntaxErr
	}
	backtracking, err := compileBacktracking(expr)
	if err != nil {
		return nil, syntaxErr
	}
	return func(text []byte) (bool, error) {
		ok, err := backtracking.MatchString(string(text))
		if err != nil {
			return false, timeoutError(expr)
		}
		return ok, nil
	}, nil
}

// compileBacktracking numbers the groups from left to right, named or not, as Java does.
func compileBacktracking(expr string) (*regexp2.Regexp, error) {
	compiled, err := regexp2.Compile(expr, regexp2.RE2, regexp2.OptionMaintainCaptureOrder())
	if err != nil {
		return nil, err
	}
	compiled.MatchTimeout = matchTimeout
	return compiled, nil
}

// timeoutError takes the place of the library's error, which quotes the row's value.
func timeoutError(expr string) error {
	return fmt.Errorf("the regex %.40q backtracks too much; simplify it", expr)
}

// CompileWhole is Compile for a match of the whole text.
func CompileWhole(expr string) (Regex, error) {
	if _, err := Compile(expr); err != nil {
		return nil, err
	}
	return Compile(`\A(?:` + expr + `)\z`)
}

// checkJavaSyntax refuses the syntax that would mean one thing to Java and another to the engines used here.
// It also limits the expression's length and nesting.
func checkJavaSyntax(expr string) error {
	if len(expr) > maxRegexLength {
		return fmt.Errorf("a regex may have at most %d bytes", maxRegexLength)
	}
	inClass := false // whether i is inside a character class, such as [a-z]
	depth := 0
	for i := 0; i < len(expr); i++ {
		rest := expr[i:]
		combinesClasses := rest[0] == '[' || strings.HasPrefix(rest, "&&")
		switch {
		case strings.HasPrefix(rest, `\Q`):
			// Everything from \Q to \E is literal text.
			quoted, _, _ := strings.Cut(rest, `\E`)
			i += len(quoted) + 1
		case rest[0] == '\\':
			i++
			if len(rest) > 1 && strings.IndexByte("hHvVRXN", rest[1]) >= 0 {
				return fmt.Errorf("the escape %s is not supported; list the characters in a class", rest[:2])
			}
		case inClass && combinesClasses:
			return errors.New("unions and intersections of classes, as in [a[b]] and [a&&b], are not supported; write one plain class")
		case inClass || rest[0] == '[':
			inClass = rest[0] != ']'
		case strings.HasPrefix(rest, "(?U"):
			return errors.New(`the flag (?U) is not supported; use classes such as \p{L}`)
		case rest[0] == '(':
			depth++
			if depth > maxRegexDepth {
				return fmt.Errorf("a regex may nest at most %d groups", maxRegexDepth)
			}
		case rest[0] == ')':
			depth--
		}
	}
	return nil
}
