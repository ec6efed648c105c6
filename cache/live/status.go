package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"heaviside/binlog"
	"heaviside/internal/writetoken"
)

// UnknownAge is the [Status.Age] of a map whose age is not known. It exceeds any limit that a program compares it with.
const UnknownAge time.Duration = math.MaxInt64

// Status says how current a map is.
type Status struct {
	// Loaded is set once the table has been loaded.
	Loaded bool
	// Waiting says why the table is not loaded yet, or why it is not advancing, such as an unreachable server.
	// It is empty while all is well.
	Waiting string
	// Age is how stale the map may be: it has every change that was committed longer ago.
	Age time.Duration
	// Position is the binlog point before which the map has every change. It is zero if that is unknown.
	Position binlog.Point
	// Complete is set if the map is known to have every row. For a loaded map, Incomplete otherwise says why rows may be missing.
	Complete   bool
	Incomplete string
	// Err is the failure that has stopped the map, as from [DB.Err].
	Err error
}

func (t *sourceTable) status() Status {
	t.mu.Lock()
	defer t.mu.Unlock()
	status := Status{
		Loaded: t.loaded, Waiting: t.waiting, Age: UnknownAge, Position: t.progress.Point,
		Complete: t.loaded && t.progress.Incomplete == "", Incomplete: t.progress.Incomplete, Err: t.db.Err(),
	}
	if !t.loaded {
		status.Waiting = cmp.Or(t.waiting, "its rows have not all been read yet")
	}
	if !t.progress.Time.IsZero() {
		status.Age = max(time.Since(t.progress.Time), 0)
	}
	return status
}

// Token returns a token that covers every transaction that has committed on db's server, such as a write that the
// program has just made. Pass it to [DB.Wait], in this process or another. db is a *sql.DB or a *sql.Conn.
// On a server without GTIDs its account needs REPLICATION CLIENT.
func Token(ctx context.Context, db binlog.Querier) (string, error) {
	point, err := binlog.Latest(ctx, db)
	if err != nil {
		return "", fmt.Errorf("live: read the binlog position for a token: %w", err)
	}
	return writetoken.Encode(point), nil
}

// Wait returns nil once every map has the write that a token names. The token is from [Token], or from a reply of
// Heaviside's REST service. Give ctx a deadline, since a token from an unrelated server is never reached.
func (db *DB) Wait(ctx context.Context, token string) error {
	written, err := writetoken.Parse(token)
	if err != nil {
		return fmt.Errorf("live: %w", err)
	}
	if !db.started.Load() {
		return errors.New("live: Wait was called before Start")
	}
	select {
	case <-db.loaded:
	case <-db.done:
		return db.whyStopped()
	case <-ctx.Done():
		return db.unloadedError(ctx)
	}
	for _, table := range db.tables {
		if err := table.waitFor(ctx, written); err != nil {
			return err
		}
	}
	return nil
}

func (t *sourceTable) waitFor(ctx context.Context, written binlog.Point) error {
	for {
		advanced := t.db.advanced.next()
		status := t.status()
		if covered, _ := status.Position.Covers(written); covered { // Parse has validated the GTIDs.
			return nil
		}
		select {
		case <-advanced:
		case <-t.db.done:
			return t.db.whyStopped()
		case <-ctx.Done():
			return fmt.Errorf("live: %w before table %s had the write at %s: %s", context.Cause(ctx), t.name, written, describeLag(t.status()))
		}
	}
}

func describeLag(status Status) string {
	switch {
	case status.Waiting != "":
		return status.Waiting
	case status.Position == binlog.Point{}:
		return "its source has reported no binlog position"
	default:
		return "it is at " + status.Position.String()
	}
}

// signal wakes any number of goroutines. Raising it costs almost nothing while none is waiting.
type signal struct{ waiters atomic.Pointer[chan struct{}] }

// next returns a channel that the next call of raise closes.
func (s *signal) next() <-chan struct{} {
	for {
		if existing := s.waiters.Load(); existing != nil {
			return *existing
		}
		s.waiters.CompareAndSwap(nil, new(make(chan struct{})))
	}
}

func (s *signal) raise() {
	if waiters := s.waiters.Swap(nil); waiters != nil {
		close(*waiters)
	}
}
