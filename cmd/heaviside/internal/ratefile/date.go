package ratefile

import (
	"regexp"
	"strings"
	"time"

	"heaviside/internal/rate"
)

var (
	// timeOfDay matches the time that a spreadsheet may append to a date.
	timeOfDay      = regexp.MustCompile(`(?i)[T ]\d\d?:\d\d(:\d\d(\.\d+)?)? ?([AP]M|Z|UTC|[-+]\d\d:?\d\d)?$`)
	dateSeparators = regexp.MustCompile(`[-/., ]+`)
	// dottedDate matches a date such as 01.02.2024. Every country that writes dates with dots puts the day first.
	dottedDate = regexp.MustCompile(`^\d\d?\. ?\d\d?\. ?\d+$`)
)

// These layouts for [time.Parse] apply after each separator has been replaced by a space.
var (
	unambiguousLayouts = []string{
		"2006 1 2", "20060102", "2 January 2006", "2 Jan 2006", "2 Jan 06",
		"January 2 2006", "Jan 2 2006", "Monday January 2 2006", "Monday 2 January 2006",
	}
	dayFirstLayouts   = []string{"2 1 2006", "2 1 06"}
	monthFirstLayouts = []string{"1 2 2006", "1 2 06"}
)

// readDate reads a cell both with the day first and with the month first. Each result has the form 2024-01-31,
// or is empty if the cell is not a date in that order. The results are equal if the order makes no difference.
func readDate(cell string) (dmy, mdy string) {
	if rate.IsDate(cell) {
		return cell, cell
	}
	cell = timeOfDay.ReplaceAllString(normalizeSpaces.Replace(cell), "")
	spaced := strings.TrimSpace(dateSeparators.ReplaceAllString(cell, " "))
	if date := tryLayouts(spaced, unambiguousLayouts); date != "" {
		return date, date
	}
	dmy = tryLayouts(spaced, dayFirstLayouts)
	if dmy != "" && dottedDate.MatchString(cell) {
		return dmy, dmy
	}
	return dmy, tryLayouts(spaced, monthFirstLayouts)
}

// isDate reports whether text is a date in either order.
func isDate(text string) bool {
	dmy, mdy := readDate(text)
	return dmy != "" || mdy != ""
}

func tryLayouts(text string, layouts []string) string {
	for _, layout := range layouts {
		if date, err := time.Parse(layout, text); err == nil {
			return date.Format(time.DateOnly)
		}
	}
	return ""
}

// dateFormat infers whether a file puts the day or the month first. Call observe for every date, and only then parse.
type dateFormat struct {
	// option is [Options.DateOrder]. If it is set, it overrides the evidence.
	option               string
	dayFirst, monthFirst evidence
}

func (f *dateFormat) observe(line int, cell string) {
	switch dmy, mdy := readDate(cell); {
	case dmy != "" && mdy == "":
		f.dayFirst.record(line, cell)
	case mdy != "" && dmy == "":
		f.monthFirst.record(line, cell)
	}
}

// parse returns a cell's date in the form 2024-01-31.
func (f *dateFormat) parse(cell string) (string, error) {
	dayFirst := f.dayFirst.found()
	monthFirst := f.monthFirst.found()
	if f.option != "" {
		dayFirst = f.option == "dmy"
		monthFirst = f.option == "mdy"
	}
	switch dmy, mdy := readDate(cell); {
	case dmy == "" && mdy == "":
		return "", errorf("%.40q is not a date; write it as 2024-01-31", cell)
	case dmy == mdy:
		return dmy, nil
	case dayFirst && monthFirst:
		return "", errorf("the file has the day first in %.40q on line %d and the month first in %.40q on line %d; write dates as 2024-01-31",
			f.dayFirst.cell, f.dayFirst.line, f.monthFirst.cell, f.monthFirst.line)
	case dayFirst && dmy != "":
		return dmy, nil
	case monthFirst && mdy != "":
		return mdy, nil
	case f.option != "":
		return "", errorf("%.40q is not a date in the order %s", cell, f.option)
	default:
		return "", errorf("%.40q could be %s or %s; pass --date-order dmy for the first, or --date-order mdy for the second", cell, dmy, mdy)
	}
}
