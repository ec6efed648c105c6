package tailer

import (
	"cmp"
	"context"
	"errors"
	"time"

	"heaviside/binlog"
	"heaviside/binlog/catalog"
	"heaviside/binlog/filter"
	"heaviside/binlog/format"
	"heaviside/binlog/row"
	"heaviside/binlog/snapshot/merge"
	"heaviside/internal/marks"
	"heaviside/internal/retry"
	"heaviside/services/tailer/internal/batch"
	"heaviside/services/tailer/internal/snapshots"
	"heaviside/services/tailer/sink"
)

// snapshotSender sends a snapshot's markers and rows. It is a [snapshots.Output].
type snapshotSender struct {
	cfg     *Config
	planner *planner
	rows    *rowSender
	batch   *batch.Batcher
	// topics is nil for a destination that has no topics.
	topics  sink.TopicPreparer
	catalog *catalog.Catalog
	stream  *binlog.Stream
	epoch   uint64

	// latest saves planning for each row, when a full scan's rows are sent one by one ahead of their changes.
	latest snapshotPlan
}

// snapshotPlan is how a job's rows of one shape are filtered and encoded.
type snapshotPlan struct {
	job    *snapshots.Job
	table  *tablePlan
	filter *filter.RowFilter
}

func (p snapshotPlan) passes(image *row.Image) (bool, error) {
	passes, err := p.filter.MatchSnapshot(image)
	if err != nil {
		return false, retry.Stopf("snapshot %s: %w", p.job.TableName, err)
	}
	return passes, nil
}

func (s *snapshotSender) Prepare(ctx context.Context, table binlog.TableName) error {
	if s.topics == nil {
		return nil
	}
	return s.topics.PrepareTopic(ctx, format.SnapshotTopicOf(s.planner.format, table.Database, table.Table))
}

func (s *snapshotSender) PrepareAll(ctx context.Context, tables []binlog.TableName) {
	if s.topics == nil {
		return
	}
	var topics []string
	for _, table := range tables {
		topics = append(topics, format.SnapshotTopicOf(s.planner.format, table.Database, table.Table))
	}
	s.topics.PrepareTopics(ctx, topics)
}

func (s *snapshotSender) SendMarker(ctx context.Context, job *snapshots.Job, table *row.Table, marker snapshots.Marker) error {
	if s.planner.format.Properties().SnapshotPlaces {
		return nil
	}
	plan, err := s.planner.planAnyShape(ctx, table)
	if err != nil {
		return err
	}
	change := format.Change{Op: format.SnapshotEnd, Time: time.Now().Unix(), Comment: job.Comment}
	if marker == snapshots.Start {
		change.Op = format.SnapshotStart
	}
	mark := s.markOf(job)
	mark.End = marker == snapshots.EndOfWholeTable
	if s.planner.format.Properties().TableOnOnePartition || !s.isDelimited(job) {
		return s.rows.send(ctx, plan, &change, mark)
	}
	rowTopic := format.SnapshotTopicOf(s.planner.format, table.Database, table.Name)
	return plan.encoder.Encode(&change, func(encoded *format.Message) error {
		message := *encoded
		message.Mark = new(marks.Writer).Text(mark)
		message.EndsTable = false
		message.AllPartitions = true
		if err := s.batch.Send(ctx, &message); err != nil || message.Topic == rowTopic {
			return err
		}
		// Each type of message has a topic of its own, and the consumers of the rows need the marker too.
		message.Topic = rowTopic
		return s.batch.Send(ctx, &message)
	})
}

func (s *snapshotSender) PrepareRows(ctx context.Context, job *snapshots.Job, table *row.Table) (snapshots.RowTest, error) {
	plan, err := s.plan(ctx, job, table)
	if err != nil {
		return nil, err
	}
	return plan.passes, s.rows.prepareFormat(ctx)
}

func (s *snapshotSender) SendRows(
	ctx context.Context, job *snapshots.Job, table *row.Table, rows merge.Rows, nextPlace func() format.Place,
) (sent int64, err error) {
	plan, err := s.plan(ctx, job, table)
	if err != nil {
		return 0, err
	}
	change := format.Change{Op: format.SnapshotRow, Time: time.Now().Unix(), SchemaID: s.catalog.SchemaID(), Comment: job.Comment}
	at := s.stream.Coordinates()
	change.File, change.Offset = at.File, at.Offset
	if s.planner.format.Properties().SnapshotPlaces && !job.IsInitial() {
		change.ServerID = s.planner.server.ServerID // Debezium names no server in its initial snapshot
	}
	mark := s.markOf(job)
	// A row that needs the format prepared can end the session. The other rows are then only shown
	// to the format, so that the next session prepares it for them all, and does not end at each.
	var abandoned error
	err = rows(func(image *row.Image) error {
		if passes, err := plan.passes(image); !passes {
			return err
		}
		change.After = image
		if abandoned != nil {
			return s.rows.showToFormat(ctx, plan.table, &change)
		}
		change.Place = nextPlace()
		sent++
		err := s.rows.send(ctx, plan.table, &change, mark)
		if errors.Is(err, errNewSession) {
			abandoned = err
			return nil
		}
		return err
	})
	return sent, cmp.Or(err, abandoned)
}

func (s *snapshotSender) plan(ctx context.Context, job *snapshots.Job, table *row.Table) (snapshotPlan, error) {
	if s.latest.job == job && s.latest.table.table == table {
		return s.latest, nil
	}
	plan, err := s.planner.plan(ctx, table)
	if err != nil {
		return snapshotPlan{}, err
	}
	s.latest = snapshotPlan{job: job, table: plan, filter: plan.filter}
	if job.Requested() {
		s.latest.filter = s.cfg.Filter.Requested(table)
	}
	return s.latest, nil
}

// isDelimited reports whether every partition that gets a job's rows also gets its markers. Only a
// bootstrap request is as in Maxwell, with one copy of each marker, and only if no mirror can be following its table.
func (s *snapshotSender) isDelimited(job *snapshots.Job) bool {
	return s.planner.format.Properties().TableOnOnePartition || !job.Requested() || s.planner.isMirrored(job.TableName)
}

// markOf returns the mark of a job's messages. They get none if a consumer could not rely on the rows coming between two markers.
func (s *snapshotSender) markOf(job *snapshots.Job) marks.Mark {
	if !s.isDelimited(job) {
		return marks.Mark{}
	}
	return marks.Mark{Epoch: s.epoch, Snapshot: job.ID}
}
