package javaregex

import (
	"fmt"
	"regexp"
	"strings"
)

// List is one of Debezium's lists of regexes, such as table.include.list. Each must match a whole name, in any letter case.
type List []Entry

// Entry is one regex of a [List].
type Entry struct {
	// Text is the regex as it is written in the list.
	Text  string
	Regex Regex
}

// cutRepetition matches what a comma leaves of a{1,3}. Java refuses that, where Go would take the brace for plain text.
var cutRepetition = regexp.MustCompile(`[^\\]\{\d+$`)

// ParseList splits a list at every comma that has no backslash before it, even inside {1,3}, as Debezium does.
func ParseList(text string) (List, error) {
	var list List
	start := 0
	for i := 0; i <= len(text); i++ {
		if i+1 < len(text) && text[i] == '\\' {
			i++
			continue
		}
		if i < len(text) && text[i] != ',' {
			continue
		}
		entry := strings.TrimSpace(text[start:i])
		start = i + 1
		if entry == "" {
			continue
		}
		if cutRepetition.MatchString(entry) {
			return nil, fmt.Errorf(`%.100q lacks a }; write a comma inside a regex as \,`, entry)
		}
		regex, err := CompileWhole("(?i)" + strings.ReplaceAll(entry, `\,`, ","))
		if err != nil {
			return nil, fmt.Errorf("%.100q is not a regex that can be used: %w", entry, err)
		}
		list = append(list, Entry{Text: entry, Regex: regex})
	}
	return list, nil
}

// Match reports whether an entry matches a name. It fails only if a regex times out.
func (l List) Match(name string) (bool, error) {
	for _, entry := range l {
		if matched, err := entry.Regex([]byte(name)); matched || err != nil {
			return matched, err
		}
	}
	return false, nil
}
