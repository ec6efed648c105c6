package history

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"time"

	"heaviside/internal/marks"

	"heaviside/internal/kafka"
	"heaviside/internal/retry"
)

const (
	// A batch ends after linger or at maxBatch messages. Each costs MySQL a commit,
	// which competes with the writes that it records.
	linger   = 250 * time.Millisecond
	maxBatch = 5000
	// checkEvery is how often the topic's identity is looked up, and how often
	// offsets are saved when only other tables change.
	checkEvery = 5 * time.Second
)

// recorder follows the change topic, and not the compacted currency topic, which
// has no commit times and forgets a rate an hour after the next one.
//
// Every instance reads all of it. With the cursor locked, each drops what
// another has recorded, so none leads and none has to be fenced.
type recorder struct {
	*Service
	client    *kafka.Client
	consumer  *kafka.Consumer
	topic     kafka.TopicInfo
	checkedAt time.Time
	ledger    ledger
	// saved has the offsets that this instance last knew MySQL to have reached.
	saved map[int32]int64
}

// record works until something fails. After any fault, a doubtful commit
// included, the next recorder begins at whatever MySQL has.
func (s *Service) record(ctx context.Context, client *kafka.Client) (err error) {
	r := &recorder{Service: s, client: client, ledger: ledger{base: s.base}}
	if err := r.open(ctx); err != nil {
		return err
	}
	if r.consumer, err = kafka.NewConsumer(s.cfg.Kafka, s.cfg.ChangeTopic, r.saved); err != nil {
		return err
	}
	defer r.consumer.Close()
	s.stalled.Store(nil)
	s.cfg.Log.Info("recording changes", "topic", s.cfg.ChangeTopic, "database", s.mysql.DBName)
	for err == nil && ctx.Err() == nil {
		err = r.step(ctx)
	}
	s.recorded.Store(nil)
	return err
}

func (r *recorder) step(ctx context.Context) error {
	batch, err := r.read()
	if err != nil {
		return err
	}
	positions, err := r.consumer.Positions()
	if err != nil {
		return err
	}
	due := time.Since(r.checkedAt) > checkEvery
	if due {
		if err := r.checkTopic(ctx); err != nil {
			return err
		}
		r.checkedAt = time.Now()
	}
	if len(batch) > 0 || due && !maps.Equal(positions, r.saved) {
		if err := r.commit(ctx, batch, positions); err != nil {
			return err
		}
	}
	r.recorded.Store(&positions)
	return nil
}

func (r *recorder) open(ctx context.Context) error {
	if _, err := r.client.EnsureTopic(ctx, kafka.Topic{Name: r.cfg.ChangeTopic}); err != nil {
		return err
	}
	if _, err := r.db.ExecContext(ctx, "INSERT INTO heaviside_cursor (id, state) VALUES (1, '{}') ON DUPLICATE KEY UPDATE id = id"); err != nil {
		return err
	}
	return r.transact(ctx, func(ctx context.Context, tx *sql.Tx) error {
		c, err := lockCursor(ctx, tx)
		if err != nil {
			return err
		}
		if c.Topic != "" && c.Topic != r.cfg.ChangeTopic {
			return retry.Stopf("the history in %s follows topic %s, not %s: name that with --maxwell-topic, or stop every history service and run DELETE FROM heaviside_cursor",
				r.mysql.DBName, c.Topic, r.cfg.ChangeTopic)
		}
		// Looking while the cursor is locked keeps a slow instance from storing an old topic's id.
		if r.topic, err = r.client.Describe(ctx, r.cfg.ChangeTopic); err != nil {
			return err
		}
		if c.TopicID != r.topic.ID {
			if c.TopicID != "" {
				r.cfg.Log.Warn("the topic was created again, so changes that were left unread on the old one are missing from the history", "topic", c.Topic)
			}
			c.Topic, c.TopicID, c.Offsets, c.Snapshot = r.cfg.ChangeTopic, r.topic.ID, map[int32]int64{}, marks.Mark{}
		}
		if err := r.place(ctx, c); err != nil {
			return err
		}
		r.saved = maps.Clone(c.Offsets)
		return c.save(ctx, tx)
	})
}

// place gives each partition an offset that is still on the topic.
func (r *recorder) place(ctx context.Context, c *cursor) error {
	starts, err := r.client.StartOffsets(ctx, c.Topic, r.topic.Partitions)
	if err != nil {
		return err
	}
	ends, err := r.client.EndOffsets(ctx, c.Topic, r.topic.Partitions)
	if err != nil {
		return err
	}
	for p := range int32(r.topic.Partitions) {
		next, known := c.Offsets[p]
		if known && starts[p] <= next && next <= ends[p] {
			continue
		}
		if !known {
			c.Offsets[p] = starts[p]
			continue
		}
		if !r.cfg.SkipGap {
			return retry.Stopf("the history is at offset %d of partition %d of %s, which now holds %d to %d, so changes may be lost: start it once with --skip-gap to go on without them",
				next, p, c.Topic, starts[p], ends[p])
		}
		r.cfg.Log.Warn("going on past a gap in the history", "partition", p, "from", next, "oldest", starts[p], "end", ends[p])
		c.Offsets[p], c.Snapshot = min(max(next, starts[p]), ends[p]), marks.Mark{}
	}
	return nil
}

func (r *recorder) checkTopic(ctx context.Context) error {
	info, err := r.client.Describe(ctx, r.cfg.ChangeTopic)
	if err == nil && info != r.topic {
		return errors.New("the topic was created again or gained partitions")
	}
	return err
}

func (r *recorder) read() (batch []*message, err error) {
	for end := time.Now().Add(linger); len(batch) < maxBatch && time.Now().Before(end); {
		record, ok, err := r.consumer.Poll(kafka.PollInterval)
		if err != nil {
			return nil, err
		}
		if !ok {
			continue
		}
		if m, err := decode(r.mysql.DBName, &record); err != nil {
			r.unreadable(record.Partition, record.Offset, err)
		} else if m != nil {
			batch = append(batch, m)
		}
	}
	return batch, nil
}

func (r *recorder) unreadable(partition int32, offset int64, cause error) {
	r.metrics.unreadable.Inc()
	r.cfg.Log.Warn("a message cannot be read", "topic", r.cfg.ChangeTopic, "partition", partition, "offset", offset, "cause", cause.Error())
}

func (r *recorder) commit(ctx context.Context, batch []*message, positions map[int32]int64) error {
	err := r.transact(ctx, func(ctx context.Context, tx *sql.Tx) error {
		c, err := lockCursor(ctx, tx)
		if err != nil {
			return err
		}
		for p, from := range r.saved {
			if c.TopicID != r.topic.ID || c.Offsets[p] < from {
				return errors.New("the cursor in MySQL has moved back, or to another topic")
			}
		}
		if err := r.ledger.advance(ctx, tx, c); err != nil {
			return err
		}
		for _, m := range batch {
			if m.offset < c.Offsets[m.partition] {
				continue
			}
			if err := r.ledger.apply(m); err != nil {
				r.unreadable(m.partition, m.offset, err)
			}
		}
		for p, position := range positions {
			c.Offsets[p] = max(c.Offsets[p], position)
		}
		return r.ledger.save(ctx, tx)
	})
	if err == nil {
		r.saved = positions
		r.metrics.recorded.Add(float64(len(r.ledger.changes)))
	}
	return err
}
