package row

import (
	"bytes"
	"errors"
	"math/bits"
	"slices"
	"strconv"
)

// This file decodes the cells that a SELECT sends as text: numbers, dates, times, ENUMs and SETs.

var errEmptyNumber = errors.New("empty number")

// trimZerofill drops the leading zeros with which ZEROFILL pads a number.
func trimZerofill(cell []byte) []byte {
	for len(cell) > 1 && cell[0] == '0' && cell[1] != '.' {
		cell = cell[1:]
	}
	return cell
}

// appendNumberText appends an integer or a DECIMAL, without ZEROFILL's padding.
func appendNumberText(dst, cell []byte) ([]byte, error) {
	if len(cell) == 0 {
		return nil, errEmptyNumber
	}
	return append(dst, trimZerofill(cell)...), nil
}

func writeNumberText(dst, cell []byte) ([]byte, error) {
	out, err := appendNumberText(dst, cell)
	if err != nil {
		return nil, err
	}
	return useExponentIfTiny(out, len(dst)), nil
}

func parseIntText(cell []byte) (int64, error) {
	return strconv.ParseInt(string(cell), 10, 64) // a ZEROFILL column is always unsigned
}

func parseUintText(cell []byte) (uint64, error) {
	return strconv.ParseUint(string(trimZerofill(cell)), 10, 64)
}

// parseFloatText reads the result of floatExpression, which is a double even for a FLOAT column.
func parseFloatText(cell []byte) (float64, error) { return strconv.ParseFloat(string(cell), 64) }

func floatTextPlan(bitSize int) plan {
	return plan{readFloat: parseFloatText, writeJSON: func(dst, cell []byte) ([]byte, error) {
		value, err := parseFloatText(cell)
		return appendJavaFloat(dst, value, bitSize), err
	}}
}

func isZeroDateText(cell []byte) bool { return len(bytes.TrimLeft(cell, "0-: .")) == 0 }

// parseDateTimeText reads YYYY-MM-DD, which may be followed by a space and a time of day.
func parseDateTimeText(cell []byte) (DateTime, error) {
	const dateLength = len("YYYY-MM-DD")
	if len(cell) < dateLength || cell[4] != '-' || cell[7] != '-' {
		return DateTime{}, errBadTime
	}
	value := DateTime{Year: parseDigits(cell[:4]), Month: parseDigits(cell[5:7]), Day: parseDigits(cell[8:10])}
	if min(value.Year, value.Month, value.Day) < 0 {
		return DateTime{}, errBadTime
	}
	if len(cell) == dateLength {
		return value, nil
	}
	clock, err := parseTimeText(cell[dateLength+1:])
	if err != nil || clock.negative || cell[dateLength] != ' ' {
		return DateTime{}, errBadTime
	}
	value.Hour, value.Minute, value.Second, value.Microsecond = clock.hour, clock.minute, clock.second, clock.microsecond
	return value, nil
}

// parseTimeText reads [-][h]hh:mm:ss, which may be followed by a point and up to six digits.
func parseTimeText(cell []byte) (timeValue, error) {
	text, negative := bytes.CutPrefix(cell, []byte("-"))
	clock, fraction, _ := bytes.Cut(text, []byte("."))
	hourDigits := len(clock) - len(":mm:ss")
	if hourDigits < 2 || hourDigits > 3 || len(fraction) > maxFractionDigits {
		return timeValue{}, errBadTime
	}
	hour, rest := clock[:hourDigits], clock[hourDigits:]
	value := timeValue{
		negative: negative, hour: parseDigits(hour), minute: parseDigits(rest[1:3]), second: parseDigits(rest[4:]),
		microsecond: parseDigits(fraction) * int(powersOfTen[maxFractionDigits-len(fraction)]),
	}
	if rest[0] != ':' || rest[3] != ':' || min(value.hour, value.minute, value.second, value.microsecond) < 0 {
		return timeValue{}, errBadTime
	}
	return value, nil
}

