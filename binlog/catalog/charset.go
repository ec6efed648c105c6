package catalog

import (
	"strings"
	"unicode/utf8"

	"heaviside/internal/sqltext"
)

const (
	// binaryCharset is the character set of columns that hold bytes and not text.
	binaryCharset = "binary"
	// defaultCharset is the name in CHARACTER SET DEFAULT, which stands for a database's character set.
	defaultCharset = "default"
)

// maxCharBytes has every character set of MySQL and MariaDB, with the length of its longest character.
var maxCharBytes = map[string]int{
	"armscii8": 1, "ascii": 1, "binary": 1, "cp1250": 1, "cp1251": 1, "cp1256": 1, "cp1257": 1, "cp850": 1,
	"cp852": 1, "cp866": 1, "dec8": 1, "geostd8": 1, "greek": 1, "hebrew": 1, "hp8": 1, "keybcs2": 1, "koi8r": 1,
	"koi8u": 1, "latin1": 1, "latin2": 1, "latin5": 1, "latin7": 1, "macce": 1, "macroman": 1, "swe7": 1, "tis620": 1,
	"big5": 2, "cp932": 2, "euckr": 2, "gb2312": 2, "gbk": 2, "sjis": 2, "ucs2": 2,
	"eucjpms": 3, "ujis": 3, "utf8mb3": 3,
	"gb18030": 4, "utf16": 4, "utf16le": 4, "utf32": 4, "utf8mb4": 4,
}

// canonicalCharset returns the one name that a character set has here, however a statement or a server spelled it.
func canonicalCharset(charset string) string {
	charset = strings.ToLower(charset)
	if charset == "utf8" {
		return "utf8mb3"
	}
	return charset
}

func sameCharset(a, b string) bool { return canonicalCharset(a) == canonicalCharset(b) }

func isBinary(charset string) bool { return sameCharset(charset, binaryCharset) }

func isKnownCharset(charset string) bool { return maxBytesPerChar(charset) > 0 }

// maxBytesPerChar returns the length of a character set's longest character, or 0 if the character set is not known.
func maxBytesPerChar(charset string) int { return maxCharBytes[canonicalCharset(charset)] }

// minBytesPerChar returns the length of a character set's shortest character.
func minBytesPerChar(charset string) int {
	switch canonicalCharset(charset) {
	case "ucs2", "utf16", "utf16le":
		return 2
	case "utf32":
		return 4
	}
	return 1
}

// extendsASCII reports whether ASCII text has the same bytes in the character set.
func extendsASCII(charset string) bool {
	return minBytesPerChar(charset) == 1 && !sameCharset(charset, "swe7")
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

// collationCharset returns the character set that a collation belongs to, or "" for a collation that suits several,
// such as MariaDB's uca1400_ai_ci.
func collationCharset(collation string) string {
	prefix, _, _ := strings.Cut(strings.ToLower(collation), "_")
	if prefix == "uca1400" || prefix == "default" {
		return ""
	}
	return prefix
}

// acceptCharset consumes a CHARACTER SET clause, if one comes next, and returns the name in it.
func acceptCharset(rest *sqltext.Tokens) (charset string, ok bool) {
	return acceptSetting(rest, "CHARACTER SET", "CHAR SET", "CHARSET")
}

// acceptCollation consumes a COLLATE clause, if one comes next, and returns the collation's character set.
func acceptCollation(rest *sqltext.Tokens) (charset string, ok bool) {
	collation, ok := acceptSetting(rest, "COLLATE")
	return collationCharset(collation), ok
}

// acceptSetting consumes "[DEFAULT] name [=] value" for one of the names, and returns the value without its quotes.
func acceptSetting(rest *sqltext.Tokens, names ...string) (value string, ok bool) {
	setting := *rest
	setting.Accept("DEFAULT")
	if !setting.Accept(names...) {
		return "", false
	}
	setting.Accept("=")
	value = strings.Trim(setting.Take().At(0).Text, `'"`)
	*rest = setting
	return strings.Clone(value), true // a stored name must not keep the whole statement in memory
}
