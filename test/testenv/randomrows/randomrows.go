// Package randomrows draws random column types, values and tables as SQL, for property tests.
// Start reading at [Generator.Table].
package randomrows

import (
	"fmt"
	"math"
	"strings"

	"pgregory.net/rapid"
)

// ColumnType is an SQL type with a generator of SQL literals for it.
type ColumnType struct {
	SQL   string
	Value func() string
	// Keyable says that the whole column can be a primary key.
	Keyable bool
}

// Generator draws the parts of random SQL from rapid, so that a failing case can be shrunk.
type Generator struct{ *rapid.T }

// Between draws a number, the bounds included.
func (d Generator) Between(low, high int) int { return rapid.IntRange(low, high).Draw(d.T, "n") }

// Pick draws one of the texts.
func (d Generator) Pick(from ...string) string { return rapid.SampledFrom(from).Draw(d.T, "choice") }

func (d Generator) matching(pattern string) string {
	return rapid.StringMatching(pattern).Draw(d.T, "text")
}

func (d Generator) quoted(pattern string) func() string {
	return func() string { return "'" + d.matching(pattern) + "'" }
}

func (d Generator) double() string {
	return fmt.Sprintf("%.17e", rapid.Float64Range(-math.MaxFloat64, math.MaxFloat64).Draw(d.T, "double"))
}

func (d Generator) text() string {
	return fmt.Sprintf("_utf8mb4 X'%x'", d.matching(`[aAbB ,:"'\\\x00\n\x1f\x7fäé€Ж中😀]{0,12}`))
}

func (d Generator) bytes() string { return "X'" + d.matching(`(00|20|[0-9a-f]{2}){0,12}`) + "'" }

// List draws between low and high items, and joins them with commas.
func (d Generator) List(low, high int, item func() string) string {
	items := make([]string, d.Between(low, high))
	for i := range items {
		items[i] = item()
	}
	return strings.Join(items, ",")
}

// Key draws the name of a JSON member.
func (d Generator) Key() string { return d.Pick("a", "b", "aa", "a b", "é", "😀", "1") }

// Document draws an SQL expression for a JSON value.
func (d Generator) Document(depth int) string {
	child := func() string { return d.Document(depth - 1) }
	switch d.Between(0, min(4+2*depth, 8)) {
	case 0:
		return d.Pick("NULL", "TRUE", "FALSE", "1.50", "DATE '2024-01-02'")
	case 1:
		return fmt.Sprint(rapid.Int64().Draw(d.T, "int"))
	case 2:
		return d.double()
	case 3, 4:
		return d.text()
	case 5, 6:
		return "JSON_ARRAY(" + d.List(0, 4, child) + ")"
	}
	return "JSON_OBJECT(" + d.List(0, 4, func() string { return "'" + d.Key() + "'," + child() }) + ")"
}

