package testenv

import (
	"os/exec"
	"testing"
)

// Chromium returns the path of Chromium or Chrome. scripts/test looks in the same places.
func Chromium(t testing.TB) string {
	t.Helper()
	for _, name := range []string{
		"chromium", "chromium-browser", "google-chrome", cachePath("chromium", "bin", "chromium"),
		"/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
	} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatal("Chromium is missing: run scripts/test, or put chromium or google-chrome on PATH")
	return ""
}
