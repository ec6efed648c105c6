package ratefile

import (
	"fmt"
	"regexp"
	"strings"

	"heaviside/internal/rate"
)

// number has the ways to read a cell. Each is plain text for [rate.ParseStored], or empty.
type number struct {
	point, comma string
	// grouped says that the cell has thousands marks, however it is read.
	grouped bool
}

func (n number) isNumber() bool { return n.point != "" || n.comma != "" }

// Thousands are in threes, or as in India.
const wholePart = `(?:\d*|[1-9]\d{0,2}(?:G\d{3})+|[1-9]\d?(?:G\d\d)+G\d{3})`

var (
	pointNumber = numberPattern(`[, ]`, `\.`)
	commaNumber = numberPattern(`[. ]`, `,`)

	spaces    = strings.NewReplacer("\u00a0", " ", "\u202f", " ", "\u2009", " ", "'", " ", "’", " ")
	fromPoint = strings.NewReplacer(" ", "", ",", "")
	fromComma = strings.NewReplacer(" ", "", ".", "", ",", ".")
)

func numberPattern(group, mark string) *regexp.Regexp {
	return regexp.MustCompile(`^[-+]?` + strings.ReplaceAll(wholePart, "G", group) + `(?:` + mark + `\d+)?(?:[eE][-+]?\d+)?$`)
}

func readNumber(cell string) (n number) {
	if cell = spaces.Replace(cell); !strings.ContainsAny(cell, "0123456789") {
		return n
	}
	spaced := strings.Contains(cell, " ") // then a point or comma cannot also mark thousands
	if pointNumber.MatchString(cell) && (!spaced || !strings.Contains(cell, ",")) {
		n.point = fromPoint.Replace(cell)
	}
	if commaNumber.MatchString(cell) && (!spaced || !strings.Contains(cell, ".")) {
		n.comma = fromComma.Replace(cell)
	}
	n.grouped = n.comma == "" && strings.Contains(cell, ",") || n.point == "" && strings.Contains(cell, ".")
	return n
}

// sighting is the first cell that can be read in one way only.
type sighting struct {
	line int
	cell string
}

func (s *sighting) note(line int, cell string) {
	if s.line == 0 {
		*s = sighting{line, cell}
	}
}

// numberStyle is what a file shows of how it spells numbers.
type numberStyle struct {
	given          string
	commaSeparated bool
	point, comma   sighting
	grouped        bool
}

func (s *numberStyle) learn(line int, cell string) {
	switch n := readNumber(cell); {
	case n.point != "" && n.comma == "":
		s.point.note(line, cell)
		s.grouped = s.grouped || n.grouped
	case n.comma != "" && n.point == "":
		s.comma.note(line, cell)
		s.grouped = s.grouped || n.grouped
	}
}

func (s *numberStyle) read(cell string) (rate.Decimal, error) {
	n := readNumber(cell)
	if !n.isNumber() {
		return rate.Decimal{}, fmt.Errorf("%.40q is not a number such as 0.87058", cell)
	}
	text, err := s.choose(cell, n)
	if err != nil {
		return rate.Decimal{}, err
	}
	figure, err := rate.ParseStored(text)
	if err == nil && (figure == rate.Decimal{} || text[0] == '-') {
		err = fmt.Errorf("the rate must be positive, not %.40s", cell)
	}
	return figure, err
}

// choose picks a reading. The mark in 1.234 is a decimal one where the file's
// other numbers say so. It marks thousands only where they also show such marks.
func (s *numberStyle) choose(cell string, n number) (string, error) {
	point, comma := s.point.line != 0, s.comma.line != 0
	if s.given != "" {
		point, comma = s.given == "point", s.given == "comma"
	} else if !point && !comma {
		point = s.commaSeparated
	}
	open, sure := n.point != "" && n.comma != "", s.given != "" || s.grouped
	switch {
	case n.point == n.comma:
		return n.point, nil
	case point && comma && (open || n.comma != "" && s.point.line <= s.comma.line || n.point != "" && s.comma.line <= s.point.line):
		return "", fmt.Errorf("the file has a decimal point in %.40q on line %d and a decimal comma in %.40q on line %d; use one of them throughout",
			s.point.cell, s.point.line, s.comma.cell, s.comma.line)
	case point && n.point != "" && (!open || sure || strings.Contains(cell, ".")):
		return n.point, nil
	case comma && n.comma != "" && (!open || sure || strings.Contains(cell, ",")):
		return n.comma, nil
	case open:
		return "", fmt.Errorf("%.40q could be %s or %s; pass --decimal point for the first, or --decimal comma for the second", cell, n.point, n.comma)
	default:
		return "", fmt.Errorf("%.40q is not a number with a decimal %s", cell, s.given)
	}
}
