package tailer

import (
	"context"
	"errors"
	"time"

	"heaviside/binlog"
	"heaviside/binlog/format/maxwell"
	"heaviside/binlog/row"
	"heaviside/binlog/snapshot"
	"heaviside/internal/retry"
)

// busyPause is how long the stream runs before a chunk that could not be read is tried again.
const busyPause = 2 * time.Second

type chunkRead struct {
	chunk *snapshot.Chunk
	err   error
}

// startRead reads a chunk in the background. The stream must stand still until the result is taken.
func (s *session) startRead(ctx context.Context, j *job, from snapshot.Cursor) <-chan chunkRead {
	reader, done := s.readerFor(j), make(chan chunkRead, 1)
	reader.SpillDir = s.cfg.SpillDir
	go func() {
		chunk, err := reader.Read(ctx, from)
		done <- chunkRead{chunk, err}
	}()
	return done
}

// readChunk reads the first job's next chunk, if that is due.
func (s *session) readChunk(ctx context.Context) error {
	if len(s.cp.Jobs) == 0 || s.snapshots.chunk != nil || time.Now().Before(s.snapshots.readAt) {
		return nil
	}
	j := s.cp.Jobs[0]
	return s.takeChunk(ctx, j, s.startRead(ctx, j, j.Cursor))
}

func (s *session) takeChunk(ctx context.Context, j *job, reading <-chan chunkRead) error {
	var read chunkRead
	select {
	case read = <-reading:
	case <-time.After(maxBatchAge): // no Kafka transaction stays open across a slow query
		if err := s.commitMessages(ctx); err != nil {
			return err
		}
		read = <-reading
	}
	s.snapshots.chunk = read.chunk
	switch {
	case errors.Is(read.err, snapshot.ErrBusy), binlog.RefusedConnection(read.err):
		s.cfg.Log.Warn("the snapshot waits, while the stream goes on", "table", j.String(), "cause", read.err.Error())
		s.snapshots.readAt = time.Now().Add(busyPause)
		return nil
	case errors.Is(read.err, snapshot.ErrRestart):
		s.cfg.Log.Info("the snapshot cannot go on from its cursor, so it starts again", "table", j.String())
		if err := s.commitMessages(ctx); err != nil {
			return err
		}
		j.restart()
		return s.beginJobs(ctx)
	default:
		return s.refuse(ctx, j, read.err)
	}
}

// sendChunk sends the chunk whose place the stream has reached, and reads the next meanwhile.
func (s *session) sendChunk(ctx context.Context) error {
	j, chunk := s.cp.Jobs[0], s.snapshots.chunk
	var next <-chan chunkRead
	if !chunk.Last {
		next = s.startRead(ctx, j, chunk.Next)
	}
	if err := s.sendChunkRows(ctx, j, chunk); err != nil {
		s.torn = true // a chunk is committed whole, with its cursor
		return err
	}
	j.Cursor, s.snapshots.chunk = chunk.Next, nil
	if chunk.Last {
		return s.finishJob(ctx, j, chunk.Table, j.Where == "")
	}
	return s.takeChunk(ctx, j, next)
}

func (s *session) sendChunkRows(ctx context.Context, j *job, chunk *snapshot.Chunk) error {
	p, err := s.newPlan(chunk.Table)
	if err != nil {
		return err
	}
	filter := p.filter
	if j.RequestID != 0 {
		filter = s.cfg.Filter.Requested(chunk.Table)
	}
	ev := maxwell.Event{Type: maxwell.BootstrapInsert, Time: time.Now().Unix(), SchemaID: s.catalog.SchemaID(), Comment: j.Comment}
	mark := s.snapshotMark(j, false)
	return chunk.Each(func(image *row.Image) error {
		passes, err := filter.MatchSnapshot(image)
		if err != nil {
			return retry.Stopf("snapshot %s: %w", j.TableName, err)
		}
		if !passes {
			return nil
		}
		ev.Data = image
		j.Rows++
		return s.sendRow(ctx, p, &ev, mark)
	})
}
