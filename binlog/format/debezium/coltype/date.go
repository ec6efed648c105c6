package coltype

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"heaviside/binlog/format/debezium/connect"
	"heaviside/binlog/row"
)

type timeMode uint8

const (
	timeAdaptive timeMode = iota
	timeConnect
	timeISO
	timeMicroseconds
	timeNanoseconds
)

var (
	epoch = time.Unix(0, 0).UTC()

	firstNanosecond, lastNanosecond = time.Unix(0, math.MinInt64), time.Unix(0, math.MaxInt64)
	errBeyondNanoseconds            = errors.New("time.precision.mode=nanoseconds holds only the years 1678 to 2261; use microseconds")
)

// widenYear takes a year below 100 for one that is written with two digits.
func widenYear(year int) int {
	switch {
	case year < 70:
		return year + 2000
	case year < 100:
		return year + 1900
	default:
		return year
	}
}

func (c *column) asYear() mapping {
	return mapping{
		node: logical(connect.Int32, "time.Year"),
		read: func(image *row.Image) (_ *connect.Value, err error) {
			c.value.Int, err = image.Int(c.index)
			// Debezium has no way to write the year 0000, and reads it in two ways.
			if c.value.Int == 0 && c.source.FromSnapshot {
				c.value.Int = 2000
			} else if c.value.Int == 0 {
				c.value.Int = 1900
			}
			return &c.value, err
		},
		parseDefault: func(text string) *connect.Value {
			year, err := strconv.Atoi(strings.TrimSpace(text))
			if err != nil {
				return nil
			}
			return connect.Integer(int64(widenYear(year)))
		},
	}
}

// momentWriter stores a time, which is in UTC, in a value. It may reuse the value's bytes. It fails if the type cannot hold the time.
type momentWriter func(value *connect.Value, moment time.Time) error

func writingInteger(count func(time.Time) int64) momentWriter {
	return func(value *connect.Value, moment time.Time) error {
		value.Int = count(moment)
		return nil
	}
}

func writingText(layout string) momentWriter {
	return func(value *connect.Value, moment time.Time) error {
		value.Bytes = moment.AppendFormat(value.Bytes[:0], layout)
		return nil
	}
}

func writeNanoseconds(value *connect.Value, moment time.Time) error {
	if moment.Before(firstNanosecond) || moment.After(lastNanosecond) {
		return errBeyondNanoseconds
	}
	value.Int = moment.UnixNano()
	return nil
}

func (c *column) asDate() mapping {
	const secondsPerDay = 24 * 60 * 60
	writeDays := writingInteger(func(moment time.Time) int64 { return moment.Truncate(24*time.Hour).Unix() / secondsPerDay })
	switch c.options.timeMode {
	case timeConnect:
		return c.momentMapping(connect.Node{Type: connect.Int32, Name: connect.DateName, Version: 1}, writeDays)
	case timeISO:
		return c.momentMapping(logical(connect.String, "time.IsoDate"), writingText("2006-01-02Z07:00"))
	default:
		return c.momentMapping(logical(connect.Int32, "time.Date"), writeDays)
	}
}

func (c *column) asDatetime() mapping {
	switch mode := c.options.timeMode; {
	case mode == timeConnect:
		return c.momentMapping(connect.Node{Type: connect.Int64, Name: connect.TimestampName, Version: 1}, writingInteger(time.Time.UnixMilli))
	case mode == timeISO:
		return c.momentMapping(logical(connect.String, "time.IsoTimestamp"), writingText(time.RFC3339Nano))
	case mode == timeNanoseconds:
		return c.momentMapping(logical(connect.Int64, "time.NanoTimestamp"), writeNanoseconds)
	case mode == timeMicroseconds || c.Meta > 3:
		return c.momentMapping(logical(connect.Int64, "time.MicroTimestamp"), writingInteger(time.Time.UnixMicro))
	default:
		return c.momentMapping(logical(connect.Int64, "time.Timestamp"), writingInteger(time.Time.UnixMilli))
	}
}

