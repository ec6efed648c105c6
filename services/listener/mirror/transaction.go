package mirror

import (
	"context"
	"maps"
	"time"

	"heaviside/internal/kafka"
)

const (
	// maxTransactionAge ends a transaction that grows slowly, as when most messages are about other tables.
	maxTransactionAge = 500 * time.Millisecond
	// offsetsOnlyInterval is how long offsets wait for a commit while nothing else needs one.
	offsetsOnlyInterval = time.Second
	// offsetsRefreshInterval keeps Kafka from letting the offsets of an idle topic expire.
	offsetsRefreshInterval = 10 * time.Minute
)

// transaction is what a session has done since its last commit.
type transaction struct {
	// tables are those whose state must be saved.
	tables []*table
	// records and bytes count what has been sent.
	records, bytes int
	// messages counts the input that has been handled. latestTime is the timestamp of the last of it.
	messages, deadLetters int
	latestTime            time.Time

	// committed has the offsets as of committedAt. All of them were last committed at refreshedAt.
	committed                kafka.Offsets
	committedAt, refreshedAt time.Time
	// settledAt is when the session last found that it had nothing to commit, or committed it.
	settledAt time.Time
}

func (tx *transaction) add(t *table) {
	if !t.isUnsaved && t.meta.hasState() {
		t.isUnsaved = true
		tx.tables = append(tx.tables, t)
	}
}

func (tx *transaction) count(record *kafka.Record) {
	tx.records++
	tx.bytes += len(record.Key) + len(record.Value)
}

func (tx *transaction) isFull() bool { return tx.records >= maxRecords || tx.bytes >= maxBytes }

func (tx *transaction) isOld() bool { return time.Since(tx.settledAt) > maxTransactionAge }

func (s *session) sendTo(ctx context.Context, partition int32, record *kafka.Record) error {
	s.tx.count(record)
	return s.producer.Send(ctx, partition, record)
}

// settle commits, if there is a need, and tells the reporter how far the output has come. Call it only between two groups.
func (s *session) settle(ctx context.Context) error {
	tx := &s.tx
	positions := s.positions()
	hasMoved := !maps.Equal(positions, tx.committed) && time.Since(tx.committedAt) > offsetsOnlyInterval
	if len(tx.tables) > 0 || tx.records > 0 || hasMoved || time.Since(tx.refreshedAt) > s.offsetsRefreshInterval {
		if err := s.commit(ctx); err != nil {
			return err
		}
	}
	s.shared.setSettled(positions)
	for _, t := range s.tables {
		if err := s.tidy(ctx, t); err != nil {
			return err
		}
	}
	tx.settledAt = time.Now()
	return nil
}

func (s *session) commitIfFull(ctx context.Context) error {
	if !s.tx.isFull() {
		return nil
	}
	return s.commit(ctx)
}

// positions returns the offsets after all the messages that have been handled.
func (s *session) positions() kafka.Offsets {
	positions := make(kafka.Offsets, len(s.tx.committed))
	for _, in := range s.inputs {
		for _, p := range in.partitions {
			positions[p.Partition] = p.Position()
		}
	}
	return positions
}

// commit saves the changed tables, and commits the transaction with the session's offsets.
func (s *session) commit(ctx context.Context) error {
	tx := &s.tx
	for _, t := range tx.tables {
		s.pinOffsets(t)
		if err := t.save(s.send); err != nil {
			return err
		}
		t.isUnsaved = false
	}
	positions := s.positions()
	offsets := maps.Clone(positions)
	if time.Since(tx.refreshedAt) > s.offsetsRefreshInterval {
		tx.refreshedAt = time.Now()
	} else {
		maps.DeleteFunc(offsets, func(partition kafka.Partition, offset int64) bool {
			committed, isCommitted := tx.committed[partition]
			return isCommitted && offset == committed
		})
	}
	if err := s.producer.Commit(ctx, offsets); err != nil {
		return err
	}

	s.metrics.Commits.Inc()
	s.metrics.Records.Add(float64(tx.messages))
	s.metrics.DeadLetters.Add(float64(tx.deadLetters))
	s.metrics.SetHandledUpTo(tx.latestTime)
	for _, t := range tx.tables {
		t.isRefilling.Store(t.meta.Refilling)
	}
	tx.tables = tx.tables[:0]
	tx.records, tx.bytes, tx.messages, tx.deadLetters = 0, 0, 0, 0
	tx.committed, tx.committedAt = positions, time.Now()
	return ctx.Err()
}
