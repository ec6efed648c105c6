package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/google/renameio/v2"
)

// diskErrors are the errors that show a problem with the whole disk, rather than with one file.
var diskErrors = []syscall.Errno{syscall.ENOSPC, syscall.EDQUOT, syscall.EROFS, syscall.EIO, syscall.EFBIG}

func isDiskError(err error) bool {
	return slices.ContainsFunc(diskErrors, func(errno syscall.Errno) bool { return errors.Is(err, errno) })
}

// Fail records that a write to the folder has failed. It ignores a nil error, and every failure after the first.
func (f *Folder) Fail(err error) {
	if err != nil {
		f.setFailed(err)
	}
}

// FailIfDisk calls [Folder.Fail] only if err is a disk error, such as a full disk.
// Use it after a step that writes to the folder, but can also fail for other reasons.
func (f *Folder) FailIfDisk(err error) {
	if isDiskError(err) {
		f.Fail(err)
	}
}

// Failed returns a channel that is closed once a write has failed. Everything that uses the folder must then stop.
func (f *Folder) Failed() <-chan struct{} { return f.failed.Done() }

// Err returns the error of the first failed write, or nil.
func (f *Folder) Err() error { return context.Cause(f.failed) }

// Explain takes the result of a run, and returns the one error to show to the user.
// If a write has failed, that is the error, even if err is nil: any other error is likely to be a consequence of it.
func (f *Folder) Explain(err error) error {
	if writeErr := f.Err(); writeErr != nil {
		return explainWriteError(f.path, writeErr)
	}
	return err
}

func explainWriteError(folder string, err error) error {
	explain := func(problem, remedy string) error {
		return fmt.Errorf("cannot write to the data folder %s: %s; %s, then start again to go on from where it stopped\n%w",
			folder, problem, remedy, err)
	}
	switch {
	case errors.Is(err, syscall.ENOSPC):
		return explain("the disk is full", "make room")
	case errors.Is(err, syscall.EDQUOT):
		return explain("the disk is full for this user", "make room or raise the quota")
	case errors.Is(err, syscall.EROFS):
		return explain("the disk is read-only", "make it writable")
	default:
		return explain("a write failed", "fix the cause")
	}
}

// checkFreeSpace writes size bytes to a temporary file in the folder. Unlike asking for the free space, that also tests quotas.
func (f *Folder) checkFreeSpace(size int) error {
	file, err := os.Create(f.Path("room-check"))
	if err != nil {
		return err
	}
	defer file.Close()
	// The file is removed before it is written, so that a crash cannot leave it taking up space.
	if err := os.Remove(file.Name()); err != nil {
		return err
	}
	if _, err := file.Write(make([]byte, size)); err != nil {
		return err
	}
	return file.Sync()
}

// writePrivateFile atomically replaces a file that only its owner may read. If the write fails, the file is unchanged.
func writePrivateFile(path, text string) error {
	return renameio.WriteFile(path, []byte(text), 0o600, renameio.WithTempDir(filepath.Dir(path)))
}
