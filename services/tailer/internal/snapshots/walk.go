package snapshots

import (
	"context"
	"slices"

	"heaviside/binlog"
	"heaviside/binlog/snapshot"
	"heaviside/binlog/snapshot/merge"
)

// walk is an attempt that reads ranges of the primary index. It starts with one range, and splits a range whenever readers are idle.
type walk struct {
	key []string
	// ranges has an element for each of the job's Ranges, in the same order.
	ranges []*keyRange

	// merger is nil while no chunk is on its way, so that a job that waits does not collect changes.
	merger *merge.Walk
	// reads are the chunks on their way. visible is the latest point up to which one of them includes every change.
	reads   []*chunkRead
	visible binlog.Point
}

// keyRange is how far a range has been read, which may be ahead of what has been sent.
type keyRange struct {
	next snapshot.Cursor
	// busy is set while a task works on the range, and exhausted once its last chunk has been read.
	busy, exhausted bool
	// splittable is set once the range is known to have more than one chunk. unsplittable is set once a split has failed.
	splittable, unsplittable bool
	// futureParts is the number of ranges that a split under way will make of this one, or 0.
	futureParts int
}

// chunkRead is a chunk that is being read, or that waits to be sent. It includes every change before since.
type chunkRead struct{ since binlog.Point }

// splitAtOnceRows is the estimated size from which a table is split before its first chunk is read.
const splitAtOnceRows = 100_000

func newWalk(job *Job, key []string) *walk {
	if len(job.Ranges) == 0 {
		job.Ranges = []snapshot.Cursor{{}}
	}
	w := &walk{key: key}
	for _, cursor := range job.Ranges {
		w.ranges = append(w.ranges, &keyRange{next: cursor, splittable: job.EstimatedRows >= splitAtOnceRows})
	}
	return w
}

func (w *walk) readersWanted() int {
	wanted := 0
	for _, part := range w.ranges {
		if !part.exhausted {
			wanted += max(part.futureParts, 1)
		}
	}
	return wanted
}

func (s *Scheduler) startWalkTask(a *attempt) bool {
	index := slices.IndexFunc(a.walk.ranges, func(part *keyRange) bool { return !part.busy && !part.exhausted })
	if index < 0 || !s.tasks.hasConnection() {
		return false
	}
	part := a.walk.ranges[index]
	part.busy = true
	// Maxwell sends a requested table in the order of its key.
	maySplit := part.splittable && !part.unsplittable && !a.job.Requested()
	if idle := s.idleReaders(); maySplit && idle > 0 {
		s.startSplit(a, part, idle+1)
	} else {
		s.startChunk(a, part)
	}
	return true
}

func (s *Scheduler) startChunk(a *attempt, part *keyRange) {
	w := a.walk
	if w.merger == nil {
		w.visible = s.cfg.Stream.Coordinates()
		w.merger = merge.NewWalk(w.key, w.visible)
	}
	read := &chunkRead{since: laterOf(w.visible, w.merger.Since())}
	w.reads = append(w.reads, read)
	reader := s.readerOf(a.job)
	from := part.next
	since := read.since
	reserved := s.pace.reserve()

	readChunk := func(ctx context.Context) (result, error) {
		chunk, err := reader.Walk(ctx, from, since, reserved)
		if err != nil {
			return result{}, err
		}
		arrived := func() {
			s.pace.settle(reserved, chunk.Scanned)
			part.busy = false
			part.next = chunk.Next
			part.exhausted = chunk.Last
			part.splittable = true
			read.since = chunk.At
			w.visible = laterOf(w.visible, chunk.At)
			w.forgetChanges()
		}
		apply := func(ctx context.Context) error {
			return s.takeChunk(ctx, a, part, chunk, func() {
				w.endRead(read)
				chunk.Release()
			})
		}
		return result{arrived: arrived, at: chunk.Newest, apply: apply, discard: chunk.Release}, nil
	}
	s.tasks.start(a, readChunk, s.onFailure(a, func() {
		part.busy = false
		w.endRead(read)
	}))
}

