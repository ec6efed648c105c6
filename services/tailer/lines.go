package tailer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"heaviside/internal/progress"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"heaviside/binlog/format/maxwell"
	"heaviside/internal/retry"
)

const (
	// saveEvery bounds how much is repeated after a crash, and how often the disk is synced.
	saveEvery = time.Second
	// flushAt is how many bytes of whole lines are gathered for one write.
	flushAt = 64 << 10
)

// lineOutput writes one message a line, at least once, and keeps its state in a file.
type lineOutput struct {
	cfg     *Config
	to      io.Writer
	file    *os.File // nil for standard output
	pending []byte

	path    string
	lock    *flock.Flock
	state   records
	unsaved bool
	savedAt time.Time
}

func newLineOutput(cfg *Config) (*lineOutput, error) {
	o := &lineOutput{cfg: cfg, to: cfg.Stdout, path: cfg.PositionFile}
	if err := o.load(); err != nil {
		return nil, errors.Join(fmt.Errorf("position file %s: %w", o.path, err), o.close())
	}
	if cfg.Producer == ProducerFile {
		if err := o.openFile(); err != nil {
			return nil, errors.Join(fmt.Errorf("output_file: %w", err), o.close())
		}
	}
	cfg.Log.Info("the position is kept in a file", "path", o.path)
	return o, nil
}

func (o *lineOutput) load() (err error) {
	if !o.cfg.Replay {
		if err := os.MkdirAll(filepath.Dir(o.path), 0o700); err != nil {
			return err
		}
		o.lock = positionFileLock(o.path)
		if locked, err := o.lock.TryLock(); !locked {
			return cmp.Or(err, errPositionFileInUse)
		}
	}
	o.state, err = readPositionFile(o.path)
	return err
}

func (o *lineOutput) openFile() (err error) {
	if o.file, err = os.OpenFile(o.cfg.OutputFile, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o640); err != nil { //nolint:gosec // a log shipper in the group may read it
		return err
	}
	o.to = o.file
	// A crash can leave half a line, which the next message must not be glued to.
	last := []byte{'\n'}
	if size, _ := o.file.Seek(0, io.SeekEnd); size > 0 {
		_, err = o.file.ReadAt(last, size-1)
	}
	if last[0] != '\n' {
		o.pending = append(o.pending, '\n')
	}
	return err
}

func (o *lineOutput) peek(context.Context) (records, error) { return o.state, nil }
func (o *lineOutput) open(context.Context) (records, error) { return o.state, nil }
func (o *lineOutput) release()                              {}
func (o *lineOutput) resign()                               {}

func (o *lineOutput) lead(ctx context.Context, _ func()) (context.Context, error) { return ctx, nil }

func (o *lineOutput) send(_ context.Context, m *maxwell.Message, _ []byte) error {
	if o.pending = append(append(o.pending, m.Value...), '\n'); len(o.pending) >= flushAt {
		return o.flush()
	}
	return nil
}

func (o *lineOutput) flush() error {
	if len(o.pending) == 0 {
		return nil
	}
	if _, err := o.to.Write(o.pending); err != nil {
		return retry.Stopf("write messages: %w", err)
	}
	o.pending = o.pending[:0]
	return nil
}

func (o *lineOutput) commit(_ context.Context, changes records) error {
	if err := o.flush(); err != nil {
		return err
	}
	o.state.apply(changes)
	o.unsaved = !o.cfg.Replay
	return o.saveIfDue()
}

// report has no listeners to tell, but comes often enough to save the last commit of a burst.
func (o *lineOutput) report(context.Context, progress.TailerReport, bool) error { return o.saveIfDue() }

func (o *lineOutput) saveIfDue() error {
	if time.Since(o.savedAt) < saveEvery {
		return nil
	}
	return o.save()
}

func (o *lineOutput) save() error {
	if !o.unsaved {
		return nil
	}
	if o.file != nil {
		// A pipe or a device cannot be synced, and has nothing to sync.
		if err := o.file.Sync(); err != nil && !errors.Is(err, syscall.EINVAL) {
			return retry.Stopf("write messages: %w", err)
		}
	}
	stored := make(map[string]json.RawMessage, len(o.state))
	for key, value := range o.state {
		stored[key] = value
	}
	text, err := json.Marshal(stored)
	if err == nil {
		err = renameio.WriteFile(o.path, text, 0o600)
	}
	if err != nil {
		return retry.Stopf("store the position: %w", err)
	}
	o.unsaved, o.savedAt = false, time.Now()
	return nil
}

func (o *lineOutput) close() error {
	err := o.save()
	if o.file != nil {
		err = errors.Join(err, o.file.Close())
	}
	if o.lock != nil {
		err = errors.Join(err, o.lock.Unlock())
	}
	return err
}
