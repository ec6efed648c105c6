package mirror

import (
	"context"
	"time"

	"heaviside/internal/kafka"
	"heaviside/internal/rowlog"
	"heaviside/internal/topics"
)

// A table's log is replaced by a copy of its rows once the log has grown by more than that copy costs.
// So a start, and the work for each change, are both in proportion to the table and not to its history.
const (
	minLogBytes = 8 << 20
	// minCommits is the number of Kafka transactions at which a small table gets a new copy. A start reads a marker for each.
	minCommits = 10_000
	// copyLifetime is well below the output topic's delete.retention.ms, after half of which a cache ignores a copy.
	copyLifetime = 24 * time.Hour
)

// tidy bounds a table's state. Call it with nothing left to commit.
func (s *session) tidy(ctx context.Context, t *table) error {
	if t.meta.HasOldKeys {
		if err := s.deleteOldKeys(ctx, t); err != nil {
			return err
		}
	}
	if t.needsNewLog() {
		if err := s.replaceLog(ctx, t); err != nil {
			return err
		}
	}
	return s.deleteGarbage(ctx, t)
}

// equalsOutput reports whether the output topic has every row as the store has it.
func (t *table) equalsOutput() bool { return t.store.pendingCount == 0 && !t.meta.Refilling }

func (t *table) needsNewLog() bool {
	const entryOverhead = 4
	if t.meta.LogBytes > minLogBytes+2*(t.store.bytes+entryOverhead*t.store.count) {
		return true
	}
	hasManyMarkers := t.meta.Commits >= t.maxCommits()
	isCopyOld := t.meta.Copy != nil && time.Since(time.UnixMilli(t.meta.Copy.Time)) > copyLifetime
	return t.equalsOutput() && (hasManyMarkers || isCopyOld)
}

func (t *table) maxCommits() int64 { return t.minCommits + int64(t.store.count/8) }

// replaceLog writes a new log, in as many transactions as it takes. Until the last of them, the new log is the garbage.
func (s *session) replaceLog(ctx context.Context, t *table) error {
	state, output := kafka.Partition{Topic: topics.StateOf(t.output)}, kafka.Partition{Topic: t.output}
	ends, err := s.client.EndsOf(ctx, []kafka.Partition{state, output})
	if err != nil {
		return err
	}
	began := time.Now()
	t.meta.Garbage = append(t.meta.Garbage, newLog(ends[state]))
	next := &t.meta.Garbage[len(t.meta.Garbage)-1]
	err = s.writeCopy(t, next, func() error {
		s.tx.add(t)
		return s.commit(ctx)
	})
	if err != nil {
		return err
	}
	t.meta.Log, *next = *next, t.meta.Log
	t.meta.LogBytes = t.meta.Log.Blocks * rowlog.BlockBytes
	s.tx.add(t)
	if err := s.commit(ctx); err != nil {
		return err
	}
	return s.announceCopy(ctx, t, rowlog.Copy{TopicID: t.outputID, Offset: ends[output], Time: began.UnixMilli(), Log: t.meta.Log})
}

// writeCopy sends every row as the first blocks of a log. It calls commit whenever the transaction is full.
func (s *session) writeCopy(t *table, log *rowlog.Log, commit func() error) (err error) {
	var entries []byte
	for id, r := range t.store.all() {
		key, value := t.store.row(id)
		entries, err = t.sendBlocks(s.send, log, rowlog.Append(entries, t.store.flagsOf(r), key, value), false)
		if err == nil && s.tx.isFull() {
			err = commit()
		}
		if err != nil {
			return err
		}
	}
	_, err = t.sendBlocks(s.send, log, entries, true)
	return err
}

// announceCopy tells caches of a new copy, or withdraws the old one if the new one has pending rows.
func (s *session) announceCopy(ctx context.Context, t *table, announced rowlog.Copy) error {
	hadCopy := t.meta.Copy != nil
	t.meta.Copy = nil
	if t.equalsOutput() {
		ends, err := s.client.EndOffsets(ctx, topics.StateOf(t.output), 1)
		if err != nil {
			return err
		}
		announced.End = ends[0]
		t.meta.Copy = &announced
		t.meta.Commits = 0
	} else if hadCopy {
		t.meta.Commits += t.maxCommits() // That makes a new copy due as soon as nothing is pending.
	}
	if err := t.sendCopy(s.send); err != nil {
		return err
	}
	s.tx.add(t)
	return s.commit(ctx)
}

// sendCopy sends the announcement of the table's copy, or a tombstone if it has none.
func (t *table) sendCopy(send sendFunc) error {
	record := kafka.Record{Topic: topics.ProgressOf(t.output), Key: []byte(rowlog.CopyKey)}
	if t.meta.Copy != nil {
		record.Value = mustJSON(t.meta.Copy)
	}
	return send(&record)
}

// deleteGarbage sends a tombstone for each block of the logs that are not in use.
func (s *session) deleteGarbage(ctx context.Context, t *table) error {
	if len(t.meta.Garbage) == 0 {
		return nil
	}
	for i := range t.meta.Garbage {
		for log := &t.meta.Garbage[i]; log.Blocks > 0; {
			log.Blocks--
			s.tx.add(t)
			if err := s.send(&kafka.Record{Topic: topics.StateOf(t.output), Key: log.Key(log.Blocks)}); err != nil {
				return err
			}
			if err := s.commitIfFull(ctx); err != nil {
				return err
			}
		}
	}
	t.meta.Garbage = nil
	s.tx.add(t)
	return s.commit(ctx)
}
