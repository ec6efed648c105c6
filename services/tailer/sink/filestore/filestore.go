// Package filestore keeps a tailer's state in a local file, as one JSON object.
package filestore

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"heaviside/internal/retry"
	"heaviside/services/tailer/sink"
)

var errInUse = errors.New("another tailer is using it; give this one its own --client_id or --position_file")

// Store is a [sink.Store].
type Store struct {
	path string
	// lock keeps other tailers out. It is nil for a read-only store.
	lock *flock.Flock
}

// Open locks the position file at path, which need not exist yet. It fails if another tailer has the lock.
func Open(path string) (*Store, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fileError(path, err)
	}
	lock := flock.New(path + ".lock")
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fileError(path, err)
	}
	if !locked {
		return nil, fileError(path, errInUse)
	}
	return &Store{path: path, lock: lock}, nil
}

// ReadOnly returns a store that takes no lock and saves nothing. It can be used beside a running tailer.
func ReadOnly(path string) *Store { return &Store{path: path} }

// Move gives a position file another path, unless a tailer is using it.
func Move(from, to string) error {
	store, err := Open(from)
	if err != nil {
		return err
	}
	defer store.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return fileError(from, err)
	}
	if err := os.Rename(from, to); err != nil {
		return fileError(from, err)
	}
	return nil
}

// Load returns an empty state if the file does not exist.
func (s *Store) Load(context.Context) (sink.State, error) {
	text, err := os.ReadFile(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		return sink.State{}, nil
	}
	if err != nil {
		return nil, fileError(s.path, err)
	}
	var values map[string]json.RawMessage
	if err := json.Unmarshal(text, &values); err != nil {
		return nil, fileError(s.path, err)
	}
	state := make(sink.State, len(values))
	for key, value := range values {
		state[key] = value
	}
	return state, nil
}

// Save replaces the file atomically.
func (s *Store) Save(_ context.Context, state sink.State) error {
	if s.lock == nil {
		return nil
	}
	values := make(map[string]json.RawMessage, len(state))
	for key, value := range state {
		values[key] = value
	}
	text, err := json.Marshal(values)
	if err == nil {
		err = renameio.WriteFile(s.path, text, 0o600)
	}
	if err != nil {
		return retry.Stopf("store the position: %w", err)
	}
	return nil
}

// Close releases the lock.
func (s *Store) Close() error {
	if s.lock == nil {
		return nil
	}
	return s.lock.Unlock()
}

// fileError names the file. The error is permanent, since trying again would not change the file.
func fileError(path string, cause error) error {
	return retry.Stopf("position file %s: %w", path, cause)
}
