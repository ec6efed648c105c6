package history

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"time"

	"heaviside/internal/changes"
	"heaviside/internal/kafka"
	"heaviside/internal/retry"
)

const (
	// A batch ends after batchLinger, or at maxBatchMessages. Each batch costs MySQL
	// a commit, which competes with the writes that are being recorded.
	batchLinger      = 250 * time.Millisecond
	maxBatchMessages = 5000
	// minBatchLinger is how long a batch stays open after a first record that has ended a quiet period.
	minBatchLinger = 10 * time.Millisecond
	// topicCheckInterval is how often the recorder checks that the change topic is
	// still the same one. It is also how often offsets are saved while only other tables change.
	topicCheckInterval = 5 * time.Second
)

// recorder copies the currency table's changes from the change topic into MySQL.
// It cannot use the compacted currency topic, which has no commit times and forgets
// a rate an hour after the next one.
//
// Every instance reads the whole topic. While it has the checkpoint locked, an
// instance drops the messages that another has recorded. So the instances need
// neither a leader nor fencing.
type recorder struct {
	*Service
	client   *kafka.Client
	consumer *kafka.Consumer
	// topic describes the change topic as it was when the recorder started.
	topic          kafka.TopicInfo
	topicCheckedAt time.Time
	detector       changeDetector
	format         changes.FormatGuard
	// savedOffsets has offsets that this instance knows the checkpoint to have reached.
	savedOffsets map[int32]int64
}

// record runs a recorder until ctx ends or an error occurs. The next recorder starts
// from the checkpoint in MySQL, so it is safe to retry even after a commit whose outcome is unknown.
func (s *Service) record(ctx context.Context, client *kafka.Client) error {
	r := &recorder{Service: s, client: client, detector: changeDetector{base: s.base}}
	if err := r.prepareCheckpoint(ctx); err != nil {
		return err
	}
	consumer, err := kafka.NewConsumer(s.cfg.Kafka, s.cfg.ChangeTopic, r.savedOffsets)
	if err != nil {
		return err
	}
	defer consumer.Close()
	r.consumer = consumer

	s.notRecording.Store(nil)
	s.cfg.Log.Info("recording changes", "topic", s.cfg.ChangeTopic, "database", s.mysql.DBName)
	startOffsets := r.savedOffsets
	s.recordedOffsets.Store(&startOffsets)
	defer s.recordedOffsets.Store(nil)
	for ctx.Err() == nil {
		if err := r.recordBatch(ctx); err != nil {
			return err
		}
	}
	return nil
}

// prepareCheckpoint creates the checkpoint if it is missing, and checks its topic and offsets against Kafka.
func (r *recorder) prepareCheckpoint(ctx context.Context) error {
	if _, err := r.client.EnsureTopic(ctx, kafka.Topic{Name: r.cfg.ChangeTopic}); err != nil {
		return err
	}
	const createRow = "INSERT INTO heaviside_cursor (id, state) VALUES (1, '{}') ON DUPLICATE KEY UPDATE id = id"
	if _, err := r.db.ExecContext(ctx, createRow); err != nil {
		return err
	}
	return inTransaction(ctx, r.db, func(ctx context.Context, tx *sql.Tx) error {
		locked, err := lockCheckpoint(ctx, tx)
		if err != nil {
			return err
		}
		if err := r.bindToTopic(ctx, locked); err != nil {
			return err
		}
		if err := r.validateOffsets(ctx, locked); err != nil {
			return err
		}
		r.savedOffsets = maps.Clone(locked.Offsets)
		return locked.save(ctx, tx)
	})
}

// bindToTopic looks up the change topic, and resets the checkpoint's offsets if the topic is a new one.
// Doing so while the checkpoint is locked keeps a slow instance from storing the id of a deleted topic.
func (r *recorder) bindToTopic(ctx context.Context, locked *checkpoint) error {
	if locked.Topic != "" && locked.Topic != r.cfg.ChangeTopic {
		return retry.Stopf("the history in %s follows topic %s, not %s: name that with --maxwell-topic, "+
			"or stop every history service and run DELETE FROM heaviside_cursor", r.mysql.DBName, locked.Topic, r.cfg.ChangeTopic)
	}
	topic, err := r.client.Describe(ctx, r.cfg.ChangeTopic)
	if err != nil {
		return err
	}
	r.topic = topic
	if locked.TopicID == topic.ID {
		return nil
	}
	if locked.TopicID != "" {
		r.cfg.Log.Warn("the topic was created again, so changes that were left unread on the old one are missing from the history",
			"topic", locked.Topic)
	}
	locked.Topic = r.cfg.ChangeTopic
	locked.TopicID = topic.ID
	locked.Offsets = map[int32]int64{}
	locked.abandonSnapshot()
	return nil
}

