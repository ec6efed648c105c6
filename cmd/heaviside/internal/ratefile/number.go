package ratefile

import (
	"cmp"
	"regexp"
	"strings"

	"heaviside/internal/rate"
)

// numberReadings is a cell read both with a decimal point and with a decimal comma. For example, 1,234 reads as 1234 and as 1.234.
// Each reading is text for [rate.ParseStored], or is empty if the cell is not a number with that decimal mark.
type numberReadings struct {
	point, comma string
	// grouped is true if the cell certainly has a point or a comma as a thousands separator.
	grouped bool
}

func (n numberReadings) isNumber() bool { return n.point != "" || n.comma != "" }

// wholePart matches the digits before the decimal mark, with G standing for the thousands separator.
// The digits are ungrouped (1234567), in threes (1,234,567), or grouped as in India (12,34,567).
const wholePart = `(?:\d*|[1-9]\d{0,2}(?:G\d{3})+|[1-9]\d?(?:G\d\d)+G\d{3})`

var (
	pointNumber = numberPattern(`[, ]`, `\.`)
	commaNumber = numberPattern(`[. ]`, `,`)

	// normalizeSpaces replaces no-break spaces, thin spaces and apostrophes, which all separate thousands, with a plain space.
	normalizeSpaces = strings.NewReplacer("\u00a0", " ", "\u202f", " ", "\u2009", " ", "'", " ", "’", " ")
	// These two remove the thousands separators, and leave a point as the decimal mark.
	normalizePointNumber = strings.NewReplacer(" ", "", ",", "")
	normalizeCommaNumber = strings.NewReplacer(" ", "", ".", "", ",", ".")
)

func numberPattern(thousandsSeparator, decimalMark string) *regexp.Regexp {
	whole := strings.ReplaceAll(wholePart, "G", thousandsSeparator)
	return regexp.MustCompile(`^[-+]?` + whole + `(?:` + decimalMark + `\d+)?(?:[eE][-+]?\d+)?$`)
}

func readNumber(cell string) numberReadings {
	var readings numberReadings
	cell = normalizeSpaces.Replace(cell)
	if !strings.ContainsAny(cell, "0123456789") {
		return readings
	}
	hasSpace := strings.Contains(cell, " ")
	hasPoint := strings.Contains(cell, ".")
	hasComma := strings.Contains(cell, ",")
	// If spaces separate the thousands, then a point or a comma can only be the decimal mark.
	mustBeComma := hasSpace && hasComma
	mustBePoint := hasSpace && hasPoint
	if !mustBeComma && pointNumber.MatchString(cell) {
		readings.point = normalizePointNumber.Replace(cell)
	}
	if !mustBePoint && commaNumber.MatchString(cell) {
		readings.comma = normalizeCommaNumber.Replace(cell)
	}
	groupedByComma := hasComma && readings.comma == ""
	groupedByPoint := hasPoint && readings.point == ""
	readings.grouped = groupedByComma || groupedByPoint
	return readings
}

// parseCount reads a number that is usually whole, such as a unit, without the help of the file's decimal mark. 1,000 is therefore not one.
func parseCount(cell string) (rate.Decimal, bool) {
	readings := readNumber(cell)
	isAmbiguous := readings.point != "" && readings.comma != "" && readings.point != readings.comma
	count, err := rate.ParseStored(cmp.Or(readings.point, readings.comma))
	return count, err == nil && !isAmbiguous
}

func isPositive(value rate.Decimal) bool { return !value.IsZero() && value.String()[0] != '-' }

// numberFormat infers a file's decimal mark. Call observe for every number, and only then parse.
type numberFormat struct {
	// option is [Options.Decimal]. If it is set, it overrides the evidence.
	option string
	// commaSeparated is true if the file has commas between its cells.
	commaSeparated bool
	// neverGrouped is true if the publisher's figures are too small to have thousands, so that 1,234 shows a decimal comma.
	neverGrouped bool
	point, comma evidence
	// grouped is true if some cell certainly has a point or a comma as a thousands separator.
	grouped bool
}

