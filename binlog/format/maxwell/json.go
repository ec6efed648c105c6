package maxwell

import "heaviside/binlog/row"

const null = "null"

// fieldPrefix returns the text that precedes a field's value in a JSON object: `,"name":`.
func fieldPrefix(name string) []byte {
	return append(row.AppendString([]byte{','}, name), ':')
}

// quotedNameIn returns the `"name"` inside a [fieldPrefix].
func quotedNameIn(prefix []byte) []byte {
	return prefix[1 : len(prefix)-1]
}

// enclose puts brackets around the items in dst[start:]. Every item must have been written with a leading comma,
// which saves a test for "is this the first item" on each column. The opening bracket overwrites the first comma.
func enclose(dst []byte, start int, opening, closing byte) []byte {
	if len(dst) == start {
		return append(dst, opening, closing)
	}
	dst[start] = opening
	return append(dst, closing)
}

func appendArray[T any](dst []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	dst = append(dst, '[')
	for i, item := range items {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendItem(dst, item)
	}
	return append(dst, ']')
}

// appendStringOrNull appends text as a JSON string, or null if it is empty.
func appendStringOrNull(dst []byte, text string) []byte {
	if text == "" {
		return append(dst, null...)
	}
	return row.AppendString(dst, text)
}
