package row

import (
	"encoding/base64"

	"heaviside/binlog/row/internal/charset"
)

// binlogStringPlan returns the plan for a column that the binlog shows as a CHAR, VARCHAR or BLOB.
func binlogStringPlan(column *Column, lengthSize int) (result plan, err error) {
	kind := column.Kind()
	switch {
	case kind == KindUUID || kind == KindInet:
		result = fixedBinaryTypes[column.SQLType].plan()
	case kind == KindBytes && column.Type == typeChar && !column.Hidden:
		result = paddedBinaryPlan(int(column.Meta))
		err = column.checkMeta(0, maxBinarySize)
	default:
		result, err = stringPlan(column)
	}
	if column.Type == typeVarcharCompressed || column.Type == typeBlobCompressed {
		result.writeJSON = decompressing(result.writeJSON)
		result.appendUTF8 = decompressing(result.appendUTF8)
		result.appendBytes = decompressing(result.appendBytes)
		result.view = nil
	}
	result.lengthSize = lengthSize
	return result, err
}

// stringPlan returns the plan for cells that hold just the column's bytes, or its text in its own character set.
// It serves both the binlog and a SELECT.
func stringPlan(column *Column) (plan, error) {
	kind := column.Kind()
	if kind == KindBytes {
		return plan{writeJSON: writeBase64, appendBytes: appendUnchanged, view: viewBytes}, nil
	}
	cs, err := charset.Lookup(column.Charset)
	if err != nil {
		return plan{}, err
	}
	text := plan{appendUTF8: func(dst, cell []byte) ([]byte, error) {
		return cs.AppendUTF8(dst, cs.TrimBOM(cell)), nil
	}}
	if cs.IsUTF8() {
		text.view = viewUTF8
	}
	switch {
	case kind == KindJSON:
		text.writeJSON = mariaDBJSONWriter(cs)
		text.isDocument = true
	case cs.IsUTF8():
		text.writeJSON = writeUTF8
	default:
		text.writeJSON = convertingWriter(cs)
	}
	return text, nil
}

func appendUnchanged(dst, cell []byte) ([]byte, error) { return append(dst, cell...), nil }

func writeUTF8(dst, cell []byte) ([]byte, error) {
	return appendQuoted(dst, cell, escapeSupplementary), nil
}

// convertingWriter writes text that is not in UTF-8. It converts and escapes in one pass, so that it needs no second buffer.
func convertingWriter(cs *charset.Charset) appender {
	return func(dst, cell []byte) ([]byte, error) {
		dst = append(dst, '"')
		if cs.ExtendsASCII() {
			plain := plainPrefixLength(cell)
			dst = append(dst, cell[:plain]...)
			cell = cell[plain:]
		}
		cell = cs.TrimBOM(cell)
		for len(cell) > 0 {
			char, size := cs.Decode(cell)
			dst = appendEscapedRune(dst, char)
			cell = cell[size:]
		}
		return append(dst, '"'), nil
	}
}

func writeBase64(dst, cell []byte) ([]byte, error) {
	dst = append(dst, '"')
	dst = base64.StdEncoding.AppendEncode(dst, cell)
	return append(dst, '"'), nil
}

// maxBinarySize is the largest n in BINARY(n).
const maxBinarySize = 255

// paddedBinaryPlan returns the plan for BINARY(size). It restores the trailing zero bytes that the binlog strips.
func paddedBinaryPlan(size int) plan {
	return plan{
		appendBytes: func(dst, cell []byte) ([]byte, error) { return appendPadded(dst, cell, size), nil },
		writeJSON: func(dst, cell []byte) ([]byte, error) {
			if len(cell) >= size {
				return writeBase64(dst, cell)
			}
			var buffer [maxBinarySize]byte
			return writeBase64(dst, appendPadded(buffer[:0], cell, size))
		},
	}
}

var zeroPadding [maxBinarySize]byte

// appendPadded appends cell, and then as many zero bytes as it is shorter than size.
func appendPadded(dst, cell []byte, size int) []byte {
	dst = append(dst, cell...)
	return append(dst, zeroPadding[:max(size-len(cell), 0)]...)
}
