package rating

import (
	"errors"
	"strings"
	"testing"

	"heaviside/services/text/sentiment"
)

func TestParse(t *testing.T) {
	for want, values := range map[Stars][]string{
		0:      {"", " ", "0", "0.0", "N/A", "null", "-", "☆☆☆☆☆", "STAR_RATING_UNSPECIFIED"},
		lowest: {"0/10", "0 out of 5"},
		1:      {"1", "ONE", "1 star", "1-star", "★", "2/10", "20/100"},
		3.5:    {"3.5", "3,5", "★★★½", "★★★½☆", "7 / 10"},
		4:      {"4", " 4.0 ", "4/5", "8/10", "4.0 out of 5 stars", "4 stars out of 5", "4 of 5", "Rated 4 out of 5", "★★★★☆", "4★", "★★★★★★★★☆☆"},
		5:      {"5", "FIVE", "5 Stars", "five_stars", "⭐⭐⭐⭐⭐", "⭐️ ⭐️ ⭐️ ⭐️ ⭐️", "5*", "5\u00a0stars"},
	} {
		for _, value := range values {
			if got, err := Parse(value, 0); got != want || err != nil {
				t.Errorf("Parse(%q) = %v, %v; want %v", value, got, err, want)
			}
		}
	}
}

func TestParseOnAnotherScale(t *testing.T) {
	for _, c := range []struct {
		value string
		outOf float64
		want  Stars
	}{{"4", 10, 2}, {"10", 10, 5}, {"80", 100, 4}, {"0.5", 5, 0.5}, {"0", 10, 0}, {"4/5", 10, 4}, {"★★★★", 10, 2}, {"★★★★☆", 10, 4}} {
		if got, err := Parse(c.value, c.outOf); got != c.want || err != nil {
			t.Errorf("Parse(%q, %v) = %v, %v; want %v", c.value, c.outOf, got, err, c.want)
		}
	}
}

func TestParseNamesWhatIsWrong(t *testing.T) {
	for value, want := range map[string]string{
		"8":                     "8 is not on the scale of 1 to 5",
		"0.9":                   "0.9 is not on the scale of 1 to 5",
		"★★★★★★":                "6 is not on the scale of 1 to 5",
		"6/5":                   "within its scale",
		"0/0":                   "within its scale",
		"-1":                    "-1 is not on the scale of 1 to 5",
		"good":                  "not a rating such as",
		"inf":                   "not a rating such as",
		"4/many":                "not a rating such as",
		"2024-05-01":            "not a rating such as",
		strings.Repeat("5", 65): "too long",
	} {
		got, err := Parse(value, 0)
		if got != 0 || err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, ErrScale) != strings.Contains(want, "on the scale") {
			t.Errorf("Parse(%q) = %v, %v; want an error with %q", value, got, err, want)
		}
	}
}

func TestLabel(t *testing.T) {
	for want, all := range map[sentiment.Label][]Stars{
		sentiment.Negative: {lowest, 1, 2, scaled(4, 10), scaled(40, 100)},
		sentiment.Neutral:  {0, 2.5, 3, 3.9},
		sentiment.Positive: {4, 5, scaled(8, 10), scaled(0.8, 1)},
	} {
		for _, stars := range all {
			if got := stars.Label(); got != want {
				t.Errorf("%v stars are %s, want %s", stars, got, want)
			}
		}
	}
}
