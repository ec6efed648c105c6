package row

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"
	"strconv"
	"strings"
)

// SelectSession prepares a connection for a [SelectDecoder] and for [Literal].
// Text arrives in its column's own character set, as in the binlog, and
// timestamps in UTC. Of the server's sql_mode only the syntax stays, for the sake
// of a user's WHERE clause; any stored date can be compared with.
const SelectSession = "SET NAMES utf8mb4, character_set_results = binary, time_zone = '+00:00'," +
	" sql_select_limit = 18446744073709551615," +
	" sql_mode = CONCAT_WS(',', 'ALLOW_INVALID_DATES'," +
	" IF(FIND_IN_SET('ANSI_QUOTES', @@sql_mode), 'ANSI_QUOTES', NULL)," +
	" IF(FIND_IN_SET('PIPES_AS_CONCAT', @@sql_mode), 'PIPES_AS_CONCAT', NULL)," +
	" IF(FIND_IN_SET('NO_BACKSLASH_ESCAPES', @@sql_mode), 'NO_BACKSLASH_ESCAPES', NULL))" +
	" /*!80030 , show_gipk_in_create_table_and_information_schema = ON */"

// SelectDecoder reads rows from a SELECT, so that each gives the same JSON as it
// would from the binlog. It is safe for concurrent use.
type SelectDecoder struct {
	table   *Table
	plans   []plan
	columns string
}

// NewSelectDecoder plans how to select the rows of t, which comes from
// [Describe] and must not change afterwards.
func NewSelectDecoder(t *Table) (*SelectDecoder, error) {
	d := &SelectDecoder{table: t, plans: make([]plan, len(t.Columns))}
	list := make([]string, len(t.Columns))
	for i := range t.Columns {
		c := &t.Columns[i]
		expression, p, err := selectPlan(c)
		if err != nil {
			return nil, t.columnError(i, err)
		}
		d.plans[i], list[i] = p, strings.ReplaceAll(expression, "@", quoteName(c.Name))
	}
	d.columns = strings.Join(list, ", ")
	return d, nil
}

// Columns is the select list, with one expression for each column of the table.
func (d *SelectDecoder) Columns() string { return d.columns }

// Read points img at one row of Columns from the text protocol, with nil for NULL.
func (d *SelectDecoder) Read(img *Image, cells [][]byte) {
	img.reset(d.table, d.plans)
	for i := range img.cells {
		if cells[i] == nil {
			img.cells[i] = cell{state: cellNull}
		} else {
			img.cells[i] = cell{cells[i], cellRaw}
		}
	}
}

func quoteName(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

const (
	// The product has every digit, where a FLOAT is printed with six and a
	// DOUBLE(m,d) with d decimals. MariaDB prints -0 with its sign only from a
	// string, and MySQL would round the product if it had to make it one.
	floatExpression = "IF(@ = 0 AND ATAN2(@, -1) < 0, /*M! '-0' */ /*!50700 -0e0 */, @ * 1e0)"
	// The number orders an ENUM or SET, and tells index 0 from an empty label.
	labelledExpression = "CONCAT(CAST(@ AS UNSIGNED), ':', CAST(@ AS BINARY))"
)

// selectPlan gives the expression that selects c, with @ for its name, and the
// plan for the result.
func selectPlan(c *Column) (expression string, p plan, err error) {
	if _, ok := fixedBinaryTypes[c.SQLType]; ok {
		return "CAST(@ AS CHAR)", plan{write: writeUTF8}, nil
	}
	switch c.Type {
	case typeTiny, typeShort, typeInt24, typeLong, typeLongLong, typeYear, typeDecimal:
		return "@", plan{write: writeNumberText}, nil
	case typeBit:
		return "CAST(@ AS UNSIGNED)", plan{write: writeNumberText}, nil
	case typeFloat:
		return floatExpression, plan{write: floatTextWriter(32)}, nil
	case typeDouble:
		return floatExpression, plan{write: floatTextWriter(64)}, nil
	case typeTime, typeOldTime:
		return "@", plan{write: writeUTF8}, nil
	case typeDate, typeDatetime, typeTimestamp, typeOldDatetime, typeOldTimestamp:
		// As text, which the driver's parseTime leaves alone.
		return "CAST(@ AS CHAR)", plan{write: writeUTF8, zeroDate: zeroDateText}, nil
	case typeEnum:
		p.write, err = enumTextWriter(c)
		p.null = invalidEnumText
		return labelledExpression, p, err
	case typeSet:
		p.write, err = setTextWriter(c)
		return labelledExpression, p, err
	case typeJSON:
		return jsonExpression, plan{write: writeJSONText, document: true}, nil
	case typeGeometry:
		return "@", plan{write: writeGeometry, null: empty}, nil
	case typeVector:
		return "@", plan{write: writeVector, document: true}, nil
	case typeChar, typeVarchar, typeBlob, typeVarcharCompressed, typeBlobCompressed:
		p.write, err = stringWriter(c)
		p.document = c.SQLType == "json"
		return "@", p, err
	}
	return "", p, fmt.Errorf("type %q is not supported", c.SQLType)
}

// writeNumberText writes an integer or a DECIMAL, without ZEROFILL's padding.
func writeNumberText(dst, cell []byte) ([]byte, error) {
	if len(cell) == 0 {
		return nil, errors.New("empty number")
	}
	for len(cell) > 1 && cell[0] == '0' && cell[1] != '.' {
		cell = cell[1:]
	}
	return respellTiny(append(dst, cell...), len(dst)), nil
}

func floatTextWriter(width int) writer {
	return func(dst, cell []byte) ([]byte, error) {
		f, err := strconv.ParseFloat(string(cell), 64)
		return appendFloat(dst, f, width), err
	}
}

func zeroDateText(cell []byte) bool { return len(bytes.TrimLeft(cell, "0-: .")) == 0 }

func invalidEnumText(cell []byte) bool { return bytes.HasPrefix(cell, []byte("0:")) }

func splitLabelled(cell []byte) (number, labels []byte) {
	number, labels, _ = bytes.Cut(cell, []byte(":"))
	return number, labels
}

func enumTextWriter(c *Column) (writer, error) {
	cs, err := labelCharset(c.Charset)
	return func(dst, cell []byte) ([]byte, error) {
		if invalidEnumText(cell) {
			return append(dst, "null"...), nil
		}
		_, label := splitLabelled(cell)
		if !cs.IsUTF8() {
			label = cs.AppendUTF8(nil, label)
		}
		return writeUTF8(dst, label)
	}, err
}

func setTextWriter(c *Column) (writer, error) {
	cs, err := labelCharset(c.Charset)
	return func(dst, cell []byte) ([]byte, error) {
		number, labels := splitLabelled(cell)
		members, err := strconv.ParseUint(string(number), 10, 64)
		if err != nil || members == 0 {
			return append(dst, "[]"...), err
		}
		if !cs.IsUTF8() {
			labels = cs.AppendUTF8(nil, labels)
		}
		dst = append(dst, '[')
		if bits.OnesCount64(members) > 1+bytes.Count(labels, []byte(",")) {
			dst = append(dst, `"",`...) // the server prints no comma after a leading empty label
		}
		for label := range bytes.SplitSeq(labels, []byte(",")) {
			dst = append(appendQuoted(dst, label, escapeAstral), ',')
		}
		dst[len(dst)-1] = ']'
		return dst, nil
	}, err
}
