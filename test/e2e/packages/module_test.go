package packages

import (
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

// pureGoExamples must build without cgo, and link no Kafka client.
var pureGoExamples = []string{"directmap", "printchanges"}

var kafkaPackage = regexp.MustCompile(`(?im)^.*(kafka|franz-go).*$`)

// TestExamplesNeedNoKafkaOrCgo reads the programs' dependencies. TestBuildWithoutCgo, which takes much longer, compiles them.
func TestExamplesNeedNoKafkaOrCgo(t *testing.T) {
	t.Parallel()
	const format = `{{if not .Standard}}{{.ImportPath}}{{if .CgoFiles}} (cgo){{end}}{{end}}`
	dependencies := func(example string) string {
		dir := newModule(t, readFile(t, repositoryRoot(t), filepath.Join("examples", example, "main.go")))
		return run(t, dir, "go", "list", "-deps", "-f", format, ".")
	}
	for _, example := range pureGoExamples {
		list := dependencies(example)
		if !strings.Contains(list, "heaviside/binlog\n") || kafkaPackage.MatchString(list) || strings.Contains(list, "(cgo)") {
			t.Errorf("%s imports:\n%s", example, list)
		}
	}
	if list := dependencies("livemap"); !kafkaPackage.MatchString(list) || !strings.Contains(list, "(cgo)") {
		t.Errorf("the check finds no Kafka or no cgo even in livemap:\n%s", list)
	}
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
