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

func TestTheURLToImportComesFromAFile(t *testing.T) {
	for content, want := range map[string]string{
		"ftp://127.0.0.1/rates?key=s3cret\n": "must have the form https://host/path",
		"symbol,rate\nEUR,0.9\n":             "--import-file must name a file that holds a URL",
	} {
		for _, command := range []string{"import", "up"} {
			_, err := execute(t, command, "--import-file", writeTestFile(t, content))
			if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
				t.Errorf("%s with %q: got %v, want %q", command, content, err, want)
			}
		}
	}
}
