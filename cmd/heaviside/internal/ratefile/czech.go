package ratefile

import (
	"regexp"
	"slices"
	"strings"
)

// The Czech National Bank publishes the price in koruna of 1, 100 or 1000 units of each currency, with three decimal places.
var (
	czechDaily  = &publisher{name: "the Czech National Bank's daily list", base: "CZK", direction: inBase, isBelow1000: true}
	czechYearly = &publisher{name: "the Czech National Bank's yearly table", base: "CZK", direction: inBase, isBelow1000: true}
)

var (
	czechListColumns = []string{"country", "currency", "amount", "code", "rate"}
	// czechNames has a group for each of czechListColumns. Its accented letters match anything, since a spreadsheet may have re-encoded them.
	czechNames = regexp.MustCompile(`^(?:(zem.)|(m.na)|(mno.stv.)|(k.d)|(kurz))$`)
)

// translateCzech returns the English for a column of the daily list. It leaves other names as they are.
func translateCzech(name string) string {
	if match := czechNames.FindStringSubmatch(name); match != nil {
		return czechListColumns[slices.Index(match[1:], name)]
	}
	return name
}

// isCzechDaily reports whether the file is denni_kurz.txt or daily.txt. Anyone might
// use the English names of its columns, so those need one more sign of the bank.
func (f *csvFile) isCzechDaily() bool {
	if f.symbol == noColumn || slices.ContainsFunc(czechListColumns, func(name string) bool { return f.find(name) == noColumn }) {
		return false
	}
	isInCzech := strings.EqualFold(f.header.Cells[f.rate], "kurz")
	namesKoruna := f.titles.base == "CZK" || len(f.rows) > 0 && strings.EqualFold(f.cell(f.rows[0].Cells, "base"), "CZK")
	return isInCzech || namesKoruna || f.separator == '|' || f.titles.isNumbered
}

// isCzechYearly reports whether a header is that of rok.txt or year.txt: Datum|1 AUD|100 HUF|…, without the koruna.
// If a spreadsheet has changed the separator, the bank's choice of currencies and units identifies it.
func (l *layout) isCzechYearly(separator rune) bool {
	if len(l.series) == 0 || slices.ContainsFunc(l.series, func(s series) bool { return s.unit.IsZero() || s.symbol == "CZK" }) {
		return false
	}
	signature := []string{"1 aud", "1 eur"}
	if separator != '|' {
		signature = append(signature, "1 chf", "1 dkk", "1 gbp", "100 huf", "100 jpy", "1 pln", "1 usd", "1 xdr")
	}
	return !slices.ContainsFunc(signature, func(name string) bool { return l.find(name) == noColumn })
}
