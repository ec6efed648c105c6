package sheet

import (
	"bytes"
	"io"
	"sync/atomic"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"heaviside/internal/newline"
)

// Text is a file's text as UTF-8, with "\n" at the ends of lines.
type Text struct {
	io.Reader
	fallback windows1252Fallback
}

// Decode returns a file's text. The file is UTF-8 unless a byte order mark says that it is UTF-16.
// A byte that is not valid UTF-8 is read as Windows-1252, in which Excel saves CSV in western countries.
func Decode(file io.Reader) *Text {
	text := &Text{}
	text.Reader = transform.NewReader(file, transform.Chain(unicode.BOMOverride(transform.Nop), &text.fallback, newline.Normalizer()))
	return text
}

// HasWindows1252 reports whether a byte has so far been read as Windows-1252. Any goroutine may call it.
func (t *Text) HasWindows1252() bool { return t.fallback.used.Load() }

// windows1252Fallback copies UTF-8, and converts each other byte. Deciding by the byte needs no look at the whole file.
type windows1252Fallback struct {
	transform.NopResetter
	used atomic.Bool
}

func (f *windows1252Fallback) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	if len(src) <= len(dst) && utf8.Valid(src) {
		return copy(dst, src), len(src), nil
	}
	for read < len(src) {
		r, size := utf8.DecodeRune(src[read:])
		if r == utf8.RuneError && size == 1 {
			if !atEOF && !utf8.FullRune(src[read:]) {
				return written, read, transform.ErrShortSrc
			}
			r = charmap.Windows1252.DecodeByte(src[read])
			f.used.Store(true)
		}
		if utf8.RuneLen(r) > len(dst)-written {
			return written, read, transform.ErrShortDst
		}
		written += utf8.EncodeRune(dst[written:], r)
		read += size
	}
	return written, read, nil
}

// binaryFormats maps the first bytes of files that are not text to what they are.
var binaryFormats = map[string]string{
	"%PDF-":            "a PDF document",
	"\xD0\xCF\x11\xE0": "an Excel workbook (xls); save it as CSV",
	"PK\x03\x04":       "a workbook (xlsx, ods) or a zip file; save it as CSV, or unpack it",
	"\x1F\x8B":         "compressed with gzip; unpack it first",
}

// BinaryFormat says what a file is and what to do with it, if its first bytes show that it is not text. Otherwise it returns "".
func BinaryFormat(start []byte) string {
	for signature, kind := range binaryFormats {
		if bytes.HasPrefix(start, []byte(signature)) {
			return kind
		}
	}
	return ""
}
