// Package sqlcase reads the SQL cases in binlog/row/testdata, whose README gives their format.
package sqlcase

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"heaviside/test/testenv"
)

// Case is an SQL script and the rows that it must produce.
type Case struct {
	Name, Script string
	// Data has the expected JSON of each row in the binlog, and Snapshot of each row in a snapshot.
	Data, Snapshot []string
	// NeedsFullMetadata says that on MySQL 8 the table can be decoded only with binlog_row_metadata=FULL.
	NeedsFullMetadata bool

	servers []string // the flavours that the case runs on; nil means all
}

// Read returns the cases in a folder.
func Read(t testing.TB, dir string) (cases []Case) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "*.sql"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no cases in %s: %v", dir, err)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		c := Case{Name: strings.TrimSuffix(filepath.Base(path), ".sql"), Script: string(text)}
		for line := range strings.Lines(c.Script) {
			label, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
			switch label {
			case "-- servers":
				c.servers = strings.Fields(value)
			case "-- metadata":
				c.NeedsFullMetadata = true
			case "-- data":
				c.Data = append(c.Data, value)
			case "-- snapshot":
				c.Snapshot = append(c.Snapshot, value)
			}
		}
		cases = append(cases, c)
	}
	return cases
}

// RunsOn reports whether the case is for this server.
func (c Case) RunsOn(flavor testenv.Flavor) bool {
	return c.servers == nil || slices.Contains(c.servers, string(flavor))
}
