package sheet

import (
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns a file's text as UTF-8, with "\n" at the ends of lines. The file is UTF-8
// unless a byte order mark says that it is UTF-16. A byte that is not valid becomes U+FFFD.
func Decode(file io.Reader) io.Reader {
	return transform.NewReader(file, transform.Chain(unicode.BOMOverride(transform.Nop), unicode.UTF8.NewDecoder(), &lineEndings{}))
}

// lineEndings is a transformer that replaces "\r\n" and "\r" with "\n".
type lineEndings struct{ afterCR bool }

func (l *lineEndings) Reset() { l.afterCR = false }

func (l *lineEndings) Transform(dst, src []byte, _ bool) (written, read int, err error) {
	for i, c := range src {
		if written == len(dst) {
			return written, i, transform.ErrShortDst
		}
		endsCRLF := l.afterCR && c == '\n'
		l.afterCR = c == '\r'
		if endsCRLF {
			continue
		}
		if c == '\r' {
			c = '\n'
		}
		dst[written] = c
		written++
	}
	return written, len(src), nil
}
