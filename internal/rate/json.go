package rate

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// MarshalJSON writes the value as a JSON number.
func (d Decimal) MarshalJSON() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalJSON reads a positive rate from a JSON number, or from a string that [Parse] accepts.
func (d *Decimal) UnmarshalJSON(value []byte) (err error) {
	text := string(value)
	switch {
	case bytes.HasPrefix(value, []byte(`"`)):
		if err := json.Unmarshal(value, &text); err != nil {
			return err
		}
	case isJSONNumber(text):
		// JSON encoders write small numbers with an exponent, as in 1e-7, which Parse would reject.
		number, err := parseScaled(text, 0)
		if err != nil {
			return err
		}
		text = number.String()
	}
	*d, err = Parse(text)
	return err
}

// Set maps each symbol to its rate.
type Set map[Symbol]Decimal

// UnmarshalJSON reads {"EUR":"0.9","GBP":0.78}. It rejects a symbol that appears twice, in any letter case.
func (s *Set) UnmarshalJSON(object []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if first, err := decoder.Token(); err != nil || first != json.Delim('{') {
		return errors.New(`the rates must be an object such as {"EUR":"0.9","GBP":"0.78"}`)
	}
	*s = Set{}
	for decoder.More() {
		key, err := decoder.Token()
		if err != nil {
			return err
		}
		symbol, err := ParseSymbol(fmt.Sprint(key))
		if err != nil {
			return err
		}
		if _, duplicate := (*s)[symbol]; duplicate {
			return fmt.Errorf("the symbol %s comes twice", symbol)
		}
		var value Decimal
		if err := decoder.Decode(&value); err != nil {
			return fmt.Errorf("%s: %w", symbol, err)
		}
		(*s)[symbol] = value
	}
	return nil
}

// ReadJSON decodes a request's whole body into target, and rejects fields that target lacks.
// Its errors are written for the client, and name no Go types.
func ReadJSON(body io.Reader, target any) error {
	text, err := io.ReadAll(body)
	if err != nil {
		return err
	}
	text = bytes.TrimPrefix(text, []byte("\uFEFF")) // Some editors start a file with a byte order mark.
	// Unmarshal checks the syntax of the whole body. A Decoder would ignore anything after the first value.
	if err := json.Unmarshal(text, new(json.RawMessage)); err != nil {
		return fmt.Errorf("the body is not JSON: %w", err)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(target)
	if typeErr, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("the body has a JSON %s in the wrong place, at byte %d", typeErr.Value, typeErr.Offset)
	}
	return err
}
