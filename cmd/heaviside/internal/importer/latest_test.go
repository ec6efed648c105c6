package importer

import (
	"fmt"
	"strings"
	"testing"

	"heaviside/cmd/heaviside/internal/ratefile"
	"heaviside/internal/rate"
)

func TestLatestFigures(t *testing.T) {
	const full = "USD GBP JPY CHF"
	manyDays := "2024-01-01 BGN"
	for i := range maxMissedDays {
		manyDays += fmt.Sprintf(", %d-01-01 USD", 2025+i)
	}
	for _, test := range []struct {
		name, days, earlier string
		count               int
	}{
		{"a date for each currency", "2024-03-01 KPW, 2024-03-12 GBP, 2024-03-13 USD JPY CHF", "GBP:2024-03-12 KPW:2024-03-01", 5},
		{"a partial last day", "2024-02-29 GBP, 2024-03-01 " + full + ", 2024-03-20 USD", "CHF:2024-03-01 GBP:2024-03-01 JPY:2024-03-01", 4},
		{"a week late", "2024-03-01 BGN " + full + ", 2024-03-08 " + full, "BGN:2024-03-01", 5},
		{"retired", "2024-02-29 BGN, 2024-03-01 BGN " + full + ", 2024-03-09 " + full, "", 4},
		{"missing on many days", manyDays, "", 1},
		{"no date", " " + full, "", 4},
	} {
		var file ratefile.File
		for text := range strings.SplitSeq(test.days, ", ") {
			date, symbols, _ := strings.Cut(text, " ")
			day := ratefile.Day{Date: date, Rates: rate.Quotes{}}
			for symbol := range strings.FieldsSeq(symbols) {
				day.Rates[rate.Symbol(symbol)] = rate.Par
			}
			file.Days = append(file.Days, day)
		}
		latest, dates := latestFigures(&file)
		if len(latest.Rates) != test.count || fmt.Sprint(dates) != "map["+test.earlier+"]" {
			t.Errorf("%s: got %v with the earlier days %v", test.name, latest.Rates, dates)
		}
	}
}
