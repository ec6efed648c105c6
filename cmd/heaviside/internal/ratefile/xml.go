package ratefile

import (
	"encoding/xml"
	"errors"
	"io"
	"strings"
	"time"

	"heaviside/internal/rate"
)

// maxDepth limits the nesting of elements. It is far more than the four levels of the ECB's files.
const maxDepth = 32

// readXML reads the ECB's format, <Cube time="…"><Cube currency="…" rate="…"/></Cube>, inside any envelope.
func readXML(text string) (*File, error) {
	decoder := xml.NewDecoder(strings.NewReader(text))
	// The text is already UTF-8, whatever encoding its declaration names.
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	builder := newFileBuilder(rate.Euro)
	// dates is a stack with the date that applies inside each open element.
	dates := []string{""}
	elements := 0
	for {
		line, _ := decoder.InputPos()
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return builder.build()
		}
		if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
			return nil, lineErrorf(syntax.Line, "the XML is damaged or cut short: %.200s", syntax.Msg)
		}
		if err != nil {
			return nil, lineErrorf(line, "%w", err)
		}
		switch element := token.(type) {
		case xml.StartElement:
			elements++
			if len(dates) > maxDepth || elements > maxCells {
				return nil, lineErrorf(line, "the XML is over the limit of %d levels or %d elements", maxDepth, maxCells)
			}
			date, err := readElement(builder, line, dates[len(dates)-1], element)
			if err != nil {
				return nil, err
			}
			dates = append(dates, date)
		case xml.EndElement:
			dates = dates[:len(dates)-1]
		}
	}
}

// readElement adds an element's rate to the builder, if it has one. date is the date of the enclosing element.
// The result is the date that applies inside this element.
func readElement(builder *fileBuilder, line int, date string, element xml.StartElement) (string, error) {
	if element.Name.Local != "Cube" {
		return date, nil
	}
	attributes := map[string]string{}
	for _, attribute := range element.Attr {
		attributes[attribute.Name.Local] = strings.TrimSpace(attribute.Value)
	}
	if ownDate, ok := attributes["time"]; ok {
		if _, err := time.Parse(time.DateOnly, ownDate); err != nil {
			return "", lineErrorf(line, "the time %.40q is not a date such as 2024-01-31", ownDate)
		}
		date = ownDate
	}
	if attributes["currency"] == "" && attributes["rate"] == "" {
		return date, nil
	}
	if date == "" {
		return "", lineErrorf(line, "this rate is not inside a Cube with a time")
	}
	symbol, err := rate.ParseSymbol(attributes["currency"])
	if err != nil {
		return "", lineErrorf(line, "%w", err)
	}
	value, err := rate.Parse(attributes["rate"])
	if err != nil {
		return "", lineErrorf(line, "%s: %w", symbol, err)
	}
	return date, builder.add(line, date, symbol, value)
}
