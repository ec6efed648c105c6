package ratefile

import (
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"strings"

	"heaviside/internal/rate"
)

const (
	// maxDepth limits the nesting of elements. It is far more than the four levels of the ECB's files.
	maxDepth     = 32
	ecbNamespace = "http://www.ecb.int/vocabulary/2002-08-01/eurofxref"
	ecbSender    = "European Central Bank"
)

var htmlStart = regexp.MustCompile(`(?i)<(!doctype html|html|head|body|table|div|h1)\b`)

// xmlFile reads the ECB's format, <Cube time="…"><Cube currency="…" rate="…"/></Cube>, inside any envelope.
type xmlFile struct {
	given flags
	// root and sender are the name of the outermost element, and the text of the element "name" in the envelope.
	root, sender string
	// builder is nil until the first rate. isECB is set along with it.
	builder *fileBuilder
	isECB   bool
}

// openElement is an element that has started and not ended. date is the date that applies inside it.
type openElement struct{ name, date string }

func readXML(text string, given flags) (*File, error) {
	if htmlStart.MatchString(text[:min(len(text), 1024)]) {
		return nil, unknownKind("a web page (HTML), such as an error or a page that links to the file")
	}
	f := &xmlFile{given: given}
	if err := f.read(text); err != nil {
		return nil, err
	}
	if f.builder == nil {
		return nil, unknownKind(sprintf("XML with the root element %.40q, and no rates in the ECB's layout", f.root))
	}
	if !f.isECB {
		f.builder.noteReading()
	}
	return f.builder.build()
}

func (f *xmlFile) read(text string) error {
	decoder := xml.NewDecoder(strings.NewReader(text))
	// The text is already UTF-8, whatever encoding its declaration names.
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	stack := []openElement{{}}
	elements := 0
	for {
		line, _ := decoder.InputPos()
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
			return lineErrorf(syntax.Line, "the XML is damaged or cut short: %.200s", syntax.Msg)
		}
		if err != nil {
			return lineErrorf(line, "%w", err)
		}
		parent := stack[len(stack)-1]
		switch element := token.(type) {
		case xml.StartElement:
			elements++
			if len(stack) > maxDepth || elements > maxCells {
				return lineErrorf(line, "the XML is over the limit of %d levels or %d elements", maxDepth, maxCells)
			}
			f.root = cmp.Or(f.root, element.Name.Local)
			date, err := f.readElement(line, parent.date, element)
			if err != nil {
				return err
			}
			stack = append(stack, openElement{element.Name.Local, date})
		case xml.CharData:
			if parent.name == "name" {
				f.sender = strings.Join(strings.Fields(string(element)), " ")
			}
		case xml.EndElement:
			stack = stack[:len(stack)-1]
		}
	}
}

// readElement adds an element's rate to the builder, if it has one. date is the date of the enclosing element.
// The result is the date that applies inside this element.
func (f *xmlFile) readElement(line int, date string, element xml.StartElement) (string, error) {
	if element.Name.Local != "Cube" {
		return date, nil
	}
	var currency, value string
	for _, attribute := range element.Attr {
		switch text := strings.TrimSpace(attribute.Value); {
		case attribute.Name.Local == "time" && !rate.IsDate(text):
			return "", lineErrorf(line, "the time %.40q is not a date such as 2024-01-31", text)
		case attribute.Name.Local == "time":
			date = text
		case attribute.Name.Local == "currency":
			currency = text
		case attribute.Name.Local == "rate":
			value = text
		case attribute.Name.Local != "xmlns" && attribute.Name.Space != "xmlns":
			return "", lineErrorf(line, "%w", unknownKind(sprintf("XML whose Cube has the attribute %.40q, unlike the ECB's", attribute.Name.Local)))
		}
	}
	if currency == "" && value == "" {
		return date, nil
	}
	if date == "" {
		return "", lineErrorf(line, "this rate is not inside a Cube with a time")
	}
	if f.builder == nil {
		if err := f.start(line, element.Name.Space); err != nil {
			return "", err
		}
	}
	return date, f.add(figure{line: line, date: date, unit: rate.One}, currency, value)
}

// start settles the base at the first rate. Another sender may use the ECB's layout for rates against its own currency.
func (f *xmlFile) start(line int, namespace string) (err error) {
	f.isECB = f.sender == ecbSender || f.sender == "" && namespace == ecbNamespace
	if f.isECB {
		f.builder, err = newFileBuilder("the ECB's XML", rate.Euro, f.given)
	} else {
		f.builder, err = newFileBuilder("XML in the ECB's layout", "", f.given)
	}
	if err != nil {
		return err
	}
	return f.builder.requireBase(line)
}

func (f *xmlFile) add(next figure, currency, value string) error {
	symbol, err := parseSymbol(currency)
	if err != nil {
		return lineErrorf(next.line, "%w", err)
	}
	if next.value, err = rate.Parse(value); err != nil {
		if len(value) > rate.MaxPublishedLength {
			err = errorf("the rate %.40q is not a decimal number", value)
		}
		return lineErrorf(next.line, "%s: %w", symbol, err)
	}
	direction := perBase
	if !f.isECB {
		direction, next.unit = f.given.direction, cmp.Or(f.given.unit, rate.One)
	}
	next.from, next.to = f.builder.against(symbol, direction)
	return f.builder.add(next)
}
