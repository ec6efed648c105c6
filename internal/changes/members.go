package changes

import (
	"bytes"
	"encoding/json"

	"github.com/go-faster/jx"
)

// Member is one member of a JSON object, such as a row's column. Name has no quotes or escapes, and Value is JSON.
type Member struct{ Name, Value []byte }

// Members appends an object's members to dst, in their order. They point into object. A missing object has none, and so has null.
func Members(dst []Member, object []byte) ([]Member, error) {
	if len(object) == 0 || string(object) == "null" {
		return dst, nil
	}
	decoder := jx.GetDecoder()
	defer jx.PutDecoder(decoder)
	decoder.ResetBytes(object)
	return readMembers(dst, decoder)
}

// readMembers appends the members of the decoder's next value, which must be an object.
func readMembers(dst []Member, decoder *jx.Decoder) ([]Member, error) {
	members, err := decoder.ObjIter()
	if err != nil {
		return dst, err
	}
	for members.Next() {
		value, err := decoder.Raw()
		if err != nil {
			return dst, err
		}
		dst = append(dst, Member{Name: members.Key(), Value: value})
	}
	return dst, members.Err()
}

// AppendKey appends a row's key on a mirror's topic, given the JSON values of its primary key.
// That is the bare value of a single column, without a string's quotes, or else a JSON array.
func AppendKey(dst []byte, values [][]byte) []byte {
	if len(values) == 1 {
		return AppendBare(dst, values[0])
	}
	dst = append(dst, '[')
	for i, value := range values {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = AppendValue(dst, value)
	}
	return append(dst, ']')
}

// AppendBare appends the text of a JSON string, or any other valid JSON value as it is.
func AppendBare(dst, value []byte) []byte {
	if value[0] != '"' {
		return append(dst, value...)
	}
	if !hasAny(value, &isEscapeOrWide) {
		return append(dst, value[1:len(value)-1]...)
	}
	var text string
	_ = json.Unmarshal(value, &text) // The value is valid.
	return append(dst, text...)
}

// AppendValue appends a valid JSON value as a mirror spells it, which is as [json.Marshal] does: compact, and with
// <, >, &, U+2028 and U+2029 escaped. Stored keys have that spelling, so it must not change.
func AppendValue(dst, value []byte) []byte {
	isNested := value[0] == '{' || value[0] == '['
	if !hasAny(value, &mayNeedEscape) && (!isNested || !bytes.ContainsAny(value, " \t\r\n")) {
		return append(dst, value...)
	}
	spelled, _ := json.Marshal(json.RawMessage(value)) // The value is valid.
	return append(dst, spelled...)
}

// AppendName appends a member's name with its quotes, as [json.Marshal] spells it.
func AppendName(dst, name []byte) []byte {
	if hasAny(name, &isSpecialInName) {
		quoted, _ := json.Marshal(string(name)) // A string always has a JSON form.
		return append(dst, quoted...)
	}
	dst = append(dst, '"')
	dst = append(dst, name...)
	return append(dst, '"')
}

type byteSet [256]bool

var (
	// 0xE2 is the first byte of U+2028 and U+2029.
	mayNeedEscape   = newByteSet(func(b byte) bool { return b == '<' || b == '>' || b == '&' || b == 0xE2 })
	isEscapeOrWide  = newByteSet(func(b byte) bool { return b == '\\' || b >= 0x80 })
	isSpecialInName = newByteSet(func(b byte) bool { return mayNeedEscape[b] || b == '\\' || b == '"' || b < ' ' })
)

func newByteSet(has func(byte) bool) (set byteSet) {
	for b := range set {
		set[b] = has(byte(b))
	}
	return set
}

func hasAny(text []byte, set *byteSet) bool {
	for _, b := range text {
		if set[b] {
			return true
		}
	}
	return false
}
