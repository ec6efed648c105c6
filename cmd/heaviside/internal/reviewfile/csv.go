package reviewfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"heaviside/cmd/heaviside/internal/sheet"
	"heaviside/services/text"
	"heaviside/services/text/jsonobject"
	"heaviside/services/text/review"
)

// maxRowBytes is well over [text.MaxMessage], so that a review which is too large is refused without ending the file.
const maxRowBytes = 1 << 20

// maxTitleRows limits the rows above a header. A row further down that looks like a header is more likely a review.
const maxTitleRows = 20

func openCSV(h *head, options Options) (*table, error) {
	isHeader, found := findHeader(h.data, options)
	if found == nil {
		first, _, _ := bytes.Cut(bytes.TrimSpace(h.data), []byte("\n"))
		return nil, fmt.Errorf("the file is not JSON, and has no CSV header with a column for the text; it starts with %.200q; "+
			"name the column with --field text=NAME, or give --text if each line is a review's text", first)
	}
	whole := h.whole()
	var rows *sheet.Reader
	header := found.Header
	if len(header.Cells) == 1 {
		// A spreadsheet need not quote the commas in a single column, so none of them separates cells.
		rows = sheet.NewReader(whole, '\t', maxRowBytes)
	} else {
		opened, err := sheet.Open(whole, maxRowBytes, isHeader)
		if err != nil {
			return nil, err
		}
		rows = opened.Reader
	}
	t := &table{format: "CSV", columns: columnNames(header.Cells)}
	if len(found.Titles) > 0 {
		t.format = fmt.Sprintf("CSV, from its header on line %d", header.Line)
	}
	t.readRows = func(yield func(row) bool) error {
		for {
			next, err := rows.Next()
			if errors.Is(err, io.EOF) {
				return nil
			}
			if err != nil {
				return err
			}
			// The header comes again where several exports were joined.
			if next.Line > header.Line && !slices.Equal(next.Cells, header.Cells) && !yield(csvRow(t.columns, next)) {
				return nil
			}
		}
	}
	return t, nil
}

// findHeader returns a test that finds the head's header, and what it finds. Without a header, the table is nil.
// The surest test comes first, so that a title such as "Reviews" is not taken for the header below it.
func findHeader(head []byte, options Options) (func([]string) bool, *sheet.Table) {
	for _, isHeader := range []func([]string) bool{
		func(cells []string) bool { return len(rolesIn(cells, options)) >= 2 },
		func(cells []string) bool { return rolesIn(cells, options)[review.Text] && countFilled(cells) >= 2 },
		func(cells []string) bool { return rolesIn(cells, options)[review.Text] },
	} {
		found, err := sheet.Open(bytes.NewReader(head), maxRowBytes, isHeader)
		if err == nil && isBelowTitles(found) {
			return isHeader, found
		}
	}
	return nil, nil
}

// isBelowTitles reports whether the rows above a header can be titles. Otherwise they are reviews, which would be lost.
func isBelowTitles(found *sheet.Table) bool {
	width := max(countFilled(found.Header.Cells), 3)
	return len(found.Titles) <= maxTitleRows &&
		!slices.ContainsFunc(found.Titles, func(title sheet.Row) bool { return countFilled(title.Cells) >= width })
}

// rolesIn returns the roles that have a column in a header with these cells.
func rolesIn(cells []string, options Options) map[review.Role]bool {
	roles := map[review.Role]bool{}
	for _, cell := range cells {
		if role, ok := review.RoleOf(cell); ok {
			roles[role] = true
		}
		for role, name := range options.Fields {
			if name != "" && review.Fold(name) == review.Fold(cell) {
				roles[role] = true
			}
		}
	}
	return roles
}

func countFilled(cells []string) int {
	count := 0
	for _, cell := range cells {
		if cell != "" {
			count++
		}
	}
	return count
}

// columnNames gives every column its own name: column_3 for a third column that has none, and Note_2 for a second Note.
func columnNames(header []string) []string {
	names := make([]string, len(header))
	taken := map[string]bool{}
	uses := map[string]int{}
	for i, name := range header {
		if name == "" {
			name = unnamedColumn(i)
		}
		names[i] = name
		for taken[names[i]] {
			uses[name]++
			names[i] = fmt.Sprintf("%s_%d", name, uses[name]+1)
		}
		taken[names[i]] = true
	}
	return names
}

func unnamedColumn(index int) string { return fmt.Sprintf("column_%d", index+1) }

// csvRow makes an object of a row. Its values are strings, so that an id such as 007 keeps its zeros.
func csvRow(columns []string, cells sheet.Row) row {
	r := row{position: text.Line(cells.Line), object: make(jsonobject.Object, len(columns)+len(review.Roles))}
	if len(cells.Cells) > len(columns) && !sheet.AllEmpty(cells.Cells[len(columns):]) {
		r.err = fmt.Errorf("the row has %d cells, and the header only %d; put a text that has the separator in quotation marks",
			len(cells.Cells), len(columns))
		return r
	}
	for i, name := range columns {
		cell := ""
		if i < len(cells.Cells) {
			cell = cells.Cells[i]
		}
		switch {
		case cell == "" && name == unnamedColumn(i):
			continue
		case name == review.Stars.String() && isJSONNumber(cell):
			r.object[name] = json.RawMessage(cell) // as stars are when they come from a column of another name
		default:
			r.object[name] = jsonobject.String(cell)
		}
		r.size += len(name) + len(r.object[name])
	}
	if r.size > text.MaxMessage {
		r.err = fmt.Errorf("the row is over the limit of %d bytes", text.MaxMessage)
	}
	return r
}

func isJSONNumber(cell string) bool {
	return cell != "" && '0' <= cell[0] && cell[0] <= '9' && json.Valid([]byte(cell))
}
