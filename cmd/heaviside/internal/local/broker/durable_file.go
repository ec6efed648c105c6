package broker

// Each function in this file that changes the disk has synced the change when it returns, and stops at its first failed step.

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// tempSuffix marks a file that is not complete. Any such file is removed at the next start.
const tempSuffix = ".tmp"

// replaceFile replaces a file atomically. After a crash or an error, the file is either unchanged or holds all of data.
func replaceFile(path string, data []byte) error {
	temp := path + tempSuffix
	if err := writeFile(temp, os.O_CREATE|os.O_TRUNC, data); err != nil {
		_ = os.Remove(temp) // The partial file would keep a full disk full.
		return err
	}
	if err := os.Rename(temp, path); err != nil {
		return err
	}
	return syncPath(filepath.Dir(path))
}

// writeFile opens a file for writing with the given extra flags, and writes data to it.
func writeFile(path string, flags int, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|flags, 0o644)
	if err != nil {
		return err
	}
	if _, err := file.Write(data); err != nil {
		return errors.Join(err, file.Close())
	}
	return errors.Join(file.Sync(), file.Close())
}

// removeFile removes a file, if it exists.
func removeFile(path string) error {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := os.Remove(path); err != nil {
		return err
	}
	return syncPath(filepath.Dir(path))
}

// truncateFile cuts a file down to size bytes. It does nothing if the file is missing or is no larger than that.
func truncateFile(path string, size int64) error {
	state, err := statFile(path)
	if err != nil || state.Size <= size {
		return err
	}
	if err := os.Truncate(path, size); err != nil {
		return err
	}
	return syncPath(path)
}

// syncPath syncs a file or a folder. That includes writes made through other descriptors, such as kfake's.
func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// readFileIfExists treats a missing file as an empty one.
func readFileIfExists(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// fileState is a file's size and its modification time in nanoseconds. Its layout is stored as part of a [legacyCommit].
type fileState struct{ Size, Modified int64 }

// statFile returns the zero fileState for a missing file.
func statFile(path string) (fileState, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fileState{}, nil
	}
	if err != nil {
		return fileState{}, err
	}
	return fileState{Size: info.Size(), Modified: info.ModTime().UnixNano()}, nil
}
