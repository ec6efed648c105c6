package sheet

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
)

// Row is one record of a file. It has at least one cell that is not empty.
type Row struct {
	// Line is the number of the line on which the row starts.
	Line  int
	Cells []string
	// IsMultiline is true if a quoted cell has a line break, even one that was trimmed.
	IsMultiline bool
}

// Reader reads the rows of a file. It trims each cell, and skips rows whose cells are all empty.
// Rows may differ in length. A quoted cell may have many lines, and an unquoted one may have quotation marks.
// Many programs write tab-separated files without quoting, so there a line that is not quoted correctly is read as it is.
type Reader struct {
	csv   *csv.Reader
	input *recorder
	// offset and lines are how many bytes and lines the rows so far have taken.
	offset int64
	lines  int
	// linesBefore is how many lines came before the text that csv reads.
	linesBefore int
}

// NewReader reads text that comes from [Decode]. A row of more than maxRowBytes is
// an error, so a quotation mark that is never closed cannot fill the memory.
func NewReader(text io.Reader, separator rune, maxRowBytes int) *Reader {
	r := &Reader{input: &recorder{source: text, limit: maxRowBytes}}
	r.startCSV(separator)
	return r
}

func (r *Reader) startCSV(separator rune) {
	r.csv = csv.NewReader(r.input)
	r.csv.Comma = separator
	r.csv.FieldsPerRecord = -1
	r.csv.LazyQuotes = true
	r.csv.TrimLeadingSpace = separator != '\t' // A tab is a space too, so trimming would drop empty cells.
	r.offset = 0
	r.linesBefore = r.lines
}

// Separator returns the character between cells.
func (r *Reader) Separator() rune { return r.csv.Comma }

// Next returns the next row, or io.EOF after the last. An error about the content names the line.
func (r *Reader) Next() (Row, error) {
	for {
		row, err := r.readRow()
		if err != nil {
			return Row{}, err
		}
		for i, cell := range row.Cells {
			row.IsMultiline = row.IsMultiline || strings.Contains(cell, "\n")
			row.Cells[i] = strings.TrimFunc(cell, isInvisible)
		}
		if !AllEmpty(row.Cells) {
			return row, nil
		}
	}
}

func (r *Reader) readRow() (Row, error) {
	cells, err := r.csv.Read()
	unread := r.input.unread.Bytes()
	blankLines := len(unread) - len(bytes.TrimLeft(unread, "\n"))
	row := Row{Line: r.lines + blankLines + 1, Cells: cells}
	isTabbed := r.Separator() == '\t'
	if errors.Is(err, errTooLong) {
		if isTabbed && bytes.Contains(unread[blankLines:], []byte("\n")) {
			return r.readUnquoted(row.Line, blankLines), nil
		}
		return Row{}, fmt.Errorf("line %d: the row is over the limit of %d KiB, or has a quotation mark that is not closed",
			row.Line, r.input.limit>>10)
	}
	if err != nil {
		return Row{}, err
	}
	raw := unread[:r.csv.InputOffset()-r.offset]
	for i, cell := range cells {
		if isTabbed && r.opensQuote(raw, i) && !isQuotedIn(raw, cell) {
			return r.readUnquoted(row.Line, blankLines), nil
		}
		if strings.Contains(cell, "\n") && !isQuotedIn(raw, cell) {
			line, _ := r.csv.FieldPos(i)
			return Row{}, fmt.Errorf("line %d: a quotation mark is not closed on this line, or one inside the cell is not doubled",
				r.linesBefore+line)
		}
	}
	r.offset += int64(len(raw))
	r.lines += bytes.Count(raw, []byte("\n"))
	r.input.unread.Next(len(raw))
	return row, nil
}

// opensQuote reports whether a cell of the row that csv has just read starts with a quotation mark.
func (r *Reader) opensQuote(raw []byte, cell int) bool {
	line, column := r.csv.FieldPos(cell)
	for range r.linesBefore + line - 1 - r.lines {
		_, raw, _ = bytes.Cut(raw, []byte("\n"))
	}
	return column <= len(raw) && raw[column-1] == '"'
}

// readUnquoted splits the row's first line at its tabs, and starts csv again after that line.
func (r *Reader) readUnquoted(number, blankLines int) Row {
	line, rest, _ := bytes.Cut(r.input.unread.Bytes()[blankLines:], []byte("\n"))
	r.input = &recorder{source: io.MultiReader(bytes.NewReader(rest), r.input.source), limit: r.input.limit}
	r.lines = number
	r.startCSV('\t')
	return Row{Line: number, Cells: strings.Split(string(line), "\t")}
}

// isQuotedIn reports whether a row's text has the cell in correct quotation marks.
// With LazyQuotes, a mark that is not closed makes one cell of the rows that follow it, and those would be lost.
func isQuotedIn(raw []byte, cell string) bool {
	return bytes.Contains(raw, []byte(`"`+strings.ReplaceAll(cell, `"`, `""`)+`"`))
}

// isInvisible reports whether r is white space or a formatting character, such as a zero-width space.
func isInvisible(r rune) bool {
	return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r)
}

// AllEmpty reports whether no cell has any text.
func AllEmpty(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" })
}

var errTooLong = errors.New("the row is too long")

// recorder keeps the text that the CSV reader has taken but not yet returned as a row.
type recorder struct {
	source io.Reader
	unread bytes.Buffer
	limit  int
}

// Read is called only when the current row needs more text, so all of unread then belongs to that row.
func (r *recorder) Read(p []byte) (int, error) {
	room := r.limit + 1 - r.unread.Len()
	if room <= 0 {
		return 0, errTooLong
	}
	n, err := r.source.Read(p[:min(len(p), room)])
	r.unread.Write(p[:n])
	return n, err
}
