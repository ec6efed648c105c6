package updater

// This file finds out what the currency table's columns can hold. The table may be the user's own,
// with any column types, and may be altered while the updater runs, so nothing here is cached.

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"heaviside/internal/rate"
)

var (
	integerBits = map[string]int{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}
	// significantDigits is how many decimal digits each floating-point type is sure to keep.
	significantDigits = map[string]int{"float": 6, "double": 15}
)

// describeTable returns the base currency and the current precision of the rate column.
func (s *Service) describeTable(ctx context.Context) (rate.Table, error) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	// A column with no scale is treated as having 9, like the table that the updater creates.
	// The column holds thousandths, so a rate in plain units has 3 more decimal places.
	const query = `SELECT LOWER(data_type), COALESCE(numeric_scale, 9) + 3 FROM information_schema.columns
		WHERE table_schema = DATABASE() AND table_name = 'currency' AND column_name = 'rate'`
	var dataType string
	table := rate.Table{Base: s.base}
	err := s.db.QueryRowContext(ctx, query).Scan(&dataType, &table.Places)
	table.Digits = significantDigits[dataType]
	return table, err
}

// columnAndRow matches the end of MySQL's and MariaDB's message about a value that does not fit: "… 'rate' at row 2".
var columnAndRow = regexp.MustCompile("['`](?i:(symbol|rate))['`] at row (\\d+)$")

// explainValueError rewrites MySQL's error about a value that does not fit, so that it names the symbol and
// the column's limit. rates is what [insertAndVerify] sent. Any other error is returned unchanged.
func explainValueError(ctx context.Context, conn *sql.Conn, cause error, rates rate.Set) error {
	match := columnAndRow.FindStringSubmatch(cause.Error())
	if match == nil || !isValueError(cause) {
		return cause
	}
	column := strings.ToLower(match[1])
	row, _ := strconv.Atoi(match[2])
	limit, err := columnLimit(ctx, conn, column)
	if err != nil || row < 1 || row > len(rates) {
		return cause
	}
	symbol := slices.Sorted(maps.Keys(rates))[row-1] // The INSERT listed its rows in this order.
	subject := column + " column"
	if column == "rate" {
		subject += ", in thousandths,"
	}
	return fmt.Errorf("%w: its %s holds %s, which is not enough for %s", errValueRejected, subject, limit, symbol)
}

// columnLimit describes the largest value that a column can hold, in words such as "at most 3 characters".
func columnLimit(ctx context.Context, conn *sql.Conn, column string) (string, error) {
	const query = `SELECT LOWER(data_type), column_type, character_maximum_length, numeric_precision, numeric_scale
		FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = 'currency' AND column_name = ?`
	var dataType, columnType string
	var length, precision, scale sql.NullInt64
	err := conn.QueryRowContext(ctx, query, column).Scan(&dataType, &columnType, &length, &precision, &scale)
	if err != nil {
		return "", err
	}
	if bits, isInteger := integerBits[dataType]; isInteger {
		if !strings.Contains(columnType, "unsigned") {
			bits-- // One bit is the sign.
		}
		return fmt.Sprint("at most ", uint64(math.MaxUint64)>>(64-bits)), nil
	}
	switch {
	case scale.Valid:
		return fmt.Sprintf("at most %d digits before the point and %d after it", precision.Int64-scale.Int64, scale.Int64), nil
	case dataType == "float":
		return "at most about 3.4e38", nil
	case dataType == "double":
		return "at most about 1.8e308", nil
	case strings.HasSuffix(dataType, "char"):
		return fmt.Sprintf("at most %d characters", length.Int64), nil
	default:
		return "only values of " + columnType, nil
	}
}
