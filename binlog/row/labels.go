package row

import (
	"context"
	"encoding/hex"
	"fmt"
	"strings"
	"unicode/utf8"

	"heaviside/internal/sqlrows"
	"heaviside/internal/sqltext"
)

// This file finds the labels of ENUM and SET columns for Describe.

// labelUnescapes maps the letter after a backslash to its character. Any other letter stands for itself.
var labelUnescapes = map[byte]byte{'0': 0, 'n': '\n', 'r': '\r', 'Z': 0x1a}

// parseLabels reads the labels of a COLUMN_TYPE such as enum('a','b').
// MySQL 8 gives a label that is not well-formed in hexadecimal, as x'e9', in the column's character set.
func parseLabels(columnType, charsetName string) []string {
	var labels []string
	rest := columnType
	for {
		before, quoted, found := strings.Cut(rest, "'")
		if !found {
			return labels
		}
		var label string
		label, rest = cutQuotedLabel(quoted)
		if strings.HasSuffix(before, "x") {
			raw, _ := hex.DecodeString(label) // the server writes valid digits
			labels = append(labels, LabelToUTF8(charsetName, raw))
		} else {
			labels = append(labels, strings.ToValidUTF8(label, "\uFFFD"))
		}
	}
}

// cutQuotedLabel takes the text after an opening quote. It returns the unescaped label, and what follows the closing quote.
func cutQuotedLabel(text string) (label, rest string) {
	var unescaped []byte
	for len(text) > 0 {
		switch {
		case strings.HasPrefix(text, "''"):
			unescaped = append(unescaped, '\'')
			text = text[2:]
		case text[0] == '\'':
			return string(unescaped), text[1:]
		case text[0] == '\\' && len(text) > 1:
			char, ok := labelUnescapes[text[1]]
			if !ok {
				char = text[1]
			}
			unescaped = append(unescaped, char)
			text = text[2:]
		default:
			unescaped = append(unescaped, text[0])
			text = text[1:]
		}
	}
	return string(unescaped), ""
}

// repairLabels fetches the labels that information_schema may have mangled.
// Its text is in utf8mb3, so it shows a character above U+FFFF, such as an emoji, as "?".
func (d *describer) repairLabels(ctx context.Context) error {
	const syntaxError = 1064 // MySQL 5.7 has no recursive queries, so its labels stay as they are
	for _, table := range d.tables {
		for _, column := range table.columnsOfType(typeEnum, typeSet) {
			err := d.fetchLabels(ctx, table, column)
			if err != nil && !isMissingOrDenied(err) && !hasErrorCode(err, syntaxError) {
				return fmt.Errorf("labels of %q: %w", table.Name+"."+column.Name, err)
			}
		}
	}
	return nil
}

// fetchLabels replaces each label that has a "?" by the real one. It needs no row in the table, and no grant to write.
//
// The column of a recursive query takes its type from the first SELECT, which here is the ENUM or SET. So the numbers from
// the second SELECT are stored in it as labels. That works on MariaDB and MySQL 9. MySQL 8 makes the column a VARCHAR
// and returns the numbers, which are ignored because they do not match the mangled labels.
func (d *describer) fetchLabels(ctx context.Context, table *Table, column *Column) error {
	var selectNumbers []string
	for i, label := range column.Labels {
		if !strings.Contains(label, "?") {
			continue
		}
		number := uint64(i + 1)
		if column.Type == typeSet {
			number = 1 << i
		}
		selectNumbers = append(selectNumbers, fmt.Sprintf("SELECT %d AS i, CAST(%d AS UNSIGNED) AS number", i, number))
	}
	cs, err := labelCharset(column.Charset)
	if len(selectNumbers) == 0 || err != nil {
		return nil //nolint:nilerr // building a decoder reports a character set that is not known
	}
	query := fmt.Sprintf(`WITH RECURSIVE heaviside_labels (i, label) AS (
			SELECT -1000000, t.%s FROM (SELECT 1) one LEFT JOIN %s t ON FALSE
			UNION ALL SELECT w.i, w.number FROM heaviside_labels l, (%s) w WHERE l.i < 0)
		SELECT i, CAST(label AS BINARY) FROM heaviside_labels WHERE i >= 0`,
		sqltext.QuoteName(column.Name), table.quotedName(), strings.Join(selectNumbers, " UNION ALL "))
	return sqlrows.Each(ctx, d.db, query, nil, func(result *sqlrows.Result) error {
		var index int
		var raw []byte
		if err := result.Scan(&index, &raw); err != nil {
			return err
		}
		label := string(cs.AppendUTF8(nil, raw))
		if mangleLabel(label) == column.Labels[index] {
			column.Labels[index] = label
		}
		return nil
	})
}

// mangleLabel returns a label as information_schema shows it.
func mangleLabel(label string) string {
	return strings.Map(func(char rune) rune {
		if char > 0xffff || char == utf8.RuneError {
			return '?'
		}
		return char
	}, label)
}
