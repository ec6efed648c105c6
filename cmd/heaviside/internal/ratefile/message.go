package ratefile

// Errors and notes quote the file, which may be a server's reply that repeats a key from the URL. The importer
// hides such a key, but can find only a whole one. So a precision, as in %.40q, cuts text only between words.

import (
	"fmt"
	"strings"

	"heaviside/internal/rate"
)

// wordBreaks are characters that keys do not have.
const wordBreaks = " \t\n\",;<>"

// words is text that a precision shortens by whole words.
type words string

func (w words) Format(state fmt.State, verb rune) {
	text := string(w)
	if limit, ok := state.Precision(); ok && fmt.Sprintf("%.*s", limit, text) != text {
		text = text[:strings.LastIndexAny(fmt.Sprintf("%.*s", limit, text), wordBreaks)+1] + "…"
	}
	fmt.Fprintf(state, "%"+string(verb), text)
}

// keepWordsWhole changes the strings among args to [words].
func keepWordsWhole(args []any) {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = words(text)
		}
	}
}

func sprintf(format string, args ...any) string {
	keepWordsWhole(args)
	return fmt.Sprintf(format, args...)
}

func errorf(format string, args ...any) error {
	keepWordsWhole(args)
	return fmt.Errorf(format, args...)
}

func lineErrorf(line int, format string, args ...any) error {
	return fmt.Errorf("line %d: %w", line, errorf(format, args...))
}

// parseSymbol is [rate.ParseSymbol], whose own error would cut a long text within a word.
func parseSymbol(text string) (rate.Symbol, error) {
	if len(text) > 40 {
		return "", errorf("the symbol %.40q is too long", text)
	}
	return rate.ParseSymbol(text)
}
