package prose

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestSplitMarksClausesAndSentences(t *testing.T) {
	for text, want := range map[string]string{
		"":                              "",
		" I'll go, then.Stop":           ".i ll go ,then .stop",
		"well-made - cheap\nand\n\nnew": ".well made ,cheap and .new",
		"ＧＲÖßE sh\u200bop ❤️ 10oz \xff!": ".größe shop 10oz",
	} {
		var got []string
		for _, word := range Split(text).Words {
			switch {
			case word.StartsSentence:
				got = append(got, "."+word.Text)
			case word.StartsClause:
				got = append(got, ","+word.Text)
			default:
				got = append(got, word.Text)
			}
		}
		if joined := strings.Join(got, " "); joined != want {
			t.Errorf("Split(%q) = %q, want %q", text, joined, want)
		}
	}
}

func TestATableFindsExactlyItsWords(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.MapOf(rapid.StringMatching(`[aé1好]{1,3}`), rapid.IntMin(1)).Draw(t, "values")
		table := NewTable(values)
		for _, word := range Split(rapid.StringMatching(`[Aaé1好 ,]*`).Draw(t, "text")).Words {
			if got := table.Get(&word); got != values[word.Text] {
				t.Fatalf("Get(%q) = %d, want %d", word.Text, got, values[word.Text])
			}
		}
	})
}
