package coltype

import (
	"errors"
	"regexp"
	"strings"
	"time"

	"heaviside/binlog/format/debezium/connect"
	"heaviside/binlog/row"
)

var errNotTimeOfDay = errors.New("this time.precision.mode holds only a TIME from 00:00:00 to 24:00:00; use adaptive_time_microseconds")

func (c *column) asTime() mapping {
	mode := c.options.timeMode
	node, unit := logical(connect.Int64, "time.MicroTime"), time.Microsecond
	switch mode {
	case timeConnect:
		node, unit = connect.Node{Type: connect.Int32, Name: connect.TimeName, Version: 1}, time.Millisecond
	case timeISO:
		node = logical(connect.String, "time.IsoTime")
	case timeNanoseconds:
		node, unit = logical(connect.Int64, "time.NanoTime"), time.Nanosecond
	}
	onlyTimeOfDay := mode == timeConnect || mode == timeISO
	write := func(value *connect.Value, duration time.Duration) (fits bool) {
		switch {
		case onlyTimeOfDay && (duration < 0 || duration > 24*time.Hour):
			return false
		case mode == timeISO:
			value.Bytes = epoch.Add(duration).AppendFormat(value.Bytes[:0], "15:04:05.999999Z07:00")
		default:
			value.Int = int64(duration / unit)
		}
		return true
	}
	return mapping{
		node: node,
		read: func(image *row.Image) (*connect.Value, error) {
			duration, err := image.Duration(c.index)
			if !write(&c.value, duration) {
				return c.outOfRange(errNotTimeOfDay)
			}
			return &c.value, err
		},
		parseDefault: func(text string) *connect.Value {
			value := new(connect.Value)
			if duration, ok := parseTime(text); !ok || !write(value, duration) {
				return nil
			}
			return value
		},
	}
}

// timeLiteral matches the spellings of a TIME that Debezium understands in a default. It passes over a date.
var timeLiteral = regexp.MustCompile(`^(?:\d+-\d+-\d+ )?(-?\d+):(\d+)(?::(\d+(?:\.\d*)?))?$`)

func parseTime(text string) (duration time.Duration, ok bool) {
	parts := timeLiteral.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return 0, false
	}
	duration, err := time.ParseDuration(parts[1] + "h" + parts[2] + "m0" + parts[3] + "s")
	return duration, err == nil
}
