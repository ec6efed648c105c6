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

// Command is like the function [Command], but runs the release's binary. The binary is built
// from git's history on first use, and kept in the cache.
func (r Release) Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	path, err := r.binaryPath()
	must(t, err)
	return newCommand(path, args)
}

func (r Release) binaryPath() (string, error) {
	dir := cachePath("releases", string(r))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	lock, err := lockDir(dir, 0)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	path := filepath.Join(dir, "heaviside")
	if raceEnabled {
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
	if err := buildBinary(source, draft); err != nil {
		return "", fmt.Errorf("release %s: %w", r, err)
	}
	return path, os.Rename(draft, path)
}

// extract unpacks the release's source into dir, replacing what is there.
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
	root := filepath.Dir(strings.TrimSpace(string(module)))
	archive := filepath.Join(dir, "source.tar")
	out, err := exec.Command("git", "-C", root, "archive", "--output", archive, string(r)).CombinedOutput()
	if err != nil {
		return fmt.Errorf("this test builds commit %s, so it needs git and a clone with the whole history; "+
			"in a shallow one, run `git fetch --unshallow`: %w: %s", r, err, out)
	}
	out, err = exec.Command("tar", "-xf", archive, "-C", dir).CombinedOutput()
	if err != nil {
		return fmt.Errorf("unpack %s: %w: %s", archive, err, out)
	}
	return nil
}
