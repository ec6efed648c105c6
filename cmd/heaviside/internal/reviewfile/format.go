package reviewfile

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"

	"heaviside/cmd/heaviside/internal/sheet"
)

// A head is the start of a file's text. It is read only as far as needed, because the rest may be slow to come.
type head struct {
	data []byte
	rest *bufio.Reader
	// err is the first error of a read, other than the end of the file.
	err error
}

// nextLine adds the next line that is not blank to the head, and returns it trimmed.
// It returns nothing at the end of the file, and cuts the line once the head is full.
func (h *head) nextLine() []byte {
	start := len(h.data)
	for len(h.data) < sheet.MaxHeadBytes {
		part, err := h.rest.ReadSlice('\n')
		h.data = append(h.data, part...)
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if err != nil && !errors.Is(err, io.EOF) {
			h.err = err
		}
		if err != nil || len(bytes.TrimSpace(h.data[start:])) > 0 {
			break
		}
	}
	return bytes.TrimSpace(h.data[start:])
}

// fill reads until the head is full or the file ends.
func (h *head) fill() {
	for line := h.nextLine(); len(line) > 0; {
		line = h.nextLine()
	}
}

// whole returns the text from its start.
func (h *head) whole() io.Reader { return io.MultiReader(bytes.NewReader(h.data), h.rest) }

// arrayStart matches the first line of a JSON array, and not a title such as "[Export] Reviews".
var arrayStart = regexp.MustCompile(`^\[\s*($|[{"\[\]])`)

// open detects a file's format from its content, since standard input has no name.
func open(text io.Reader, options Options) (*table, error) {
	h := &head{rest: bufio.NewReader(text)}
	t, err := detect(h, options)
	if h.err != nil {
		return nil, h.err
	}
	return t, err
}

func detect(h *head, options Options) (*table, error) {
	first := h.nextLine()
	switch {
	case bytes.Count(first, []byte{0}) > len(first)/4:
		return nil, errors.New("this is not text, or is UTF-16 without a byte-order mark; save it as UTF-8")
	case options.BareText:
		return openBare(h, first, options)
	case len(first) == 0:
		return jsonLines(h.whole()), nil
	case first[0] == '{':
		return openObjects(h, first, options), nil
	case arrayStart.Match(first):
		return jsonList(h.whole(), ""), nil
	}
	h.fill()
	t, err := openCSV(h, options)
	// The first line of JSON Lines can be bad like any other.
	if err != nil && bytes.Contains(h.data, []byte("\n{")) {
		return jsonLines(h.whole()), nil
	}
	return t, err
}

// openObjects tells apart the three formats that start with a brace.
func openObjects(h *head, first []byte, options Options) *table {
	isOneLine := json.Valid(first)
	if !isOneLine {
		second := h.nextLine()
		if json.Valid(second) && second[0] == '{' && !bytes.HasSuffix(first, []byte("[")) {
			return jsonLines(h.whole()) // Its first line is bad.
		}
		h.fill()
	}
	if name := findList(h.data, options); name != "" {
		return jsonList(h.whole(), name)
	}
	if isOneLine || !bytes.HasSuffix(first, []byte("{")) && !startsWithValue(h.data) {
		return jsonLines(h.whole())
	}
	return jsonSequence(h.whole())
}

// startsWithValue reports whether data starts with a complete JSON value, on any number of lines.
func startsWithValue(data []byte) bool {
	return json.NewDecoder(bytes.NewReader(data)).Decode(new(json.RawMessage)) == nil
}
