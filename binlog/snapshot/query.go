package snapshot

import (
	"fmt"
	"strconv"
	"strings"

	"heaviside/binlog"
)

const always, never = "TRUE", "FALSE"

func (r *Reader) selectFrom() string {
	return fmt.Sprintf("SELECT /* heaviside snapshot */ %s FROM %s", r.shape.decoder.Columns(), r.request.SQL())
}

func (r *Reader) condition() string {
	if r.request.Where == "" {
		return always
	}
	return "(" + r.request.Where + "\n)" // the line break ends a trailing comment
}

// emptyQuery opens the table and selects nothing. It has the condition both bare and
// in brackets, so it fails for one such as "a) OR (b" that would escape a chunk's range.
func (r *Reader) emptyQuery() string {
	query := "SELECT 1 FROM " + r.request.SQL()
	if r.request.Where != "" {
		query += " WHERE " + r.request.Where + "\nAND " + r.condition()
	}
	return query + " LIMIT 0"
}

func (r *Reader) wholeQuery() string { return r.selectFrom() + " WHERE " + r.condition() }

// boundQuery selects the row at which a chunk's range of keys ends.
func (r *Reader) boundQuery(from Cursor) string {
	return fmt.Sprintf("%s FORCE INDEX (PRIMARY) WHERE %s ORDER BY %s LIMIT 1 OFFSET %d", r.selectFrom(), r.after(from), r.order(from, nil), r.rows-1)
}

// chunkQuery selects the next rows, up to the key values in through if there are any.
func (r *Reader) chunkQuery(from Cursor, through []string) string {
	return fmt.Sprintf("%s FORCE INDEX (PRIMARY) WHERE %s AND %s AND %s ORDER BY %s LIMIT %d",
		r.selectFrom(), r.after(from), r.through(from, through), r.condition(), r.order(from, through), r.rows)
}

// lookUpQuery selects the rows that have these key values.
func (r *Reader) lookUpQuery(values []string) string {
	tests := make([]string, len(values))
	for i := range values {
		tests[i] = r.keyColumn(i) + " = " + values[i]
	}
	return fmt.Sprintf("%s FORCE INDEX (PRIMARY) WHERE %s LIMIT 2", r.selectFrom(), strings.Join(tests, " AND "))
}

func (r *Reader) lockClause() string {
	lock := " FOR SHARE"
	if r.server.MariaDB {
		lock = " LOCK IN SHARE MODE"
	}
	if r.rows > 1 { // for a single row it is safe to wait, and a busy one needs it
		lock += " NOWAIT"
	}
	return lock
}

func (r *Reader) keyColumn(i int) string {
	return binlog.Quote(r.request.Table) + "." + binlog.Quote(r.shape.index.names[i])
}

func (c Cursor) descends(i int) bool { return c.Descending != nil && c.Descending[i] }

func (c Cursor) ascends(i int) bool { return !c.descends(i) }

// order lists the key's columns for ORDER BY. It leaves out those that the range
// holds at one value, since the server would sort to order by a constant ENUM.
func (r *Reader) order(from Cursor, through []string) string {
	var columns []string
	for i := max(r.constantColumns(from.After, from.ascends), r.constantColumns(through, from.descends)); i < len(from.Key); i++ {
		column := r.keyColumn(i)
		if from.descends(i) {
			column += " DESC"
		}
		columns = append(columns, column)
	}
	return strings.Join(columns, ", ")
}

// constantColumns counts the key's first columns, short of its last, that [Reader.compareKey] allows only to equal values.
func (r *Reader) constantColumns(values []string, greater func(column int) bool) (count int) {
	for count < len(values)-1 && r.compareColumn(count, values[count], greater(count)) == never {
		count++
	}
	return count
}

// after tests that a row comes after the cursor in the walk.
func (r *Reader) after(from Cursor) string { return r.compareKey(from.After, never, from.ascends) }

// through tests that a row does not come after the key values in the walk.
func (r *Reader) through(from Cursor, values []string) string {
	return r.compareKey(values, always, from.descends)
}

// compareKey tests the first column in which the primary key differs from values,
// for being greater or else less. ifEqual is the result where none differs.
// It is spelled out, since the server uses no index range for (a, b) > (x, y).
func (r *Reader) compareKey(values []string, ifEqual string, greater func(column int) bool) string {
	if values == nil {
		return always
	}
	test := ifEqual
	for i := len(values) - 1; i >= 0; i-- {
		test = fmt.Sprintf("(%s OR %s = %s AND %s)", r.compareColumn(i, values[i], greater(i)), r.keyColumn(i), values[i], test)
	}
	return test
}

func (r *Reader) compareColumn(i int, value string, greater bool) string {
	if column := r.shape.index.columns[i]; column.SQLType == "enum" {
		return r.compareEnum(i, value, greater, len(column.Labels))
	}
	if greater {
		return r.keyColumn(i) + " > " + value
	}
	return r.keyColumn(i) + " < " + value
}

// compareEnum lists the numbers that pass, since the server has an index range for an ENUM only under equality.
func (r *Reader) compareEnum(i int, value string, greater bool, labels int) string {
	number, _ := strconv.Atoi(value) // it is a literal of this column
	first, last := 0, number-1
	if greater {
		first, last = number+1, labels
	}
	var numbers []string
	for n := first; n <= last; n++ {
		numbers = append(numbers, strconv.Itoa(n))
	}
	if numbers == nil {
		return never
	}
	return r.keyColumn(i) + " IN (" + strings.Join(numbers, ", ") + ")"
}
