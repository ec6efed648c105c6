package catalog

import (
	"strings"
)

// maxCharBytes has every character set of MySQL and MariaDB, with the length of
// its longest character.
var maxCharBytes = map[string]int{
	"armscii8": 1, "ascii": 1, "binary": 1, "cp1250": 1, "cp1251": 1, "cp1256": 1, "cp1257": 1, "cp850": 1,
	"cp852": 1, "cp866": 1, "dec8": 1, "geostd8": 1, "greek": 1, "hebrew": 1, "hp8": 1, "keybcs2": 1, "koi8r": 1,
	"koi8u": 1, "latin1": 1, "latin2": 1, "latin5": 1, "latin7": 1, "macce": 1, "macroman": 1, "swe7": 1, "tis620": 1,
	"big5": 2, "cp932": 2, "euckr": 2, "gb2312": 2, "gbk": 2, "sjis": 2, "ucs2": 2,
	"eucjpms": 3, "ujis": 3, "utf8mb3": 3,
	"gb18030": 4, "utf16": 4, "utf16le": 4, "utf32": 4, "utf8mb4": 4,
}

const binary = "binary"

// canonical returns the server's own name for a character set.
func canonical(charset string) string {
	if charset = strings.ToLower(charset); charset == "utf8" {
		return "utf8mb3"
	}
	return charset
}

// charBytes is 0 for a character set that is not known.
func charBytes(charset string) int { return maxCharBytes[canonical(charset)] }

// leastBytes is the length of a character set's shortest character.
func leastBytes(charset string) int {
	switch canonical(charset) {
	case "ucs2", "utf16", "utf16le":
		return 2
	case "utf32":
		return 4
	}
	return 1
}

// extendsASCII reports whether ASCII text is the same bytes in the character set.
func extendsASCII(charset string) bool {
	switch canonical(charset) {
	case "ucs2", "utf16", "utf16le", "utf32", "swe7":
		return false
	}
	return true
}

func isASCII(s string) bool { return !strings.ContainsFunc(s, func(r rune) bool { return r >= 0x80 }) }

// collationCharset returns the character set that a collation belongs to, or ""
// for one that suits several, such as MariaDB's uca1400_ai_ci.
func collationCharset(collation string) string {
	prefix, _, _ := strings.Cut(strings.ToLower(collation), "_")
	if prefix == "uca1400" || prefix == "default" {
		return ""
	}
	return prefix
}

// acceptCharset removes a CHARACTER SET clause and returns the name in it.
func (ts *tokens) acceptCharset() (charset string, ok bool) {
	return ts.acceptSetting("CHARACTER SET", "CHAR SET", "CHARSET")
}

// acceptCollation removes a COLLATE clause and returns its character set.
func (ts *tokens) acceptCollation() (charset string, ok bool) {
	collation, ok := ts.acceptSetting("COLLATE")
	return collationCharset(collation), ok
}

func (ts *tokens) acceptSetting(names ...string) (value string, ok bool) {
	rest := *ts
	rest.accept("DEFAULT")
	if !rest.accept(names...) {
		return "", false
	}
	rest.accept("=")
	value = strings.Clone(strings.Trim(rest.take().at(0).value, `'"`))
	*ts = rest
	return value, true
}
