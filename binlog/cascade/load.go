package cascade

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"heaviside/binlog"
	"heaviside/binlog/row"
	"heaviside/binlog/snapshot"
	"heaviside/internal/retry"
)

// After a failed load, the next waits for twice as long as the last did, within these limits.
const (
	firstRetryDelay = 5 * time.Millisecond
	maxRetryDelay   = 30 * time.Second
	// maxUnclearDelay applies to a view whose place was unclear, which costs only a few queries.
	maxUnclearDelay = 100 * time.Millisecond
)

// errUnclearView is about a view that may or may not include a cascade.
var errUnclearView = errors.New("a cascade was committed while the view was being opened")

// load is one attempt to load the missing indexes, while the stream flows. It has these steps:
//
//  1. A goroutine opens one consistent view. From just before that, the stream writes the changes to a journal.
//  2. Once the stream has passed the view, the journal shows whether the view's place is clear enough.
//  3. A goroutine reads the tables' keys from the view.
//  4. Once the stream has passed any DDL from during that read, the journal is replayed on the new indexes.
type load struct {
	// tables are the ones that lack an index, and their indexed ancestors, which the replay needs as of the same view.
	tables []*table
	// depends has those tables and all of their ancestors.
	depends map[*table]bool
	journal journal

	ctx    context.Context
	cancel context.CancelFunc
	// done receives the result of the running goroutine. It is nil while none runs, and only then may the fields below be used.
	done    chan error
	view    *snapshot.View
	indexes map[*table]*index
	// waitsFor is the point that the stream must reach before the next step.
	waitsFor binlog.Point
}

// Poll advances the loading of the key indexes, and never waits. Call it after each call of the stream's Next.
// The engine wakes the stream when it has something to do.
func (e *Engine) Poll() error {
	if e.load == nil {
		if e.needsLoad && e.stream.Reached(e.backlog.end) {
			e.startLoad(0)
		}
		return nil
	}
	err := e.advanceLoad(e.load)
	if err == nil || retry.Permanent(err) {
		return err
	}
	e.stopLoad()
	e.failedLoads++
	e.loadFailure = err
	delay := min(firstRetryDelay<<min(e.failedLoads, 20), maxRetryDelay)
	if errors.Is(err, errUnclearView) {
		delay = min(delay, maxUnclearDelay)
	}
	if delay > maxUnclearDelay {
		e.cfg.Log.Warn("loading the keys for cascades again", "cause", err.Error())
	}
	e.startLoad(delay)
	return nil
}

// LoadFailure returns the transient error of the last attempt to load the key indexes, or nil if that succeeded.
func (e *Engine) LoadFailure() error { return e.loadFailure }

func (e *Engine) startLoad(delay time.Duration) {
	e.needsLoad = false
	l := &load{depends: map[*table]bool{}}
	for _, t := range e.graph.sorted() {
		if e.lacksIndex(t) {
			for _, source := range t.lineage {
				l.depends[source] = true
			}
		}
	}
	l.tables = slices.DeleteFunc(e.graph.sorted(), func(t *table) bool { return !t.indexed || !l.depends[t] })
	if len(l.tables) == 0 {
		return
	}
	l.ctx, l.cancel = context.WithCancel(e.stream.Context())
	e.load = l
	e.runStep(l, func() (err error) {
		retry.Sleep(l.ctx, delay)
		l.journal.open.Store(true)
		l.view, err = e.cfg.Snapshots.OpenView(l.ctx)
		if err == nil {
			l.waitsFor = l.view.Newest
		}
		return err
	})
}

func (e *Engine) runStep(l *load, step func() error) {
	done := make(chan error, 1)
	l.done = done
	go func() {
		done <- step()
		e.stream.Wake()
	}()
}

func (e *Engine) stopLoad() {
	l := e.load
	if l == nil {
		return
	}
	l.cancel()
	if l.done != nil {
		<-l.done
	}
	if l.view != nil {
		l.view.Close()
	}
	e.load = nil
	e.needsLoad = true
}

func (e *Engine) advanceLoad(l *load) error {
	if l.journal.bytes > maxJournalBytes {
		return errJournalFull
	}
	if l.done != nil {
		if len(l.done) == 0 {
			return nil
		}
		err := <-l.done
		l.done = nil
		if err != nil {
			return err
		}
		l.journal.startAt(l.view.At)
	}
	switch {
	case !e.stream.Reached(l.waitsFor):
		return nil
	case l.indexes != nil:
		return e.finishLoad(l)
	case !l.journal.canReplay(l.view.Newest):
		return errUnclearView
	default:
		e.runStep(l, func() error { return l.read(e.cfg) })
		return nil
	}
}

// read fills l.indexes from the view.
func (l *load) read(cfg Config) (err error) {
	defer l.view.Close()
	l.indexes = map[*table]*index{}
	for _, t := range l.tables {
		l.indexes[t], err = readIndex(l.ctx, cfg.Snapshots, l.view, t)
		if errors.Is(err, errIndexFull) || binlog.Denied(err) {
			return &binlog.Error{Kind: binlog.Setup, Cause: fmt.Errorf("the keys of %s, which cascades pass through, cannot be loaded: %w", t.name, err)}
		}
		if err != nil {
			return err
		}
	}
	l.waitsFor, err = cfg.Server.Place(l.ctx, cfg.Server.DB)
	return err
}

func readIndex(ctx context.Context, source *snapshot.Source, view *snapshot.View, t *table) (*index, error) {
	var names []string
	for _, c := range t.kept {
		names = append(names, c.Name)
	}
	scan, err := view.Scan(ctx, source.NewNarrowReader(t.name, names))
	if err != nil {
		return nil, err
	}
	defer scan.Close()
	x, bound := newIndex(t), newBinding(t, scan.Table)
	var d decoder
	var records []record
	for last := false; !last; {
		page, err := scan.Next(0)
		if err != nil {
			return nil, err
		}
		last = page.Last
		d.scratch.reset()
		records = records[:0]
		err = page.Each(func(image *row.Image) error {
			r, err := d.record(bound, image, false)
			records = append(records, r)
			return err
		})
		page.Release()
		if err != nil {
			return nil, err
		}
		if err := x.addAll(ctx, records); err != nil {
			return nil, err
		}
	}
	return x, nil
}

// finishLoad brings the new indexes up to the stream's position, and puts them to use.
func (e *Engine) finishLoad(l *load) error {
	if err := l.journal.replay(l.ctx, l.indexes); err != nil {
		return err
	}
	for _, t := range l.tables {
		e.live.indexes[t] = l.indexes[t]
		e.cfg.Log.Info("loaded the keys of a table that cascades pass through", "table", t.name.String(), "rows", l.indexes[t].len())
	}
	e.failedLoads = 0
	e.loadFailure = nil
	e.stopLoad()
	e.stream.Wake() // another index may have been dropped meanwhile
	return nil
}

// record writes a change to the journal, if a load needs it.
func (e *Engine) record(c change) {
	l := e.load
	if l == nil || !l.depends[c.table] || !l.journal.open.Load() {
		return
	}
	l.journal.add(e.stream.Coordinates(), c, l.depends)
}
