// Package local provides what `heaviside up` needs to run everything on one machine, with no servers set up beforehand.
//
// A [Folder] is the data folder. One process at a time may use it, and the first failed write to it, as on a full disk,
// stops everything. [StartMySQL] runs a private MySQL or MariaDB server in that folder, as a child process.
// The embedded Kafka broker is in the subpackage broker.
package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// Folder is a data folder that this process has locked for its own use.
type Folder struct {
	path string
	lock *os.File
	// failed ends at the first failed write, with that error as its cause.
	failed    context.Context
	setFailed context.CancelCauseFunc
}

// OpenFolder creates the folder if it is missing, and locks it. The lock
// is released when the process ends, so a crash leaves nothing to clean up.
func OpenFolder(path string) (*Folder, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, explainOpenError(path, err)
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, explainOpenError(path, err)
	}
	lock, err := lockFile(filepath.Join(path, "lock"))
	if err != nil {
		return nil, explainOpenError(path, err)
	}
	f := &Folder{path: path, lock: lock}
	f.failed, f.setFailed = context.WithCancelCause(context.Background())
	return f, nil
}

func explainOpenError(path string, err error) error {
	switch {
	case errors.Is(err, errLocked):
		return fmt.Errorf("the data folder %s is in use by another heaviside; stop that one, or choose another folder with --data-dir", path)
	case isDiskError(err):
		return explainWriteError(path, err)
	default:
		return fmt.Errorf("open the data folder: %w; choose another with --data-dir", err)
	}
}

// Path returns the absolute path of something in the folder, or with no arguments, of the folder itself.
func (f *Folder) Path(elem ...string) string {
	return filepath.Join(f.path, filepath.Join(elem...))
}

// Close unlocks the folder.
func (f *Folder) Close() error { return f.lock.Close() }

var errLocked = errors.New("locked by another process")

// lockFile takes an exclusive lock on a file without waiting, or returns errLocked.
//
// The lock is held until every copy of the returned descriptor is closed, including those that child processes
// have inherited. [MySQL] relies on that, and github.com/gofrs/flock does not give out its descriptor.
func lockFile(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, errLocked
		}
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return file, nil
}
