package reviewfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"heaviside/services/text"
	"heaviside/services/text/jsonobject"
)

func jsonRow(position text.Position, data []byte) row {
	r := row{position: position, size: len(data)}
	data, r.err = text.ValidateMessage(data)
	if r.err == nil {
		r.object, r.err = jsonobject.Parse(data)
	}
	return r
}

const jsonLinesFormat = "JSON Lines"

// jsonLines reads one object from each line. A malformed line does not affect the next.
func jsonLines(file io.Reader) *table {
	return &table{format: jsonLinesFormat, readRows: func(yield func(row) bool) error {
		return text.ReadLines(file, func(number int, line []byte) bool { return yield(jsonRow(text.Line(number), line)) })
	}}
}

// jsonSequence reads objects that follow each other on any number of lines, as jq prints them.
func jsonSequence(file io.Reader) *table {
	return &table{format: "JSON", readRows: func(yield func(row) bool) error {
		d := newDocument(file)
		more, err := d.yieldValues(yield)
		if !more {
			return d.explain(err)
		}
		_, err = d.Token()
		if errors.Is(err, io.EOF) {
			return nil
		}
		return d.explain(err)
	}}
}

// jsonList reads the elements of each array that has this name, at any depth. "" means the arrays at the top level.
// A file can have several, as when the pages of an API were saved one after another.
func jsonList(file io.Reader, name string) *table {
	format := "a JSON array"
	if name != "" {
		format = fmt.Sprintf("the JSON array %q", name)
	}
	return &table{format: format, readRows: func(yield func(row) bool) error {
		d := newDocument(file)
		for {
			arrayName, err := d.nextArray()
			if errors.Is(err, io.EOF) {
				return nil
			}
			if err != nil {
				return d.explain(err)
			}
			if arrayName != name || (name == "" && d.depth > 1) {
				continue
			}
			more, err := d.yieldValues(yield)
			if !more {
				return d.explain(err)
			}
		}
	}}
}

// maxValueBytes limits what is read of one value in a JSON file. A review over [text.MaxMessage] is only refused,
// but one over this limit ends the file, because it cannot be skipped without being held in memory.
const maxValueBytes = 16 << 20

// A document is JSON that is read a piece at a time.
type document struct {
	*json.Decoder
	file io.Reader
	// read counts the bytes that were taken from file.
	read int64
	// depth is how many objects and arrays are open, and reviews how many values were yielded.
	depth, reviews int
}

func newDocument(file io.Reader) *document {
	d := &document{file: file}
	d.Decoder = json.NewDecoder(d)
	d.UseNumber()
	return d
}

// Read is called by the decoder, and only when the value that it is reading needs more text.
func (d *document) Read(p []byte) (int, error) {
	if d.read-d.InputOffset() > maxValueBytes {
		return 0, fmt.Errorf("a value is over the limit of %d MiB", maxValueBytes>>20)
	}
	n, err := d.file.Read(p)
	d.read += int64(n)
	return n, err
}

// nextArray moves into the next array, and returns its name in the object that holds it.
// It returns io.EOF only if the document ends with nothing open.
func (d *document) nextArray() (string, error) {
	for name := ""; ; {
		token, err := d.Token()
		if errors.Is(err, io.EOF) && d.depth > 0 {
			return "", io.ErrUnexpectedEOF
		}
		if err != nil {
			return "", err
		}
		switch token {
		case json.Delim('['):
			d.depth++
			return name, nil
		case json.Delim('{'):
			d.depth++
		case json.Delim(']'), json.Delim('}'):
			d.depth--
		}
		name, _ = token.(string)
	}
}

// yieldValues yields the values up to the end of the current array. more is false after an error, or if yield says so.
func (d *document) yieldValues(yield func(row) bool) (more bool, err error) {
	for d.More() {
		var value json.RawMessage
		if err := d.Decode(&value); err != nil {
			return false, err
		}
		d.reviews++
		if !yield(jsonRow(text.Position{Unit: "review", Number: d.reviews}, value)) {
			return false, nil
		}
	}
	return true, nil
}

// explain adds to an error how far the document was read. It returns nil for nil.
func (d *document) explain(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		err = errors.New("the file ends too early")
	}
	if d.reviews == 0 {
		return fmt.Errorf("the JSON cannot be read before its first review: %w", err)
	}
	return fmt.Errorf("the JSON cannot be read after review %d: %w", d.reviews, err)
}