// asTimestamp maps a TIMESTAMP, which is the same in every mode. A value from the binlog, and a default,
// have all the column's digits in their fraction. A snapshot's value has no zeros at the end of it.
func (c *column) asTimestamp() mapping {
	node := logical(connect.String, "time.ZonedTimestamp")
	padded := c.momentMapping(node, writingFraction(int(c.Meta)))
	trimmed := c.momentMapping(node, writingText(time.RFC3339Nano))
	return mapping{
		node: node,
		read: func(image *row.Image) (*connect.Value, error) {
			if c.source.FromSnapshot {
				return trimmed.read(image)
			}
			return padded.read(image)
		},
		parseDefault: func(text string) *connect.Value {
			if text == epochText && c.declared.Nullable {
				return nil // for this type, Debezium takes the epoch for the zero date
			}
			return padded.parseDefault(text)
		},
	}
}

// writingFraction writes RFC 3339 with this many digits in the fraction. The epoch, which stands for the zero date, gets none.
func writingFraction(digits int) momentWriter {
	return func(value *connect.Value, moment time.Time) error {
		text := moment.AppendFormat(value.Bytes[:0], time.RFC3339) // this layout is much faster than one with a fraction
		if digits > 0 && !moment.Equal(epoch) {
			point := len(text) - len("Z")
			text = strconv.AppendInt(text[:point], int64(1e9+moment.Nanosecond()), 10) // the 1 keeps the zeros that follow it
			text[point] = '.'
			text = append(text[:point+1+digits], 'Z')
		}
		value.Bytes = text
		return nil
	}
}

// momentMapping maps a DATE, DATETIME or TIMESTAMP.
//
// A date that the calendar lacks, such as 0000-00-00, is null. In a NOT NULL column it is the default, or else the epoch.
func (c *column) momentMapping(node connect.Node, write momentWriter) mapping {
	constant := func(moment time.Time) *connect.Value {
		if value := new(connect.Value); write(value, moment) == nil {
			return value
		}
		return nil
	}
	epochValue := constant(epoch)
	return mapping{
		node: node,
		read: func(image *row.Image) (*connect.Value, error) {
			stored, err := image.DateTime(c.index)
			if err != nil {
				return nil, err
			}
			moment, exists := c.momentOf(stored, c.source.FromSnapshot)
			switch {
			case !exists && c.node.Optional:
				return connect.Null, nil
			case !exists && c.node.Default != nil:
				return c.node.Default, nil
			case !exists:
				return epochValue, nil
			}
			if err := write(&c.value, moment); err != nil {
				return c.outOfRange(err)
			}
			return &c.value, nil
		},
		parseDefault: func(text string) *connect.Value {
			if moment, exists := c.momentOf(c.parseDateTime(text), false); exists {
				return constant(moment)
			}
			if c.declared.Nullable {
				return nil
			}
			return epochValue
		},
	}
}

// momentOf returns a date and time as a time in UTC. Only in a snapshot does Debezium accept the year 0.
func (c *column) momentOf(stored row.DateTime, fromSnapshot bool) (moment time.Time, exists bool) {
	if stored.Year == 0 && !fromSnapshot {
		return moment, false
	}
	if stored.Year == 0 && c.Kind() == row.KindDatetime {
		stored.Year = 1 // Java's old calendar calls that year 1 BC, and then the era is lost
	}
	if !c.options.keepEarlyYears {
		stored.Year = widenYear(stored.Year)
	}
	return stored.UTC()
}

// These are the spellings of a default that Debezium understands. It is more lenient for a TIMESTAMP.
var (
	strictLayouts  = []string{time.DateOnly, "2006-01-02 15:04", time.DateTime}
	lenientLayouts = []string{"2006-1-2", "2006-1-2 15", "2006-1-2 15:4", "2006-1-2 15:4:5", "2006-1-2T15:4:5", "2006/1/2", "2006/1/2 15:4:5"}
)

// parseDateTime reads a default. It returns the zero date for text that it does not understand.
func (c *column) parseDateTime(text string) row.DateTime {
	layouts := strictLayouts
	if c.Kind() == row.KindTimestamp {
		layouts = lenientLayouts
	}
	for _, layout := range layouts {
		if t, err := time.Parse(layout, strings.TrimSpace(text)); err == nil {
			return row.DateTime{
				Year: t.Year(), Month: int(t.Month()), Day: t.Day(),
				Hour: t.Hour(), Minute: t.Minute(), Second: t.Second(), Microsecond: t.Nanosecond() / 1000,
			}
		}
	}
	return row.DateTime{}
}
