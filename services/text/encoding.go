package text

import (
	"bytes"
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
