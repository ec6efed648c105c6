package row

import (
	"fmt"
	"strings"

	"heaviside/internal/sqltext"
)

// SelectSession is the statement that prepares a connection for a [SelectDecoder] and for [Literal].
//
// Text then arrives in its column's own character set, as it does in the binlog, and timestamps arrive in UTC.
// Of the server's sql_mode, only the modes that affect syntax are kept, because a user's WHERE clause may rely on them.
// ALLOW_INVALID_DATES is added, so that a query can compare a column with any date that it may hold.
const SelectSession = "SET NAMES utf8mb4, character_set_results = binary, time_zone = '+00:00'," +
	" sql_select_limit = 18446744073709551615," +
	" sql_mode = CONCAT_WS(',', 'ALLOW_INVALID_DATES'," +
	" IF(FIND_IN_SET('ANSI_QUOTES', @@sql_mode), 'ANSI_QUOTES', NULL)," +
	" IF(FIND_IN_SET('PIPES_AS_CONCAT', @@sql_mode), 'PIPES_AS_CONCAT', NULL)," +
	" IF(FIND_IN_SET('NO_BACKSLASH_ESCAPES', @@sql_mode), 'NO_BACKSLASH_ESCAPES', NULL))" +
	" /*!80030 , show_gipk_in_create_table_and_information_schema = ON */"

// SelectDecoder reads rows from a SELECT, so that each gives the same JSON and the same typed values as it
// would from the binlog. It is safe for concurrent use.
type SelectDecoder struct {
	table      *Table
	plans      []plan
	selectList string
}

// NewSelectDecoder plans how to select the rows of a table, which comes from [Describe] and must not change afterwards.
func NewSelectDecoder(table *Table) (*SelectDecoder, error) {
	plans := make([]plan, len(table.Columns))
	expressions := make([]string, len(table.Columns))
	for i := range table.Columns {
		column := &table.Columns[i]
		expression, columnPlan, err := selectPlan(column)
		if err != nil {
			return nil, table.columnError(i, err)
		}
		plans[i] = columnPlan
		expressions[i] = strings.ReplaceAll(expression, "@", sqltext.QuoteName(column.Name))
	}
	return &SelectDecoder{table: table, plans: plans, selectList: strings.Join(expressions, ", ")}, nil
}

// Columns returns the select list, which has one expression for each column of the table.
func (d *SelectDecoder) Columns() string { return d.selectList }

// Read points img at one row of a query that selects [SelectDecoder.Columns].
// The cells are as the text protocol sends them, with nil for NULL.
func (d *SelectDecoder) Read(img *Image, cells [][]byte) {
	img.reset(d.table, d.plans)
	for i := range img.cells {
		if cells[i] == nil {
			img.cells[i] = cell{state: cellNull}
		} else {
			img.cells[i] = cell{data: cells[i], state: cellRaw}
		}
	}
}

// These expressions select a column, whose name takes the place of @.
const (
	bareExpression     = "@"
	textExpression     = "CAST(@ AS CHAR)"
	unsignedExpression = "CAST(@ AS UNSIGNED)"

	// MariaDB still has YEAR(2), which it prints with two digits although it stores and logs the whole year.
	// For such a column, the function YEAR gives 1900 for the year 0000.
	yearExpression = "IF(LENGTH(@) = 2, IF(YEAR(@) = 1900, 0, YEAR(@)), @)"

	// The server prints a bare FLOAT with six digits, and a DOUBLE(m,d) with d decimals. Multiplying by 1e0 gives every digit.
	// Negative zero needs a case of its own. MariaDB prints its sign only if it is a string, but on MySQL a string
	// in one branch of the IF would round the product in the other.
	floatExpression = "IF(@ = 0 AND ATAN2(@, -1) < 0, /*M! '-0' */ /*!50700 -0e0 */, @ * 1e0)"

	// An ENUM or SET is selected as NUMBER:LABELS. The number gives the value's order in an index,
	// and distinguishes an ENUM's index 0 from an empty label.
	labelledExpression = "CONCAT(CAST(@ AS UNSIGNED), ':', CAST(@ AS BINARY))"
)

// selectPlan returns the expression that selects a column, and the plan for the cells that it gives.
func selectPlan(column *Column) (expression string, result plan, err error) {
	switch column.Kind() {
	case KindInt:
		return bareExpression, plan{writeJSON: writeNumberText, readInt: parseIntText}, nil
	case KindYear:
		return yearExpression, plan{writeJSON: writeNumberText, readInt: parseIntText}, nil
	case KindUint:
		return bareExpression, plan{writeJSON: writeNumberText, readUint: parseUintText}, nil
	case KindBit:
		return unsignedExpression, plan{writeJSON: writeNumberText, readUint: parseUintText}, nil
	case KindDecimal:
		return bareExpression, plan{writeJSON: writeNumberText, appendDecimal: appendNumberText}, nil
	case KindFloat:
		return floatExpression, floatTextPlan(32), nil
	case KindDouble:
		return floatExpression, floatTextPlan(64), nil
	case KindTime:
		return bareExpression, plan{writeJSON: writeUTF8, readTime: parseTimeText}, nil
	case KindDate, KindDatetime, KindTimestamp:
		// The cast keeps the driver's parseTime option from converting the value.
		return textExpression, plan{writeJSON: writeUTF8, readDateTime: parseDateTimeText, isZeroDate: isZeroDateText}, nil
	case KindUUID, KindInet:
		return textExpression, plan{writeJSON: writeUTF8, appendUTF8: appendUnchanged}, nil
	case KindEnum:
		result, err = enumTextPlan(column)
		return labelledExpression, result, err
	case KindSet:
		result, err = setTextPlan(column)
		return labelledExpression, result, err
	case KindGeometry:
		return bareExpression, geometryPlan(0), nil
	case KindVector:
		return bareExpression, vectorPlan(0), nil
	case KindText, KindBytes, KindJSON:
		if column.Type == typeJSON { // only MySQL has this type, since MariaDB's JSON is text
			return jsonExpression, plan{writeJSON: writeJSONText, appendUTF8: writeJSONText, view: viewJSONText, isDocument: true}, nil
		}
		result, err = stringPlan(column)
		return bareExpression, result, err
	default:
		return "", plan{}, fmt.Errorf("type %q is not supported", column.SQLType)
	}
}
