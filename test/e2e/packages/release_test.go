//go:build release

package packages

import (
	"crypto/sha256"
	"debug/buildinfo"
	"debug/elf"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"heaviside/test/testenv"
)

func TestArchive(t *testing.T) {
	dir := t.TempDir()
	name := "heaviside-v0.0.0-test-" + runtime.GOOS + "-" + runtime.GOARCH
	run(t, dir, filepath.Join(repositoryRoot(t), "scripts/package"), "--version", "v0.0.0-test", "--out", ".")
	sum := fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256([]byte(readFile(t, dir, name+".tar.gz"))), name)
	if got := readFile(t, dir, "SHA256SUMS"); got != sum {
		t.Errorf("SHA256SUMS has %q, want %q", got, sum)
	}
	run(t, dir, "tar", "-xzf", name+".tar.gz")
	dir = filepath.Join(dir, name)
	for _, file := range []string{
		"README.md", "docs/install.md", "completions/heaviside.bash", "completions/_heaviside", "completions/heaviside.fish",
	} {
		if !strings.Contains(readFile(t, dir, file), "heaviside") {
			t.Errorf("%s is not what it should be", file)
		}
	}
	binary := filepath.Join(dir, "heaviside")
	checkNotices(t, binary, readFile(t, dir, "THIRD-PARTY-NOTICES.txt"))
	if runtime.GOOS == "linux" {
		checkNeedsOnlyGlibc(t, binary)
	}
	if got := run(t, dir, binary, "version"); !strings.HasPrefix(got, "heaviside v0.0.0-test go1.") {
		t.Errorf("the version is %s", got)
	}
	checkUp(t, binary)
}

// TestClone installs from a fresh clone, so it tests only what is committed.
func TestClone(t *testing.T) {
	dir := t.TempDir()
	clone := filepath.Join(dir, "heaviside")
	bin := filepath.Join(dir, "bin")
	run(t, dir, "git", "clone", "--quiet", "file://"+repositoryRoot(t), clone)
	commit := run(t, clone, "git", "rev-parse", "HEAD")[:12]
	tags := strings.Fields(run(t, clone, "git", "tag", "--points-at", "HEAD"))
	t.Setenv("GOBIN", bin)
	t.Setenv("GOFLAGS", "-buildvcs=auto -trimpath") // Go's default, and a flag that lets builds in different folders share a cache
	run(t, clone, "go", "install", "./cmd/heaviside")

	t.Run("another module imports the libraries", func(t *testing.T) { checkImport(t, filepath.Join(dir, "app")) })

	must(t, os.RemoveAll(clone))
	binary := filepath.Join(bin, "heaviside")
	got := run(t, dir, binary, "version")
	if !regexp.MustCompile(`^heaviside (v\S+-` + strings.Join(append([]string{commit}, tags...), "|") + `) go1\.`).MatchString(got) {
		t.Errorf("the version of commit %s is %s", commit, got)
	}
	checkUp(t, binary)
}

const importingProgram = `package main

import (
	"fmt"

	"heaviside/binlog"
	"heaviside/cache"
)

func main() {
	table, err := binlog.ParseTableName("shop.item")
	items := cache.New(cache.Config[int, string]{
		Brokers: "127.0.0.1:9092", Topic: table.String(), Key: cache.JSON[int], Value: cache.JSON[string],
	})
	_, found := items.Get(7)
	fmt.Println(table, err, found)
}
`

// checkImport builds a program that imports the libraries by the documented steps, in a folder beside the clone.
func checkImport(t *testing.T, dir string) {
	must(t, os.Mkdir(dir, 0o700))
	must(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(importingProgram), 0o600))
	run(t, dir, "go", "mod", "init", "app")
	run(t, dir, "go", "mod", "edit", "-require=heaviside@v0.0.0", "-replace=heaviside=../heaviside")
	run(t, dir, "go", "get", ".")
	if got := run(t, dir, "go", "run", "."); got != "shop.item <nil> false\n" {
		t.Errorf("the program said %q", got)
	}
}

// checkUp runs `heaviside up` in an empty folder, with no environment but a home folder and a PATH to MySQL.
func checkUp(t *testing.T, binary string) {
	addr := testenv.FreeAddr(t)
	cmd := exec.Command(binary, "up", "--listen", addr, "--kafka-port", strconv.Itoa(testenv.FreePort(t)))
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"HOME=" + cmd.Dir, "PATH=" + filepath.Dir(testenv.MySQL84.Program(t).Path) + ":/usr/bin:/bin"}
	up := testenv.StartCommand(t, cmd)
	up.WaitLog(t, "Heaviside is ready")
	checkFirstSteps(t, hosts{addr, addr, addr, addr})
	if page := mustCall(t, http.MethodGet, addr+"/", ""); !strings.Contains(page, "<html") {
		t.Errorf("the page is %.200s", page)
	}
	must(t, up.Stop())
}

func checkNotices(t *testing.T, binary, notices string) {
	info, err := buildinfo.ReadFile(binary)
	must(t, err)
	names := []string{"The Go Authors", "librdkafka_vendor/LICENSES.txt", "OpenSSL", "Daniel Stenberg", "Zstandard", "zlib", "uPlot"}
	for _, module := range info.Deps {
		names = append(names, module.Path+"@"+module.Version+": ")
	}
	for _, name := range names {
		if !strings.Contains(notices, name) {
			t.Errorf("the notices lack %s", name)
		}
	}
}

// checkNeedsOnlyGlibc protects the Docker image, which has no shared library but glibc.
func checkNeedsOnlyGlibc(t *testing.T, binary string) {
	file, err := elf.Open(binary)
	must(t, err)
	defer file.Close()
	libraries, err := file.ImportedLibraries()
	must(t, err)
	glibc := regexp.MustCompile(`^(lib(c|m|dl|rt|pthread|resolv)\.so|ld-linux)`)
	for _, library := range libraries {
		if !glibc.MatchString(library) {
			t.Errorf("the binary needs %s", library)
		}
	}
}
