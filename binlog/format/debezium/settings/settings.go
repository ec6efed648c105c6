// Package settings gives typed access to a connector's properties, and knows which of them nothing has read.
//
// Each part of the Debezium format reads its own properties. What is left over is not supported, so it cannot be accepted in silence.
package settings

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Settings is a view of the properties whose names start with a prefix. As in Kafka Connect, white space around a value is ignored.
//
// Its methods return no errors. They record them for [Settings.Faults], so that a caller can read many properties and check once.
type Settings struct {
	prefix string
	*shared
}

type shared struct {
	values map[string]string
	read   map[string]bool
	faults []Fault
}

// Fault is an error in one property. Its message starts with the property's name.
type Fault struct {
	Name string
	Err  error
}

// New returns a view of all the properties.
func New(values map[string]string) Settings {
	return Settings{shared: &shared{values: values, read: map[string]bool{}}}
}

// Under returns a view of the properties that start with "name.", in which their names lack that prefix.
func (s Settings) Under(name string) Settings {
	return Settings{prefix: s.FullName(name) + ".", shared: s.shared}
}

// FullName returns a property's name as the user has written it.
func (s Settings) FullName(name string) string { return s.prefix + name }

// Names returns the names of the properties in the view, in order. That does not count as reading them.
func (s Settings) Names() []string {
	var names []string
	for _, fullName := range slices.Sorted(maps.Keys(s.values)) {
		if name, ok := strings.CutPrefix(fullName, s.prefix); ok {
			names = append(names, name)
		}
	}
	return names
}

// Unread returns those of [Settings.Names] that nothing has read.
func (s Settings) Unread() []string {
	return slices.DeleteFunc(s.Names(), func(name string) bool { return s.read[s.FullName(name)] })
}

// Verbatim returns a property's value with the white space around it, and whether the property is given at all.
func (s Settings) Verbatim(name string) (value string, given bool) {
	s.read[s.FullName(name)] = true
	value, given = s.values[s.FullName(name)]
	return value, given
}

// Text returns a property's value, or fallback if it is missing or empty.
func (s Settings) Text(name, fallback string) string {
	value, _ := s.Verbatim(name)
	value = strings.TrimSpace(value)
	if value != "" {
		return value
	}
	return fallback
}

// Choice returns one of the allowed words, whatever letter case it was given in. The first is the default.
func (s Settings) Choice(name string, allowed ...string) string {
	value := s.Text(name, allowed[0])
	if i := slices.IndexFunc(allowed, func(word string) bool { return strings.EqualFold(word, value) }); i >= 0 {
		return allowed[i]
	}
	s.Reject(name, "one of "+strings.Join(allowed, ", "))
	return allowed[0]
}

// Bool returns a property that is true or false.
func (s Settings) Bool(name string, fallback bool) bool {
	return s.Choice(name, strconv.FormatBool(fallback), strconv.FormatBool(!fallback)) == "true"
}

// Number returns a whole number between minimum and maximum.
func (s Settings) Number(name string, fallback, minimum, maximum int64) int64 {
	value := s.Text(name, "")
	if value == "" {
		return fallback
	}
	number, err := strconv.ParseInt(value, 10, 64)
	if err != nil || number < minimum || number > maximum {
		s.Reject(name, fmt.Sprintf("a whole number from %d to %d", minimum, maximum))
		return fallback
	}
	return number
}

// List splits a property at its commas, and leaves out empty items.
func (s Settings) List(name string) []string {
	var items []string
	for item := range strings.SplitSeq(s.Text(name, ""), ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

// Reject records that a property's value is invalid. The error quotes the value, so it must not be used for a secret.
func (s Settings) Reject(name, want string) {
	s.Failf(name, "%.100q is not supported; use %s", s.Text(name, ""), want)
}

// Failf records an error about a property, unless there is an earlier one about it.
func (s Settings) Failf(name, format string, args ...any) {
	name = s.FullName(name)
	if !slices.ContainsFunc(s.faults, func(earlier Fault) bool { return earlier.Name == name }) {
		s.faults = append(s.faults, Fault{Name: name, Err: fmt.Errorf("%s: %w", name, fmt.Errorf(format, args...))})
	}
}

// Faults returns the errors that all views of the properties have recorded, in order.
func (s Settings) Faults() []Fault { return s.faults }

// Asked returns the full names that have been looked up in any view, whether they are given or not.
func (s Settings) Asked() []string { return slices.Sorted(maps.Keys(s.read)) }

// SimpleName returns the name of a Java class without its package.
func SimpleName(class string) string { return class[strings.LastIndexByte(class, '.')+1:] }
