package importer

import (
	"slices"

	"heaviside/cmd/heaviside/internal/ratefile"
	"heaviside/internal/rate"
)

// A file shows that a currency is long retired in either of two ways. Most of the currencies of its last day
// have a figure that is over graceDays later, or the file has maxMissedDays later days.
const (
	graceDays     = 7
	maxMissedDays = 32
)

// latestFigures returns the file's newest day, filled up with the latest figure of each currency that it lacks, unless that one is
// long retired. dates has the days of those figures. A newest day can be partial, and Frankfurter's v2 dates each currency separately.
func latestFigures(file *ratefile.File) (latest ratefile.Day, dates map[rate.Symbol]string) {
	latest = ratefile.Day{Date: file.Newest().Date, Rates: rate.Quotes{}, Lines: map[rate.Symbol]int{}}
	dates = map[rate.Symbol]string{}
	lastDates := map[rate.Symbol]string{}
	for _, day := range slices.Backward(file.Days[max(0, len(file.Days)-maxMissedDays):]) {
		isSuperseded := mostHaveMovedOn(day, lastDates)
		for symbol, quote := range day.Rates {
			if _, hasLater := lastDates[symbol]; hasLater {
				continue
			}
			lastDates[symbol] = day.Date
			if isSuperseded {
				continue
			}
			latest.Rates[symbol], latest.Lines[symbol] = quote, day.Lines[symbol]
			if day.Date != latest.Date {
				dates[symbol] = day.Date
			}
		}
	}
	return latest, dates
}

// mostHaveMovedOn reports whether most of a day's currencies have a figure that is over graceDays later.
func mostHaveMovedOn(day ratefile.Day, lastDates map[rate.Symbol]string) bool {
	graceEnd := rate.AddDays(day.Date, graceDays) // A list with no date is its file's only day, so nothing is later.
	movedOn := 0
	for symbol := range day.Rates {
		if lastDates[symbol] > graceEnd {
			movedOn++
		}
	}
	return rate.IsNearlyAll(movedOn, len(day.Rates))
}
