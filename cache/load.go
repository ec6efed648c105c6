package cache

import (
	"context"

	"golang.org/x/sync/errgroup"

	"heaviside/internal/kafka"
)

const (
	// A batch is handed over at batchBytes, with recordOverhead counted for each record.
	batchBytes     = 256 << 10
	recordOverhead = 256
	// batches is how many there are. They let polling go on while the editor moves to a larger table.
	batches = 32
)

// load reads up to the target and publishes. Polling takes a core by itself, so another
// goroutine decodes and builds. Later records skip that hand-over, which would only delay them.
func (f *follower[K, V]) load(ctx context.Context) error {
	full, free := make(chan []kafka.Record, batches), make(chan []kafka.Record, batches)
	for range batches - 1 {
		free <- nil
	}
	work, ctx := errgroup.WithContext(ctx)
	work.Go(func() error {
		defer close(full)
		return f.pollBatches(ctx, full, free)
	})
	work.Go(func() error {
		for batch := range full {
			if err := f.applyAll(batch); err != nil {
				return err
			}
			clear(batch)
			free <- batch[:0]
		}
		return nil
	})
	if err := work.Wait(); err != nil {
		return err
	}
	return f.publish()
}

// pollBatches sends the records up to the target. full has room for every batch.
func (f *follower[K, V]) pollBatches(ctx context.Context, full chan<- []kafka.Record, free <-chan []kafka.Record) error {
	var batch []kafka.Record
	bytes := 0
	err := f.consumer.ReadTo(ctx, f.target, func(r kafka.Record) error {
		f.track(&r)
		batch = append(batch, r)
		if bytes += recordOverhead + len(r.Key) + len(r.Value); bytes < batchBytes {
			return nil
		}
		full <- batch
		batch, bytes = nil, 0
		select {
		case batch = <-free:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	if err == nil {
		full <- batch
	}
	return err
}
