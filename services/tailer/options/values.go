package options

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// values gives typed access to the options, once all sources are merged. An empty text counts as not given.
//
// Its methods return no errors. They record the first one in err, so that a caller can read many options and check once.
type values struct {
	command command
	given   source
	// files has the properties files that have been read, by path.
	files map[string]source
	// arguments are the words of the command line that belong to no flag.
	arguments []string
	notes     []string
	remarks   []string
	err       error
}

// note records a message for the log, unless it has been recorded already.
func (v *values) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(v.notes, note) {
		v.notes = append(v.notes, note)
	}
}

// remark records a message for the log that is no warning.
func (v *values) remark(format string, args ...any) {
	v.remarks = append(v.remarks, fmt.Sprintf(format, args...))
}

// fail records an error, unless there is an earlier one. err may be nil.
func (v *values) fail(err error) {
	if v.err == nil {
		v.err = err
	}
}

func (v *values) failf(format string, args ...any) { v.fail(fmt.Errorf(format, args...)) }

// reject records that an option's value is invalid. The error quotes the value, so it must not be used for a secret.
func (v *values) reject(name, want string) {
	v.failf("%s is %.60q; use %s", v.describe(name), v.text(name), want)
}

// describe returns an option's name for a message, in a form that tells the user where it was set.
func (v *values) describe(name string) string {
	if property := v.given[name].standsFor; property != "" {
		return property
	}
	switch origin := v.given[name].origin; origin {
	case "":
		return name
	case commandLine:
		return "--" + name
	default:
		return name + " in " + origin
	}
}

// text returns an option's value, or "" if it is not given.
func (v *values) text(name string) string {
	if o, _ := v.command.find(name); o.is(verbatim) {
		return v.given[name].text
	}
	return strings.TrimSpace(v.given[name].text)
}

func (v *values) has(name string) bool { return v.text(name) != "" }

// setText overwrites the default in dst with the option's text, if the option is given.
func setText[T ~string](v *values, name string, dst *T) {
	if v.has(name) {
		*dst = T(v.text(name))
	}
}

// setKeyword is setText for a keyword, which may be given in any letter case.
func setKeyword[T ~string](v *values, name string, dst *T) {
	if v.has(name) {
		*dst = T(strings.ToLower(v.text(name)))
	}
}

func (v *values) boolean(name string, fallback bool) bool {
	switch strings.ToLower(v.text(name)) {
	case "":
		return fallback
	case "true":
		return true
	case "false":
		return false
	}
	// Maxwell reads any other word after one of its boolean flags as false.
	// The messages do not quote the word, which could be a misplaced password.
	opt, _ := v.command.find(name)
	isFlag := v.given[name].origin == commandLine || v.given[name].origin == "$"+extraFlagsVariable
	if isFlag && !opt.is(heavisideOnly|flagOnly) {
		v.note("--%s is taken as false, as Maxwell takes any value but true", name)
	} else {
		v.failf("%s must be true or false", v.describe(name))
	}
	return false
}

// number returns a whole number between minimum and maximum, or fallback if the option is not given.
func (v *values) number(name string, fallback, minimum, maximum int64) int64 {
	if !v.has(name) {
		return fallback
	}
	n, err := strconv.ParseInt(v.text(name), 10, 64)
	if err != nil || n < minimum || n > maximum {
		v.reject(name, fmt.Sprintf("a whole number from %d to %d", minimum, maximum))
		return fallback
	}
	return n
}

// choice returns one of the allowed words, whatever letter case it was given in.
func (v *values) choice(name, fallback string, allowed ...string) string {
	if !v.has(name) {
		return fallback
	}
	for _, word := range allowed {
		if strings.EqualFold(word, v.text(name)) {
			return word
		}
	}
	v.reject(name, "one of "+strings.Join(allowed, ", "))
	return fallback
}

// list splits an option at its commas, except for those inside a /regex/ or a `quoted name`.
func (v *values) list(name string) []string {
	var items []string
	unfinished := "" // the start of an item that has a comma inside it
	for part := range strings.SplitSeq(v.text(name), ",") {
		item := strings.TrimSpace(unfinished + part)
		inRegex := strings.HasPrefix(item, "/") && !strings.HasSuffix(item[1:], "/")
		inQuotes := strings.Count(item, "`")%2 == 1
		if inRegex || inQuotes {
			unfinished += part + ","
			continue
		}
		unfinished = ""
		if item != "" {
			items = append(items, item)
		}
	}
	if unfinished != "" {
		v.failf("%s: %.60q lacks its closing / or `", v.describe(name), strings.TrimSpace(strings.TrimSuffix(unfinished, ",")))
	}
	return items
}
