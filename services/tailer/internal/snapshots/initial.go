package snapshots

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"heaviside/binlog"
	"heaviside/binlog/format"
)

// A format that has no markers says instead where each row stands in the initial snapshot, which has many tables.
// Their jobs are read one after the other, each by all the readers. reserve.go finds out which rows are last.

// InitialTables says what an initial snapshot has, beside the tables of the [Selection].
type InitialTables interface {
	// Takes reports whether it has a table, and the condition for that table's rows if there is one.
	Takes(binlog.TableName) (where string, takes bool)
	// Sort puts tables into the order in which they are sent.
	Sort([]binlog.TableName)
}

// QueueInitial begins an initial snapshot, in place of one that is under way. Call [Scheduler.Announce] before the next row is sent.
//
// It sends the rows that exist at since. The zero value stands for the stream's position.
func (s *Scheduler) QueueInitial(ctx context.Context, since binlog.Point) error {
	tables, err := s.cfg.Server.Tables(ctx)
	if err != nil {
		return fmt.Errorf("list the tables for the initial snapshot: %w", err)
	}
	tables = slices.DeleteFunc(tables, func(table binlog.TableName) bool {
		return !s.isInInitial(table) || s.cfg.Rules.WhyForbidden(table) != ""
	})
	s.cfg.Initial.Sort(tables)
	s.state.AwaitsLast = false
	s.initialSince = since
	for i, table := range tables {
		job := newJob(table)
		job.Turn = i + 1
		job.Where, _ = s.cfg.Initial.Takes(table)
		s.queue(job)
	}
	if len(tables) > 0 {
		s.cfg.Log.Info("the initial snapshot begins", "tables", len(tables))
	}
	return nil
}

func (s *Scheduler) isInInitial(table binlog.TableName) bool {
	_, takes := s.cfg.Initial.Takes(table)
	return takes || s.Follows(table)
}

// resumeInitial gives a stored job of the initial snapshot the condition that is now configured, since the old one may have been refused.
func (s *Scheduler) resumeInitial(job *Job) {
	if s.cfg.Initial == nil {
		job.Turn = 0 // the format has been changed to one with markers
		return
	}
	if !job.Commanded {
		job.Where, _ = s.cfg.Initial.Takes(job.TableName)
		job.SealedWhere = nil
	}
}

// IsInitial reports whether the job is a part of the initial snapshot.
func (j *Job) IsInitial() bool { return j.Turn > 0 }

func byTurn(a, b *Job) int { return cmp.Compare(a.Turn, b.Turn) }

// admitInitial lets the initial snapshot's next job run, once the jobs before it have been read.
func (s *Scheduler) admitInitial() {
	if !s.hasQueuedInitial() || slices.ContainsFunc(s.running, isReadingInitial) {
		return
	}
	s.run(s.initial[0])
	s.initial = s.initial[1:]
}

func isReadingInitial(running *Job) bool { return running.IsInitial() && !running.attempt.isRead }

// hasQueuedInitial reports whether a job of the initial snapshot waits for its turn. If so, that job is first in its queue.
func (s *Scheduler) hasQueuedInitial() bool {
	for len(s.initial) > 0 && !s.isCurrent(s.initial[0]) {
		s.initial = s.initial[1:]
	}
	return len(s.initial) > 0
}

// tableEnd says that a table has so many rows left to send, and what the place of the last is. The zero value says that more will follow.
type tableEnd struct {
	rows  int
	place format.Place
}

// places returns a function that gives the place of each of a job's next rows.
//
// As in Debezium, the end of the snapshot outranks its start, and both outrank a table's end, which outranks that table's start.
// No row is the first if the first table is empty.
func (s *Scheduler) places(job *Job, end tableEnd) func() format.Place {
	if !job.IsInitial() {
		return func() format.Place { return format.OnRequest }
	}
	sent := 0
	return func() format.Place {
		sent++
		isFirst := job.Turn == 1 && !s.state.AwaitsLast
		s.state.AwaitsLast = true
		switch {
		case sent == end.rows && end.place == format.Last:
			s.state.AwaitsLast = false
			s.cfg.Log.Info("the initial snapshot is complete")
			return format.Last
		case isFirst:
			return format.First
		case sent == end.rows:
			return end.place
		case sent == 1 && job.Rows == 0:
			return format.FirstOfTable
		default:
			return format.Between
		}
	}
}
