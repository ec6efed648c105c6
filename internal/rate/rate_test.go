package rate

import (
	"encoding/json"
	"math/big"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestParseSymbol(t *testing.T) {
	for text, want := range map[string]Symbol{
		"eur": "EUR", "X1": "X1", "abcdefghijk2": "ABCDEFGHIJK2",
		"": "", "E": "", "abcdefghijklm": "", "EU R": "", "EUR\n": "", "ÉUR": "", "uſd": "", "\xff\xff": "",
	} {
		if got, err := ParseSymbol(text); got != want || (err != nil) != (want == "") {
			t.Errorf("ParseSymbol(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestParse(t *testing.T) {
	for text, want := range map[string]string{"803": "803", "0870.580": "870.58", "1000": "1000", "0.000000001": "0.000000001"} {
		if got, err := Parse(text); err != nil || got.String() != want {
			t.Errorf("Parse(%q) = %v, %v; want %s", text, got, err, want)
		}
	}
	for cause, texts := range map[string][]string{
		"positive":       {"0", "0.00", "-1", "-0"},
		"not a decimal":  {"", "abc", "1e3", "1,5", "NaN", "Infinity", "+1", " 1", "1.", ".5", "1.2.3", "0x10", "８"},
		"over the limit": {strings.Repeat("9", 401)},
	} {
		for _, text := range texts {
			if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("Parse(%q): got %v, want %q", text, err, cause)
			}
		}
	}
}

func TestFromThousandths(t *testing.T) {
	for text, want := range map[string]string{
		"803.000000000": "0.803", "1000": "1", "1000000": "1000", "0.000": "0", "-0.0": "0", "-5": "-0.005",
		"0": "0", "5": "0.005", "50": "0.05", "0.5": "0.0005", "10010.0": "10.01",
		"8.03E2": "0.803", "1e-7": "0.0000000001", "1.0E+21": "1000000000000000000",
		"4.9E-324": "0." + strings.Repeat("0", 326) + "49",
		"1e401":    "", "1e-401": "", "1e99999999999999999999": "", "": "", "null": "", `"1"`: "", "01": "", "1e": "", "1e+-1": "", "NaN": "",
	} {
		if got, err := FromThousandths([]byte(text)); got != want || (err != nil) != (want == "") {
			t.Errorf("FromThousandths(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestFromThousandthsIsExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`-?(0|[1-9][0-9]{0,40})(\.[0-9]{1,30})?([eE][-+]?[0-9]{1,2})?`).Draw(t, "text")
		got, err := FromThousandths([]byte(text))
		trailingZero := strings.Contains(got, ".") && strings.HasSuffix(got, "0")
		if err != nil || !IsPlain(got) || trailingZero {
			t.Fatalf("got %q, %v", got, err)
		}
		in, _ := new(big.Rat).SetString(text)
		out, _ := new(big.Rat).SetString(got)
		if out.Mul(out, big.NewRat(1000, 1)).Cmp(in) != 0 {
			t.Fatalf("%s is not a thousandth of %s", got, text)
		}
	})
}

func TestIsPlainAgreesWithJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[-+.e019]{0,5}`).Draw(t, "text")
		if want := json.Valid([]byte(text)) && !strings.Contains(text, "e"); IsPlain(text) != want {
			t.Fatalf("IsPlain(%q) should be %v", text, want)
		}
	})
}
