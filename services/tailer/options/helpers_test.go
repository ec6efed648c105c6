package options

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// secret is the password of every test. No error or note may contain it.
const secret = "hunter2"

func writeFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func parse(t *testing.T, args []string, environ ...string) *Tail {
	t.Helper()
	tail, err := ParseTail(args, environ)
	if err != nil {
		t.Fatal(err)
	}
	if notes := strings.Join(tail.Notes, "\n"); strings.Contains(notes, secret) {
		t.Errorf("a note holds the password: %s", notes)
	}
	return tail
}

func parseLine(t *testing.T, line string, environ ...string) *Tail {
	t.Helper()
	return parse(t, strings.Fields(line), environ...)
}

func parseFile(t *testing.T, content string) *Tail {
	t.Helper()
	return parse(t, []string{"--config", writeFile(t, content)})
}

func expectEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

// expectError checks that err is one line, contains want, and does not reveal the password.
func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil {
		t.Errorf("got no error, want %q", want)
		return
	}
	if message := err.Error(); !strings.Contains(message, want) || strings.Contains(message, secret) || strings.Contains(message, "\n") {
		t.Errorf("got %v, want one line with %q and no password", err, want)
	}
}

// expectNotes checks that the notes start with these texts, in any order.
func expectNotes(t *testing.T, notes []string, starts ...string) {
	t.Helper()
	for _, start := range starts {
		if !slices.ContainsFunc(notes, func(note string) bool { return strings.HasPrefix(note, start) }) {
			t.Errorf("no note starts with %q", start)
		}
	}
	if len(notes) != len(starts) {
		t.Errorf("want %d notes, got %q", len(starts), notes)
	}
}
