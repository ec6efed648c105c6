package history

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"heaviside/internal/retry"
)

const (
	// indexBatchSize is the most changes in one bulk request.
	indexBatchSize = 2000
	// indexInterval is how often an indexer that has caught up looks for new changes.
	indexInterval = time.Second
)

// runIndexer copies changes to the search index until ctx ends or an error occurs.
// It reads them from MySQL and not from Kafka, so an unreachable search cluster
// does not delay the recorder, and misses no change.
func (s *Service) runIndexer(ctx context.Context) error {
	for {
		count, err := s.indexBatch(ctx)
		if err != nil {
			s.metrics.indexFailing.Set(1)
			return fmt.Errorf("index the changes: %w", err)
		}
		s.metrics.indexFailing.Set(0)
		s.metrics.indexed.Add(float64(count))
		caughtUp := count < indexBatchSize
		if caughtUp && !retry.Sleep(ctx, indexInterval) {
			return nil
		}
	}
}

// indexBatch sends the next changes to the index, and returns how many it sent.
// heaviside_indexed stores the id of the last change sent under the index's UUID,
// so an index that was created again is filled from the first change.
func (s *Service) indexBatch(ctx context.Context) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, mysqlTimeout+searchTimeout)
	defer cancel()
	indexUUID, err := s.index.ensure(ctx)
	if err != nil {
		return 0, err
	}
	documents, err := s.unindexedChanges(ctx, indexUUID)
	if err != nil || len(documents) == 0 {
		return 0, err
	}
	if err := s.index.put(ctx, documents); err != nil {
		return 0, err
	}
	lastID := documents[len(documents)-1].Sequence
	_, err = s.db.ExecContext(ctx, `INSERT INTO heaviside_indexed (index_uuid, change_id) VALUES (?, ?)
		ON DUPLICATE KEY UPDATE change_id = GREATEST(change_id, VALUES(change_id))`, indexUUID, lastID)
	return len(documents), err
}

// unindexedChanges returns the oldest changes that have not been sent to an index.
func (s *Service) unindexedChanges(ctx context.Context, indexUUID string) ([]document, error) {
	changes, err := s.readChanges(ctx,
		"WHERE id > (SELECT COALESCE(MAX(i.change_id), 0) FROM heaviside_indexed AS i WHERE index_uuid = ?) ORDER BY id LIMIT ?",
		indexUUID, indexBatchSize)
	documents := make([]document, len(changes))
	for i, change := range changes {
		documents[i] = document{
			// One message can change several symbols, so a document's id needs the symbol too.
			id:       fmt.Sprintf("%s:%.100s", change.message, change.symbol),
			Sequence: change.id, Symbol: change.symbol, Time: change.time(), Base: change.base, Source: change.source,
			Rate: json.Number(change.rate), RateText: change.rate, Deleted: change.rate == "", Origin: change.detail.origin(),
		}
	}
	return documents, err
}