func (f *numberFormat) observe(line int, cell string) {
	readings := readNumber(cell)
	isFraction := f.neverGrouped && readings.point != readings.comma && !readings.grouped
	switch {
	case isFraction && strings.Contains(cell, ","):
		f.comma.record(line, cell)
	case isFraction, readings.point != "" && readings.comma == "":
		f.point.record(line, cell)
	case readings.comma != "" && readings.point == "":
		f.comma.record(line, cell)
	default:
		return // The cell is not evidence for either mark.
	}
	if readings.grouped {
		f.grouped = true
	}
}

// parse returns a cell's rate, which must be positive.
func (f *numberFormat) parse(cell string) (rate.Decimal, error) {
	readings := readNumber(cell)
	if !readings.isNumber() {
		return rate.Decimal{}, errorf("%.40q is not a number such as 0.87058", cell)
	}
	text, err := f.choose(cell, readings)
	if err != nil {
		return rate.Decimal{}, err
	}
	value, err := rate.ParseStored(text)
	if err != nil {
		return rate.Decimal{}, err
	}
	if !isPositive(value) {
		return rate.Decimal{}, errorf("the rate must be positive, not %.40s", cell)
	}
	return value, nil
}

// decimalMarks returns which decimal marks the file uses. Both are true if the file is inconsistent, and neither if nothing shows the mark.
func (f *numberFormat) decimalMarks() (point, comma bool) {
	if f.option != "" {
		return f.option == "point", f.option == "comma"
	}
	if !f.point.found() && !f.comma.found() {
		return f.commaSeparated, false // Spreadsheets that write a decimal comma put semicolons between cells.
	}
	return f.point.found(), f.comma.found()
}

// choose picks the reading of a cell that fits the rest of the file.
func (f *numberFormat) choose(cell string, readings numberReadings) (string, error) {
	if readings.point == readings.comma {
		return readings.point, nil
	}
	usesPoint, usesComma := f.decimalMarks()
	if usesPoint && usesComma {
		return f.chooseInMixedFile(readings)
	}
	if readings.point != "" && readings.comma != "" {
		return f.chooseForAmbiguousCell(cell, readings)
	}
	if usesPoint && readings.point != "" {
		return readings.point, nil
	}
	if usesComma && readings.comma != "" {
		return readings.comma, nil
	}
	return "", errorf("%.40q is not a number with a decimal %s", cell, f.option)
}

// chooseForAmbiguousCell handles a cell such as 1.234 or 1,234, which is a number with either decimal mark.
//
// If the cell has the file's decimal mark, it is a fraction. If it has the other mark, it is read as thousands only when
// the user gave --decimal or another cell certainly groups thousands. A wrong guess would make the rate 1000 times too large.
func (f *numberFormat) chooseForAmbiguousCell(cell string, readings numberReadings) (string, error) {
	usesPoint, usesComma := f.decimalMarks()
	mayBeGrouped := f.option != "" || f.grouped
	pointFits := mayBeGrouped || strings.Contains(cell, ".")
	commaFits := mayBeGrouped || strings.Contains(cell, ",")
	switch {
	case usesPoint && pointFits:
		return readings.point, nil
	case usesComma && commaFits:
		return readings.comma, nil
	default:
		return "", errorf("%.40q could be %s or %s; pass --decimal point for the first, or --decimal comma for the second",
			cell, readings.point, readings.comma)
	}
}

// chooseInMixedFile handles a file that has both decimal marks, and so will be rejected. It accepts a cell that clearly has
// the mark that appeared first, so that the error is reported at the first cell that is ambiguous or has the other mark.
func (f *numberFormat) chooseInMixedFile(readings numberReadings) (string, error) {
	if readings.comma == "" && f.point.line < f.comma.line {
		return readings.point, nil
	}
	if readings.point == "" && f.comma.line < f.point.line {
		return readings.comma, nil
	}
	return "", errorf("the file has a decimal point in %.40q on line %d and a decimal comma in %.40q on line %d; "+
		"use one of them throughout", f.point.cell, f.point.line, f.comma.cell, f.comma.line)
}
