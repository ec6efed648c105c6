package row

import "heaviside/binlog/row/internal/charset"

// CharsetOf names the character set of a collation id.
func CharsetOf(collation uint16) string { return charset.OfCollation(uint64(collation)) }

// ToUTF8 converts text from the named character set. Bytes of "binary", or of
// a character set that is not known, are taken as they are.
func ToUTF8(charsetName string, text []byte) string {
	cs, err := charset.Lookup(charsetName)
	if err != nil {
		return string(text)
	}
	return string(cs.AppendUTF8(nil, text))
}

// LabelToUTF8 converts an ENUM's or SET's label as [ParseTableMap] does under full metadata.
func LabelToUTF8(charsetName string, label []byte) string {
	cs, err := labelCharset(charsetName)
	if err != nil {
		return string(label) // NewDecoder reports a character set that is not known
	}
	return string(cs.AppendUTF8(nil, label))
}
