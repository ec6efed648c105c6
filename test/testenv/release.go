package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Release is the full hash of a commit that users have run.
type Release string

// Command is like the function Command, for the release's binary. That is built
// from git's history the first time, and kept in the cache.
func (r Release) Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	path, err := r.binary()
	must(t, err)
	return command(path, args)
}

func (r Release) binary() (string, error) {
	dir := cachePath("releases", string(r))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	held, err := lock(dir, 0)
	if err != nil {
		return "", err
	}
	defer held.Close()
	path := filepath.Join(dir, "heaviside")
	if race {
		path += "-race"
	}
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	// The folder's name is fixed, since it is part of the build cache's keys.
	source := filepath.Join(dir, "source")
	defer os.RemoveAll(source)
	if err := r.extract(source); err != nil {
		return "", err
	}
	draft := filepath.Join(source, "built")
	if err := build(source, draft); err != nil {
		return "", fmt.Errorf("release %s: %w", r, err)
	}
	return path, os.Rename(draft, path)
}

func (r Release) extract(dir string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return fmt.Errorf("go env GOMOD: %w", err)
	}
	root, archive := filepath.Dir(strings.TrimSpace(string(module))), filepath.Join(dir, "source.tar")
	if out, err := exec.Command("git", "-C", root, "archive", "--output", archive, string(r)).CombinedOutput(); err != nil {
		return fmt.Errorf("this test builds commit %s, so it needs git and a clone with the whole history; in a shallow one, run `git fetch --unshallow`: %w: %s", r, err, out)
	}
	if out, err := exec.Command("tar", "-xf", archive, "-C", dir).CombinedOutput(); err != nil {
		return fmt.Errorf("unpack %s: %w: %s", archive, err, out)
	}
	return nil
}
