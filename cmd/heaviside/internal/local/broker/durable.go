package broker

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// The changes in this file are on disk when they return, and each stops at its first failed step.

const tempSuffix = ".tmp"

// replaceFile leaves path as it was, or with all of data.
func replaceFile(path string, data []byte) error {
	temp := path + tempSuffix
	if err := writeFile(temp, os.O_CREATE|os.O_TRUNC, data); err != nil {
		_ = os.Remove(temp) // it would keep the disk full
		return err
	}
	if err := os.Rename(temp, path); err != nil {
		return err
	}
	return syncPath(filepath.Dir(path))
}

func writeFile(path string, flags int, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|flags, 0o644)
	if err != nil {
		return err
	}
	if _, err = f.Write(data); err == nil {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}

// remove does nothing if there is no such file.
func remove(path string) error {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := os.Remove(path); err != nil {
		return err
	}
	return syncPath(filepath.Dir(path))
}

// shorten does nothing if there is no such file, or it has at most size bytes.
func shorten(path string, size int64) error {
	state, err := stateOf(path)
	if err != nil || state.Size <= size {
		return err
	}
	if err := os.Truncate(path, size); err != nil {
		return err
	}
	return syncPath(path)
}

// syncPath syncs a file or a folder, whoever wrote to it.
func syncPath(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// readOptional takes a missing file for an empty one.
func readOptional(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// fileState is zero for a missing file.
type fileState struct{ Size, Modified int64 }

func stateOf(path string) (fileState, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fileState{}, nil
	}
	if err != nil {
		return fileState{}, err
	}
	return fileState{info.Size(), info.ModTime().UnixNano()}, nil
}