func (w *walk) endRead(read *chunkRead) {
	w.reads = slices.DeleteFunc(w.reads, func(other *chunkRead) bool { return other == read })
	if len(w.reads) == 0 {
		w.merger = nil
		return
	}
	w.forgetChanges()
}

// forgetChanges drops the changes that every chunk on its way includes.
func (w *walk) forgetChanges() {
	earliest := slices.MinFunc(w.reads, func(a, b *chunkRead) int { return a.since.Compare(b.since) })
	w.merger.Forget(earliest.since)
}

// takeChunk sends a chunk, or adds it to the reserve. It calls release once the chunk is no longer needed.
func (s *Scheduler) takeChunk(ctx context.Context, a *attempt, part *keyRange, chunk *snapshot.Chunk, release func()) error {
	job, w := a.job, a.walk
	if !s.canMerge(a, chunk) {
		release()
		return nil
	}
	passes, err := s.cfg.Output.PrepareRows(ctx, job, chunk.Table)
	if err != nil {
		release()
		return err
	}
	if job.IsInitial() {
		s.hold(a, chunk, passes, release)
		if w.movePast(job, part, chunk) {
			s.noteRead(a)
		}
		return nil
	}
	defer release()
	// A chunk's rows are committed together with the cursor that follows them.
	return s.cfg.Batch.Atomically(func() error {
		if err := s.sendChunk(ctx, a, chunk, tableEnd{}); err != nil {
			return err
		}
		if !w.movePast(job, part, chunk) {
			return nil
		}
		return s.finish(ctx, job, chunk.Table)
	})
}

// canMerge reports whether a walk's chunk can be brought up to date. If not, it replaces the attempt.
func (s *Scheduler) canMerge(a *attempt, chunk *snapshot.Chunk) bool {
	tableIsGone := len(chunk.Table.Columns) == 0
	if tableIsGone || !a.walk.merger.CanMerge(chunk.At, chunk.Newest) {
		s.cfg.Log.Debug("a chunk cannot be brought up to date, so it is read again", "table", a.job.String())
		s.retry(a.job)
		return false
	}
	return true
}

// movePast moves a range's cursor past a chunk, and reports whether that was the table's last.
func (w *walk) movePast(job *Job, part *keyRange, chunk *snapshot.Chunk) (isLast bool) {
	if chunk.Last {
		w.replace(job, part, nil, nil)
	} else {
		w.replace(job, part, []*keyRange{part}, []snapshot.Cursor{chunk.Next})
	}
	return len(w.ranges) == 0
}

// replace puts other ranges, with the cursors that are stored for them, in the place of one.
func (w *walk) replace(job *Job, old *keyRange, ranges []*keyRange, cursors []snapshot.Cursor) {
	i := slices.Index(w.ranges, old)
	w.ranges = slices.Replace(w.ranges, i, i+1, ranges...)
	job.Ranges = slices.Replace(job.Ranges, i, i+1, cursors...)
}

// startSplit divides what is left of a range. Results are applied in order, so all of the range's earlier chunks are sent first.
func (s *Scheduler) startSplit(a *attempt, part *keyRange, parts int) {
	part.futureParts = parts
	reader := s.readerOf(a.job)
	from := part.next
	split := func(ctx context.Context) (result, error) {
		cursors, err := reader.Split(ctx, from, parts)
		apply := func(context.Context) error {
			var ranges []*keyRange
			for _, cursor := range cursors {
				ranges = append(ranges, &keyRange{next: cursor, unsplittable: len(cursors) == 1})
			}
			a.walk.replace(a.job, part, ranges, cursors)
			return nil
		}
		return result{apply: apply}, err
	}
	s.tasks.start(a, split, s.onFailure(a, func() {
		part.busy = false
		part.futureParts = 0
		part.unsplittable = true
	}))
}

func laterOf(a, b binlog.Point) binlog.Point {
	if a.Compare(b) > 0 {
		return a
	}
	return b
}