// parseDigits returns the number that a few decimal digits spell, or -1 if text has any other character.
func parseDigits(text []byte) (number int) {
	for _, char := range text {
		if !isDigit(char) {
			return -1
		}
		number = number*10 + int(char-'0')
	}
	return number
}

func isDigit(char byte) bool { return char >= '0' && char <= '9' }

// splitLabelled splits the result of labelledExpression. The labels are in the column's character set.
func splitLabelled(cell []byte) (number, labels []byte) {
	number, labels, _ = bytes.Cut(cell, []byte(":"))
	return number, labels
}

func parseLabelledNumber(cell []byte) (uint64, error) {
	number, _ := splitLabelled(cell)
	return parseUintText(number)
}

// isInvalidEnumText recognises an ENUM's index 0, which a lenient sql_mode stores for an invalid label.
func isInvalidEnumText(cell []byte) bool { return bytes.HasPrefix(cell, []byte("0:")) }

// enumTextPlan and setTextPlan take the labels from the cell and not from the column,
// because information_schema may have mangled the column's labels.
func enumTextPlan(column *Column) (plan, error) {
	cs, err := labelCharset(column.Charset)
	if err != nil {
		return plan{}, err
	}
	appendUTF8 := func(dst, cell []byte) ([]byte, error) {
		_, label := splitLabelled(cell)
		return cs.AppendUTF8(dst, label), nil
	}
	writeJSON := func(dst, cell []byte) ([]byte, error) {
		if isInvalidEnumText(cell) {
			return append(dst, "null"...), nil
		}
		_, label := splitLabelled(cell)
		if !cs.IsUTF8() {
			label = cs.AppendUTF8(nil, label)
		}
		return writeUTF8(dst, label)
	}
	return plan{writeJSON: writeJSON, treatAsNull: isInvalidEnumText, readUint: parseLabelledNumber, appendUTF8: appendUTF8}, nil
}

func setTextPlan(column *Column) (plan, error) {
	cs, err := labelCharset(column.Charset)
	if err != nil {
		return plan{}, err
	}
	appendUTF8 := func(dst, cell []byte) ([]byte, error) {
		members, labels, err := parseSetText(cell)
		if err != nil {
			return nil, err
		}
		start := len(dst)
		dst = cs.AppendUTF8(dst, labels)
		if omitsEmptyLabel(members, dst[start:]) {
			dst = slices.Insert(dst, start, ',')
		}
		return dst, nil
	}
	writeJSON := func(dst, cell []byte) ([]byte, error) {
		members, labels, err := parseSetText(cell)
		if err != nil {
			return nil, err
		}
		if !cs.IsUTF8() {
			labels = cs.AppendUTF8(nil, labels)
		}
		return appendLabelArray(dst, members, labels), nil
	}
	return plan{writeJSON: writeJSON, readUint: parseLabelledNumber, appendUTF8: appendUTF8}, nil
}

// parseSetText returns a SET's bit mask, and its labels as the server joins them.
func parseSetText(cell []byte) (members uint64, labels []byte, err error) {
	number, labels := splitLabelled(cell)
	members, err = parseUintText(number)
	return members, labels, err
}

// omitsEmptyLabel reports whether a SET's first member is an empty label that its text, in UTF-8, does not show.
// The server prints no comma after such a label.
func omitsEmptyLabel(members uint64, labels []byte) bool {
	return bits.OnesCount64(members) > 1+bytes.Count(labels, []byte(","))
}

// appendLabelArray writes a SET's labels, which are in UTF-8, as a JSON array.
func appendLabelArray(dst []byte, members uint64, labels []byte) []byte {
	if members == 0 {
		return append(dst, "[]"...)
	}
	dst = append(dst, '[')
	if omitsEmptyLabel(members, labels) {
		dst = append(dst, `"",`...)
	}
	for label := range bytes.SplitSeq(labels, []byte(",")) {
		dst = appendQuoted(dst, label, escapeSupplementary)
		dst = append(dst, ',')
	}
	dst[len(dst)-1] = ']'
	return dst
}
