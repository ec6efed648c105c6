package text

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"

	"heaviside/pipeline"
)

// decodeText is the Decode of a step that takes any UTF-8 text. It returns the record unchanged.
func decodeText(r pipeline.Record) (pipeline.Record, error) {
	if r.Value == nil {
		return r, errors.New("the record has no value")
	}
	return r, validateUTF8(r.Value)
}

// validateUTF8 returns an error that locates the first invalid byte, if there is one.
func validateUTF8(text []byte) error {
	if utf8.Valid(text) {
		return nil
	}
	offset := 0
	for {
		r, size := utf8.DecodeRune(text[offset:])
		if r == utf8.RuneError && size == 1 {
			return fmt.Errorf("the text is not valid UTF-8 at byte %d; convert it to UTF-8", offset+1)
		}
		offset += size
	}
}

// trimBOM removes a leading byte-order mark.
func trimBOM(text []byte) []byte { return bytes.TrimPrefix(text, []byte("\ufeff")) }

// parseObject returns the members of a JSON object, and an error for any other JSON value.
func parseObject(data []byte) (map[string]json.RawMessage, error) {
	var object map[string]json.RawMessage
	err := json.Unmarshal(data, &object)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("malformed JSON at byte %d: %w", syntax.Offset, err)
	}
	if err != nil || object == nil {
		return nil, errors.New("the JSON must be one object, in braces")
	}
	return object, nil
}

// mustMarshal encodes a value that cannot fail to encode, such as a string or JSON that was already parsed.
// Unlike json.Marshal, it does not escape <, > and &.
func mustMarshal(value any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}
