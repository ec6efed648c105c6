package row

import (
	"bytes"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// This file converts the text that a SELECT returns for a MySQL JSON column to what the binlog gives for the same document.
//
// In that text an opaque value, such as a date or a blob, looks like a string, but the two are written differently.
// So jsonExpression has the server parse the text again, and put opaqueMark before it if the result is another document.
// To save time, the server does so only for a text in which some string looks like an opaque value.
const (
	opaqueMark     = "!"
	jsonExpression = `IF((@ LIKE '%:__.______"%' OR @ LIKE '%"base64:type%')` +
		` AND IF(JSON_VALID(CAST(@ AS CHAR)), @ <> CAST(CAST(@ AS CHAR) AS JSON), TRUE),` +
		// CONCAT gives NULL for a result over max_allowed_packet.
		` IFNULL(CONCAT('` + opaqueMark + `', CAST(@ AS CHAR)), CAST(@ AS CHAR)), CAST(@ AS CHAR))`
)

// These match the strings that MySQL prints for opaque values.
var (
	opaqueTime  = regexp.MustCompile(`^(\d{4}-\d\d-\d\d |-)?\d{2,3}:\d\d:\d\d\.\d{6}$`)
	opaqueBytes = regexp.MustCompile(`^base64:type\d+:([A-Za-z0-9+/=\n]*)$`)
)

// writeJSONText converts the result of jsonExpression to what writeBinaryJSON writes for the same document.
func writeJSONText(dst, cell []byte) ([]byte, error) {
	text, hasOpaque := bytes.CutPrefix(cell, []byte(opaqueMark))
	for len(text) > 0 {
		switch char := text[0]; {
		case char == ' ':
			text = text[1:]
		case char == '"':
			dst, text = appendJSONTextString(dst, text, hasOpaque)
		case char == '-' || isDigit(char):
			length := numberLength(text)
			var err error
			dst, err = appendJSONTextNumber(dst, text[:length])
			if err != nil {
				return nil, err
			}
			text = text[length:]
		default:
			dst = append(dst, char)
			text = text[1:]
		}
	}
	return dst, nil
}

// numberLength returns the length of the number at the front of text.
func numberLength(text []byte) int {
	for i, char := range text {
		if !isDigit(char) && strings.IndexByte(".e+-", char) < 0 {
			return i
		}
	}
	return len(text)
}

// appendJSONTextString converts the string at the front of text, and returns what follows it.
// In a document that has opaque values, every string that looks like one is taken for one.
func appendJSONTextString(dst, text []byte, hasOpaque bool) (out, rest []byte) {
	end := 1 + plainPrefixLength(text[1:])
	isPlain := end < len(text) && text[end] == '"'
	if isPlain && !hasOpaque {
		return append(dst, text[:end+1]...), text[end+1:]
	}
	// The space after dst serves as a scratch buffer. The unescaped content goes there first, and its quoted form
	// after that. The quoted form is then moved down over the content.
	out, rest = appendUnquoted(dst, text)
	content := out[len(dst):]
	isKey := len(rest) > 0 && rest[0] == ':'
	if hasOpaque && !isKey {
		content = convertOpaque(content)
	}
	quoted := appendQuoted(out, content, keepSupplementary)
	return append(quoted[:len(dst)], quoted[len(out):]...), rest
}

// convertOpaque respells a string that MySQL prints for an opaque value. It returns any other string unchanged.
func convertOpaque(content []byte) []byte {
	if opaqueTime.Match(content) {
		return trimFraction(content)
	}
	if match := opaqueBytes.FindSubmatch(content); match != nil {
		return bytes.ReplaceAll(match[1], []byte("\n"), nil)
	}
	return content
}

// appendJSONTextNumber respells a double, and copies an integer or a DECIMAL. The text does not give the type,
// so a number is taken for a double if MySQL prints that double in just this way.
func appendJSONTextNumber(dst, number []byte) ([]byte, error) {
	if !bytes.ContainsAny(number, ".e") {
		return append(dst, number...), nil
	}
	value, err := strconv.ParseFloat(string(number), 64)
	if err != nil {
		return nil, err
	}
	if bytes.IndexByte(number, 'e') >= 0 { // only a double has an exponent
		return appendJSONDouble(dst, value), nil
	}
	if isPlainInJava(value) || !mysqlPrintsAs(value, number) {
		return append(dst, number...), nil
	}
	return appendJSONDouble(dst, value), nil
}

// mysqlPrintsAs reports whether plain, which has no exponent, is MySQL's text for a double.
func mysqlPrintsAs(value float64, plain []byte) bool {
	var buffer [40]byte
	text := strconv.AppendFloat(buffer[:0], value, 'f', -1, 64)
	if value == math.Trunc(value) {
		text = append(text, ".0"...)
	}
	return bytes.Equal(text, plain)
}
