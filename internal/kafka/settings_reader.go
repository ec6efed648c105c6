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

// settingsReader parses the values of librdkafka's settings.
//
// Each of its methods takes a default value, and then the names of one setting. Some settings
// have aliases, and the first name that is set wins. Check err after reading all the settings.
type settingsReader struct {
	// unread holds the settings that have not been asked for yet.
	unread map[string]string
	// err describes the first value that could not be parsed.
	err error
}

func (r *settingsReader) stringOr(defaultValue string, names ...string) string {
	var value string
	for _, name := range names {
		value = cmp.Or(value, strings.TrimSpace(r.unread[name]))
	}
	r.markRead(names...)
	return cmp.Or(value, defaultValue)
}

func (r *settingsReader) intOr(defaultValue int, names ...string) int {
	text := r.stringOr(strconv.Itoa(defaultValue), names...)
	value, err := strconv.ParseInt(text, 0, 32)
	if err != nil {
		r.reject(names[0], text, "a whole number")
	}
	return int(value)
}

func (r *settingsReader) boolOr(defaultValue bool, name string) bool {
	text := r.stringOr(strconv.FormatBool(defaultValue), name)
	value, err := strconv.ParseBool(strings.ToLower(text))
	if err != nil {
		r.reject(name, text, "true or false")
	}
	return value
}

// durationOr reads a number of milliseconds, which may have a fraction.
func (r *settingsReader) durationOr(defaultValue time.Duration, names ...string) time.Duration {
	text := r.stringOr("", names...)
	if text == "" {
		return defaultValue
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		r.reject(names[0], text, "a number of milliseconds")
	}
	return time.Duration(value * float64(time.Millisecond))
}

// intervalOr reads the interval of a periodic task, and clamps it to the range that franz-go accepts.
// In librdkafka a value of zero or less turns the task off. franz-go cannot do that, so it gets maxValue.
func (r *settingsReader) intervalOr(defaultValue, maxValue time.Duration, names ...string) time.Duration {
	value := r.durationOr(defaultValue, names...)
	if value <= 0 {
		return maxValue
	}
	return min(max(value, franzMinTimeout), maxValue)
}

// choiceOr reads a setting whose value must be a key of choices. It is a function because a method cannot be generic.
func choiceOr[T any](r *settingsReader, defaultKey string, choices map[string]T, names ...string) T {
	text := r.stringOr(defaultKey, names...)
	choice, ok := choices[strings.ToLower(text)]
	if !ok {
		r.reject(names[0], text, "one of "+strings.Join(slices.Sorted(maps.Keys(choices)), ", "))
	}
	return choice
}

// markRead keeps settings from being reported as unused.
func (r *settingsReader) markRead(names ...string) {
	for _, name := range names {
		delete(r.unread, name)
	}
}

func (r *settingsReader) reject(name, text, want string) {
	if r.err == nil {
		r.err = fmt.Errorf("%s is %q, and must be %s", name, text, want)
	}
}
