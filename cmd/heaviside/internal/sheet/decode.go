package sheet

import (
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"heaviside/internal/newline"
)

// Decode returns a file's text as UTF-8, with "\n" at the ends of lines. The file is UTF-8
// unless a byte order mark says that it is UTF-16. A byte that is not valid becomes U+FFFD.
func Decode(file io.Reader) io.Reader {
	return transform.NewReader(file, transform.Chain(unicode.BOMOverride(transform.Nop), unicode.UTF8.NewDecoder(), newline.Normalizer()))
}
