package charset

import (
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
)

// A standard is the encoding in x/text that is closest to a server's character set.
type standard struct {
	encoding encoding.Encoding // nil for plain ASCII
	// size returns the size in bytes of the first character of a text. It is nil if every character is one byte.
	size func(text []byte) int
}

// standards has an entry for each character set that is not Unicode.
var standards = map[string]standard{
	"armscii8": {}, "dec8": {}, "geostd8": {}, "hp8": {}, "keybcs2": {}, "macce": {}, "swe7": {},

	"ascii":    {encoding: charmap.Windows1252}, // Maxwell reads the bytes above 127 in this way
	"cp1250":   {encoding: charmap.Windows1250},
	"cp1251":   {encoding: charmap.Windows1251},
	"cp1256":   {encoding: charmap.Windows1256},
	"cp1257":   {encoding: charmap.Windows1257},
	"cp850":    {encoding: charmap.CodePage850},
	"cp852":    {encoding: charmap.CodePage852},
	"cp866":    {encoding: charmap.CodePage866},
	"greek":    {encoding: charmap.ISO8859_7},
	"hebrew":   {encoding: charmap.ISO8859_8},
	"koi8r":    {encoding: charmap.KOI8R},
	"koi8u":    {encoding: charmap.KOI8U},
	"latin1":   {encoding: charmap.Windows1252},
	"latin2":   {encoding: charmap.ISO8859_2},
	"latin5":   {encoding: charmap.ISO8859_9},
	"latin7":   {encoding: charmap.ISO8859_13},
	"macroman": {encoding: charmap.Macintosh},
	"tis620":   {encoding: charmap.Windows874},

	"big5":    {traditionalchinese.Big5, doubleByteSize},
	"cp932":   {japanese.ShiftJIS, shiftJISSize},
	"eucjpms": {japanese.EUCJP, eucJPSize},
	"euckr":   {korean.EUCKR, doubleByteSize},
	"gb18030": {simplifiedchinese.GB18030, gb18030Size},
	"gb2312":  {simplifiedchinese.GBK, doubleByteSize},
	"gbk":     {simplifiedchinese.GBK, doubleByteSize},
	"sjis":    {japanese.ShiftJIS, shiftJISSize},
	"ujis":    {japanese.EUCJP, eucJPSize},
}

func doubleByteSize(text []byte) int {
	if text[0] > 0x80 && text[0] < 0xff {
		return 2
	}
	return 1
}

func shiftJISSize(text []byte) int {
	if halfWidthKana := text[0] >= 0xa0 && text[0] < 0xe0; halfWidthKana {
		return 1
	}
	return doubleByteSize(text)
}

func eucJPSize(text []byte) int {
	if text[0] == 0x8f {
		return 3
	}
	return doubleByteSize(text)
}

func gb18030Size(text []byte) int {
	size := doubleByteSize(text)
	if size == 2 && len(text) > 1 && text[1] >= '0' && text[1] <= '9' {
		return 4
	}
	return size
}

// decode gives the standard's character for one whole code, or U+FFFD.
func (std standard) decode(code []byte) rune {
	if std.encoding != nil {
		converted, err := std.encoding.NewDecoder().Bytes(code)
		if err != nil {
			return utf8.RuneError
		}
		code = converted
	}
	if r, size := utf8.DecodeRune(code); size == len(code) {
		return r
	}
	return utf8.RuneError
}

// A run is a range in which the server differs from the standard. The server maps count consecutive codes, starting at code,
// to consecutive characters, starting at first. A code is a character's bytes as a big-endian number.
type run struct {
	code  uint32
	first rune
	count uint32
}

// legacy decodes a character set that is not Unicode.
type legacy struct {
	standard
	// short has the character for every code of one or two bytes.
	short []rune
	// long has the characters for the longer codes on which the server differs from the standard.
	long map[uint32]rune
}

func newLegacy(std standard, differences []run) *Charset {
	decoder := &legacy{standard: std, short: make([]rune, 1<<8), long: map[uint32]rune{}}
	if std.size != nil {
		decoder.short = make([]rune, 1<<16)
	}
	for code := range decoder.short {
		if code < 1<<8 {
			decoder.short[code] = std.decode([]byte{byte(code)})
		} else if code >= 1<<15 { // the first of two bytes is never ASCII
			decoder.short[code] = std.decode([]byte{byte(code >> 8), byte(code)})
		}
	}
	extendsASCII := true
	for _, difference := range differences {
		if difference.code < utf8.RuneSelf {
			extendsASCII = false
		}
		for i := range difference.count {
			code, char := difference.code+i, difference.first+rune(i)
			if code < 1<<16 {
				decoder.short[code] = char
			} else {
				decoder.long[code] = char
			}
		}
	}
	return &Charset{decode: decoder.next, extendsASCII: extendsASCII}
}

// next returns the first character of text, and its size.
func (l *legacy) next(text []byte) (rune, int) {
	if l.size == nil {
		return l.short[text[0]], 1
	}
	size := l.size(text)
	if size > len(text) {
		return utf8.RuneError, len(text)
	}
	var code uint32
	for _, b := range text[:size] {
		code = code<<8 | uint32(b)
	}
	if size <= 2 {
		return l.short[code], size
	}
	if r, ok := l.long[code]; ok {
		return r, size
	}
	return l.decode(text[:size]), size
}
