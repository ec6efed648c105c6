package catalog

import (
	"context"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"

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

func hasDoubtfulLabel(c schema.Column) bool { return isDoubtful(c, strings.Join(c.Labels, ",")) }

// writtenByServer spots the layout of the text that is logged for CREATE TABLE … SELECT.
func writtenByServer(sql string) bool {
	return strings.HasPrefix(sql, "CREATE ") && strings.Contains(sql, " (\n  ")
}

// verifyLabels reports whether all of a table's labels are certain. On MySQL 8 a
// doubtful one is believed only once a row has shown it.
func (d *describer) verifyLabels(ctx context.Context, name schema.Name, def *schema.Table) (sure bool, err error) {
	sure = true
	for _, c := range def.Columns {
		doubtful := map[int]bool{}
		for i, label := range c.Labels {
			if d.hidesLabels && isDoubtful(c, label) {
				doubtful[i] = true
			}
		}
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

// recodeLabels puts "?" for what a column's character set cannot hold, as the
// server did. The server's own conversion decides, which never changes.
func (c *Catalog) recodeLabels(ctx context.Context, t *schema.Table) error {
	for i := range t.Columns {
		column := &t.Columns[i]
		charset := canonical(column.Charset)
		if charBytes(charset) == 0 || charBytes(charset) == 4 || charset == binary {
			continue
		}
		column.Labels = slices.Clone(column.Labels)
		for j, label := range column.Labels {
			if isASCII(label) && extendsASCII(charset) {
				continue
			}
			if err := c.announceWait(ctx); err != nil {
				return err
			}
			query := fmt.Sprintf("SELECT CONVERT(CONVERT(_utf8mb4 x'%x' USING %s) USING utf8mb4)", label, charset)
			if err := c.server.DB.QueryRowContext(ctx, query).Scan(&column.Labels[j]); err != nil {
				return fmt.Errorf("convert a label to %s: %w", charset, err)
			}
		}
	}
	return nil
}
