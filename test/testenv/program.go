package testenv

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"
)

// BuildProgram compiles the main package in a folder, and returns the program's path.
// It uses the same -race setting as this test, so that the two share a build cache.
func BuildProgram(t testing.TB, dir string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), "program")
	build := exec.CommandContext(t.Context(), "go", "build", fmt.Sprint("-race=", raceEnabled), "-buildvcs=false", "-ldflags=-w", "-o", program, ".")
	build.Dir = dir
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build %s: %v\n%s\nIf it is a module of its own, it needs `go mod tidy` after a change of dependencies.", dir, err, output)
	}
	return program
}
