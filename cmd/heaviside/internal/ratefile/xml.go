package ratefile

import (
	"encoding/xml"
	"errors"
	"io"
	"strings"
	"time"

	"heaviside/internal/rate"
)

// maxDepth is far past the four levels of the ECB's files.
const maxDepth = 32

// readXML reads <Cube time="…"><Cube currency="…" rate="…"/></Cube>, in any envelope.
func readXML(text string) (*File, error) {
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil } // Read has decoded it
	found := collector{rate.Euro, map[string]Day{}}
	dates := []string{""} // the date that holds inside each open element
	for elements := 0; ; {
		line, _ := decoder.InputPos()
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return found.file()
		}
		if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
			return nil, atLine(syntax.Line, "the XML is damaged or cut short: %.200s", syntax.Msg)
		} else if err != nil {
			return nil, atLine(line, "%w", err)
		}
		switch element := token.(type) {
		case xml.StartElement:
			if elements++; len(dates) > maxDepth || elements > maxCells {
				return nil, atLine(line, "the XML is over the limit of %d levels or %d elements", maxDepth, maxCells)
			}
			date, err := found.addCube(line, dates[len(dates)-1], element)
			if err != nil {
				return nil, err
			}
			dates = append(dates, date)
		case xml.EndElement:
			dates = dates[:len(dates)-1]
		}
	}
}

// addCube takes an element's rate, if it has one, and returns the date that holds inside it.
func (c *collector) addCube(line int, date string, element xml.StartElement) (string, error) {
	if element.Name.Local != "Cube" {
		return date, nil
	}
	attributes := map[string]string{}
	for _, a := range element.Attr {
		attributes[a.Name.Local] = strings.TrimSpace(a.Value)
	}
	if given, ok := attributes["time"]; ok {
		if _, err := time.Parse(time.DateOnly, given); err != nil {
			return "", atLine(line, "the time %.40q is not a date such as 2024-01-31", given)
		}
		date = given
	}
	if attributes["currency"]+attributes["rate"] == "" {
		return date, nil
	}
	if date == "" {
		return "", atLine(line, "this rate is not inside a Cube with a time")
	}
	symbol, err := rate.ParseSymbol(attributes["currency"])
	if err != nil {
		return "", atLine(line, "%w", err)
	}
	figure, err := rate.Parse(attributes["rate"])
	if err != nil {
		return "", atLine(line, "%s: %w", symbol, err)
	}
	return date, c.add(line, date, symbol, figure)
}
