package direct

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"heaviside/binlog"
	"heaviside/binlog/row"
	"heaviside/binlog/snapshot"
)

const (
	// maxParallelLoads is how many tables are read at once, each on a connection of its own.
	maxParallelLoads = 4
	// busyPause is the time between two attempts to read a table, as when it is locked.
	busyPause = 200 * time.Millisecond
)

// loadStaleTables reads the tables that need it. The stream rests meanwhile, so the server's binlog is the only buffer.
func (s *session) loadStaleTables(ctx context.Context) error {
	if !s.anyIsStale() || time.Now().Before(s.nextLoadAt) {
		return nil
	}
	// The engine must know the effect of every cascade from a table's load on.
	var due []*table
	for _, t := range s.tables {
		if t.stale && s.cascades.Ready(s.server.Name(t.Name())) {
			due = append(due, t)
		}
	}
	if len(due) == 0 {
		if cause := s.cascades.LoadFailure(); cause != nil {
			s.noteWaiting("the keys that cascades pass through are not loaded yet: " + cause.Error())
		}
		return nil
	}
	// A long load does not depend on the stream's connection, which the server closes if it is not read for ten minutes.
	err := s.server.Guard(ctx, func(ctx context.Context) error { return s.loadTables(ctx, due) })
	if canWait(err) {
		s.noteWaiting(err.Error())
		s.nextLoadAt = time.Now().Add(busyPause)
		return nil
	}
	return err
}

// canWait reports whether a load has failed only because its table is locked, or because the server has no connection to spare.
func canWait(err error) bool {
	return errors.Is(err, snapshot.ErrBusy) || binlog.AtConnectionLimit(err)
}

// loadTables loads as many of the tables as it can. The others stay stale. A load that can wait does not stop the rest.
func (s *session) loadTables(ctx context.Context, tables []*table) error {
	errs := make([]error, len(tables))
	opened := make([]moment, len(tables))
	loads, ctx := errgroup.WithContext(ctx)
	loads.SetLimit(s.parallelLoads)
	for i, t := range tables {
		loads.Go(func() error {
			opened[i], errs[i] = s.loadTable(ctx, t)
			if canWait(errs[i]) {
				return nil
			}
			return explainReadError(t, errs[i])
		})
	}
	failure := loads.Wait()

	for i, t := range tables {
		s.holdUntilMoment(opened[i])
		t.stale = errs[i] != nil
		if binlog.AtConnectionLimit(errs[i]) && s.parallelLoads > 1 {
			s.log.Warn("loading one table at a time", "cause", errs[i].Error())
			s.parallelLoads = 1
		}
		if !t.stale && t.missing {
			s.log.Warn("a table does not exist, so its map is empty until it is created again", "table", t.Name().String())
		}
	}
	if failure != nil {
		return failure
	}
	return errors.Join(errs...)
}

// loadTable reads a table, and returns the moment that the stream must reach before the map is shown.
//
// DDL may have replaced the table while the read was being opened, but not later. A moment from after the
// read would do too, but then a table would never be shown if it needs a new load more often than one takes.
func (s *session) loadTable(ctx context.Context, t *table) (opened moment, err error) {
	scan, err := s.readerOf(t).Scan(ctx)
	if err != nil {
		return moment{}, err
	}
	defer scan.Close()
	opened, err = s.now(ctx)
	if err != nil {
		return moment{}, err
	}
	return opened, t.load(scan)
}

// load replaces the map with the rows of a scan.
func (t *table) load(scan *snapshot.Scan) error {
	t.missing = scan.Table.Columns == nil
	if !t.missing {
		if err := t.check(scan.Table); err != nil {
			return err
		}
	}
	t.Reset()
	t.unpublished = true
	t.window = loadWindow{at: scan.At, newest: scan.Newest}
	t.defaults = defaults{}
	return eachRow(scan, func(image *row.Image) error { return t.ApplyImage(scan.Table, nil, image) })
}

// eachRow calls use with every row of a scan. Another goroutine reads the next page meanwhile.
func eachRow(scan *snapshot.Scan, use func(*row.Image) error) error {
	pages := make(chan *snapshot.Chunk, 1)
	var readErr error
	go func() {
		defer close(pages)
		readErr = sendPages(scan, pages)
	}()
	var useErr error
	for page := range pages {
		if useErr == nil {
			useErr = page.Each(use)
		}
		if useErr != nil {
			scan.Close()
		}
		page.Release()
	}
	if useErr != nil {
		return useErr
	}
	return readErr
}

func sendPages(scan *snapshot.Scan, pages chan<- *snapshot.Chunk) error {
	for last := false; !last; {
		page, err := scan.Next(0)
		if err != nil {
			return err
		}
		last = page.Last
		pages <- page
	}
	return nil
}
