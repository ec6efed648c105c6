package catalog

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"heaviside/binlog/catalog/schema"
)

// The TEXT and BLOB types, from the smallest up. A value's length is stored in one byte for the first, and in four for the last.
var (
	textTypes = []string{"tinytext", "text", "mediumtext", "longtext"}
	blobTypes = []string{"tinyblob", "blob", "mediumblob", "longblob"}
)

// maxVarcharBytes is the longest VARCHAR. Outside strict mode, a server turns a longer one into a TEXT type.
const maxVarcharBytes = 65535

// lengthPrefixBytes returns the number of bytes, 1 to 4, that hold the length of a TEXT or BLOB value. It returns 0 for other types.
func lengthPrefixBytes(sqlType string) int {
	return max(slices.Index(textTypes, sqlType), slices.Index(blobTypes, sqlType)) + 1
}

func isTextOrBlob(sqlType string) bool { return lengthPrefixBytes(sqlType) > 0 }

// isSizedString reports whether a type is a string with a declared length.
func isSizedString(sqlType string) bool {
	return sqlType == "char" || sqlType == "varchar" || sqlType == "binary" || sqlType == "varbinary"
}

func hasLabels(sqlType string) bool { return sqlType == "enum" || sqlType == "set" }

func hasCharset(sqlType string) bool {
	return isSizedString(sqlType) || hasLabels(sqlType) || isTextOrBlob(sqlType)
}

// isNumeric reports whether a type can be UNSIGNED.
func isNumeric(sqlType string) bool {
	isInteger := strings.HasSuffix(sqlType, "int") && !strings.HasSuffix(sqlType, "point")
	return isInteger || sqlType == "float" || sqlType == "double" || sqlType == "decimal"
}

// canonicalType returns the one name that a type has here, where servers differ over it.
func canonicalType(sqlType string) string {
	if sqlType == "geomcollection" {
		return "geometrycollection"
	}
	return sqlType
}

// typeInCharset returns the byte type that corresponds to a text type, if the character set is binary.
func typeInCharset(sqlType, charset string) string {
	if !isBinary(charset) {
		return sqlType
	}
	sqlType = strings.Replace(sqlType, "char", "binary", 1)
	return strings.Replace(sqlType, "text", "blob", 1)
}

// findColumn returns the index of a column, or -1. Letter case does not matter in the names of columns.
func findColumn(columns []schema.Column, name string) int {
	return slices.IndexFunc(columns, func(column schema.Column) bool { return strings.EqualFold(column.Name, name) })
}

// findRowEnd returns the index of the column that is declared AS ROW END, or -1.
func findRowEnd(columns []schema.Column) int {
	return slices.IndexFunc(columns, func(column schema.Column) bool { return column.RowEnd })
}

// resolve gives a column the character set and the type that the server would. tableCharset is the table's default,
// and convertTo is the argument of the statement's CONVERT TO, or "".
func (c columnEdit) resolve(tableCharset, convertTo string) (schema.Column, error) {
	column := c.Column
	if !hasCharset(column.Type) {
		return column, nil
	}
	if convertTo != "" && !isBinary(c.Charset) {
		column.Charset = convertTo
	} else {
		column.Charset = cmp.Or(c.Charset, tableCharset)
	}
	switch {
	case c.kept && sameCharset(c.Charset, column.Charset):
		return column, nil
	case !isKnownCharset(column.Charset):
		return column, errors.New("its character set is not known")
	case hasLabels(column.Type):
		return column, nil
	}

	// CONVERT TO widens a TEXT column as needed to hold as many characters as before.
	if c.kept && isTextOrBlob(column.Type) {
		column.Length = capacityInBytes(column.Type) / max(maxBytesPerChar(c.Charset), 1)
	}
	// TEXT(n), and a VARCHAR that is too long, become the smallest TEXT type that holds n characters.
	bytes := column.Length * maxBytesPerChar(column.Charset)
	isTextWithLength := isTextOrBlob(column.Type) && bytes > 0
	if isTextWithLength || bytes > maxVarcharBytes {
		column.Type = smallestTextType(bytes)
		column.Length = 0
	}
	column.Type = typeInCharset(column.Type, column.Charset)
	return column, nil
}

// capacityInBytes returns how much a TEXT or BLOB type holds. The result for LONGTEXT is capped, so that
// multiplying it by the length of a character cannot overflow.
func capacityInBytes(sqlType string) int {
	return int(min(int64(1)<<(8*lengthPrefixBytes(sqlType))-1, 1<<28))
}

func smallestTextType(bytes int) string {
	for _, sqlType := range textTypes {
		if bytes <= capacityInBytes(sqlType) {
			return sqlType
		}
	}
	return "longtext"
}
