package kafka

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/semaphore"
)

const (
	slabRecords = 512
	slabBytes   = 128 << 10
)

// sendBuffer holds copies of records until Kafka has answered for them, since franz-go
// reads a record's bytes up to then. It reuses its memory, and bounds it.
type sendBuffer struct {
	// room counts bytes, up to limit.
	room  *semaphore.Weighted
	limit int64
	// slabSize is the size of the slabs that are reused. A larger record gets one of its own.
	slabSize int
	free     sync.Pool
	// current takes the next record. It may be nil.
	current *slab
	// onError gets the error of each record that was not delivered.
	onError func(*kgo.Record, error)
}

// slab is a run of records that is reused once all of them have been answered.
type slab struct {
	records []kgo.Record
	headers []kgo.RecordHeader
	bytes   []byte
	// left is how many more bytes of a batch the slab may stand for.
	left int
	// weight is the room that the slab holds.
	weight int64
	// pending is lowered by each answer, and raised by the count of records when the slab is sealed.
	pending atomic.Int32
	promise func(*kgo.Record, error)
}

func newSendBuffer(limit int, onError func(*kgo.Record, error)) *sendBuffer {
	b := &sendBuffer{limit: int64(limit), slabSize: min(limit, slabBytes), onError: onError}
	b.room = semaphore.NewWeighted(b.limit)
	b.free.New = func() any { return b.newSlab(slabRecords, b.slabSize) }
	return b
}

func (b *sendBuffer) newSlab(records, bytes int) *slab {
	s := &slab{records: make([]kgo.Record, 0, records), bytes: make([]byte, 0, bytes)}
	s.promise = func(r *kgo.Record, err error) {
		if err != nil {
			b.onError(r, err)
		}
		pending := s.pending.Add(-1)
		if pending == 0 {
			b.release(s)
		}
	}
	return s
}

// fits reports whether the current slab can take a record of this size.
func (b *sendBuffer) fits(size int) bool {
	s := b.current
	return s != nil && len(s.records) < cap(s.records) && size+recordOverhead <= s.left
}

// next seals the current slab and starts one that fits size. If it has
// to wait for room, it runs hurry meanwhile, until hurry's context ends.
func (b *sendBuffer) next(ctx context.Context, size int, hurry func(context.Context) error) error {
	if s := b.current; s != nil {
		b.current = nil
		pending := s.pending.Add(int32(len(s.records)))
		if pending == 0 {
			b.release(s)
		}
	}
	size = max(size+recordOverhead, b.slabSize)
	weight := min(int64(size), b.limit) // so a record over the limit travels alone
	if !b.room.TryAcquire(weight) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		go func() { _ = hurry(ctx) }() // it fails only because it is cancelled
		if err := b.room.Acquire(ctx, weight); err != nil {
			return err
		}
	}
	if size > b.slabSize {
		b.current = b.newSlab(1, size)
	} else {
		b.current = b.free.Get().(*slab)
	}
	b.current.left, b.current.weight = size, weight
	return nil
}

func (b *sendBuffer) release(s *slab) {
	b.room.Release(s.weight)
	if cap(s.bytes) == b.slabSize {
		s.records, s.headers, s.bytes = s.records[:0], s.headers[:0], s.bytes[:0]
		b.free.Put(s)
	}
}

// add copies r, which must fit. The copy is to be produced with s.promise.
func (s *slab) add(partition int32, r *Record, size int) *kgo.Record {
	s.left -= size + recordOverhead
	first := len(s.headers)
	for _, h := range r.Headers {
		s.headers = append(s.headers, kgo.RecordHeader{Key: h.Key, Value: s.copy(h.Value)})
	}
	s.records = s.records[:len(s.records)+1]
	added := &s.records[len(s.records)-1]
	*added = kgo.Record{Topic: r.Topic, Partition: partition, Key: s.copy(r.Key), Value: s.copy(r.Value), Headers: s.headers[first:]}
	return added
}

// copy keeps a null apart from an empty part.
func (s *slab) copy(part []byte) []byte {
	if part == nil {
		return nil
	}
	start := len(s.bytes)
	s.bytes = append(s.bytes, part...)
	return s.bytes[start:]
}
