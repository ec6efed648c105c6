package ratefile

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"heaviside/internal/rate"
)

const (
	maxLine = 64 << 10
	// maxTitleRows is how far down the header may be.
	maxTitleRows = 20
)

type row struct {
	line  int
	cells []string
}

// rowReader gives the rows that have something in them, with their cells trimmed.
type rowReader struct{ *csv.Reader }

func newRowReader(text string, separator rune) rowReader {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.LazyQuotes, r.TrimLeadingSpace = separator, -1, true, separator != '\t'
	return rowReader{r}
}

// next returns a row with no cells at the end.
func (r rowReader) next() (row, error) {
	for {
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			return row{}, nil
		}
		if err != nil {
			return row{}, err
		}
		line, _ := r.FieldPos(0)
		for i, cell := range cells {
			if strings.Contains(cell, "\n") && strings.ContainsRune(cell, r.Comma) {
				return row{}, atLine(line, "a quotation mark is not closed on this line")
			}
			cells[i] = strings.TrimFunc(cell, func(c rune) bool { return unicode.IsSpace(c) || unicode.Is(unicode.Cf, c) })
		}
		if slices.ContainsFunc(cells, func(cell string) bool { return cell != "" }) {
			return row{line, cells}, nil
		}
	}
}

// layout says which column holds what; -1 is none. A file has either a date
// and a column for each currency, or a symbol and a rate on each row.
type layout struct {
	date, symbol, rate, base int
	currencies               map[int]rate.Symbol
	// width counts the columns up to the last with a name.
	width int
	notes []string
}

var isoCode = regexp.MustCompile(`^[A-Za-z]{3}$`)

// readHeader returns false for a row that is no header.
func readHeader(cells []string) (layout, bool) {
	find := func(names ...string) int {
		for _, name := range names {
			if i := slices.IndexFunc(cells, func(cell string) bool { return strings.EqualFold(strings.ReplaceAll(cell, "_", " "), name) }); i >= 0 {
				return i
			}
		}
		return -1
	}
	l := layout{
		date: -1, symbol: find("symbol", "code", "currency code", "currency"), rate: find("rate", "exchange rate"),
		base: find("base", "base currency"), currencies: map[int]rate.Symbol{},
	}
	plain := l.symbol >= 0 && l.rate >= 0
	if !plain {
		l.date, l.symbol, l.rate = find("date"), -1, -1
	}
	for i, cell := range cells {
		switch {
		case cell == "":
			continue
		case i == l.date || i == l.symbol || i == l.rate || i == l.base:
		case !plain && isoCode.MatchString(cell):
			l.currencies[i] = rate.Symbol(strings.ToUpper(cell))
		default:
			l.notes = append(l.notes, fmt.Sprintf("Passed over the column %.40q.", cell))
		}
		l.width = i + 1
	}
	return l, plain || l.date >= 0 && len(l.currencies) > 0
}

// isPair reports whether a row looks like EUR,0.9.
func isPair(cells []string) bool {
	_, err := rate.ParseSymbol(cells[0])
	return err == nil && len(cells) > 1 && readNumber(cells[1]).isNumber()
}

// findLayout tries each separator, and returns a reader that is at the first row of rates.
func findLayout(text string) (layout, rowReader, error) {
	separators := []rune{',', ';', '\t', '|'}
	for _, separator := range separators {
		rows := newRowReader(text, separator)
		for above := range maxTitleRows {
			r, err := rows.next()
			if err != nil || r.cells == nil {
				break
			}
			if l, ok := readHeader(r.cells); ok {
				if above > 0 {
					l.notes = append(l.notes, fmt.Sprintf("Passed over what is above the header on line %d.", r.line))
				}
				return l, rows, nil
			}
		}
	}
	for _, separator := range separators {
		if r, _ := newRowReader(text, separator).next(); r.cells != nil && isPair(r.cells) {
			return layout{date: -1, symbol: 0, rate: 1, base: -1, width: 2}, newRowReader(text, separator), nil
		}
	}
	content := strings.TrimLeftFunc(text, unicode.IsSpace)
	first, _, _ := strings.Cut(content, "\n")
	return layout{}, rowReader{}, atLine(1+strings.Count(text[:len(text)-len(content)], "\n"),
		`%.60q is neither a header nor a rate; begin the file with "symbol,rate", or with "Date,USD,JPY,…" for rates by day`, first)
}
