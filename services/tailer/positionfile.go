package tailer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"heaviside/binlog"
	"heaviside/internal/retry"
)

// readPositionFile returns no records for a file that does not exist.
func readPositionFile(path string) (records, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return records{}, nil
	}
	var stored map[string]json.RawMessage
	if err == nil {
		err = json.Unmarshal(text, &stored)
	}
	state := records{}
	for key, value := range stored {
		state[key] = value
	}
	return state, err
}

func positionFileLock(path string) *flock.Flock { return flock.New(path + ".lock") }

func stateFolder() (string, error) {
	state := os.Getenv("XDG_STATE_HOME")
	if state == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("find a folder for the position: %w; name a file with --position_file", err)
		}
		state = filepath.Join(home, ".local", "state")
	}
	return filepath.Join(state, "heaviside"), nil
}

// choosePositionFile sets the default position_file, which is HOST/CLIENT_ID.position in the user's state folder.
//
// If that file is missing, this server's position may be filed under another spelling of
// its address, or directly in the state folder, where format version 1 keeps it. It is then moved.
func (s *Service) choosePositionFile(ctx context.Context) error {
	folder, err := stateFolder()
	if err != nil {
		return err
	}
	name := url.PathEscape(s.cfg.ClientID) + ".position"
	path := filepath.Join(folder, url.PathEscape(slices.Min(s.cfg.Source.Addrs)), name)
	s.cfg.PositionFile = path

	existing := []string{filepath.Join(folder, name)}
	hosts, _ := os.ReadDir(folder) // a folder that cannot be read is reported when the position file is opened
	for _, host := range hosts {
		existing = append(existing, filepath.Join(folder, host.Name(), name))
	}
	existing = slices.DeleteFunc(existing, func(file string) bool { _, err := os.Stat(file); return err != nil })
	if len(existing) == 0 || slices.Contains(existing, path) {
		return nil
	}
	return retry.Do(ctx, s.cfg.Log, func(ctx context.Context) error {
		server, err := binlog.Connect(ctx, s.cfg.Source)
		if err != nil {
			return err
		}
		defer server.Close()
		for _, file := range existing {
			ours, err := s.isPositionOf(ctx, server, file, filepath.Dir(file) == folder)
			if err != nil {
				return fmt.Errorf("position file %s: %w", file, err)
			}
			if ours {
				return s.adoptPositionFile(file)
			}
		}
		s.cfg.Log.Warn("the positions stored for this client_id are other servers', so this server gets a new one", "others", existing)
		return nil
	})
}

// isPositionOf reports whether a file holds a position on this server. unfiled says that the file's path names no server.
func (s *Service) isPositionOf(ctx context.Context, server *binlog.Server, file string, unfiled bool) (bool, error) {
	stored, err := readPositionFile(file)
	if err != nil {
		return false, retry.Stopf("%w", err)
	}
	cp, err := stored.checkpoint()
	if cp == nil {
		return false, err
	}
	pos := cp.Position
	if server.MariaDB && pos.Emitted.Server == server.ID {
		// MariaDB has no server_uuid, and two servers with the same server_id give out the same GTIDs.
		// Only their binlog files, which carry the time at which they were begun, tell them apart.
		pos.Emitted.ByGTID = false
		pos = binlog.At(pos.Emitted)
	}
	err = server.CanResume(ctx, pos)
	fault, ok := errors.AsType[*binlog.Error](err)
	switch {
	case !ok || fault.Kind == binlog.Setup:
		return err == nil, err
	case fault.Kind == binlog.Foreign:
		return false, nil
	case !server.MariaDB || unfiled && s.cfg.Resync:
		return true, nil // the stream reports the gap
	case unfiled:
		// A second MariaDB server looks like this one after a purge.
		return false, fmt.Errorf("%w. If that position is another server's, give this tailer its own --position_file. If not, %s", err, resyncAdvice)
	default:
		return false, nil
	}
}

func (s *Service) adoptPositionFile(file string) error {
	if s.cfg.Replay {
		s.cfg.PositionFile = file
		return nil
	}
	lock := positionFileLock(file)
	defer lock.Unlock() //nolint:errcheck // the lock's file is closed either way
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = errPositionFileInUse
	}
	if err == nil {
		err = os.MkdirAll(filepath.Dir(s.cfg.PositionFile), 0o700)
	}
	if err == nil {
		err = os.Rename(file, s.cfg.PositionFile)
	}
	if err != nil {
		return retry.Stopf("position file %s: %w", file, err)
	}
	return nil
}

var errPositionFileInUse = errors.New("another tailer is using it; give this one its own --client_id or --position_file")
