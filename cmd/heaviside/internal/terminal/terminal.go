// Package terminal makes untrusted text safe to print.
package terminal

import (
	"strings"
	"unicode"
)

// Sanitize prepares a message that may quote text from a file, a server or a client.
// It replaces control characters, so that the text cannot send commands to the terminal. It keeps line breaks,
// since an error may list several problems, but indents the later lines so that they cannot pass for log entries.
func Sanitize(text string) string {
	indented := strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n  ")
	return strings.Map(func(r rune) rune {
		if r == '\n' || r == '\t' {
			return r
		}
		return replaceControl(r)
	}, indented)
}

// SanitizeLine is for text that must stay on one line. It replaces line breaks and tabs too.
func SanitizeLine(text string) string { return strings.Map(replaceControl, text) }

func replaceControl(r rune) rune {
	if unicode.IsGraphic(r) {
		return r
	}
	return unicode.ReplacementChar
}
