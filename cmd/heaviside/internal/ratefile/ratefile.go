// Package ratefile reads files of exchange rates: the European Central Bank's (ECB's)
// CSV, XML and zip files, and plain lists of symbols and rates.
//
// A file that has been through a spreadsheet may have any separator, decimal mark and date order. The package infers
// these from the file as a whole. Where a cell could still mean two things, such as 1,234 or 01/02/2024, it never
// guesses: it returns an error that names the line and the flag that settles the question.
//
// Start with [Read], which detects the format, and then csv.go or xml.go.
// number.go and date.go have the rules for ambiguous cells.
package ratefile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"heaviside/internal/rate"
)

// These limits are several times what the ECB's whole history needs.
const (
	// maxBytes limits the size of a file, both before and after it is unzipped.
	maxBytes = 32 << 20
	// maxCells limits the cells in a CSV file, and the elements in an XML file.
	maxCells = 2_000_000
	// maxDayRates limits the currencies on one day or in one list.
	maxDayRates = 10_000
)

// Options supply what a file does not say. Each is the text of a flag, and [Read] validates it. If an option is empty, the file must settle the question.
type Options struct {
	// Decimal is the decimal mark: "point" or "comma".
	Decimal string
	// DateOrder is "dmy" or "mdy".
	DateOrder string
	// Base is --file-base: the currency against which the file quotes the others.
	Base string
	// Direction is --file-direction: "per-base" if a rate is units of the currency for the base, or "in-base" if it is units of the base for the currency.
	Direction string
	// Unit is --file-unit: how many units each rate is the price of, such as "100".
	Unit string
	// Date is --file-date: the day of a file that has no dates, in the form 2024-01-31.
	Date string
}

// File is the content of a rate file.
type File struct {
	// Layout names what was recognised, as in "the ECB's XML".
	Layout string
	// Base is the currency against which the others are quoted. It is empty only for a plain list, which is in the table's base.
	Base rate.Symbol
	// Days has at least one day, oldest first. A list without a date is one day.
	Days []Day
	// Notes tell the user which parts of the file were ignored.
	Notes []string
}

// Newest returns the file's latest day.
func (f *File) Newest() Day { return f.Days[len(f.Days)-1] }

// Day is one day's rates.
type Day struct {
	// Date has the form 2024-01-31. It is empty for a list without a date.
	Date string
	// Rates has the figures as they were published. It leaves out [File.Base].
	Rates rate.Quotes
	// Lines has each rate's line number in the file.
	Lines map[rate.Symbol]int
}

// Read reads a whole file. An error about its content names the line.
func Read(r io.Reader, options Options) (*File, error) {
	if !slices.Contains([]string{"", "point", "comma"}, options.Decimal) {
		return nil, errors.New("--decimal must be point or comma")
	}
	if !slices.Contains([]string{"", "dmy", "mdy"}, options.DateOrder) {
		return nil, errors.New("--date-order must be dmy or mdy")
	}
	text, err := readText(r)
	if err != nil {
		return nil, err
	}
	switch content := strings.TrimSpace(text); {
	case content == "":
		return nil, errors.New("the file is empty")
	case strings.ContainsRune(content, 0):
		return nil, errors.New("this is not a CSV, XML or zip file in UTF-8; from a spreadsheet, save it as CSV UTF-8")
	case content[0] == '<':
		return readXML(text)
	default:
		return readCSV(text, options)
	}
}

// readText returns a file's content, unzipped if necessary, as UTF-8 with "\n" at the ends of lines.
func readText(r io.Reader) (string, error) {
	data, err := readLimited(r)
	if err != nil {
		return "", err
	}
	if bytes.HasPrefix(data, []byte(zipSignature)) {
		data, err = unzip(data)
		if err != nil {
			return "", err
		}
	}
	// The text is UTF-8 unless a byte order mark says that it is UTF-16.
	data, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return "", err
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), nil
}

func readLimited(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxBytes+1))
	if len(data) > maxBytes {
		return nil, fmt.Errorf("the content is over the limit of %d MiB; split it by date", maxBytes>>20)
	}
	return data, err
}

func lineErrorf(line int, format string, args ...any) error {
	return fmt.Errorf("line %d: %w", line, fmt.Errorf(format, args...))
}
