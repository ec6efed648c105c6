// Package ratefile reads files of exchange rates: those of several central banks and rate services, and users' own CSV.
//
// It never guesses. A rate's base, direction and unit come from the file, from a publisher's layout that is recognised
// for certain, or from [Options]. The separator, decimal mark and date order are inferred from the file as a whole.
// Where anything could still mean two things, the error names the line and the flag that settles the question.
//
// Start with [Read], which detects the format, and then csv.go, json.go or xml.go. Each of them gives its figures to the
// builder in builder.go. ecb.go, czech.go, canada.go and fed.go have what is particular to one publisher.
package ratefile

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"heaviside/cmd/heaviside/internal/sheet"
	"heaviside/internal/rate"
)

// These limits are several times what the ECB's whole history needs.
const (
	// maxBytes limits the size of a file, both before and after it is unzipped.
	maxBytes = 32 << 20
	// maxCells limits the cells in a CSV file, and the elements in an XML file.
	maxCells = 4_000_000
	// maxDayRates limits the currencies on one day or in one list.
	maxDayRates = 10_000
)

// whatIsRead ends the error about a file of an unknown kind.
const whatIsRead = `Heaviside reads CSV with the header "symbol,rate", "from,to,rate" or "Date,USD,JPY,…"; ` +
	"the ECB's CSV, SDMX CSV, XML and zip files; the JSON of Frankfurter, Open Exchange Rates and Fixer; " +
	"the Czech National Bank's text files; the Bank of Canada's Valet CSV and JSON; and the CSV of the Federal Reserve's H.10 and FRED"

// File is the content of a rate file.
type File struct {
	// Layout names what was recognised, as in "the ECB's XML".
	Layout string
	// Base is the currency against which the others are quoted. It is empty only for a plain list, which is in the table's base.
	Base rate.Symbol
	// Days has at least one day, oldest first. A list without a date is one day.
	Days []Day
	// Notes tell the user which parts of the file were ignored, and how its figures were read.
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
	given, err := options.parse()
	if err != nil {
		return nil, err
	}
	text, err := readText(r)
	if err != nil {
		return nil, err
	}
	switch content := strings.TrimSpace(text); {
	case content == "":
		return nil, errors.New("the file is empty")
	case strings.ContainsRune(content, 0):
		return nil, unknownKind("binary, or text that is not UTF-8; from a spreadsheet, save it as CSV UTF-8")
	case !strings.ContainsAny(content[:1], "<{["):
		return readCSV(text, given)
	case given.decimal == "comma":
		return nil, errors.New("--decimal comma contradicts the file: JSON and XML have a decimal point")
	case content[0] == '<':
		return readXML(text, given)
	default:
		return readJSON(text, given)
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
	if kind := sheet.BinaryFormat(data); kind != "" {
		return "", unknownKind(kind)
	}
	var text strings.Builder
	text.Grow(len(data))
	_, err = io.Copy(&text, sheet.Decode(bytes.NewReader(data)))
	return text.String(), err
}

func readLimited(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxBytes+1))
	if len(data) > maxBytes {
		return nil, errorf("the content is over the limit of %d MiB; split it by date", maxBytes>>20)
	}
	return data, err
}

// unknownKind refuses a file. kind says what it seems to be.
func unknownKind(kind string) error {
	return errorf("this is %s. %s", kind, whatIsRead)
}
