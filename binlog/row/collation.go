package row

import "heaviside/binlog/row/internal/charset"

// CharsetOf returns the name of the character set that a collation id belongs to.
func CharsetOf(collation uint16) string { return charset.OfCollation(uint64(collation)) }

// ToUTF8 converts text from the named character set. If that is "binary"
// or is not known, the bytes are returned unchanged.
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

// labelCharset returns the character set in which to read an ENUM's or SET's labels.
// The labels of a binary column were typed into a statement, so they are read as UTF-8.
func labelCharset(name string) (*charset.Charset, error) {
	if name == binaryCharset {
		name = "utf8mb4"
	}
	return charset.Lookup(name)
}