// validateOffsets makes sure that the checkpoint has, for each partition, an offset that is still on the topic.
func (r *recorder) validateOffsets(ctx context.Context, locked *checkpoint) error {
	starts, err := r.client.StartOffsets(ctx, locked.Topic, r.topic.Partitions)
	if err != nil {
		return err
	}
	ends, err := r.client.EndOffsets(ctx, locked.Topic, r.topic.Partitions)
	if err != nil {
		return err
	}
	for partition := range int32(r.topic.Partitions) {
		start, end := starts[partition], ends[partition]
		next, known := locked.Offsets[partition]
		if !known {
			locked.Offsets[partition] = start
			continue
		}
		if start <= next && next <= end {
			continue
		}
		if !r.cfg.SkipGap {
			return retry.Stopf("the history is at offset %d of partition %d of %s, which now holds %d to %d, so changes may be lost: "+
				"start it once with --skip-gap to go on without them", next, partition, locked.Topic, start, end)
		}
		r.cfg.Log.Warn("going on past a gap in the history", "partition", partition, "from", next, "oldest", start, "end", end)
		locked.Offsets[partition] = min(max(next, start), end)
		locked.abandonSnapshot()
	}
	return nil
}

// recordBatch reads one batch from Kafka, and commits it to MySQL.
func (r *recorder) recordBatch(ctx context.Context) error {
	batch, err := r.readBatch(ctx)
	if err != nil {
		return err
	}
	nextOffsets := r.consumer.Positions()
	saveIdleOffsets := false
	if time.Since(r.topicCheckedAt) > topicCheckInterval {
		if err := r.checkTopicUnchanged(ctx); err != nil {
			return err
		}
		r.topicCheckedAt = time.Now()
		saveIdleOffsets = !maps.Equal(nextOffsets, r.savedOffsets)
	}
	if len(batch) > 0 || saveIdleOffsets {
		if err := r.commit(ctx, batch, nextOffsets); err != nil {
			return err
		}
	}
	r.recordedOffsets.Store(&nextOffsets)
	return nil
}

func (r *recorder) checkTopicUnchanged(ctx context.Context) error {
	topic, err := r.client.Describe(ctx, r.cfg.ChangeTopic)
	if err != nil {
		return err
	}
	if topic != r.topic {
		return errors.New("the topic was created again or gained partitions")
	}
	return nil
}

// readBatch returns the next messages about the currency table, which may be none.
func (r *recorder) readBatch(ctx context.Context) ([]*message, error) {
	var batch []*message
	deadline := time.Now().Add(batchLinger)
	for wait := kafka.IdleWait; wait > 0 && len(batch) < maxBatchMessages && ctx.Err() == nil; wait = time.Until(deadline) {
		record, ok, err := r.consumer.PollContext(ctx, wait)
		if wait == kafka.IdleWait && ok && time.Until(deadline) < minBatchLinger {
			deadline = time.Now().Add(minBatchLinger)
		}
		if err != nil {
			return nil, err
		}
		if !ok {
			continue
		}
		if err := r.format.Check(ctx, r.client, r.cfg.Kafka, &record); err != nil {
			return nil, err
		}
		decoded, err := decode(r.mysql.DBName, &record)
		if err != nil {
			r.reportUnreadable(record.Partition, record.Offset, err)
		} else if decoded != nil {
			batch = append(batch, decoded)
		}
	}
	return batch, nil
}

func (r *recorder) reportUnreadable(partition int32, offset int64, cause error) {
	r.metrics.unreadable.Inc()
	r.cfg.Log.Warn("a message cannot be read", "topic", r.cfg.ChangeTopic, "partition", partition, "offset", offset, "cause", cause.Error())
}

// commit records a batch, and advances the checkpoint to nextOffsets, in one MySQL transaction.
func (r *recorder) commit(ctx context.Context, batch []*message, nextOffsets map[int32]int64) error {
	granted, err := r.hasOptionalTables(ctx)
	if err != nil {
		return err
	}
	err = inTransaction(ctx, r.db, func(ctx context.Context, tx *sql.Tx) error {
		locked, err := lockCheckpoint(ctx, tx)
		if err != nil {
			return err
		}
		// If the checkpoint has moved back, recording this batch would skip the messages in between.
		for partition, saved := range r.savedOffsets {
			if locked.TopicID != r.topic.ID || locked.Offsets[partition] < saved {
				return errors.New("the cursor in MySQL has moved back, or to another topic")
			}
		}
		if err := r.detector.begin(ctx, tx, locked); err != nil {
			return err
		}
		for _, m := range batch {
			if m.offset < locked.Offsets[m.partition] {
				continue // another instance has recorded this message
			}
			if err := r.detector.apply(m); err != nil {
				r.reportUnreadable(m.partition, m.offset, err)
			}
		}
		for partition, next := range nextOffsets {
			locked.Offsets[partition] = max(locked.Offsets[partition], next)
		}
		return r.detector.save(ctx, tx, granted)
	})
	if err != nil {
		return err
	}
	r.savedOffsets = nextOffsets
	r.metrics.recorded.Add(float64(len(r.detector.changes)))
	return nil
}
