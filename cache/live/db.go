// Package live keeps MySQL tables in memory, as typed maps that any number of goroutines can read without locks.
//
// The rows come from a [Source]: direct.Source of package heaviside/cache/direct reads MySQL's binlog in this
// process, and cache.Mirrors of package heaviside/cache reads the Kafka topics of `heaviside mirror`.
//
//	db := live.New(direct.Source{DSN: dsn})
//	items := live.Table[int64, Item](db, "shop.item")
//	bySKU := live.Index(items, func(item Item) string { return item.SKU })
//	if err := db.Start(ctx); err != nil {
//		return err
//	}
//	defer db.Close()
//
//	item, ok := items.Get(7)
//	item, ok = bySKU.Get("B-12")
//
// Declare tables, indexes and callbacks on one goroutine, before [DB.Start]. After that, every method is safe for
// concurrent use. All readers share a row's slices, maps and pointers, so do not modify what those refer to.
//
// # Failures
//
// While the source is unreachable, readers keep the last state, and [Map.Status] gives its age.
// An error that retrying cannot fix, such as a row that does not fit its struct, stops all the maps for good.
// During the load, [DB.Start] returns that error. Afterwards every read panics with it, unless the program has set [DB.OnFailure].
package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"heaviside/cache/internal/feed"
)

// ErrClosed is the error of a [DB.Start] or [DB.Wait] that [DB.Close] has ended.
var ErrClosed = errors.New("live: the maps have been closed")

// Source is where the rows come from: a direct.Source or a cache.Mirrors.
type Source = feed.Source

// DB is a set of maps that one source keeps current.
type DB struct {
	source    Source
	tables    []*sourceTable
	mapCount  int
	onFailure func(error)
	// mistakes has what is wrong with the declarations. Start returns them.
	mistakes []error
	started  atomic.Bool

	// current is what readers see. It is nil while reads must panic.
	current atomic.Pointer[Snapshot]
	// publishing serialises Publish, and so the callbacks. It guards unloaded.
	publishing sync.Mutex
	// unloaded has the states of the maps until every table is loaded.
	unloaded []any
	// advanced wakes the callers of Wait.
	advanced signal

	// running ends when stop is called.
	running context.Context
	stop    context.CancelFunc
	loaded  chan struct{}
	done    chan struct{}
	err     atomic.Pointer[error]
}

// New returns a DB with no tables. Add them with [Table], and then call [DB.Start].
func New(source Source) *DB {
	db := &DB{source: source, loaded: make(chan struct{}), done: make(chan struct{})}
	db.running, db.stop = context.WithCancel(context.Background())
	return db
}

// OnFailure makes the program responsible for an error that stops the maps after they were loaded.
// handle is called once, on a goroutine of its own, and reads keep returning the last state instead of panicking.
func (db *DB) OnFailure(handle func(error)) {
	db.mustNotBeStarted("OnFailure")
	db.onFailure = handle
}

func (db *DB) mustNotBeStarted(call string) {
	if db.started.Load() {
		panic("live: " + call + " was called after Start; declare tables, indexes and callbacks first")
	}
}

// Start loads every table, and returns nil once they can all be read. They then follow the source until [DB.Close].
//
// ctx limits only the load. If it ends first, the error says what each table was waiting for.
// After an error the DB has stopped, and cannot be started again.
func (db *DB) Start(ctx context.Context) error {
	if db.started.Swap(true) {
		return errors.New("live: Start was called twice, or after Close")
	}
	if err := db.validate(); err != nil {
		db.finish(err)
		return err
	}
	db.unloaded = make([]any, db.mapCount)
	go func() { db.finish(db.run()) }()
	select {
	case <-db.loaded:
		return nil
	case <-db.done:
		return db.whyStopped()
	case <-ctx.Done():
		err := db.unloadedError(ctx)
		db.Close()
		return err
	}
}

func (db *DB) validate() error {
	switch {
	case db.source == nil:
		return errors.New("live: New needs a source, such as direct.Source or cache.Mirrors")
	case db.mapCount == 0:
		return errors.New("live: there are no tables; add them with live.Table before Start")
	default:
		return errors.Join(db.mistakes...)
	}
}

func (db *DB) run() error {
	err := db.source.Run(db.running, sink{db})
	if db.running.Err() != nil {
		return nil
	}
	if err == nil {
		return errors.New("live: the source stopped without giving a reason")
	}
	return err
}

// finish records that the source has stopped, with the error if it failed.
func (db *DB) finish(err error) {
	db.stop()
	db.err.Store(&err)
	failedAfterLoad := err != nil && db.current.Load() != nil
	if failedAfterLoad && db.onFailure == nil {
		s := sink{db}
		s.show(nil, s.Tables())
	}
	close(db.done)
	if failedAfterLoad && db.onFailure != nil {
		db.onFailure(err)
	}
}

// unloadedError returns the error for a ctx that has ended during the load.
func (db *DB) unloadedError(ctx context.Context) error {
	var reasons []string
	for _, table := range db.tables {
		if status := table.status(); !status.Loaded {
			reasons = append(reasons, table.name.String()+": "+status.Waiting)
		}
	}
	reason := cmp.Or(strings.Join(reasons, "; "), "a function given to OnChange had not returned")
	return fmt.Errorf("live: %w before the load was complete: %s", context.Cause(ctx), reason)
}

// Close stops following the source, and waits until its connections are closed. The maps keep their last state.
// Do not call it from a callback of [Map.OnChange].
func (db *DB) Close() {
	if !db.started.Swap(true) {
		db.finish(nil)
	}
	db.stop()
	<-db.done
}

// Done returns a channel that is closed when the maps stop following the source, after a failure or [DB.Close].
func (db *DB) Done() <-chan struct{} { return db.done }

// Err returns the failure that stopped the maps. It is nil while they run, and after a [DB.Close] that came first.
func (db *DB) Err() error {
	if err := db.err.Load(); err != nil {
		return *err
	}
	return nil
}

// whyStopped returns the failure, or else ErrClosed.
func (db *DB) whyStopped() error {
	if err := db.Err(); err != nil {
		return err
	}
	return ErrClosed
}

// Snapshot is the state of all the maps of a [DB] at one moment. It never changes. Read it with [Map.In] and [Lookup.In].
//
// With the direct source it is a state that the database really had. With mirrors, each
// table is in a state that it really had, but one table may be ahead of another.
type Snapshot struct {
	db *DB
	// states has a *state[K, V] for each map.
	states []any
}

// Snapshot returns the current state of all the maps. It takes no lock and allocates nothing.
func (db *DB) Snapshot() *Snapshot {
	current := db.current.Load()
	if current == nil {
		db.refuseRead()
	}
	return current
}

// refuseRead panics, because an empty or outdated answer would pass for a true one.
func (db *DB) refuseRead() {
	if err := db.Err(); err != nil {
		panic(fmt.Errorf("live: a map was read after it had stopped (see DB.OnFailure): %w", err))
	}
	panic(errors.New("live: a map was read before Start had loaded it"))
}
