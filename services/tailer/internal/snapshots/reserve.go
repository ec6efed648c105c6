package snapshots

import (
	"context"
	"errors"
	"math"
	"slices"

	"heaviside/binlog/format"
	"heaviside/binlog/row"
	"heaviside/binlog/snapshot"
	"heaviside/binlog/snapshot/merge"
)

// Consumers wait for the initial snapshot's last row, and no row is known to be last until all that follows has been read.
// So the latest chunks are held in reserve. Such a chunk is like any other that is on its way: its merger
// keeps it up to date, and it counts as unread in the stored progress, and when its attempt ends.

// reserveRows is how many rows are held back. One would do, if the stream could not delete it.
const reserveRows = 16

// heldChunk is a chunk in reserve.
type heldChunk struct {
	*snapshot.Chunk
	passes RowTest
	// rangesBefore is what the job's Ranges were before they moved past the chunk.
	rangesBefore []snapshot.Cursor
	// release frees the chunk, and what its merger keeps for it.
	release func()
}

// hold adds a chunk to the reserve. Call it before the job's Ranges move past the chunk.
func (s *Scheduler) hold(a *attempt, chunk *snapshot.Chunk, passes RowTest, release func()) {
	a.held = append(a.held, &heldChunk{Chunk: chunk, passes: passes, rangesBefore: slices.Clone(a.job.Ranges), release: release})
}

// noteRead says that an attempt's last chunk is in reserve, so that the next table can be read.
func (s *Scheduler) noteRead(a *attempt) {
	a.isRead = true
	if a.scan != nil {
		s.closeView(a.scan)
	}
	s.admitInitial()
}

// unsentRanges returns the job's Ranges as they would be if the chunks in reserve had not been read.
func (j *Job) unsentRanges() []snapshot.Cursor {
	if j.attempt != nil && len(j.attempt.held) > 0 {
		return j.attempt.held[0].rangesBefore
	}
	return j.Ranges
}

// dropHeld gives up an attempt's reserve, which the next attempt reads again.
func (a *attempt) dropHeld() {
	a.job.Ranges = a.job.unsentRanges()
	for _, chunk := range a.held {
		chunk.release()
	}
	a.held = nil
}

// sendReserve sends those chunks in reserve whose rows' places are now known. Call it whenever a job may have gone on or ended.
func (s *Scheduler) sendReserve(ctx context.Context) error {
	for _, job := range s.runningInitial() {
		if err := s.dropEmptyChunks(ctx, job.attempt); err != nil {
			return err
		}
	}
	jobs := s.runningInitial()
	for i, job := range jobs {
		var err error
		if job.attempt.isRead {
			err = s.sendTableEnd(ctx, job.attempt, jobs[i+1:])
		} else {
			err = s.sendSurplus(ctx, job.attempt)
		}
		if err != nil {
			return err
		}
	}
	if s.state.AwaitsLast && len(s.runningInitial()) == 0 && !s.hasQueuedInitial() {
		s.state.AwaitsLast = false
		s.cfg.Log.Warn("the initial snapshot has ended with no row marked as its last, " +
			"since the rows that were left have been deleted, changed or cancelled. A consumer that waits for that row must be told")
	}
	return nil
}

func (s *Scheduler) runningInitial() []*Job {
	jobs := slices.DeleteFunc(slices.Clone(s.running), func(job *Job) bool { return !job.IsInitial() })
	slices.SortFunc(jobs, byTurn)
	return jobs
}

// dropEmptyChunks leaves only chunks that have a row to send. It ends the job if it has been read, and has no such chunk.
func (s *Scheduler) dropEmptyChunks(ctx context.Context, a *attempt) error {
	for _, chunk := range slices.Clone(a.held) {
		if a.stopped || (a.walk != nil && !s.canMerge(a, chunk.Chunk)) {
			return nil
		}
		rows, err := a.countRows([]*heldChunk{chunk}, 1)
		if err == nil && rows == 0 {
			err = s.sendHeld(ctx, a, []*heldChunk{chunk}, tableEnd{})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// sendSurplus sends the oldest chunks of a table that is being read, for as long as the others are enough for the reserve.
func (s *Scheduler) sendSurplus(ctx context.Context, a *attempt) error {
	for len(a.held) > 1 {
		rows, err := a.countRows(a.held[1:], reserveRows)
		if err != nil || rows < reserveRows {
			return err
		}
		if err := s.sendHeld(ctx, a, a.held[:1], tableEnd{}); err != nil {
			return err
		}
	}
	return nil
}

// sendTableEnd sends the rest of a table that has been read, if the later jobs have enough for the reserve, or nothing is left to read.
func (s *Scheduler) sendTableEnd(ctx context.Context, a *attempt, later []*Job) error {
	following := 0
	for _, job := range later {
		rows, err := job.attempt.countRows(job.attempt.held, reserveRows)
		if err != nil {
			return err
		}
		following += rows
	}
	if following < reserveRows && (s.hasQueuedInitial() || slices.ContainsFunc(s.running, isReadingInitial)) {
		return nil
	}
	rows, err := a.countRows(a.held, math.MaxInt)
	if err != nil || s.restartIfMiscounted(a) {
		return err
	}
	end := tableEnd{rows: rows, place: format.LastOfTable}
	if following == 0 {
		end.place = format.Last
	}
	return s.sendHeld(ctx, a, a.held, end)
}

// sendHeld sends chunks from an attempt's reserve, and ends the job if they were its last.
func (s *Scheduler) sendHeld(ctx context.Context, a *attempt, chunks []*heldChunk, end tableEnd) error {
	chunks = slices.Clone(chunks)
	return s.cfg.Batch.Atomically(func() error {
		for _, chunk := range chunks {
			rowsBefore := a.job.Rows
			if err := s.sendChunk(ctx, a, chunk.Chunk, end); err != nil {
				return err
			}
			end.rows -= int(a.job.Rows - rowsBefore)
			a.held = slices.DeleteFunc(a.held, func(other *heldChunk) bool { return other == chunk })
			chunk.release()
		}
		if s.restartIfMiscounted(a) || !a.isRead || len(a.held) > 0 {
			return nil
		}
		return s.finish(ctx, a.job, chunks[0].Table)
	})
}

var errEnoughRows = errors.New("enough rows have been counted")

// countRows returns how many rows the chunks would send now, but at most limit.
func (a *attempt) countRows(chunks []*heldChunk, limit int) (count int, err error) {
	preview := a.current
	if a.scan != nil {
		pages := a.scan.merger.Preview()
		preview = func(page *snapshot.Chunk) merge.Rows { return pages(page.Table, page.Each) }
	}
	for _, chunk := range chunks {
		err := preview(chunk.Chunk)(func(image *row.Image) error {
			passes, err := chunk.passes(image)
			if passes {
				count++
			}
			if count == limit {
				return errEnoughRows
			}
			return err
		})
		if errors.Is(err, errEnoughRows) {
			break
		}
		if err != nil {
			return 0, err
		}
	}
	return count, nil
}
