package converter

import (
	"encoding/base64"
	"time"

	"heaviside/binlog/format/debezium/connect"
)

// simpleHeaderConverter is Connect's default for headers. It writes text as it is, and a struct as something close to JSON.
type simpleHeaderConverter struct{}

func (simpleHeaderConverter) Compile(_ string, node *connect.Node) (connect.Writer, error) {
	switch {
	case node == nil:
		return writeNull, nil
	case node.Type == connect.String:
		return wholeWriter(node, appendBytes), nil
	case node.Type == connect.Bytes && !isDecimal(node):
		return wholeWriter(node, func(dst []byte, value *connect.Value) ([]byte, error) {
			return base64.StdEncoding.AppendEncode(dst, value.Bytes), nil
		}), nil
	}
	write, err := (&planner{encoding: headerEncoding{}, useDefaults: true}).appender(node, "")
	return wholeWriter(node, write), err
}

// headerEncoding differs from JSON in that it escapes only quotes and backslashes, and does not quote dates or the keys of a map.
type headerEncoding struct{ jsonEncoding }

func (headerEncoding) structMarks(node *connect.Node) ([][]byte, []byte) {
	return objectMarks(node, appendHeaderString[string])
}

func (headerEncoding) scalar(node *connect.Node) appender {
	switch {
	case node.Type == connect.String:
		return func(dst []byte, value *connect.Value) ([]byte, error) {
			return appendHeaderString(dst, value.Bytes), nil
		}
	case isDecimal(node):
		return decimalAppender(node)
	case node.Type == connect.Bytes:
		return appendQuotedBase64
	case millisPerUnit(node) != 0:
		return timeAppender(node, appendHeaderTime)
	default:
		return plainAppender(node)
	}
}

func (headerEncoding) collection(_ *connect.Node, keys, items *slot) appender {
	if keys == nil {
		return listMarks{open: "[", between: ",", end: "]"}.appender(items)
	}
	return listMarks{open: "{", between: ",", end: "}"}.appender(keys, items.around(":", ""))
}

func appendHeaderString[Text string | []byte](dst []byte, text Text) []byte {
	dst = append(dst, '"')
	for i := range len(text) {
		if text[i] == '"' || text[i] == '\\' {
			dst = append(dst, '\\')
		}
		dst = append(dst, text[i])
	}
	return append(dst, '"')
}

const millisPerDay = 24 * 60 * 60 * 1000

// millisPerUnit returns what one of Connect's Date, Time and Timestamp counts, or 0 for any other type.
func millisPerUnit(node *connect.Node) int64 {
	switch node.Name {
	case connect.DateName:
		return millisPerDay
	case connect.TimeName, connect.TimestampName:
		return 1
	default:
		return 0
	}
}

// timeAppender writes a Date, a Time or a Timestamp, each of which Connect holds as an instant.
func timeAppender(node *connect.Node, appendTime func([]byte, time.Time) []byte) appender {
	unit := millisPerUnit(node)
	return func(dst []byte, value *connect.Value) ([]byte, error) {
		return appendTime(dst, time.UnixMilli(value.Int*unit).UTC()), nil
	}
}

// appendHeaderTime chooses the layout by the value, and not by the type, as Connect does. So a day before 1970 shows only its time.
func appendHeaderTime(dst []byte, instant time.Time) []byte {
	switch millis := instant.UnixMilli(); {
	case millis < millisPerDay:
		return instant.AppendFormat(dst, "15:04:05.000Z07:00")
	case millis%millisPerDay == 0:
		return instant.AppendFormat(dst, time.DateOnly)
	default:
		return instant.AppendFormat(dst, "2006-01-02T15:04:05.000Z07:00")
	}
}
