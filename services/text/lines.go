package text

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"heaviside/internal/newline"
)

// Lines returns the source that makes a message of each line, under the same rules as the pipeline's HTTP route.
// It is for every pipeline but reviews, whose files have several formats.
func Lines(pipelineName string, file io.Reader) (Source, error) {
	def, err := findDefinition(pipelineName)
	if err != nil {
		return nil, err
	}
	if def.input.newRecord == nil {
		return nil, fmt.Errorf("%s cannot be sent as plain lines", def.name)
	}
	return func(yield func(Message) bool) error {
		return ReadLines(file, func(number int, text []byte) bool {
			record, err := def.input.parse(text)
			return yield(Message{Position: Line(number), Record: record, Err: err})
		})
	}, nil
}

// ReadLines calls yield with each line that is not blank, without its line ending, until yield returns false.
// source is UTF-8, or UTF-16 with a byte-order mark. A line over [MaxMessage] is cut, but stays over that limit.
func ReadLines(source io.Reader, yield func(number int, text []byte) bool) error {
	decoded := transform.NewReader(source, unicode.BOMOverride(transform.Nop))
	reader := bufio.NewReaderSize(transform.NewReader(decoded, newline.Normalizer()), MaxMessage+len("\n")+1)
	for number := 1; ; number++ {
		text, err := reader.ReadSlice('\n')
		text = bytes.Clone(bytes.TrimSuffix(text, []byte("\n")))
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = reader.ReadSlice('\n') // discards the rest of a line that is too long
		}
		atEnd := errors.Is(err, io.EOF)
		if err != nil && !atEnd {
			return fmt.Errorf("read line %d: %w", number, err)
		}
		// A line that was cut does not count as blank, because its discarded part may not have been.
		blank := len(text) <= MaxMessage && len(bytes.TrimSpace(text)) == 0
		if !blank && !yield(number, text) {
			return nil
		}
		if atEnd {
			return nil
		}
	}
}
