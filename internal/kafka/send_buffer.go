package kafka

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/semaphore"
)

// A standard slab is full when it reaches either of these limits.
const (
	slabRecords = 512
	slabBytes   = 128 << 10
)

// sendBuffer holds copies of the records that Kafka has not yet acknowledged.
//
// franz-go reads a record's bytes until it calls the record's promise, which is the callback that reports
// delivery or failure. Callers of [Producer.Send] reuse their memory at once, so each record must be copied.
// To do that with no allocation for each record, the copies are packed into slabs, which are recycled:
//
//  1. The producer's goroutine adds records to the current slab.
//  2. When a record does not fit, that goroutine seals the slab and starts another.
//  3. When a slab is sealed and all its promises have run, it returns to the pool.
//
// The total size of the slabs in use is limited, so a slow broker slows the sender down.
type sendBuffer struct {
	// space has a unit for each byte, up to maxBytes. A slab holds its share from step 1 to step 3.
	space    *semaphore.Weighted
	maxBytes int64
	// standardSlabBytes is the size of the slabs in the pool. A larger record gets a slab of its own, which is not recycled.
	standardSlabBytes int
	pool              sync.Pool
	// current is the slab that takes the next record. It may be nil.
	current *slab
	// onError is called, from franz-go's goroutines, for each record that was not delivered.
	onError func(*kgo.Record, error)
}

// slab is the memory of a run of consecutive records.
type slab struct {
	records []kgo.Record
	headers []kgo.RecordHeader
	// data holds the records' keys, values and header values. It never grows beyond its first capacity.
	data []byte
	// freeBytes is the room that is left, counted as the size that records take in a Kafka batch.
	freeBytes int
	// reservedBytes is the slab's share of [sendBuffer.space].
	reservedBytes int64
	// pending decides when the slab is released. Each promise subtracts one, and sealing adds the number of records.
	// So it is negative after any promise that runs before sealing, and the operation that brings it
	// to zero is the last one. This costs one atomic operation for each record instead of two.
	pending atomic.Int32
	// promise is shared by all the slab's records, since a closure for each record would be an allocation.
	promise func(*kgo.Record, error)
}

func newSendBuffer(maxBytes int, onError func(*kgo.Record, error)) *sendBuffer {
	b := &sendBuffer{
		space:             semaphore.NewWeighted(int64(maxBytes)),
		maxBytes:          int64(maxBytes),
		standardSlabBytes: min(maxBytes, slabBytes),
		onError:           onError,
	}
	b.pool.New = func() any { return b.newSlab(slabRecords, b.standardSlabBytes) }
	return b
}

func (b *sendBuffer) newSlab(maxRecords, maxBytes int) *slab {
	s := &slab{records: make([]kgo.Record, 0, maxRecords), data: make([]byte, 0, maxBytes)}
	s.promise = func(record *kgo.Record, err error) {
		if err != nil {
			b.onError(record, err)
		}
		b.addPending(s, -1)
	}
	return s
}

// currentSlabFits reports whether the current slab has room for a record whose [Record.Size] is recordSize.
func (b *sendBuffer) currentSlabFits(recordSize int) bool {
	s := b.current
	return s != nil && len(s.records) < cap(s.records) && recordSize+recordOverhead <= s.freeBytes
}

// startSlab seals the current slab, and starts one that has room for a record of recordSize.
// If the buffer is full, it calls flush and waits until there is room or ctx ends.
func (b *sendBuffer) startSlab(ctx context.Context, recordSize int, flush func(context.Context) error) error {
	b.sealCurrent()
	size := max(recordSize+recordOverhead, b.standardSlabBytes)
	// A record that is larger than the whole buffer reserves all of it, and so is sent on its own.
	reservedBytes := min(int64(size), b.maxBytes)
	if err := b.reserve(ctx, reservedBytes, flush); err != nil {
		return err
	}
	if size > b.standardSlabBytes {
		b.current = b.newSlab(1, size)
	} else {
		b.current = b.pool.Get().(*slab)
	}
	b.current.freeBytes = size
	b.current.reservedBytes = reservedBytes
	return nil
}

func (b *sendBuffer) sealCurrent() {
	if s := b.current; s != nil {
		b.current = nil
		b.addPending(s, int32(len(s.records)))
	}
}

// reserve takes bytes from b.space. While it waits it runs flush, so that lingering records are sent at once.
func (b *sendBuffer) reserve(ctx context.Context, bytes int64, flush func(context.Context) error) error {
	if b.space.TryAcquire(bytes) {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() { _ = flush(ctx) }() // flush fails only when it is cancelled.
	return b.space.Acquire(ctx, bytes)
}

// addPending changes s.pending, and releases the slab if that reaches zero.
func (b *sendBuffer) addPending(s *slab, delta int32) {
	pending := s.pending.Add(delta)
	if pending == 0 {
		b.release(s)
	}
}

func (b *sendBuffer) release(s *slab) {
	b.space.Release(s.reservedBytes)
	if cap(s.data) == b.standardSlabBytes {
		s.records = s.records[:0]
		s.headers = s.headers[:0]
		s.data = s.data[:0]
		b.pool.Put(s)
	}
}

// add copies a record into the slab, which must have room for it. The caller must produce the copy with s.promise.
func (s *slab) add(partition int32, record *Record, recordSize int) *kgo.Record {
	s.freeBytes -= recordSize + recordOverhead
	s.records = s.records[:len(s.records)+1]
	added := &s.records[len(s.records)-1]
	*added = kgo.Record{}
	added.Topic, added.Partition = record.Topic, partition
	added.Key = s.copyBytes(record.Key)
	added.Value = s.copyBytes(record.Value)
	added.Headers = s.copyHeaders(record.Headers)
	return added
}

// copyHeaders copies headers into the slab. Records in a row that have equal headers share one copy.
func (s *slab) copyHeaders(headers []Header) []kgo.RecordHeader {
	if latest := s.headers[max(len(s.headers)-len(headers), 0):]; slices.EqualFunc(latest, headers, isSameHeader) {
		return latest
	}
	first := len(s.headers)
	for _, header := range headers {
		s.headers = append(s.headers, kgo.RecordHeader{Key: header.Key, Value: s.copyBytes(header.Value)})
	}
	return s.headers[first:]
}

func isSameHeader(copied kgo.RecordHeader, header Header) bool {
	return bytes.Equal(copied.Value, header.Value) && (copied.Value == nil) == (header.Value == nil) && copied.Key == header.Key
}

// copyBytes copies data into the slab. It keeps nil distinct from empty, because a nil value is a tombstone.
func (s *slab) copyBytes(data []byte) []byte {
	if data == nil {
		return nil
	}
	start := len(s.data)
	s.data = append(s.data, data...)
	return s.data[start:]
}
