package ratefile

import (
	"encoding/csv"
	"slices"
	"strings"
	"unicode"
)

// row is one record of a CSV file.
type row struct {
	line  int
	cells []string
}

// rowReader reads the rows of a CSV file. It trims each cell, and skips rows whose cells are all empty.
type rowReader struct{ csv *csv.Reader }

func newRowReader(text string, separator rune) rowReader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma = separator
	reader.FieldsPerRecord = -1 // Rows may differ in length.
	reader.LazyQuotes = true
	reader.TrimLeadingSpace = separator != '\t' // A tab is a space too, so trimming would drop empty cells.
	return rowReader{reader}
}

func (r rowReader) separator() rune { return r.csv.Comma }

// next returns the next row, or io.EOF after the last.
func (r rowReader) next() (row, error) {
	for {
		cells, err := r.csv.Read()
		if err != nil {
			return row{}, err
		}
		line, _ := r.csv.FieldPos(0)
		for i, cell := range cells {
			// With LazyQuotes, a quotation mark that is not closed makes one cell of the rows that follow it.
			if strings.Contains(cell, "\n") && strings.ContainsRune(cell, r.separator()) {
				return row{}, lineErrorf(line, "a quotation mark is not closed on this line")
			}
			cells[i] = strings.TrimFunc(cell, isInvisible)
		}
		if !allEmpty(cells) {
			return row{line: line, cells: cells}, nil
		}
	}
}

// isInvisible reports whether r is white space or a formatting character, such as a zero-width space.
func isInvisible(r rune) bool {
	return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r)
}

func allEmpty(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" })
}
