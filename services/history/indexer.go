package history

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"heaviside/internal/retry"
	"heaviside/internal/sqlrows"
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
	// One message can change several symbols, so a document's id needs the symbol as well as the origin.
	const query = `SELECT id, CONCAT(origin, ':', LEFT(symbol, 100)), symbol, unix_time, COALESCE(rate, ''), base, source
		FROM heaviside_changes
		WHERE id > (SELECT COALESCE(MAX(change_id), 0) FROM heaviside_indexed WHERE index_uuid = ?) ORDER BY id LIMIT ?`
	var documents []document
	var doc document
	var unixTime int64
	err := sqlrows.Each(ctx, s.db, query, []any{indexUUID, indexBatchSize}, func(row *sqlrows.Result) error {
		if err := row.Scan(&doc.Sequence, &doc.id, &doc.Symbol, &unixTime, &doc.RateText, &doc.Base, &doc.Source); err != nil {
			return err
		}
		doc.Time = time.Unix(unixTime, 0).UTC()
		doc.Rate = json.Number(doc.RateText)
		doc.Deleted = doc.RateText == ""
		documents = append(documents, doc)
		return nil
	})
	return documents, err
}
