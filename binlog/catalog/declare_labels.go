package catalog

import (
	"strings"

	"heaviside/internal/sqltext"
)

// unusualLiterals returns [schema.Declaration.Literals], given what is between a type's parentheses.
func unusualLiterals(typeName string, list sqltext.Tokens) []string {
	if typeName != "ENUM" && typeName != "SET" {
		return nil
	}
	var literals []string
	allArePlain := true
	for _, item := range list.Items() {
		literal := string([]rune(item.String()))
		literals = append(literals, literal)
		isPlain := len(item) == 1 && literal[0] == '\'' && !strings.HasSuffix(literal, " '") && !strings.ContainsAny(literal, "\\\n\r\x00")
		allArePlain = allArePlain && isPlain
	}
	if allArePlain {
		return nil
	}
	return literals
}
