// Package local runs the servers that `heaviside up` needs on one machine,
// with their data in one folder.
package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// Folder is a data folder that this process alone uses.
type Folder struct {
	path string
	lock *os.File
	// writable ends at the first failed write, which is its cause.
	writable context.Context
	fail     context.CancelCauseFunc
}

// OpenFolder creates the folder if it is missing, and locks it. The lock ends
// with the process, so a crash leaves nothing to clean up.
func OpenFolder(path string) (*Folder, error) {
	path, err := filepath.Abs(path)
	if err == nil {
		err = os.MkdirAll(path, 0o700)
	}
	var held *os.File
	if err == nil {
		held, err = lock(filepath.Join(path, "lock"))
	}
	if errors.Is(err, errLocked) {
		return nil, fmt.Errorf("the data folder %s is in use by another heaviside; stop that one, or choose another folder with --data-dir", path)
	}
	if isDiskError(err) {
		return nil, explain(path, err)
	}
	if err != nil {
		return nil, fmt.Errorf("open the data folder: %w; choose another with --data-dir", err)
	}
	writable, fail := context.WithCancelCause(context.Background())
	return &Folder{path, held, writable, fail}, nil
}

// Path gives the absolute path of the folder, or of something in it.
func (f *Folder) Path(elem ...string) string {
	return filepath.Join(f.path, filepath.Join(elem...))
}

// Close unlocks the folder.
func (f *Folder) Close() error { return f.lock.Close() }

var errLocked = errors.New("locked by another process")

// lock holds a file's lock until every copy of the returned descriptor is closed.
func lock(path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = f.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, errLocked
		}
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return f, nil
}
