package rate

import (
	"fmt"
	"strings"
)

// Symbol names a currency, such as "EUR". It is 2 to 12 upper-case ASCII letters or digits.
type Symbol string

const symbolCharacters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

// ParseSymbol validates a symbol in any letter case, and returns it in upper case.
func ParseSymbol(text string) (Symbol, error) {
	for _, c := range text {
		if !strings.ContainsRune(symbolCharacters, c) {
			return "", fmt.Errorf("the symbol %.40q has %q, but may hold only the letters A to Z and digits", text, c)
		}
	}
	if len(text) < 2 || len(text) > 12 {
		return "", fmt.Errorf("the symbol %.40q must be 2 to 12 letters or digits long, not %d", text, len(text))
	}
	return Symbol(strings.ToUpper(text)), nil
}

// UnmarshalText reads a symbol as [ParseSymbol] does.
func (s *Symbol) UnmarshalText(text []byte) (err error) {
	*s, err = ParseSymbol(string(text))
	return err
}
