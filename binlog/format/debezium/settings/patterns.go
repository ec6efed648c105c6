package settings

import "heaviside/internal/javaregex"

// Patterns returns a property that lists regexes for whole names, such as column.propagate.source.type.
func (s Settings) Patterns(name string) javaregex.List {
	list, err := javaregex.ParseList(s.Text(name, ""))
	if err != nil {
		s.Failf(name, "%w", err)
	}
	return list
}
