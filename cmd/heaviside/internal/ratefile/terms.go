package ratefile

import (
	"cmp"
	"slices"

	"heaviside/internal/rate"
)

// publisher is a layout of CSV whose base and direction are known.
type publisher struct {
	// name becomes [File.Layout].
	name string
	base rate.Symbol
	// direction is empty if each series has its own.
	direction string
	// isBelow1000 is true if no figure reaches 1000, so that a point or a comma can only be the decimal mark.
	isBelow1000 bool
}

// recognise returns the publisher whose file this certainly is, or nil.
func (f *csvFile) recognise() *publisher {
	switch {
	case f.isSDMX:
		return ecbSDMX
	case f.isECBDaily():
		return ecbCSV
	case f.isCzechDaily():
		return czechDaily
	case f.isCzechYearly(f.separator):
		return czechYearly
	}
	for _, s := range f.series {
		if s.publisher != nil {
			return s.publisher
		}
	}
	return nil
}

// settleTerms finds the file's base, and refuses a file that leaves the base, the direction or the unit open.
func (f *csvFile) settleTerms() (*fileBuilder, error) {
	base, err := f.statedBase()
	if err != nil {
		return nil, err
	}
	if base == "" && f.given.base == "" && f.from != noColumn {
		base = f.commonCurrency()
	}
	builder, err := newFileBuilder(f.layoutName(), base, f.given)
	if err != nil {
		return nil, err
	}
	if len(f.remarks) > 0 && f.publisher == nil {
		builder.notef("Took no rates from titles or comments, which begin on line %d.", f.remarks[0].Line)
	}
	isDated := f.date != noColumn || f.given.date != "" || f.titles.statesDate()
	if !isDated {
		if err := f.titles.checkOtherDate(builder); err != nil {
			return nil, err
		}
	}
	if err := f.checkSeries(builder); err != nil || f.publisher != nil {
		return builder, err
	}
	if err := f.titles.checkUnderstood(f.given); err != nil {
		return nil, err
	}
	// Lists of prices, with the base second, are the ones that have units. A base alone therefore does not settle their direction.
	hasUnits := f.hasUnits() || cmp.Or(f.given.unit, rate.One) != rate.One
	if hasUnits && (f.given.direction == "" || builder.file.Base == "") {
		return nil, lineErrorf(f.header.Line, "the rates are for a number of units, but the file does not say of which currency; "+
			"pass --file-base, and %s", directionHelp)
	}
	isPlainList := f.symbol != noColumn && !isDated && f.given.direction != inBase
	if isPlainList || len(f.rows) == 0 {
		return builder, nil
	}
	if f.symbol != noColumn && isDated && builder.file.Base == "" {
		return nil, lineErrorf(f.header.Line, "the list has a date, so it must say which currency its rates are against; %s", baseHelp)
	}
	return builder, builder.requireBase(f.header.Line)
}

func (f *csvFile) layoutName() string {
	switch {
	case f.publisher != nil:
		return f.publisher.name
	case f.symbol != noColumn:
		return "a list of symbols and rates"
	case f.from != noColumn:
		return "a list of currency pairs"
	default:
		return "a table of rates by day"
	}
}

// statedBase returns the base that the publisher, a title or a base column gives, or "". They must all agree.
func (f *csvFile) statedBase() (rate.Symbol, error) {
	base := f.titles.base
	if f.publisher != nil {
		if base != "" && base != f.publisher.base {
			return "", lineErrorf(f.header.Line, "a title says that the base is %s, but this is %s, with the base %s", base, f.publisher.name, f.publisher.base)
		}
		base = f.publisher.base
	}
	for _, r := range f.rows {
		if r.base == noColumn {
			continue
		}
		rowBase, err := parseCurrency(r.Cells[r.base])
		if err != nil {
			return "", lineErrorf(r.Line, "the base: %w", err)
		}
		base = cmp.Or(base, rowBase)
		if rowBase != base {
			return "", lineErrorf(r.Line, "the base is %s here, but %s for the rest of the file", rowBase, base)
		}
	}
	return base, nil
}

// commonCurrency returns the base of a list of pairs: the second currency of the first row if only that is in every row, and else the first.
// A row that lacks the result is refused later, as is a cell that is not a currency.
func (f *csvFile) commonCurrency() rate.Symbol {
	if len(f.rows) == 0 {
		return ""
	}
	isInEveryRow := func(code string) bool {
		return !slices.ContainsFunc(f.rows, func(r row) bool { return !r.hasCurrency(code) })
	}
	code, second := f.rows[0].Cells[f.from], f.rows[0].Cells[f.to]
	if (!isInEveryRow(code) || f.given.direction == inBase) && isInEveryRow(second) {
		code = second
	}
	base, _ := parseSymbol(code)
	return cmp.Or(base, "?")
}

// checkSeries notes the series that are skipped, and refuses a publisher's file with one that is not among that publisher's daily rates.
func (f *csvFile) checkSeries(builder *fileBuilder) error {
	for _, s := range f.series {
		switch {
		case s.refusal != "":
			return lineErrorf(f.header.Line, "%.60s is %s", s.name, s.refusal)
		case s.skipReason != "":
			builder.notef("Skipped %.40q, which is %s.", s.name, s.skipReason)
		case f.publisher != nil && f.publisher.direction == "" && s.publisher != f.publisher:
			return lineErrorf(f.header.Line, "the column %.60q does not belong in %s; remove it", s.name, f.publisher.name)
		}
	}
	if f.publisher == fedH10 {
		return f.checkMultipliers()
	}
	return nil
}
