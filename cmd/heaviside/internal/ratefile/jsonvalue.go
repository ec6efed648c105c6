package ratefile

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"heaviside/internal/rate"
)

// jsonValue is the text of a JSON value, and the line on which it starts. The zero value is a member that is absent.
// Decoding into structs would lose the lines, and would hide repeated and unknown members.
type jsonValue struct {
	text string
	line int
}

// each calls visit for the members of an object, or for the elements of an array with "" as the name.
func (v jsonValue) each(visit func(name string, value jsonValue) error) error {
	if !v.isObject() && !v.isArray() {
		return lineErrorf(v.line, "%.40q is not an object or an array", v.text)
	}
	decoder := json.NewDecoder(strings.NewReader(v.text))
	if _, err := decoder.Token(); err != nil {
		return err
	}
	return v.walk(decoder, v.isObject(), visit)
}

// walk visits the values that the decoder has left at its level. The decoder reads v's text.
func (v jsonValue) walk(decoder *json.Decoder, hasNames bool, visit func(name string, value jsonValue) error) error {
	line, counted := v.line, 0
	var raw json.RawMessage
	for decoder.More() {
		var name string
		if hasNames {
			token, err := decoder.Token()
			if err != nil {
				return err
			}
			name, _ = token.(string)
		}
		if err := decoder.Decode(&raw); err != nil {
			return v.syntaxError(int(decoder.InputOffset()))
		}
		end := int(decoder.InputOffset())
		start := end - len(raw)
		line += strings.Count(v.text[counted:start], "\n")
		counted = start
		if err := visit(name, jsonValue{v.text[start:end], line}); err != nil {
			return err
		}
	}
	return nil
}

// eachDocument calls visit for the values of a whole file. NDJSON has many.
func eachDocument(text string, visit func(name string, value jsonValue) error) error {
	file := jsonValue{text, 1}
	decoder := json.NewDecoder(strings.NewReader(text))
	if err := file.walk(decoder, false, visit); err != nil {
		return err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return file.syntaxError(int(decoder.InputOffset()))
	}
	return nil
}

// syntaxError describes the invalid value that starts at an offset.
func (v jsonValue) syntaxError(offset int) error {
	err := json.Unmarshal([]byte(v.text[offset:]), new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset += max(int(syntax.Offset)-1, 0)
	}
	return lineErrorf(v.line+strings.Count(v.text[:offset], "\n"), "the JSON is damaged or cut short: %w", err)
}

func (v jsonValue) isObject() bool { return strings.HasPrefix(v.text, "{") }
func (v jsonValue) isArray() bool  { return strings.HasPrefix(v.text, "[") }

// scalar returns a string's content, "" for null, or the text of any other value.
func (v jsonValue) scalar() string {
	var content string
	if v.text == "null" || strings.HasPrefix(v.text, `"`) && json.Unmarshal([]byte(v.text), &content) == nil {
		return content
	}
	return v.text
}

func (v jsonValue) date() (string, error) {
	date := v.scalar()
	if !rate.IsDate(date) {
		return "", lineErrorf(v.line, "%.40q is not a date such as 2024-01-31", date)
	}
	return date, nil
}

func (v jsonValue) symbol() (rate.Symbol, error) {
	symbol, err := parseSymbol(v.scalar())
	if err != nil {
		return "", lineErrorf(v.line, "%w", err)
	}
	return symbol, nil
}

// positive reads a number exactly. name says what it is.
func (v jsonValue) positive(name string) (rate.Decimal, error) {
	value, err := rate.ParseStored(v.scalar())
	if err != nil || !isPositive(value) {
		return rate.Decimal{}, lineErrorf(v.line, "%s: %.60q is not one positive number", name, v.scalar())
	}
	return value, nil
}

// jsonObject maps an object's names to their values.
type jsonObject map[string]jsonValue

func (v jsonValue) object() (jsonObject, error) {
	if !v.isObject() {
		return nil, lineErrorf(v.line, "%w", unknownKind("JSON of an unknown layout"))
	}
	members := jsonObject{}
	return members, v.each(func(name string, value jsonValue) error {
		if members.has(name) {
			return lineErrorf(value.line, "%.40q appears twice; remove one", name)
		}
		members[name] = value
		if len(members) > maxDayRates {
			return lineErrorf(value.line, "the object is over the limit of %d members", maxDayRates)
		}
		return nil
	})
}

func (o jsonObject) has(name string) bool { return o[name].text != "" }

func (o jsonObject) names() []string { return slices.Sorted(maps.Keys(o)) }

// checkKnown refuses any other member, since it could change what the rates mean.
func (o jsonObject) checkKnown(known ...string) error {
	for _, name := range o.names() {
		if !slices.Contains(known, name) {
			return lineErrorf(o[name].line, "the member %.40q is not one that Heaviside reads, and it may change what the rates mean. %s", name, whatIsRead)
		}
	}
	return nil
}
