package words

import (
	"slices"
	"strings"
	"testing"

	uax29 "github.com/clipperhouse/uax29/v2/words"
	"pgregory.net/rapid"
)

func split(text string) (all []string) {
	Each([]byte(text), func(word []byte) { all = append(all, string(word)) })
	return all
}

func TestEach(t *testing.T) {
	for text, want := range map[string]string{
		"Hello, hello  WORLD!":         "hello hello world",
		"don't stop; it's 3.14 or 1,5": "don't stop it's 3.14 or 1,5",
		"well-known\tfacts\r\n(here)":  "well known facts here",
		"CAFÉ cafe\u0301 Straße":       "café café straße",
		"don't Don’t don‘t ‘quoted’":   "don't don't don't quoted",
		"ΟΔΟΣ Привет":                  "οδος привет",
		"世界 カタカナ":                      "世 界 カタカナ",
		"... 👍 _ —":                    "",
	} {
		if got := strings.Join(split(text), " "); got != want {
			t.Errorf("words of %q are %q, want %q", text, got, want)
		}
	}
}

func TestTheFastPathAgreesWithTheSegmenter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.SampledFrom([]rune("abZ19   .,!?':_-@[`{\n\"éΣא世カ\u0301\u200d👍"))).Draw(t, "text")
		var want []string
		for segments := uax29.FromString(text); segments.Next(); {
			if strings.ContainsFunc(segments.Value(), isWordRune) {
				want = append(want, Lower(segments.Value()))
			}
		}
		if got := split(text); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestFilter(t *testing.T) {
	filter, err := NewFilter([]string{"hello", "unwanted", " Test", "École", "can’t"})
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"Hello this is a TEST of unwanted words": "this is a of words",
		"testing the latest contest, Othello":    "testing the latest contest, Othello",
		"  a   hello \t b  ":                     "a b",
		"I can't, can’t go":                      "I , go",
		"hello test":                             "",
		"one test\nhello two":                    "one\ntwo",
		"(test) ÉCOLE testé":                     "() testé",
	} {
		if got := filter.Apply(text); got != want {
			t.Errorf("Apply(%q) = %q, want %q", text, got, want)
		}
	}
	for _, entry := range []string{"", "two words", "e-mail", "!"} {
		if _, err := NewFilter([]string{entry}); err == nil {
			t.Errorf("NewFilter accepted %q", entry)
		}
	}
}
