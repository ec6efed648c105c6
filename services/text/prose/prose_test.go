package prose

import (
	"slices"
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

func TestChunksReadAsSingleCharactersDo(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "aa", "z", "A", "Z", "abcdefg", "é", "好", "0", " ", "/", "?", "@", "[", "`", "{", "\x00", "\xe1"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), "")
		split := Split(text)
		if want := strings.ToLower(text); split.Normalized != want {
			t.Fatalf("normalized to %q, want %q", split.Normalized, want)
		}
		var got []string
		for _, word := range split.Words {
			got = append(got, word.Text)
			if alone := NewWord(word.Text); alone.hash != word.hash {
				t.Fatalf("%q has another hash alone", word.Text)
			}
		}
		if want := strings.FieldsFunc(split.Normalized, func(r rune) bool { return !IsWordRune(r) }); !slices.Equal(got, want) {
			t.Fatalf("the words are %q, want %q", got, want)
		}
		if want := strings.Contains(text, "aaa") || strings.Contains(text, "zzz"); HasStretch(text) != want {
			t.Fatalf("HasStretch = %v", !want)
		}
	})
}

func TestATableFindsExactlyItsWords(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.MapOf(rapid.StringMatching(`[aé1好]{1,9}`), rapid.IntMin(1)).Draw(t, "values")
		table := NewTable(values)
		for _, word := range Split(rapid.StringMatching(`[Aaé1好 ,]*`).Draw(t, "text")).Words {
			if got := table.Get(&word); got != values[word.Text] {
				t.Fatalf("Get(%q) = %d, want %d", word.Text, got, values[word.Text])
			}
		}
	})
}
