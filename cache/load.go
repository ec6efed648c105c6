package cache

import (
	"context"

	"golang.org/x/sync/errgroup"

	"heaviside/internal/kafka"
)

const (
	// A batch is full at batchBytes. Each record counts as its key and value plus recordOverhead.
	batchBytes     = 256 << 10
	recordOverhead = 256
	// batchCount is the number of batches in use. There are enough for polling to continue while the editor compacts its table.
	batchCount = 32
)

// load reads the topic up to f.loadEnds, and then publishes the map.
//
// Polling Kafka occupies a whole core, so a second goroutine decodes the records and builds the map. The two pass
// recycled batches back and forth. After the load one goroutine does both, since batching would only add latency.
func (f *follower[K, V]) load(ctx context.Context) error {
	// Each channel has room for every batch, so a send never blocks.
	full := make(chan []kafka.Record, batchCount)
	free := make(chan []kafka.Record, batchCount)
	for range batchCount - 1 { // pollBatches starts with the remaining one.
		free <- nil
	}
	workers, ctx := errgroup.WithContext(ctx)
	workers.Go(func() error {
		defer close(full)
		return f.pollBatches(ctx, full, free)
	})
	workers.Go(func() error { return f.applyBatches(full, free) })
	if err := workers.Wait(); err != nil {
		return err
	}
	return f.publish()
}

// pollBatches reads the records up to f.loadEnds into batches from free, and sends each batch on full.
func (f *follower[K, V]) pollBatches(ctx context.Context, full chan<- []kafka.Record, free <-chan []kafka.Record) error {
	var batch []kafka.Record
	size := 0
	err := f.consumer.ReadTo(ctx, f.loadEnds, func(record kafka.Record) error {
		f.trackGroup(&record)
		batch = append(batch, record)
		size += recordOverhead + len(record.Key) + len(record.Value)
		if size < batchBytes {
			return nil
		}
		full <- batch
		size = 0
		select {
		case batch = <-free:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	if err != nil {
		return err
	}
	full <- batch
	return nil
}

// applyBatches applies each batch from full to the map, and returns the emptied batch to free.
func (f *follower[K, V]) applyBatches(full <-chan []kafka.Record, free chan<- []kafka.Record) error {
	for batch := range full {
		for i := range batch {
			if err := f.apply(&batch[i]); err != nil {
				return err
			}
		}
		clear(batch) // This lets the garbage collector free the records' bytes.
		free <- batch[:0]
	}
	return nil
}
