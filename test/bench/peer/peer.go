// Package peer runs the Java programs that Heaviside is compared with.
// scripts/bench and scripts/differential fetch them.
package peer

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"heaviside/test/testenv"
)

// Java starts a JVM with a peer's jars, in an empty folder. It is killed when the test ends.
func Java(t testing.TB, peer string, args ...string) *testenv.Process {
	t.Helper()
	return start(t, "java", peer, args...)
}

func start(t testing.TB, java, peer string, args ...string) *testenv.Process {
	t.Helper()
	cmd := exec.Command(java, append([]string{
		"-Duser.timezone=UTC", "-Dfile.encoding=UTF-8", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
		"-cp", jars(t, peer),
	}, args...)...)
	cmd.Dir = t.TempDir()
	process := testenv.StartCommand(t, cmd)
	t.Cleanup(func() {
		if out := process.Stdout(); t.Failed() {
			t.Logf("output of %s:\n%s", peer, out[max(len(out)-4000, 0):])
		}
	})
	return process
}

// jars returns the class path of a profile in scripts/lib/peers-pom.xml.
func jars(t testing.TB, profile string) string {
	t.Helper()
	folder := filepath.Join(os.Getenv("HEAVISIDE_PEERS"), profile)
	if _, err := os.Stat(folder); err != nil {
		t.Fatalf("%s is not installed; scripts/bench and scripts/differential fetch it: %v", profile, err)
	}
	return filepath.Join(folder, "*")
}

// Properties writes "name=value" lines to a file, and returns its path.
func Properties(t testing.TB, lines ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.properties")
	if err := os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
