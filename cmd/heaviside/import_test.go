package main

import (
	"strings"
	"testing"
)

func TestImportFlagsThatConflictAreRefused(t *testing.T) {
	for line, want := range map[string]string{
		"import":                                  "name a file or a URL",
		"import rates.csv --every=1h --force":     "--force cannot be used with --every",
		"import rates.csv --every=1h --dry-run":   "--dry-run cannot be used with --every",
		"import rates.csv --list":                 "take no file",
		"import rates.csv --undo=last":            "take no file",
		"import --list --undo=last":               "--undo has no effect with --list",
		"import --undo=last --file-base=EUR":      "--file-base has no effect with --undo",
		"import --undo=../currencies":             "--undo takes the id",
		"import --undo=":                          "--undo takes the id",
		"up --every=1h":                           "--every needs --import",
		"up --file-unit=100":                      "--file-unit has no effect without --import",
		"up --import=rates.csv --decimal=neither": "--decimal must be",
	} {
		if _, err := execute(t, strings.Fields(line)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}
