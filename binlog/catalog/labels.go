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
)

// labelSample is how many rows are searched for a label in doubt.
const labelSample = 100_000

// isDoubtful reports whether a label that a server has spelled out may be
// wrong. It writes "?" for any character of four bytes.
func isDoubtful(c schema.Column, label string) bool {
	return charBytes(c.Charset) == 4 && strings.Contains(label, "?")
}

// hasDoubtfulLabel is for a statement that the server wrote, which also has "?" for bytes that are not UTF-8.
func hasDoubtfulLabel(c schema.Column) bool {
	all := strings.Join(c.Labels, ",")
	return isDoubtful(c, all) || canonical(c.Charset) == binary && strings.Contains(all, "?")
}

// believedLabels returns the labels that a definition, which may be nil, has for the
// server's column: those of the same name, or else of the same place.
func believedLabels(believed *schema.Table, c schema.Column, place int) []string {
	if believed == nil {
		return nil
	}
	if i := findColumn(believed.Columns, c.Name); i >= 0 {
		place = i
	}
	if place >= len(believed.Columns) {
		return nil
	}
	return believed.Columns[place].Labels
}

// isIllFormed reports whether a label has bytes that mean nothing in its
// character set. The servers show such a label cut short, in hex or with "?".
func isIllFormed(label string) bool { return strings.ContainsRune(label, utf8.RuneError) }

// unmask puts the believed label's characters of four bytes in place of the "?"
// that the server shows for them. It reports false if the two differ otherwise.
func unmask(shown, believed string) (string, bool) {
	label, hint := []rune(shown), []rune(believed)
	if len(label) != len(hint) {
		return shown, false
	}
	for i, r := range label {
		switch {
		case r == '?' && isFourBytes(hint[i]):
			label[i] = hint[i]
		case r != '?' && r != hint[i]:
			return shown, false
		}
	}
	return string(label), true
}

func isFourBytes(r rune) bool { return utf8.RuneLen(r) == 4 }

// doubtfulLabels returns the places of the labels that the server may show wrongly,
// once it has taken from the believed ones what the server cannot show.
func (d *describer) doubtfulLabels(c *schema.Column, believed []string) map[int]bool {
	all := strings.Join(believed, ",")
	if isLabelled(c.Type) && (isIllFormed(all) || canonical(c.Charset) == binary && strings.ContainsFunc(all, isFourBytes)) {
		c.Labels = believed
		return nil
	}
	doubtful := map[int]bool{}
	for i, label := range c.Labels {
		if !d.hidesLabels || !isDoubtful(*c, label) {
			continue
		}
		explained := false
		if i < len(believed) {
			c.Labels[i], explained = unmask(label, believed[i])
		}
		if !explained {
			doubtful[i] = true
		}
	}
	return doubtful
}

// verifyLabels reports whether all of a table's labels are certain. On MySQL 5.7
// and 8 a doubtful one is believed only once a statement or a row has shown it.
func (d *describer) verifyLabels(ctx context.Context, name schema.Name, def *schema.Table) (sure bool, err error) {
	sure = true
	for place := range def.Columns {
		c := &def.Columns[place]
		doubtful := d.doubtfulLabels(c, believedLabels(d.believed[name], *c, place))
		if len(doubtful) == 0 {
			continue
		}
		query := fmt.Sprintf("SELECT DISTINCT CAST(v AS UNSIGNED), CONVERT(v USING utf8mb4) FROM (SELECT %s AS v FROM %s LIMIT %d) sample",
			binlog.Quote(c.Name), binlog.TableName(name).SQL(), labelSample)
		err := each(ctx, d.conn, query, nil, func(cells []string) {
			for i, label := range labelsInValue(c.Type, cells[0], cells[1]) {
				if doubtful[i] {
					c.Labels[i] = label
					delete(doubtful, i)
				}
			}
		})
		if err != nil && !unavailable(err) {
			return false, err
		}
		sure = sure && len(doubtful) == 0
	}
	return sure, nil
}

// labelsInValue pairs a value's labels with their places in the definition.
func labelsInValue(typ, number, text string) map[int]string {
	n, _ := strconv.ParseUint(number, 10, 64) // NULL counts as 0, which has no labels
	if typ == "enum" {
		return map[int]string{int(n) - 1: text}
	}
	labels := map[int]string{}
	if parts := strings.Split(text, ","); len(parts) == bits.OnesCount64(n) {
		for _, label := range parts {
			labels[bits.TrailingZeros64(n)] = label
			n &= n - 1
		}
	}
	return labels
}
