package row

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/go-sql-driver/mysql"
)

var labelUnescapes = map[byte]byte{'0': 0, 'n': '\n', 'r': '\r', 'Z': 0x1a}

// parseLabels reads the labels of a COLUMN_TYPE such as enum('a','b'). MySQL 8
// gives a label that is not well-formed as x'e9', in the column's character set.
func parseLabels(columnType, charset string) []string {
	var labels []string
	var label []byte
	quoted := false
	for i := 0; i < len(columnType); i++ {
		c, hasNext := columnType[i], i+1 < len(columnType)
		switch {
		case !quoted && strings.HasPrefix(columnType[i:], "x'"):
			digits, _, _ := strings.Cut(columnType[i+2:], "'")
			raw, _ := hex.DecodeString(digits) // the server wrote them
			labels = append(labels, LabelToUTF8(charset, raw))
			i += len(digits) + 2
		case !quoted:
			quoted, label = c == '\'', label[:0]
		case c == '\'' && hasNext && columnType[i+1] == '\'':
			label = append(label, c)
			i++
		case c == '\'':
			labels, quoted = append(labels, strings.ToValidUTF8(string(label), "\uFFFD")), false
		case c == '\\' && hasNext:
			i++
			unescaped, ok := labelUnescapes[columnType[i]]
			if !ok {
				unescaped = columnType[i]
			}
			label = append(label, unescaped)
		default:
			label = append(label, c)
		}
	}
	return labels
}

// repairLabels fetches the labels that information_schema may have mangled. It is
// in utf8mb3, and shows a character beyond that, such as an emoji, as "?".
func (d *describer) repairLabels(ctx context.Context) error {
	for _, t := range d.tables {
		for _, c := range t.ofType(typeEnum, typeSet) {
			if err := d.fetchLabels(ctx, t, c); err != nil && !outOfReach(err) && !isSyntaxError(err) {
				return fmt.Errorf("labels of %q: %w", t.Name+"."+c.Name, err)
			}
		}
	}
	return nil
}

// isSyntaxError is how MySQL 5.7 answers a recursive query.
func isSyntaxError(err error) bool {
	const parseError = 1064
	e, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && e.Number == parseError
}

// fetchLabels needs no row in the table and no write grant. A recursive query's
// column takes its type from the first SELECT, so numbers from the second one
// are stored in it as labels. That holds for MariaDB and MySQL 9. MySQL 8 makes
// the column a VARCHAR and gives the numbers back, which are ignored.
func (d *describer) fetchLabels(ctx context.Context, t *Table, c *Column) error {
	var wanted []string
	for i, label := range c.Labels {
		if strings.Contains(label, "?") {
			number := uint64(i + 1)
			if c.Type == typeSet {
				number = 1 << i
			}
			wanted = append(wanted, fmt.Sprintf("SELECT %d AS i, CAST(%d AS UNSIGNED) AS number", i, number))
		}
	}
	cs, err := labelCharset(c.Charset)
	if len(wanted) == 0 || err != nil {
		return nil //nolint:nilerr // a decoder reports the character set
	}
	query := fmt.Sprintf(`WITH RECURSIVE heaviside_labels (i, label) AS (
			SELECT -1000000, t.%s FROM (SELECT 1) one LEFT JOIN %s t ON FALSE
			UNION ALL SELECT w.i, w.number FROM heaviside_labels l, (%s) w WHERE l.i < 0)
		SELECT i, CAST(label AS BINARY) FROM heaviside_labels WHERE i >= 0`,
		quoteName(c.Name), t.quotedName(), strings.Join(wanted, " UNION ALL "))
	var i int
	var label []byte
	return d.each(ctx, query, nil, []any{&i, &label}, func() {
		if fetched := string(cs.AppendUTF8(nil, label)); mangleLabel(fetched) == c.Labels[i] {
			c.Labels[i] = fetched
		}
	})
}

// mangleLabel gives a label as information_schema shows it.
func mangleLabel(label string) string {
	return strings.Map(func(r rune) rune {
		if r > 0xffff || r == utf8.RuneError {
			return '?'
		}
		return r
	}, label)
}
