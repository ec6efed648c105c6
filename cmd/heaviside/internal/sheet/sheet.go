// Package sheet reads CSV as people and spreadsheets save it: in UTF-8, UTF-16 or Windows-1252, with any
// line endings and any usual separator, with titles above the header, and with blank rows.
//
// It streams, and knows nothing of what the cells mean. Pass a file through [Decode], and then to [Open].
package sheet

import (
	"bytes"
	"errors"
	"io"
)

const (
	// maxTitles and MaxHeadBytes limit how far into a file [Open] looks for the header.
	maxTitles    = 100
	MaxHeadBytes = 256 << 10
)

// separators are in the order in which they are tried.
var separators = []rune{',', ';', '\t', '|'}

// ErrNoHeader means that no row near the top of a file is a header, with any separator.
var ErrNoHeader = errors.New("the file has no header")

// Table is a file whose header has been found. Its Reader is at the row after the header.
type Table struct {
	*Reader
	// Titles are the rows above the header.
	Titles []Row
	Header Row
}

// Open finds the separator with which one of the first rows satisfies isHeader. The text must come from [Decode].
// maxRowBytes is as for [NewReader].
func Open(text io.Reader, maxRowBytes int, isHeader func(cells []string) bool) (*Table, error) {
	head, err := io.ReadAll(io.LimitReader(text, MaxHeadBytes))
	if err != nil {
		return nil, err
	}
	for _, separator := range separators {
		if _, err := readHeader(NewReader(bytes.NewReader(head), separator, maxRowBytes), isHeader); err == nil {
			whole := io.MultiReader(bytes.NewReader(head), text)
			return readHeader(NewReader(whole, separator, maxRowBytes), isHeader)
		}
	}
	return nil, ErrNoHeader
}

func readHeader(rows *Reader, isHeader func(cells []string) bool) (*Table, error) {
	table := &Table{Reader: rows}
	for len(table.Titles) <= maxTitles {
		row, err := rows.Next()
		if err != nil {
			return nil, err
		}
		if isHeader(row.Cells) {
			table.Header = row
			return table, nil
		}
		table.Titles = append(table.Titles, row)
	}
	return nil, ErrNoHeader
}
