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
type Reader struct {
	csv   *csv.Reader
	input *recorder
	// offset and lines are how many bytes and lines the rows so far have taken.
	offset int64
	lines  int
}

// NewReader reads text that comes from [Decode]. A row of more than maxRowBytes is
// an error, so a quotation mark that is never closed cannot fill the memory.
func NewReader(text io.Reader, separator rune, maxRowBytes int) *Reader {
	input := &recorder{source: text, limit: maxRowBytes}
	reader := csv.NewReader(input)
	reader.Comma = separator
	reader.FieldsPerRecord = -1
	reader.LazyQuotes = true
	reader.TrimLeadingSpace = separator != '\t' // A tab is a space too, so trimming would drop empty cells.
	return &Reader{csv: reader, input: input}
}

// Separator returns the character between cells.
func (r *Reader) Separator() rune { return r.csv.Comma }

// Next returns the next row, or io.EOF after the last. An error about the content names the line.
func (r *Reader) Next() (Row, error) {
	for {
		cells, err := r.csv.Read()
		if errors.Is(err, errTooLong) {
			unread := r.input.unread.Bytes()
			blankLines := len(unread) - len(bytes.TrimLeft(unread, "\n"))
			return Row{}, fmt.Errorf("line %d: the row is over the limit of %d KiB, or has a quotation mark that is not closed",
				r.lines+blankLines+1, r.input.limit>>10)
		}
		if err != nil {
			return Row{}, err
		}
		raw := r.input.unread.Next(int(r.csv.InputOffset() - r.offset))
		r.offset += int64(len(raw))
		r.lines += bytes.Count(raw, []byte("\n"))
		row := Row{Cells: cells}
		for i, cell := range cells {
			hasBreak := strings.Contains(cell, "\n")
			row.IsMultiline = row.IsMultiline || hasBreak
			if hasBreak && !isQuotedIn(raw, cell) {
				line, _ := r.csv.FieldPos(i)
				return Row{}, fmt.Errorf("line %d: a quotation mark is not closed on this line, or one inside the cell is not doubled", line)
			}
			cells[i] = strings.TrimFunc(cell, isInvisible)
		}
		if !AllEmpty(cells) {
			row.Line, _ = r.csv.FieldPos(0)
			return row, nil
		}
	}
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
