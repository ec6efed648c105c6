package converter

import (
	"fmt"
	"time"

	"heaviside/binlog/format/debezium/connect"
	"heaviside/binlog/format/debezium/settings"
	"heaviside/internal/digits"
)

// stringConverter is Connect's StringConverter, which writes what Java's toString gives.
type stringConverter struct {
	// property is the one that names this converter.
	property string
}

func readString(properties settings.Settings, property string) connect.Converter {
	properties.Choice("converter.encoding", "UTF-8", "UTF8")
	return stringConverter{property: property}
}

func (c stringConverter) Compile(_ string, node *connect.Node) (connect.Writer, error) {
	if node == nil {
		return writeNull, nil
	}
	return wholeWriter(node, c.appender(node, "")), nil
}

func (c stringConverter) appender(node *connect.Node, path string) appender {
	switch {
	case node.Type == connect.Struct:
		return c.structAppender(node, path)
	case node.Type == connect.Array:
		return listMarks{open: "[", between: ", ", end: "]"}.appender(c.slot(node.Items, path))
	case node.Type == connect.Map:
		return listMarks{open: "{", between: ", ", end: "}"}.appender(c.slot(node.Keys, path), c.slot(node.Items, path).around("=", ""))
	case isDecimal(node):
		return decimalAppender(node)
	case node.Type == connect.Bytes:
		// Java writes an array's address or a buffer's size, so the content would be lost.
		return func([]byte, *connect.Value) ([]byte, error) {
			return nil, fmt.Errorf("%s: StringConverter cannot write the bytes of %s; "+
				"set binary.handling.mode to base64 or hex, or choose another converter", c.property, describePath(path))
		}
	case millisPerUnit(node) != 0:
		return timeAppender(node, appendJavaDate)
	default:
		return plainAppender(node)
	}
}

func (c stringConverter) slot(node *connect.Node, path string) *slot {
	return &slot{write: c.appender(node, path+"[]"), null: []byte("null")}
}

// structAppender writes Struct{id=1,name=x}. It leaves out the fields that are null.
func (c stringConverter) structAppender(node *connect.Node, path string) appender {
	fields := make([]slot, len(node.Fields))
	for i, field := range node.Fields {
		fields[i] = slot{present: []byte(field.Name + "="), write: c.appender(field.Node, fieldPath(path, field.Name))}
	}
	return func(dst []byte, value *connect.Value) (_ []byte, err error) {
		dst = append(dst, "Struct{"...)
		start := len(dst)
		for i := range fields {
			if len(dst) > start && !value.Items[i].Null {
				dst = append(dst, ',')
			}
			dst, err = fields[i].append(dst, &value.Items[i])
			if err != nil {
				return nil, err
			}
		}
		return append(dst, '}'), nil
	}
}

var gregorianStart = time.Date(1582, time.October, 15, 0, 0, 0, 0, time.UTC)

// appendJavaDate writes an instant as java.util.Date does in UTC. That uses the Julian calendar for the days before the Gregorian one.
func appendJavaDate(dst []byte, instant time.Time) []byte {
	dst = instant.AppendFormat(dst, "Mon ")
	year := instant.Year()
	if instant.Before(gregorianStart) {
		// The Julian calendar repeats every four years, and so does the Gregorian one from 2000 to 2003.
		const cycle, yearZero = (4*365 + 1) * millisPerDay, -719530 * millisPerDay
		since := instant.UnixMilli() - yearZero
		instant = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(since%cycle) * time.Millisecond)
		year = int(since/cycle)*4 + instant.Year() - 2000
	}
	return digits.AppendInt(instant.AppendFormat(dst, "Jan 02 15:04:05 MST "), int64(year))
}
