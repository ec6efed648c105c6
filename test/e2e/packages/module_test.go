package packages

import (
	"debug/buildinfo"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// newModule writes a program into a module of its own, which imports Heaviside from this checkout.
// It starts from Heaviside's own requirements, so that nothing has to be downloaded.
func newModule(t *testing.T, program string) (dir string) {
	root := repositoryRoot(t)
	dir = t.TempDir()
	for name, text := range map[string]string{"main.go": program, "go.mod": readFile(t, root, "go.mod"), "go.sum": readFile(t, root, "go.sum")} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	run(t, dir, "go", "mod", "edit", "-module=app", "-require=heaviside@v0.0.0", "-replace=heaviside="+root)
	return dir
}

var kafkaPackage = regexp.MustCompile(`(?im)^.*(kafka|franz-go).*$`)

// buildWithoutCgo compiles a program in a module of its own, and returns its path. The program must link no Kafka client.
func buildWithoutCgo(t *testing.T, program string) string {
	dir := newModule(t, program)
	binary := filepath.Join(dir, "app")
	run(t, dir, "env", "CGO_ENABLED=0", "go", "build", "-race=false", "-buildvcs=false", "-ldflags=-w", "-o", binary, ".")
	info, err := buildinfo.ReadFile(binary)
	must(t, err)
	if text := info.String(); !strings.Contains(text, "CGO_ENABLED=0") || kafkaPackage.MatchString(text) {
		t.Fatalf("the program was built from:\n%s", text)
	}
	return binary
}

func repositoryRoot(t *testing.T) string {
	dir, err := filepath.Abs("../../..")
	must(t, err)
	return dir
}

func readFile(t *testing.T, dir, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, name))
	must(t, err)
	return string(text)
}

// run runs a program in dir, and returns its standard output. A failure ends the test.
func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	var log strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	cmd.Stderr = &log
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &log)
	}
	return string(out)
}
