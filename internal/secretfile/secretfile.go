// Package secretfile reads passwords, tokens and keys from files, such as those that Docker, Kubernetes and systemd mount.
//
// No error of this package quotes a file's content.
package secretfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxBytes limits a secret's file, in case a path names something else by mistake.
const MaxBytes = 1 << 20

// Suffix turns the name of a secret setting into the name of the setting that gives its file.
const Suffix = "_file"

// ReadBytes returns the content of a file that may be binary, such as a key store.
func ReadBytes(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, openError(path, err)
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, MaxBytes+1))
	if len(raw) > MaxBytes {
		return nil, fmt.Errorf("%s is larger than %d bytes", path, MaxBytes)
	}
	return raw, err
}

// Read returns the secret in a text file. A byte-order mark and the line ends after the text are not part of it.
func Read(path string) (string, error) {
	raw, err := ReadBytes(path)
	if err != nil {
		return "", err
	}
	text, _, err := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), string(raw))
	// NUL characters are a sign of UTF-16 without a byte-order mark.
	if err != nil || strings.ContainsAny(text, "\x00"+string(utf8.RuneError)) {
		return "", fmt.Errorf("%s is not UTF-8 text; save it as UTF-8, and write a random key in hex or Base64", path)
	}
	if strings.TrimSpace(text) == "" {
		return "", fmt.Errorf("%s is empty", path)
	}
	return trailingLines.ReplaceAllString(strings.ReplaceAll(text, "\r\n", "\n"), ""), nil
}

// CanReread reports whether [Read] can be called for a path more than once. A pipe, such as the shell's <(…), gives its text only once.
func CanReread(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// trailingLines matches the last line's end and the blank lines after it. It leaves that line's spaces, which a password may have.
var trailingLines = regexp.MustCompile(`[\r\n]\s*$`)

// openError hides a path that names no file and does not look like a path, since it may be the secret itself.
func openError(path string, err error) error {
	looksLikePath := filepath.IsAbs(path) || strings.HasPrefix(path, "./") || strings.HasPrefix(path, "../")
	if looksLikePath || errors.Is(err, fs.ErrPermission) {
		return err
	}
	return errors.New("the working folder has no such file; give the path of a file that holds the secret")
}
