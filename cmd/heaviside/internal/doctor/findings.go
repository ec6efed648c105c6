package doctor

import (
	"fmt"
	"io"
	"strings"

	"heaviside/cmd/heaviside/internal/terminal"
)

// Level says how much a finding matters.
type Level string

const (
	// OK means that a check passed.
	OK Level = "ok"
	// Advice means that the setup works, but could be safer.
	Advice Level = "advice"
	// Fault means that a service would stop, or a cache would be wrong.
	Fault Level = "FAULT"
)

// Finding is the outcome of one check.
type Finding struct {
	Level Level
	// Found describes what the check found.
	Found string
	// Fix says what to do about it. It is empty only at the level [OK].
	Fix string
}

// Findings holds the findings in the order in which the checks ran.
type Findings []Finding

// Count returns the number of findings at a level.
func (f Findings) Count(level Level) int {
	count := 0
	for _, finding := range f {
		if finding.Level == level {
			count++
		}
	}
	return count
}

// Print writes the findings, and a summary, as text for a terminal.
// A finding can quote names and messages from a server, so its text is sanitized.
func (f Findings) Print(out io.Writer) error {
	var text strings.Builder
	for _, finding := range f {
		fmt.Fprintf(&text, "%-7s %s\n", finding.Level, terminal.SanitizeLine(finding.Found))
		if finding.Fix != "" {
			fmt.Fprintf(&text, "        fix: %s\n", terminal.SanitizeLine(finding.Fix))
		}
	}
	fmt.Fprintf(&text, "\nfaults: %d, advice: %d\n", f.Count(Fault), f.Count(Advice))
	_, err := io.WriteString(out, text.String())
	return err
}
