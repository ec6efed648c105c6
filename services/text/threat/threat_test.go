package threat

import (
	"os"
	"strings"
	"testing"

	"heaviside/services/text/prose"
)

func found(text string) bool { return Found(prose.Split(text)) }

func TestExamples(t *testing.T) {
	for path, want := range map[string]bool{"testdata/threats.txt": true, "testdata/harmless.txt": false} {
		file, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(file)) {
			if line != "\n" && line[0] != '#' && found(line) != want {
				t.Errorf("Found(%q) = %v", line, !want)
			}
		}
	}
}

func TestALongSentenceIsReadAlikeAtEveryPlace(t *testing.T) {
	for before := range 2 * windowSize {
		for _, after := range []int{0, windowSize} {
			for phrase, want := range map[string]bool{
				"and I will come to your shop and kill you and": true,
				"and I will kill the seller's rating and":       false,
				"and he said I will kill you and":               false,
			} {
				if found(strings.Repeat("very ", before)+phrase+strings.Repeat(" more", after)) != want {
					t.Fatalf("%q, between %d and %d words, gave %v", phrase, before, after, !want)
				}
			}
		}
	}
}

func TestAMistakeInTheRulesIsReported(t *testing.T) {
	for rules, want := range map[string]string{
		"THREAT = kill VICTIM":                      "not a word",
		"THREAT = kill (you | him":                  "not closed",
		"THREAT = kill | | you":                     "empty",
		"THREAT = kill @(a b)":                      "single words",
		"THREAT = [kill] _":                         "no particular word",
		"A = a\nA = b":                              "twice",
		strings.Repeat("THREAT = kill you\n", 1000): "ruleSet",
	} {
		if _, err := parseGrammar(rules); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("parseGrammar(%.30q) gave %v, want %q", rules, err, want)
		}
	}
}
