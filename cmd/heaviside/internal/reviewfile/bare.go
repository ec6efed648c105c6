package reviewfile

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"heaviside/cmd/heaviside/internal/sheet"
	"heaviside/services/text"
	"heaviside/services/text/jsonobject"
	"heaviside/services/text/review"
)

// jsonStart matches the first line of a JSON file.
var jsonStart = regexp.MustCompile(`^(\[\s*)?(\{\s*("[^"]*"\s*:|$)|$)`)

// openBare reads each line as a review's text, unless the file is plainly of another format.
func openBare(h *head, first []byte, options Options) (*table, error) {
	if len(first) > 0 && jsonStart.Match(first) {
		return nil, errors.New("the file is JSON; send it without --text")
	}
	// Only the lines that have already come are searched for a header, so that a slow source is not held up.
	for range maxTitleRows {
		if h.rest.Buffered() > 0 {
			h.nextLine()
		}
	}
	if _, found := findHeader(h.data, Options{}); found != nil && isPlainlyHeader(found) {
		return nil, fmt.Errorf("the file is CSV, with a header on line %d; send it without --text", found.Header.Line)
	}
	role, isName := review.RoleOf(strings.Trim(string(first), `"`))
	skipFirst := isName && role == review.Text
	if skipFirst {
		options.Note(fmt.Sprintf("the first line, %q, is the name of a column, and is left out", first))
	}
	return &table{readRows: func(yield func(row) bool) error {
		return text.ReadLines(h.whole(), func(number int, line []byte) bool {
			if skipFirst {
				skipFirst = false
				return true
			}
			r := row{position: text.Line(number), size: len(line)}
			line, r.err = text.ValidateMessage(line)
			r.object = jsonobject.Object{review.Text.String(): jsonobject.String(string(line))}
			return yield(r)
		})
	}}, nil
}

// isPlainlyHeader reports whether a header is not just a review with a word such as "feedback" between two commas.
func isPlainlyHeader(found *sheet.Table) bool {
	if len(rolesIn(found.Header.Cells, Options{})) >= 2 {
		return true
	}
	next, err := found.Next()
	return err == nil && len(found.Header.Cells) >= 2 && len(next.Cells) == len(found.Header.Cells)
}
