// Package readahead reads a source on its own goroutine, and hands over its items in batches.
// So a slow source, such as tail -f, is passed on item by item, and a file in bulk.
package readahead

import (
	"context"
	"time"
)

// A Reader holds the items that were read ahead.
type Reader[T any] struct {
	items chan T
	// err is set before items is closed.
	err error
}

// Start calls source, which yields items until yield returns false. That happens once ctx has ended.
// Up to queueLength items can wait while the caller is busy.
func Start[T any](ctx context.Context, queueLength int, source func(yield func(T) bool) error) *Reader[T] {
	r := &Reader[T]{items: make(chan T, queueLength)}
	go func() {
		defer close(r.items)
		r.err = source(func(item T) bool {
			select {
			case r.items <- item:
				return true
			case <-ctx.Done():
				return false
			}
		})
	}()
	return r
}

// Items has the items that no batch has taken. It is closed when the source has ended.
func (r *Reader[T]) Items() <-chan T { return r.items }

// Err returns the source's error. Call it only after the source has ended.
func (r *Reader[T]) Err() error { return r.err }

// Limits end a batch, whichever is reached first. Wait counts from the batch's first item.
type Limits struct {
	Wait         time.Duration
	Items, Bytes int
}

// Batch waits for an item, and then takes those that soon follow it. more is false only once the source has ended.
// When ctx ends, the batch is dropped.
func (r *Reader[T]) Batch(ctx context.Context, limits Limits, sizeOf func(T) int) (batch []T, more bool) {
	var timeout <-chan time.Time // nil, and so never ready, until the first item has come
	for size := 0; len(batch) < limits.Items && size < limits.Bytes; {
		select {
		case item, open := <-r.items:
			if !open {
				return batch, false
			}
			if timeout == nil {
				timeout = time.After(limits.Wait)
			}
			batch = append(batch, item)
			size += sizeOf(item)
		case <-timeout:
			return batch, true
		case <-ctx.Done():
			return nil, true
		}
	}
	return batch, true
}
