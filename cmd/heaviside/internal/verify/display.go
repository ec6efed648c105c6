package verify

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"heaviside/binlog/row"
	"heaviside/internal/rate"
)

const (
	// maxShownBytes is how much of a value is printed.
	maxShownBytes = 120
	// contextBytes is how much is kept of a long start that two values share.
	contextBytes = 30
)

// plainKey matches the keys that need no quotes: printable ASCII that does not start with a quote, and has only single spaces within it.
var plainKey = regexp.MustCompile(`^[!#-~]( ?[!-~])*$`)

// displayKey quotes any key that is not plain, so that look-alikes and control characters can be seen.
func displayKey(key string) string {
	if plainKey.MatchString(key) {
		return key
	}
	return strconv.QuoteToASCII(key)
}

// displaySymbol quotes any key that is not a valid symbol.
func displaySymbol(key string) string {
	if isValidSymbol(key) {
		return key
	}
	return strconv.QuoteToASCII(key)
}

// isValidSymbol reports whether a key is a symbol as the updater would store it.
func isValidSymbol(key string) bool {
	symbol, err := rate.ParseSymbol(key)
	return err == nil && string(symbol) == key
}

// displayValues returns two different values as text that is safe on a terminal. Of two rows, it keeps only the members that differ.
func displayValues(table, copied []byte) (string, string) {
	var tableRow, copiedRow map[string]json.RawMessage
	areRows := json.Unmarshal(table, &tableRow) == nil && json.Unmarshal(copied, &copiedRow) == nil && tableRow != nil && copiedRow != nil
	if areRows {
		table, copied = otherMembers(tableRow, copiedRow), otherMembers(copiedRow, tableRow)
	}
	table, copied = fromFirstDifference(table, copied)
	return displayValue(table), displayValue(copied)
}

// fromFirstDifference drops the start that two values share, if their difference would otherwise be cut off.
func fromFirstDifference(one, other []byte) ([]byte, []byte) {
	shared := 0
	for shared < min(len(one), len(other)) && one[shared] == other[shared] {
		shared++
	}
	if shared < maxShownBytes-contextBytes {
		return one, other
	}
	from := shared - contextBytes
	for from < shared && !utf8.RuneStart(one[from]) {
		from++
	}
	return slices.Concat([]byte("..."), one[from:]), slices.Concat([]byte("..."), other[from:])
}

// otherMembers returns an object with those members of one row that the other does not have with the same value.
func otherMembers(one, other map[string]json.RawMessage) []byte {
	var members []string
	for _, name := range slices.Sorted(maps.Keys(one)) {
		if hashMember(one[name]) != hashMember(other[name]) {
			members = append(members, string(row.AppendString(nil, name))+":"+string(one[name]))
		}
	}
	return []byte("{" + strings.Join(members, ",") + "}")
}

// hashMember hashes a member's value as it counts within a row. A nil value is a missing member.
func hashMember(value json.RawMessage) valueHash {
	if value == nil {
		value = []byte("null")
	}
	return hashValue(slices.Concat([]byte(`{"":`), value, []byte("}")))
}

// displayValue shortens a value, and escapes all that is not a visible character or a space.
func displayValue(value []byte) string {
	if value == nil {
		return "absent"
	}
	if len(value) == 0 {
		return "empty"
	}
	var shown strings.Builder
	for len(value) > 0 && shown.Len() < maxShownBytes {
		char, size := utf8.DecodeRune(value)
		if unicode.IsPrint(char) && char != utf8.RuneError {
			shown.WriteRune(char)
		} else {
			shown.WriteString(strings.Trim(strconv.QuoteToASCII(string(value[:size])), `"`))
		}
		value = value[size:]
	}
	if len(value) > 0 {
		shown.WriteString("...")
	}
	return shown.String()
}
