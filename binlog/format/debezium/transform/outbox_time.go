package transform

import (
	"errors"
	"time"

	"heaviside/binlog/format/debezium/connect"
)

// eventTime returns a record's timestamp from a column. The fallback serves if the column is null, or has a time that Kafka refuses.
func eventTime(column, fallback *connect.Node) (*connect.Node, error) {
	toMillis := millisecondsOf(column.Name)
	if toMillis == nil {
		return nil, errors.New("the column must be a DATETIME or a TIMESTAMP")
	}
	readColumn, readFallback := column.Reader(), fallback.Reader()
	millis := new(connect.Value)
	return fallback.WithReader(func() (*connect.Value, error) {
		value, err := readColumn()
		if err != nil {
			return nil, err
		}
		if !value.Null {
			millis.Int = toMillis(value)
			if millis.Int >= 0 {
				return millis, nil
			}
		}
		return readFallback()
	}), nil
}

// millisecondsOf returns the conversion for a logical type, or nil if that is not a point in time.
func millisecondsOf(logicalType string) func(*connect.Value) int64 {
	switch logicalType {
	case "io.debezium.time.Timestamp", connect.TimestampName:
		return func(value *connect.Value) int64 { return value.Int }
	case "io.debezium.time.MicroTimestamp":
		return func(value *connect.Value) int64 { return value.Int / 1e3 }
	case "io.debezium.time.NanoTimestamp":
		return func(value *connect.Value) int64 { return value.Int / 1e6 }
	case "io.debezium.time.ZonedTimestamp", "io.debezium.time.IsoTimestamp":
		return func(value *connect.Value) int64 {
			parsed, err := time.Parse(time.RFC3339, string(value.Bytes))
			if err != nil {
				return -1
			}
			return parsed.UnixMilli()
		}
	}
	return nil
}
