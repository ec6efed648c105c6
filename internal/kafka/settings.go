package kafka

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// settingsReader parses librdkafka's settings, and keeps those that nobody has asked for.
// Each method takes the value to use when none is given, and then a setting's names, in order of precedence.
type settingsReader struct {
	unread map[string]string
	// err is about the first value that could not be parsed.
	err error
}

func (r *settingsReader) text(otherwise string, names ...string) string {
	var given string
	for _, name := range names {
		given = cmp.Or(given, strings.TrimSpace(r.unread[name]))
		delete(r.unread, name)
	}
	return cmp.Or(given, otherwise)
}

func (r *settingsReader) reject(name, text, want string) {
	r.err = cmp.Or(r.err, fmt.Errorf("%s is %q, and must be %s", name, text, want))
}

func (r *settingsReader) number(otherwise int, names ...string) int {
	text := r.text(strconv.Itoa(otherwise), names...)
	n, err := strconv.ParseInt(text, 0, 32)
	if err != nil {
		r.reject(names[0], text, "a whole number")
	}
	return int(n)
}

func (r *settingsReader) duration(otherwise time.Duration, names ...string) time.Duration {
	text := r.text("", names...)
	if text == "" {
		return otherwise
	}
	milliseconds, err := strconv.ParseFloat(text, 64)
	if err != nil {
		r.reject(names[0], text, "a number of milliseconds")
	}
	return time.Duration(milliseconds * float64(time.Millisecond))
}

// interval reads the time between two runs of a chore, for which zero or less means never.
// franz-go has no never, and a narrower range.
func (r *settingsReader) interval(otherwise, longest time.Duration, names ...string) time.Duration {
	d := r.duration(otherwise, names...)
	if d <= 0 {
		return longest
	}
	return min(max(d, 100*time.Millisecond), longest)
}

func (r *settingsReader) flag(otherwise bool, name string) bool {
	text := r.text(strconv.FormatBool(otherwise), name)
	on, err := strconv.ParseBool(strings.ToLower(text))
	if err != nil {
		r.reject(name, text, "true or false")
	}
	return on
}

func choose[T any](r *settingsReader, otherwise string, choices map[string]T, names ...string) T {
	text := r.text(otherwise, names...)
	choice, ok := choices[strings.ToLower(text)]
	if !ok {
		r.reject(names[0], text, "one of "+strings.Join(slices.Sorted(maps.Keys(choices)), ", "))
	}
	return choice
}
