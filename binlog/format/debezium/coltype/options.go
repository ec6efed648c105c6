package coltype

import (
	"encoding/hex"
	"log/slog"
	"slices"
	"strings"

	"heaviside/binlog/format/debezium/settings"
	"heaviside/internal/javaregex"
)

// Options has the handling modes. The zero value has Debezium's defaults, but for the placeholder, which is then empty.
type Options struct {
	mariaDB bool

	decimalMode decimalMode
	binaryMode  binaryMode
	timeMode    timeMode
	// preciseUnsigned makes a BIGINT UNSIGNED a Decimal.
	preciseUnsigned bool
	// keepEarlyYears keeps the years 0 to 99 from being taken for years that are written with two digits.
	keepEarlyYears bool
	booleanRules   []booleanRule

	comments bool
	// A column's schema names its SQL type if typedColumns matches DATABASE.TABLE.COLUMN, or typedTypes matches DATABASE.TABLE.TYPE.
	typedColumns, typedTypes javaregex.List

	// placeholder stands for a BLOB or TEXT that the server has not logged.
	placeholder []byte
	// onOutOfRange says what becomes of a value that its field's type cannot hold.
	onOutOfRange failureMode
}

type failureMode uint8

const (
	failureWarn failureMode = iota
	failureFail
	failureSkip
)

// ReadOptions reads the properties that decide a column's schema and values.
func ReadOptions(properties settings.Settings, mariaDB bool) Options {
	return Options{
		mariaDB:     mariaDB,
		decimalMode: readMode[decimalMode](properties, "decimal.handling.mode", "precise", "double", "string"),
		binaryMode:  readMode[binaryMode](properties, "binary.handling.mode", "bytes", "base64", "base64-url-safe", "hex"),
		timeMode: readMode[timeMode](properties, "time.precision.mode",
			"adaptive_time_microseconds", "connect", "isostring", "microseconds", "nanoseconds"),
		preciseUnsigned: properties.Choice("bigint.unsigned.handling.mode", "long", "precise") == "precise",
		keepEarlyYears:  !properties.Bool("enable.time.adjuster", true),
		booleanRules:    readConverters(properties),
		comments:        readComments(properties, mariaDB),
		typedColumns:    properties.Patterns("column.propagate.source.type"),
		typedTypes:      properties.Patterns("datatype.propagate.source.type"),
		placeholder:     readPlaceholder(properties),
		onOutOfRange:    readMode[failureMode](properties, "event.converting.failure.handling.mode", "warn", "fail", "skip"),
	}
}

// readMode returns the index of a property's value among the words, which are in the order of the mode's constants.
func readMode[Mode ~uint8](properties settings.Settings, name string, words ...string) Mode {
	return Mode(slices.Index(words, properties.Choice(name, words...)))
}

func readPlaceholder(properties settings.Settings) []byte {
	const name = "unavailable.value.placeholder"
	text := properties.Text(name, "__debezium_unavailable_value")
	digits, isHex := strings.CutPrefix(text, "hex:")
	if !isHex {
		return []byte(text)
	}
	placeholder, err := hex.DecodeString(digits)
	if err != nil {
		properties.Reject(name, `pairs of hexadecimal digits after "hex:"`)
	}
	return placeholder
}

// readComments follows an oddity of the connector for MariaDB, since a key's schema, and so its partition, depends on it.
func readComments(properties settings.Settings, mariaDB bool) bool {
	asked := properties.Bool("include.schema.comments", false)
	if !mariaDB {
		return asked
	}
	withNotices := properties.Bool("include.schema.changes", true)
	if asked && !withNotices {
		slog.Warn("include.schema.comments is ignored: as in Debezium, MariaDB's comments are sent only while include.schema.changes is on")
	}
	return withNotices
}
