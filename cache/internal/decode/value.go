package decode

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unsafe"

	"github.com/cockroachdb/apd/v3"
	"github.com/go-faster/jx"

	"heaviside/binlog/row"
)

// valueKind says which of a value's fields are set. The kinds are those that a record's JSON can tell apart,
// and bytesValue, for a field that is known to have a binary column.
type valueKind uint8

const (
	nullValue     valueKind = iota
	integerValue            // a number without a point or an exponent that fits in an int64
	numberValue             // any other number, with its digits in data
	textValue               // data is UTF-8
	bytesValue              // data is the column's bytes
	documentValue           // data is a JSON object, array, true or false
)

// value is one cell on its way to a field. It is reused from cell to cell, so a converter must copy what it keeps.
type value struct {
	kind    valueKind
	integer int64
	data    []byte

	// buffer and spare are storage that data may point into. A cell is read into buffer, and converted into spare.
	buffer, spare []byte
	unquoter      jx.Decoder
}

// setJSON reads one valid JSON value that has no white space around it.
func (v *value) setJSON(raw []byte) error {
	switch raw[0] {
	case 'n':
		v.kind = nullValue
	case '{', '[', 't', 'f':
		v.kind, v.data = documentValue, raw
	case '"':
		return v.setQuoted(raw)
	default:
		v.setNumber(raw)
	}
	return nil
}

func (v *value) setQuoted(raw []byte) (err error) {
	v.kind, v.data = textValue, raw[1:len(raw)-1]
	if bytes.IndexByte(raw, '\\') >= 0 {
		v.unquoter.ResetBytes(raw)
		v.spare, err = v.unquoter.StrAppend(v.spare[:0])
		v.data = v.spare
	}
	return err
}

func (v *value) setNumber(digits []byte) {
	v.kind, v.data = numberValue, digits
	if integer, ok := parseInteger(digits); ok {
		v.kind, v.integer = integerValue, integer
	}
}

// parseInteger accepts only the one spelling that MySQL gives an integer, so that two texts never become the same key.
// Unlike strconv, it allocates nothing when it fails, as it does for every DECIMAL.
func parseInteger(text []byte) (integer int64, ok bool) {
	const maxDigits = 19
	digits, negative := bytes.CutPrefix(text, []byte("-"))
	if len(digits) == 0 || len(digits) > maxDigits || (digits[0] == '0' && len(text) > 1) {
		return 0, false
	}
	var magnitude uint64
	for _, digit := range digits {
		if digit < '0' || digit > '9' {
			return 0, false
		}
		magnitude = magnitude*10 + uint64(digit-'0')
	}
	if negative {
		return -int64(magnitude), magnitude <= 1<<63
	}
	return int64(magnitude), magnitude < 1<<63
}

// text returns the value as a string field would hold it. A number has no exponent, and a document is compact.
func (v *value) text() []byte {
	switch {
	case v.kind == integerValue:
		v.spare = strconv.AppendInt(v.spare[:0], v.integer, 10)
		return v.spare
	case v.kind == numberValue && bytes.ContainsAny(v.data, "Ee"):
		var number apd.Decimal
		if _, _, err := number.SetString(string(v.data)); err == nil {
			v.spare = number.Append(v.spare[:0], 'f')
			return v.spare
		}
	case v.kind == documentValue:
		return v.normalDocument()
	}
	return v.data
}

// htmlUnescaper undoes the escapes that a mirror adds to JSON, as encoding/json does. The first pair steps over an escaped backslash.
var htmlUnescaper = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&", `\u2028`, "\u2028", `\u2029`, "\u2029")

// normalDocument spells a document in one way, whichever route it came by. A mirror drops MariaDB's white space, and adds escapes.
func (v *value) normalDocument() []byte {
	document := v.data
	if bytes.ContainsAny(document, " \t\r\n") {
		compacted := bytes.NewBuffer(v.spare[:0])
		if json.Compact(compacted, document) == nil {
			v.spare = compacted.Bytes()
			document = v.spare
		}
	}
	if bytes.Contains(document, []byte(`\u`)) {
		return []byte(htmlUnescaper.Replace(view(document)))
	}
	return document
}

// json returns the value as a record spells it.
func (v *value) json() []byte {
	switch v.kind {
	case textValue:
		return row.AppendString(nil, view(v.data))
	case bytesValue:
		return row.AppendString(nil, base64.StdEncoding.EncodeToString(v.data))
	default:
		return v.text()
	}
}

var errNotBase64 = errors.New(`it is not from a binary column; for a text column, use a string or the tag db:",text"`)

// decodeBase64 turns the text that a record has for a binary column into the column's bytes.
func (v *value) decodeBase64() error {
	if v.kind != textValue {
		return nil
	}
	// The text may be in buffer or in spare, so the bytes go after whatever buffer has.
	start := len(v.buffer)
	decoded, err := base64.StdEncoding.AppendDecode(v.buffer, v.data)
	if err != nil {
		return errNotBase64
	}
	v.buffer = decoded[:start]
	v.kind, v.data = bytesValue, decoded[start:]
	return nil
}

// String describes the value for an error message.
func (v *value) String() string {
	const limit = 80
	if v.kind == nullValue {
		return "NULL"
	}
	shown, suffix := v.text(), ""
	if len(shown) > limit {
		shown, suffix = shown[:limit], fmt.Sprintf("… (%d bytes)", len(shown))
	}
	switch v.kind {
	case textValue:
		return strconv.Quote(string(shown)) + suffix
	case bytesValue:
		return fmt.Sprintf("x'%x'%s", shown, suffix)
	default:
		return string(shown) + suffix
	}
}

// view returns data as a string without copying it. The string must not be kept.
func view(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }
