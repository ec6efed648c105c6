package e2e

import (
	"strings"
	"testing"

	"heaviside/test/testenv"
)

// commandResult is the exit status and output of a command that has ended.
type commandResult struct {
	t      *testing.T
	failed bool
	// text is both output streams, with each run of spaces reduced to one, so that tests do not depend on column widths.
	text string
}

// runCommand runs heaviside with args, and waits for it to end.
func runCommand(t *testing.T, args ...string) commandResult {
	t.Helper()
	return resultOf(t, testenv.Start(t, args...))
}

// resultOf waits for a process to end.
func resultOf(t *testing.T, process *testenv.Process) commandResult {
	failed := process.Wait() != nil
	words := strings.FieldsFunc(process.Stdout()+process.Stderr(), func(r rune) bool { return r == ' ' })
	return commandResult{t: t, failed: failed, text: strings.Join(words, " ")}
}

// passes checks that the command succeeded, and printed each of the texts.
func (r commandResult) passes(texts ...string) commandResult {
	r.t.Helper()
	if r.failed {
		r.t.Errorf("the command failed:\n%s", r.text)
	}
	r.contains(texts)
	return r
}

// fails checks that the command failed, and printed each of the texts.
func (r commandResult) fails(texts ...string) commandResult {
	r.t.Helper()
	if !r.failed {
		r.t.Errorf("the command succeeded, want a failure:\n%s", r.text)
	}
	r.contains(texts)
	return r
}

func (r commandResult) contains(texts []string) {
	r.t.Helper()
	for _, text := range texts {
		if !strings.Contains(r.text, text) {
			r.t.Errorf("%q is not in:\n%s", text, r.text)
		}
	}
}

// omits checks that the command printed none of the texts.
func (r commandResult) omits(texts ...string) {
	r.t.Helper()
	for _, text := range texts {
		if strings.Contains(r.text, text) {
			r.t.Errorf("%q is in:\n%s", text, r.text)
		}
	}
}
