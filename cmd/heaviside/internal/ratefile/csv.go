package ratefile

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"heaviside/internal/rate"
)

// sheet is a CSV file, cut into cells.
type sheet struct {
	layout
	rows    []row
	numbers numberStyle
	dates   dateStyle
}

func readCSV(text string, options Options) (*File, error) {
	line := 0
	for content := range strings.Lines(text) {
		if line++; len(content) > maxLine {
			return nil, atLine(line, "the line is over the limit of %d KiB", maxLine>>10)
		}
	}
	l, rows, err := findLayout(text)
	if err != nil {
		return nil, err
	}
	s := &sheet{layout: l, numbers: numberStyle{given: options.Decimal, commaSeparated: rows.Comma == ','}, dates: dateStyle{given: options.DateOrder}}
	if err := s.load(rows); err != nil {
		return nil, err
	}
	found := collector{days: map[string]Day{}}
	if found.base, err = s.findBase(); err != nil {
		return nil, err
	}
	columns := slices.Sorted(maps.Keys(s.currencies))
	for _, r := range s.rows {
		if s.date >= 0 {
			err = s.readDay(r, columns, &found)
		} else {
			err = s.readPair(r, &found)
		}
		if err != nil {
			return nil, err
		}
	}
	file, err := found.file()
	if err == nil {
		file.Notes = s.notes
	}
	return file, err
}

// load reads the rows, and learns from all of them how the file spells numbers and dates.
func (s *sheet) load(rows rowReader) error {
	needed := 1 + slices.Max(append(slices.Collect(maps.Keys(s.currencies)), s.date, s.symbol, s.rate, s.base))
	for cells := 0; ; {
		r, err := rows.next()
		if err != nil || r.cells == nil {
			return err
		}
		switch cells += len(r.cells); {
		case cells > maxCells:
			return atLine(r.line, "the file is over the limit of %d cells; split it by date", maxCells)
		case strings.HasPrefix(r.cells[0], "# "):
			continue
		case len(r.cells) < needed:
			return atLine(r.line, "the row %.40q has %d of the %d cells that it needs; complete or remove it", strings.Join(r.cells, string(rows.Comma)), len(r.cells), needed)
		case len(r.cells) > s.width && strings.Join(r.cells[s.width:], "") != "":
			return atLine(r.line, "the row has more than %d cells; a number with a comma in it needs quotation marks, or semicolons between the cells", s.width)
		}
		s.rows = append(s.rows, r)
		for i, cell := range r.cells {
			if _, ok := s.currencies[i]; ok || i == s.rate {
				s.numbers.learn(r.line, cell)
			} else if i == s.date {
				s.dates.learn(r.line, cell)
			}
		}
	}
}

// findBase gives the euro for rates by day, and for a list whatever its base column says.
func (s *sheet) findBase() (base rate.Symbol, err error) {
	if s.date >= 0 {
		base = rate.Euro
	}
	for _, r := range s.rows {
		if s.base < 0 {
			break
		}
		named, err := rate.ParseSymbol(r.cells[s.base])
		if err != nil {
			return "", atLine(r.line, "the base: %w", err)
		}
		if base = cmp.Or(base, named); named != base {
			return "", atLine(r.line, "the base is %s, but the rates of this file are for one %s", named, base)
		}
	}
	return base, nil
}

func isMissing(cell string) bool {
	return len(cell) <= 4 && slices.Contains([]string{"", "N/A", "#N/A", "NA", "NAN", "NULL", "-"}, strings.ToUpper(cell))
}

func (s *sheet) readDay(r row, columns []int, found *collector) error {
	date, err := s.dates.read(r.cells[s.date])
	if err != nil {
		return atLine(r.line, "%w", err)
	}
	for _, i := range columns {
		if isMissing(r.cells[i]) {
			continue
		}
		if err := s.add(found, r.line, date, s.currencies[i], r.cells[i]); err != nil {
			return err
		}
	}
	return nil
}

func (s *sheet) readPair(r row, found *collector) error {
	symbol, err := rate.ParseSymbol(r.cells[s.symbol])
	if err != nil {
		return atLine(r.line, "%w", err)
	}
	if slices.Contains([]rate.Symbol{"TOTAL", "SUBTOTAL", "SUM", "AVERAGE"}, symbol) {
		return atLine(r.line, "%s is a spreadsheet's summary and not a currency; remove the row", symbol)
	}
	if isMissing(r.cells[s.rate]) {
		return atLine(r.line, "%s has no rate; give it one, or remove the row", symbol)
	}
	return s.add(found, r.line, "", symbol, r.cells[s.rate])
}

func (s *sheet) add(found *collector, line int, date string, symbol rate.Symbol, cell string) error {
	figure, err := s.numbers.read(cell)
	if err != nil {
		return atLine(line, "%s: %w", symbol, err)
	}
	return found.add(line, date, symbol, figure)
}
