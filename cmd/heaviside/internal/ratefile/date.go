package ratefile

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

var (
	// timeOfDay is what a spreadsheet may add to a date.
	timeOfDay = regexp.MustCompile(`(?i)[T ]\d\d?:\d\d(:\d\d(\.\d+)?)? ?([AP]M|Z|UTC|[-+]\d\d:?\d\d)?$`)
	dateMarks = regexp.MustCompile(`[-/., ]+`)
	// dotted dates have the day first wherever they are in use.
	dotted = regexp.MustCompile(`^\d\d?\. ?\d\d?\. ?\d+$`)

	plainLayouts = []string{"2006 1 2", "20060102", "2 January 2006", "2 Jan 2006", "2 Jan 06", "January 2 2006", "Jan 2 2006", "Monday January 2 2006", "Monday 2 January 2006"}
)

// readDate returns a cell's date with the day first and with the month first. Each is empty if there is none.
func readDate(cell string) (dmy, mdy string) {
	cell = timeOfDay.ReplaceAllString(spaces.Replace(cell), "")
	words := strings.TrimSpace(dateMarks.ReplaceAllString(cell, " "))
	parse := func(layouts ...string) string {
		for _, layout := range layouts {
			if date, err := time.Parse(layout, words); err == nil {
				return date.Format(time.DateOnly)
			}
		}
		return ""
	}
	if date := parse(plainLayouts...); date != "" {
		return date, date
	}
	if dmy = parse("2 1 2006", "2 1 06"); dmy != "" && dotted.MatchString(cell) {
		return dmy, dmy
	}
	return dmy, parse("1 2 2006", "1 2 06")
}

// dateStyle is what a file shows of the order of day and month.
type dateStyle struct {
	given    string
	dmy, mdy sighting
}

func (s *dateStyle) learn(line int, cell string) {
	if dmy, mdy := readDate(cell); dmy != "" && mdy == "" {
		s.dmy.note(line, cell)
	} else if mdy != "" && dmy == "" {
		s.mdy.note(line, cell)
	}
}

func (s *dateStyle) read(cell string) (string, error) {
	dayFirst, monthFirst := s.dmy.line != 0, s.mdy.line != 0
	if s.given != "" {
		dayFirst, monthFirst = s.given == "dmy", s.given == "mdy"
	}
	switch dmy, mdy := readDate(cell); {
	case dmy == "" && mdy == "":
		return "", fmt.Errorf("%.40q is not a date; write it as 2024-01-31", cell)
	case dmy == mdy:
		return dmy, nil
	case dayFirst && monthFirst:
		return "", fmt.Errorf("the file has the day first in %.40q on line %d and the month first in %.40q on line %d; write dates as 2024-01-31",
			s.dmy.cell, s.dmy.line, s.mdy.cell, s.mdy.line)
	case dayFirst && dmy != "":
		return dmy, nil
	case monthFirst && mdy != "":
		return mdy, nil
	case s.given != "":
		return "", fmt.Errorf("%.40q is not a date in the order %s", cell, s.given)
	default:
		return "", fmt.Errorf("%.40q could be %s or %s; pass --date-order dmy for the first, or --date-order mdy for the second", cell, dmy, mdy)
	}
}
