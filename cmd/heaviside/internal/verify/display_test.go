package verify

import (
	"strings"
	"testing"
)

func TestADifferenceLateInALongValueIsShown(t *testing.T) {
	start := `{"id":1,"text":"` + strings.Repeat("é", 200) + "x"
	table, copied := displayValues([]byte(start+`new"}`), []byte(start+`old"}`))
	wantStart := "..." + strings.Repeat("é", 14) + "x"
	if table != wantStart+`new"}` || copied != wantStart+`old"}` {
		t.Errorf("got %s and %s", table, copied)
	}
}

func TestOnlyKeysThatCouldMisleadAreQuoted(t *testing.T) {
	for key, want := range map[string]string{
		`["2024-03-09 08:05:00",7]`: `["2024-03-09 08:05:00",7]`,
		"":                          `""`, "a ": `"a "`, " a": `" a"`, "a  b": `"a  b"`, `"a"`: `"\"a\""`, "é": `"\u00e9"`,
	} {
		if got := displayKey(key); got != want {
			t.Errorf("%q is shown as %s, want %s", key, got, want)
		}
	}
}