// ColumnType draws a type. The scripts run with an empty sql_mode, so a value
// that is out of range becomes the type's limit.
func (d Generator) ColumnType(mariadb bool) ColumnType {
	sign := d.Pick("", " UNSIGNED", " ZEROFILL")
	charset := " CHARACTER SET " + d.Pick("utf8mb4", "utf8mb3", "latin1", "utf16", "utf32", "cp1251", "gbk", "ujis")
	// MySQL 5.7 can cut labels short in the character sets that do not extend ASCII.
	labelCharset := strings.NewReplacer("utf16", "utf8mb4", "utf32", "utf8mb4").Replace(charset)
	fraction := fmt.Sprintf("(%d)", d.Between(0, 6))
	precision := d.Between(1, 65)
	const date, clock = `[0-9]{4}-(0[0-9]|1[0-2])-([0-2][0-9]|3[01])`, `:[0-5][0-9]:[0-5][0-9]\.[0-9]{6}`
	integer := func() string { return d.matching(`-?[0-9]{1,20}`) }
	types := []ColumnType{
		{d.Pick("TINYINT", "SMALLINT", "MEDIUMINT", "INT", "BIGINT") + sign, integer, true},
		{d.Pick("FLOAT", "DOUBLE", "FLOAT(6,2)", "DOUBLE(20,4)") + sign, d.double, true},
		{
			fmt.Sprintf("DECIMAL(%d,%d)%s", precision, d.Between(0, min(precision, 30)), sign),
			d.quoted(`-?(0|[0-9]{1,40})\.0{0,12}[0-9]{1,20}`), true,
		},
		{fmt.Sprintf("BIT(%d)", d.Between(1, 64)), func() string { return fmt.Sprint(rapid.Uint64().Draw(d.T, "bits")) }, true},
		{"YEAR", func() string { return fmt.Sprint(d.Between(1899, 2156)) }, true},
		{"DATE", d.quoted(date), true},
		{"DATETIME" + fraction, d.quoted(date + ` [01][0-9]` + clock), true},
		{"TIMESTAMP" + fraction, d.quoted(`(19[6-9]|20[0-3])[0-9]-0[1-9]-[12][0-8] [01][0-9]` + clock), true},
		{"TIME" + fraction, d.quoted(`-?(00|[0-9]{2,3})` + clock), true},
		{fmt.Sprintf("%s(%d)%s", d.Pick("CHAR", "VARCHAR"), d.Between(1, 255), charset), d.text, true},
		{fmt.Sprintf("%s(%d)", d.Pick("BINARY", "VARBINARY"), d.Between(1, 255)), d.bytes, true},
		{d.Pick("TINYTEXT", "TEXT", "MEDIUMTEXT", "LONGTEXT") + charset, d.text, false},
		{d.Pick("TINYBLOB", "BLOB", "MEDIUMBLOB", "LONGBLOB"), d.bytes, false},
		{"ENUM('z','','a,b','it''s')" + labelCharset, func() string { return fmt.Sprint(d.Between(0, 4)) }, true},
		{"SET('z','y','x','w','v','u','t','s','r')" + labelCharset, func() string { return fmt.Sprint(d.Between(0, 511)) }, true},
		{"GEOMETRY", func() string { return "POINT(" + d.double() + "," + d.double() + ")" }, false},
		{"JSON", func() string { return "JSON_ARRAY(" + d.Document(2) + ")" }, false},
	}
	if mariadb {
		types = append(types,
			ColumnType{"UUID", d.quoted(`[0-9a-f]{12}[0-7][0-9a-f]{3}[89ab][0-9a-f]{13}(00|7f)`), true},
			ColumnType{"INET4", d.quoted(`((0|7|255)\.){3}(0|9)`), true},
			ColumnType{"INET6", d.quoted(`((0:){5}|((0|1|ffff):){5})((0|a0|ffff):){2}(0|1)`), true},
			ColumnType{d.Pick("TEXT", "VARCHAR(63)", "VARCHAR(255)") + " COMPRESSED" + charset, func() string {
				return fmt.Sprintf("REPEAT(%s, %d)", d.text(), d.Between(0, 40))
			}, false})
	}
	// Not SampledFrom, which favours the first few.
	return rapid.Permutation(types).Draw(d.T, "types")[len(types)/2]
}

// Table draws a script that creates a table t of random columns, and inserts, updates and deletes rows in it.
func (d Generator) Table(mariadb bool) string {
	types := make([]ColumnType, d.Between(6, 20))
	columns := []string{"id INT AUTO_INCREMENT PRIMARY KEY"}
	for i := range types {
		types[i] = d.ColumnType(mariadb)
		columns = append(columns, fmt.Sprintf("c%d %s NULL", i, types[i].SQL))
	}
	assignments := func() string {
		var set []string
		for i, c := range types {
			if d.Between(0, 9) != 5 { // leave out some columns; not at 0, which rapid favours
				set = append(set, fmt.Sprintf("c%d = %s", i, c.Value()))
			}
		}
		return strings.Join(append(set, "id = id"), ",")
	}
	script := "SET sql_mode = 'ALLOW_INVALID_DATES'; CREATE TABLE t (" + strings.Join(columns, ",") + ");"
	for range 5 {
		script += "INSERT INTO t SET " + assignments() + ";"
	}
	script += "UPDATE t SET " + assignments() + " WHERE id = 2; DELETE FROM t WHERE id = 3"
	return script
}
