package decode

import (
	"bytes"
	"errors"
	"time"
	"unsafe"
)

var (
	timeConverter     = converter{set: setTime, accepts: dateColumn | textColumn | jsonColumn}
	durationConverter = converter{set: setDuration, accepts: timeColumn | numberColumn}

	errNotDate     = errors.New("it is not a date that the calendar has; a string can hold it")
	errNotDuration = errors.New("it is not a TIME")
)

func setTime(p unsafe.Pointer, v *value) error {
	parsed, ok := parseTime(v)
	if !ok {
		return errNotDate
	}
	*(*time.Time)(p) = parsed
	return nil
}

// parseTime reads a DATE, a DATETIME or TIMESTAMP, or text in RFC 3339. The result is in UTC.
// MySQL's zero date gives the zero Time.
func parseTime(v *value) (parsed time.Time, ok bool) {
	const dateLength = len(time.DateOnly)
	if v.kind != textValue || len(v.data) < dateLength || len(v.data) > len(time.RFC3339Nano) {
		return time.Time{}, false
	}
	if bytes.HasPrefix(v.data, []byte("0000-00-00")) {
		return time.Time{}, len(bytes.TrimLeft(v.data, "0-: .")) == 0
	}
	// Package time reads RFC 3339 several times faster than any other layout.
	var buffer [len(time.RFC3339Nano) + 1]byte
	text := append(buffer[:0], v.data...)
	switch {
	case len(text) == dateLength:
		text = append(text, "T00:00:00Z"...)
	case text[dateLength] == ' ':
		text[dateLength] = 'T'
		text = append(text, 'Z')
	}
	err := parsed.UnmarshalText(text)
	return parsed.UTC(), err == nil
}

// setDuration reads a TIME, which is [-]h:mm:ss with an optional fraction. A number counts nanoseconds, as it does in Go.
func setDuration(p unsafe.Pointer, v *value) error {
	if v.kind != textValue {
		return setInt[int64](p, v)
	}
	hours, rest, _ := bytes.Cut(v.data, []byte(":"))
	minutes, seconds, ok := bytes.Cut(rest, []byte(":"))
	if !ok {
		return errNotDuration
	}
	// v.data may be in v.buffer, so the text in Go's syntax goes after whatever that has.
	start := len(v.buffer)
	text := append(append(v.buffer, hours...), 'h')
	text = append(append(text, minutes...), 'm')
	text = append(append(text, seconds...), 's')
	v.buffer = text[:start]
	duration, err := time.ParseDuration(view(text[start:]))
	if err != nil {
		return errNotDuration
	}
	*(*time.Duration)(p) = duration
	return nil
}
