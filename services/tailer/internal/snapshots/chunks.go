package snapshots

import (
	"context"
	"errors"
	"time"

	"heaviside/binlog"
	"heaviside/binlog/snapshot"
	"heaviside/services/tailer/internal/batch"
)

// busyPause is how long the stream runs on its own after MySQL was too busy for a snapshot's query.
const busyPause = 2 * time.Second

// WaitingChunk returns the chunk that has been read and waits for the stream to reach its point, or nil.
func (s *Scheduler) WaitingChunk() *snapshot.Chunk { return s.waiting }

// ReadChunk reads the first job's next chunk, unless one is waiting already or the job must pause.
func (s *Scheduler) ReadChunk(ctx context.Context) error {
	if !s.Active() || s.waiting != nil || time.Now().Before(s.nextReadAt) {
		return nil
	}
	job := s.state.Jobs[0]
	return s.awaitRead(ctx, job, s.startRead(ctx, job, job.Cursor))
}

// SendChunk sends the waiting chunk, whose point the stream has reached. It reads the next chunk meanwhile.
func (s *Scheduler) SendChunk(ctx context.Context) error {
	job := s.state.Jobs[0]
	chunk := s.waiting
	var nextRead <-chan readResult
	if !chunk.Last {
		nextRead = s.startRead(ctx, job, chunk.Next)
	}
	// A chunk's rows are committed together with the cursor that follows them.
	err := s.cfg.Batch.Atomically(func() error {
		rows, err := s.cfg.Output.SendRows(ctx, job, chunk)
		if err != nil {
			return err
		}
		job.Rows += rows
		job.Cursor = chunk.Next
		s.waiting = nil
		if chunk.Last {
			return s.finish(ctx, job, chunk.Table)
		}
		return nil
	})
	if err != nil || nextRead == nil {
		return err
	}
	return s.awaitRead(ctx, job, nextRead)
}

type readResult struct {
	chunk *snapshot.Chunk
	err   error
}

// startRead reads a chunk in the background. The stream must stand still until awaitRead has taken the result.
func (s *Scheduler) startRead(ctx context.Context, job *Job, from snapshot.Cursor) <-chan readResult {
	reader := s.readerOf(job)
	result := make(chan readResult, 1)
	go func() {
		chunk, err := reader.Read(ctx, from)
		result <- readResult{chunk, err}
	}()
	return result
}

// awaitRead makes the chunk that is being read the waiting one, or deals with the read's error.
func (s *Scheduler) awaitRead(ctx context.Context, job *Job, reading <-chan readResult) error {
	var result readResult
	select {
	case result = <-reading:
	case <-time.After(batch.MaxAge):
		// The query is slow, and no Kafka transaction may stay open while it runs.
		if err := s.cfg.Batch.CommitBeforeWait(ctx); err != nil {
			return err
		}
		result = <-reading
	}
	if result.err != nil {
		return s.handleReadError(ctx, job, result.err)
	}
	s.waiting = result.chunk
	return nil
}

func (s *Scheduler) handleReadError(ctx context.Context, job *Job, err error) error {
	switch {
	case errors.Is(err, snapshot.ErrBusy), binlog.RefusedConnection(err):
		s.cfg.Log.Warn("the snapshot waits, while the stream goes on", "table", job.String(), "cause", err.Error())
		s.nextReadAt = time.Now().Add(busyPause)
		return nil

	case errors.Is(err, snapshot.ErrRestart):
		s.cfg.Log.Info("the snapshot cannot go on from its cursor, so it starts again", "table", job.String())
		if err := s.cfg.Batch.CommitBeforeWait(ctx); err != nil {
			return err
		}
		job.restart()
		return s.StartQueued(ctx)

	case job.Requested() && isRefusal(err):
		// Anyone who can write to the bootstrap table can make a bad request. That must not stop the stream.
		s.cfg.Log.Error("a bootstrap request was refused", "id", job.RequestID, "cause", s.cfg.WithAdvice(err).Error())
		return s.abandon(ctx, job)

	default:
		return stopIfRefusal(err)
	}
}
