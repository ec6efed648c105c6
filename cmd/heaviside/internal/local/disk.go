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

// diskErrors are the failures that are the disk's, and not one file's.
var diskErrors = []syscall.Errno{syscall.ENOSPC, syscall.EDQUOT, syscall.EROFS, syscall.EIO, syscall.EFBIG}

func isDiskError(err error) bool {
	return slices.ContainsFunc(diskErrors, func(errno syscall.Errno) bool { return errors.Is(err, errno) })
}

// Fail records that a write to the folder has failed, unless err is nil. Only the first failure counts.
func (f *Folder) Fail(err error) {
	if err != nil {
		f.fail(err)
	}
}

// FailIfDisk is Fail for the error of a step that works in the folder, but can also fail in other ways.
func (f *Folder) FailIfDisk(err error) {
	if isDiskError(err) {
		f.Fail(err)
	}
}

// Failed is closed once a write has failed. All that uses the folder must then stop.
func (f *Folder) Failed() <-chan struct{} { return f.writable.Done() }

// Err is the first failed write, or nil.
func (f *Folder) Err() error { return context.Cause(f.writable) }

// Explain turns the result of a run into the one error to show. A failed write
// is the cause of whatever else went wrong, and counts even if nothing else did.
func (f *Folder) Explain(err error) error {
	if failure := f.Err(); failure != nil {
		return explain(f.path, failure)
	}
	return err
}

func explain(folder string, err error) error {
	problem, remedy := "a write failed", "fix the cause"
	switch {
	case errors.Is(err, syscall.ENOSPC):
		problem, remedy = "the disk is full", "make room"
	case errors.Is(err, syscall.EDQUOT):
		problem, remedy = "the disk is full for this user", "make room or raise the quota"
	case errors.Is(err, syscall.EROFS):
		problem, remedy = "the disk is read-only", "make it writable"
	}
	return fmt.Errorf("cannot write to the data folder %s: %s; %s, then start again to go on from where it stopped\n%w", folder, problem, remedy, err)
}

// checkRoom writes size bytes to find out whether the folder takes them. Unlike the free space, that covers quotas.
func (f *Folder) checkRoom(size int) error {
	file, err := os.Create(f.Path("room-check"))
	if err != nil {
		return err
	}
	defer file.Close()
	if err := os.Remove(file.Name()); err != nil {
		return err
	}
	if _, err := file.Write(make([]byte, size)); err != nil {
		return err
	}
	return file.Sync()
}

// writePrivate replaces a file that only its owner may read. A failed write leaves it as it was.
func writePrivate(path, text string) error {
	return renameio.WriteFile(path, []byte(text), 0o600, renameio.WithTempDir(filepath.Dir(path)))
}
