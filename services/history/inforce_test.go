package history

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"heaviside/internal/rate"
)

func TestCarryForward(t *testing.T) {
	// Each word is a day, and each letter a currency. The result is the last day's currencies, each with the day of its figure.
	for published, want := range map[string]string{
		"ABCDE A":                       "A1 B0 C0 D0 E0",
		"ABCDE A B":                     "A1 B2 C0 D0 E0",
		"ABCDE ABCD":                    "A1 B1 C1 D1",
		"ABCDE ABCD A":                  "A2 B1 C1 D1",
		"ABCDE AB CD":                   "A1 B1 C2 D2",
		"ABCDE AX ABCDE":                "A2 B2 C2 D2 E2",
		"ABCDE ABCD E":                  "A1 B1 C1 D1 E2",
		"ABCDEFGHIJ A BCDE":             "A1 B2 C2 D2 E2 F0 G0 H0 I0 J0",
		"AB" + strings.Repeat(" A", 31): "A31 B0",
		"AB" + strings.Repeat(" A", 32): "A32",
	} {
		var days []publishedDay
		for i, word := range strings.Fields(published) {
			day := publishedDay{date: rate.AddDays("2024-01-01", i), figures: map[rate.Symbol]figure{}}
			for _, letter := range word {
				day.figures[rate.Symbol(letter)] = figure{Quote: rate.Par, date: day.date}
			}
			days = append(days, day)
		}
		carryForward(days)
		last := days[len(days)-1].figures
		var got []string
		for _, symbol := range slices.Sorted(maps.Keys(last)) {
			got = append(got, fmt.Sprint(string(symbol), rate.DaysApart("2024-01-01", last[symbol].date)))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s gives %s, want %s", published, got, want)
		}
	}
}
