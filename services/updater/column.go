package updater

// This file finds out what the currency table's columns can hold. The table may be the user's own,
// with any column types, and may be altered while the updater runs, so nothing here is cached.

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"regexp"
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
// the column's limit. symbols lists the rows of the INSERT. Any other error is returned unchanged.
func explainValueError(ctx context.Context, conn *sql.Conn, cause error, symbols []rate.Symbol, clientUnit unit) error {
	match := columnAndRow.FindStringSubmatch(cause.Error())
	if match == nil || !isValueError(cause) {
		return cause
	}
	column := strings.ToLower(match[1])
	row, _ := strconv.Atoi(match[2])
	limit, err := columnLimit(ctx, conn, column, clientUnit)
	if err != nil || row < 1 || row > len(symbols) {
		return cause
	}
	subject := "symbol column"
	if column == "rate" {
		subject = clientUnit.rateColumn()
	}
	return fmt.Errorf("%w: its %s holds %s, which is not enough for %s", errValueRejected, subject, limit, symbols[row-1])
}

// columnLimit describes the largest value that a column can hold, in words such as "at most 3 characters".
func columnLimit(ctx context.Context, conn *sql.Conn, column string, clientUnit unit) (string, error) {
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
		largest, _ := rate.Parse(strconv.FormatUint(uint64(math.MaxUint64)>>(64-bits), 10))
		return "at most " + clientUnit.format(largest), nil
	}
	places := int(scale.Int64) - clientUnit.exponent()
	wholeDigits := int(precision.Int64) - places
	switch {
	case scale.Valid && wholeDigits < 0:
		return fmt.Sprintf("only rates below 1e%d", wholeDigits), nil
	case scale.Valid:
		return fmt.Sprintf("at most %d digits before the point and %d after it", wholeDigits, places), nil
	case dataType == "float":
		return fmt.Sprint("at most about 3.4e", 38+clientUnit.exponent()), nil
	case dataType == "double":
		return fmt.Sprint("at most about 1.8e", 308+clientUnit.exponent()), nil
	case strings.HasSuffix(dataType, "char"):
		return fmt.Sprintf("at most %d characters", length.Int64), nil
	default:
		return "only values of " + columnType, nil
	}
}
