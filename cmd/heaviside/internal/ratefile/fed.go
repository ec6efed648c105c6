package ratefile

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"heaviside/internal/rate"
)

// The Federal Reserve's release H.10, which FRED republishes, gives most currencies for one dollar, and four as a price in dollars.
// A series' name says which: DEXJPUS and RXI_N.B.JA are yen for a dollar, and DEXUSEU and RXI$US_N.B.EU are dollars for a euro.
var (
	fedH10 = &publisher{name: "the Federal Reserve's H.10 CSV", base: "USD"}
	fred   = &publisher{name: "FRED's CSV of H.10 rates", base: "USD"}
)

var (
	// h10Name has groups for the mark of a price in dollars, the frequency and the country.
	h10Name = regexp.MustCompile(`^(?:H10/H10/)?RXI(\$US)?_N\.([A-Z]+)\.([A-Z]{2})$`)
	// fredName has groups for the frequency, and the country in either place.
	fredName    = regexp.MustCompile(`^([DA]?)EX(?:US([A-Z]{2})|([A-Z]{2})US)$`)
	dollarIndex = regexp.MustCompile(`^(?:(?:H10/H10/)?(?:V0\.)?JRXWTF\w*\.\w+|DTWEX[A-Z]+)$`)
)

// fedCountries maps the Federal Reserve's own codes, in which CH is China, to currencies. H.10 has JA for Japan, and FRED has JP.
var fedCountries = map[string]rate.Symbol{
	"AL": "AUD", "BZ": "BRL", "CA": "CAD", "CH": "CNY", "DN": "DKK", "EU": "EUR", "HK": "HKD", "IN": "INR",
	"JA": "JPY", "JP": "JPY", "KO": "KRW", "MA": "MYR", "MX": "MXN", "NO": "NOK", "NZ": "NZD", "SD": "SEK",
	"SF": "ZAR", "SI": "SGD", "SL": "LKR", "SZ": "CHF", "TA": "TWD", "TH": "THB", "UK": "GBP",
}

func fedSeries(name string) (series, bool) {
	var found series
	var country string
	var isDaily, isInDollars bool
	if match := h10Name.FindStringSubmatch(name); match != nil {
		found.publisher, isInDollars, isDaily, country = fedH10, match[1] != "", match[2] == "B", match[3]
	} else if match := fredName.FindStringSubmatch(name); match != nil {
		found.publisher, isInDollars, isDaily, country = fred, match[2] != "", match[1] == "D", match[2]+match[3]
	} else {
		return series{skipReason: "an index of the dollar and not a rate"}, dollarIndex.MatchString(name)
	}
	currency, isKnown := fedCountries[country]
	switch {
	case !isDaily:
		found.refusal = "a series of monthly or annual averages; download the daily rates"
	case country == "VE" || country == "VZ":
		found.skipReason = "one series for several successive currencies of Venezuela"
	case !isKnown:
		found.skipReason = "not one of the currencies that H.10 still has"
	case isInDollars:
		found.from, found.to = currency, "USD"
	default:
		found.from, found.to = "USD", currency
	}
	return found, true
}

// checkMultipliers refuses a series that the row "Multiplier:" scales. Older downloads have 0.01 there for the pound, whose figures are not scaled.
func (f *csvFile) checkMultipliers() error {
	for _, title := range f.remarks {
		if !slices.ContainsFunc(title.Cells, func(cell string) bool { return strings.EqualFold(cell, "Multiplier:") }) {
			continue
		}
		for _, s := range f.series {
			if s.skipReason != "" || s.column >= len(title.Cells) {
				continue
			}
			cell := title.Cells[s.column]
			multiplier, _ := parseCount(cell)
			if isPound := s.from == "GBP" && multiplier.String() == "0.01"; multiplier != rate.One && !isPound {
				return lineErrorf(title.Line, "%s has the multiplier %.40q, but H.10's rates have 1", s.name, cell)
			}
		}
	}
	return nil
}

// checkNotAverages refuses a FRED file whose frequency was changed. Its series keep their daily names, so only the dates show it.
func checkNotAverages(days []Day) error {
	const minDays = 3
	weekdays := map[time.Weekday]bool{}
	areFirstOfMonth := true
	for _, day := range days {
		date := rate.Midnight(day.Date)
		weekdays[date.Weekday()] = true
		areFirstOfMonth = areFirstOfMonth && date.Day() == 1
	}
	if len(days) >= minDays && (areFirstOfMonth || len(weekdays) == 1) {
		return errors.New("the dates are whole weeks or months apart, so these are FRED's averages; download them with the frequency Daily")
	}
	return nil
}
