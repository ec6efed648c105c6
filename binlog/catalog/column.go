package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"heaviside/binlog/catalog/schema"
)

// The text and blob types, by the bytes that hold a value's length, less one.
var (
	textTypes = []string{"tinytext", "text", "mediumtext", "longtext"}
	blobTypes = []string{"tinyblob", "blob", "mediumblob", "longblob"}
)

const (
	maxVarcharBytes = 65535
	// maxPlainKeyBytes is the longest key that every engine indexes without a hash.
	maxPlainKeyBytes = 767
)

// lengthBytes is 1 to 4 for the text and blob types, and 0 for the rest.
func lengthBytes(typ string) int {
	return max(slices.Index(textTypes, typ), slices.Index(blobTypes, typ)) + 1
}

func isLabelled(typ string) bool { return typ == "enum" || typ == "set" }

func isSized(typ string) bool {
	return typ == "char" || typ == "varchar" || typ == "binary" || typ == "varbinary"
}

func hasCharset(typ string) bool { return isSized(typ) || isLabelled(typ) || lengthBytes(typ) > 0 }

func isNumber(typ string) bool {
	return strings.HasSuffix(typ, "int") && !strings.HasSuffix(typ, "point") || typ == "float" || typ == "double" || typ == "decimal"
}

// ownTypeName gives a type the one name that it has on every server.
func ownTypeName(typ string) string {
	if typ == "geomcollection" {
		return "geometrycollection"
	}
	return typ
}

// settle gives a column the character set and type that the server would.
func settle(edit columnEdit, tableCharset string, convert bool) (schema.Column, error) {
	c, was := edit.Column, edit.Charset
	if c.Charset = cmp.Or(was, tableCharset); !hasCharset(c.Type) {
		return edit.Column, nil
	}
	if convert && canonical(was) != binary {
		c.Charset = tableCharset
	}
	switch {
	case edit.kept && canonical(was) == canonical(c.Charset):
		return c, nil
	case charBytes(c.Charset) == 0:
		return c, errors.New("its character set is not known")
	case isLabelled(c.Type):
		return c, nil
	}
	if size := lengthBytes(c.Type); size > 0 && edit.kept { // it keeps room for as many characters
		c.Length = int(min(int64(1)<<(8*size)-1, 1<<28)) / max(charBytes(was), 1)
	}
	if bytes := c.Length * charBytes(c.Charset); lengthBytes(c.Type) > 0 && bytes > 0 || bytes > maxVarcharBytes {
		c.Type, c.Length = textTypeFor(bytes), 0
	}
	c.Type = inCharset(c.Type, c.Charset)
	return c, nil
}

func textTypeFor(bytes int) string {
	for i, typ := range textTypes[:3] {
		if bytes < 1<<(8*(i+1)) {
			return typ
		}
	}
	return "longtext"
}

// settleIndex notes that a UNIQUE index may have a hash column from now on.
func settleIndex(index *schema.Index, columns []schema.Column) {
	bytes := 0
	for _, name := range index.Columns {
		if i := findColumn(columns, name); i >= 0 {
			bytes += keyBytes(columns[i])
		}
	}
	if bytes > maxPlainKeyBytes {
		index.Hidden = max(index.Hidden, 1)
	}
	if index.Hidden > 0 {
		index.Columns = nil
	}
}

// keyBytes is no less than what a column takes in a key.
func keyBytes(c schema.Column) int {
	const widestNumber = 32
	switch code := binlogTypes[c.Type]; {
	case isSized(c.Type):
		return c.Length*charBytes(c.Charset) + 3
	case code == typeBlob, code == typeGeometry:
		return maxVarcharBytes
	}
	return widestNumber
}

// typeName describes a column for an error message.
func typeName(c schema.Column) string {
	name := c.Type
	if c.Length > 0 {
		name = fmt.Sprintf("%s(%d)", name, c.Length)
	}
	if c.Unsigned {
		name += " unsigned"
	}
	return strings.TrimSpace(name + " " + c.Charset)
}
