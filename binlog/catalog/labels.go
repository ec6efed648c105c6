package catalog

import (
	"context"
	"fmt"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf8"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
	"heaviside/internal/sqlrows"
	"heaviside/internal/sqltext"
)

// When a server spells out a definition, it may write "?" for each character of a label that takes four bytes in
// UTF-8, such as an emoji. Such a label is called masked here. A "?" may also be a real question mark, so a label with
// one is certain only when a client's statement, or a row that holds the label, has shown it.

// maskedLabelCause says why a table with such a label is unknown.
const maskedLabelCause = "the server shows ? in an ENUM or SET label, as it does for any character of four bytes"

// labelSampleRows is how many of a table's rows are searched for a label that may be masked.
const labelSampleRows = 100_000

// mayBeMasked reports whether a label that a server has spelled out may have lost a character.
func mayBeMasked(column schema.Column, label string) bool {
	return maxBytesPerChar(column.Charset) == 4 && strings.Contains(label, "?")
}

// mayHaveLoggedMaskedLabel is for a column of a CREATE TABLE that the server wrote into the binlog. There it also
// writes "?" for the bytes of a binary label that are not UTF-8.
func mayHaveLoggedMaskedLabel(column schema.Column) bool {
	labels := strings.Join(column.Labels, ",")
	if isBinary(column.Charset) {
		return strings.Contains(labels, "?")
	}
	return mayBeMasked(column, labels)
}

// isIllFormed reports whether a label has bytes that mean nothing in its character set.
// The servers show such a label cut short, in hex or with "?".
func isIllFormed(label string) bool { return strings.ContainsRune(label, utf8.RuneError) }

func isFourByteChar(r rune) bool { return utf8.RuneLen(r) == 4 }

func hasFourByteChar(text string) bool { return strings.ContainsFunc(text, isFourByteChar) }

// unmaskLabels repairs the labels in a definition from the server, and reports whether all of them are then certain.
// It takes the missing characters from the expected definition, and failing that from the table's rows.
func (d *describer) unmaskLabels(ctx context.Context, name schema.Name, definition *schema.Table) (certain bool, err error) {
	certain = true
	for i := range definition.Columns {
		column := &definition.Columns[i]
		uncertain := d.unmaskFromExpected(column, expectedLabels(d.expected[name], column.Name, i))
		if len(uncertain) == 0 {
			continue
		}
		if err := d.unmaskFromRows(ctx, name, column, uncertain); err != nil && !isUnavailable(err) {
			return false, err
		}
		if len(uncertain) > 0 {
			certain = false
		}
	}
	return certain, nil
}

// expectedLabels returns the labels that a definition, which may be nil, has for one of the server's columns.
// It looks for the column by its name, and then by its index.
func expectedLabels(expected *schema.Table, column string, index int) []string {
	if expected == nil {
		return nil
	}
	if i := findColumn(expected.Columns, column); i >= 0 {
		return expected.Columns[i].Labels
	}
	if index < len(expected.Columns) {
		return expected.Columns[index].Labels
	}
	return nil
}

// unmaskFromExpected takes from a column's expected labels what the server cannot show.
// It returns the indexes of the labels that are still uncertain.
func (d *describer) unmaskFromExpected(column *schema.Column, expected []string) map[int]bool {
	if hasLabels(column.Type) && cannotBeShown(expected, column.Charset) {
		column.Labels = expected
		return nil
	}
	uncertain := map[int]bool{}
	for i, shown := range column.Labels {
		if !d.masksLabels || !mayBeMasked(*column, shown) {
			continue
		}
		explained := false
		if i < len(expected) {
			column.Labels[i], explained = unmask(shown, expected[i])
		}
		if !explained {
			uncertain[i] = true
		}
	}
	return uncertain
}

// cannotBeShown reports whether a server garbles some of these labels so badly that they cannot be compared at all.
func cannotBeShown(labels []string, charset string) bool {
	all := strings.Join(labels, ",")
	if isIllFormed(all) {
		return true
	}
	return isBinary(charset) && hasFourByteChar(all)
}

// unmask puts the expected label's four-byte characters in place of the "?" that the server shows for them.
// If the two labels differ other than at a "?", it returns the shown label and false.
func unmask(shown, expected string) (string, bool) {
	chars, expectedChars := []rune(shown), []rune(expected)
	if len(chars) != len(expectedChars) {
		return shown, false
	}
	for i, char := range chars {
		switch {
		case char == '?' && isFourByteChar(expectedChars[i]):
			chars[i] = expectedChars[i]
		case char != '?' && char != expectedChars[i]:
			return shown, false
		}
	}
	return string(chars), true
}

// unmaskFromRows reads the uncertain labels from rows that hold them, and deletes those that it finds from uncertain.
func (d *describer) unmaskFromRows(ctx context.Context, table schema.Name, column *schema.Column, uncertain map[int]bool) error {
	query := fmt.Sprintf("SELECT DISTINCT CAST(v AS UNSIGNED), CONVERT(v USING utf8mb4) FROM (SELECT %s AS v FROM %s LIMIT %d) sample",
		sqltext.QuoteName(column.Name), binlog.TableName(table).SQL(), labelSampleRows)
	return sqlrows.EachText(ctx, d.conn, query, nil, func(row []string) {
		for i, label := range labelsInValue(column.Type, row[0], row[1]) {
			if uncertain[i] {
				column.Labels[i] = label
				delete(uncertain, i)
			}
		}
	})
}

// labelsInValue returns the labels in an ENUM or SET value, by their indexes in the definition. It takes the value
// both as a number and as text. An ENUM's number counts the labels from 1, and a SET's has a bit for each label.
func labelsInValue(sqlType, number, text string) map[int]string {
	value, _ := strconv.ParseUint(number, 10, 64) // NULL counts as 0, which has no labels
	if sqlType == "enum" {
		return map[int]string{int(value) - 1: text}
	}
	labels := map[int]string{}
	members := strings.Split(text, ",")
	if len(members) != bits.OnesCount64(value) {
		return labels
	}
	for _, label := range members {
		labels[bits.TrailingZeros64(value)] = label
		value &= value - 1 // clears the lowest bit that is set
	}
	return labels
}
