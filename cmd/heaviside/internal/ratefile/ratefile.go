// Package ratefile reads files of exchange rates: the European Central Bank's
// CSV, XML and zip files, and plain lists of symbol and rate. It reads them as
// spreadsheets save them, and refuses what could mean two things.
package ratefile

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"heaviside/internal/rate"
)

// The limits are several times what the ECB's whole history needs.
const (
	// MaxSize is the most bytes that a file may hold, also once unzipped.
	MaxSize = 32 << 20
	// maxCells bounds the rates in an XML file, and the cells in a CSV file.
	maxCells = 2_000_000
	// maxDayRates is the most currencies on one day or in one list.
	maxDayRates = 10_000
)

// Options settle what a file leaves open. Empty ones mean that the file must show it.
type Options struct {
	// Decimal is "point" or "comma".
	Decimal string
	// DateOrder is "dmy" or "mdy".
	DateOrder string
}

// File is the content of a file.
type File struct {
	// Base is the currency that the rates are for one of. It is empty if the file does not say.
	Base rate.Symbol
	// Days are oldest first, and there is at least one. A plain list is one day with no date.
	Days []Day
	// Notes say what was passed over.
	Notes []string
}

// Day is one day's rates.
type Day struct {
	// Date has the form 2024-01-31.
	Date  string
	Rates rate.Set
	// Lines says where each rate is in the file.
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
	data, err := readAll(r)
	if err == nil && bytes.HasPrefix(data, []byte("PK\x03\x04")) {
		data, err = unzip(data)
	}
	if err != nil {
		return nil, err
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data); err != nil {
		return nil, err
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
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

func readAll(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if len(data) > MaxSize {
		return nil, fmt.Errorf("the content is over the limit of %d MiB; split it by date", MaxSize>>20)
	}
	return data, err
}

// unzip returns the one CSV or XML file in an archive.
func unzip(data []byte) ([]byte, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, fmt.Errorf("the zip file is damaged or cut short: %w", err)
	}
	var found []*zip.File
	for _, f := range archive.File {
		if f.Name == "[Content_Types].xml" || f.Name == "mimetype" {
			return nil, errors.New("this is a spreadsheet's own format; save it as CSV")
		}
		// An archive made on a Mac has a hidden twin of each file.
		if name := strings.ToLower(path.Base(f.Name)); name[0] != '.' && (path.Ext(name) == ".csv" || path.Ext(name) == ".xml") {
			found = append(found, f)
		}
	}
	if len(found) != 1 {
		return nil, fmt.Errorf("the zip file holds %d CSV or XML files, and must hold one", len(found))
	}
	member, err := found[0].Open()
	if err == nil {
		defer member.Close()
		data, err = readAll(member)
	}
	if err != nil {
		return nil, fmt.Errorf("unzip %.80q: %w", found[0].Name, err)
	}
	return data, nil
}

func atLine(line int, format string, args ...any) error {
	return fmt.Errorf("line %d: %w", line, fmt.Errorf(format, args...))
}

// collector gathers a file's rates by date, and checks what holds in every format.
type collector struct {
	base rate.Symbol
	days map[string]Day
}

func (c *collector) add(line int, date string, symbol rate.Symbol, figure rate.Decimal) error {
	if len(figure.String()) > rate.MaxFigure {
		return atLine(line, "the rate of %s is over %d characters long", symbol, rate.MaxFigure)
	}
	if symbol == c.base {
		if figure != rate.One {
			return atLine(line, "%[1]s is %[2]s, but the rates of this file are for one %[1]s, so it must be 1 or left out", symbol, figure)
		}
		return nil
	}
	day, ok := c.days[date]
	if !ok {
		if date != "" && (date < "1900" || date > time.Now().UTC().AddDate(0, 0, 1).Format(time.DateOnly)) {
			return atLine(line, "the date %s is not between 1900 and today", date)
		}
		day = Day{date, rate.Set{}, map[rate.Symbol]int{}}
		c.days[date] = day
	}
	if earlier, ok := day.Rates[symbol]; ok && earlier != figure {
		return atLine(line, "%s is %s here and %s on line %d; remove one", symbol, figure, earlier, day.Lines[symbol])
	}
	if day.Rates[symbol], day.Lines[symbol] = figure, line; len(day.Rates) >= maxDayRates {
		return atLine(line, "a list or a day must have fewer than %d currencies", maxDayRates)
	}
	return nil
}

func (c *collector) file() (*File, error) {
	if len(c.days) == 0 {
		return nil, errors.New("the file has no rates")
	}
	return &File{Base: c.base, Days: slices.SortedFunc(maps.Values(c.days), func(a, b Day) int { return strings.Compare(a.Date, b.Date) })}, nil
}
