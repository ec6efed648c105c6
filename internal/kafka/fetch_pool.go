package kafka

import (
	"math/bits"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// fetchPool lends franz-go the memory for fetched batches. A batch comes back once each of its records has been recycled.
// Without it, the garbage collector takes a quarter of the time that a mirror spends on small rows.
type fetchPool struct {
	records slicePool[kgo.Record]
	bytes   slicePool[byte]
}

// GetRecords implements [kgo.PoolRecords].
func (p *fetchPool) GetRecords(n int) []kgo.Record { return p.records.get(n) }

// PutRecords implements [kgo.PoolRecords].
func (p *fetchPool) PutRecords(records []kgo.Record) { p.records.put(records) }

// GetDecompressBytes implements [kgo.PoolDecompressBytes]. The size is a guess, and franz-go grows a buffer that is too small.
func (p *fetchPool) GetDecompressBytes(compressed []byte, _ kgo.CompressionCodecType) []byte {
	const usualRatio, usualBatchLimit = 10, 2 << 20
	return p.bytes.get(min(usualRatio*len(compressed), usualBatchLimit))
}

// PutDecompressBytes implements [kgo.PoolDecompressBytes].
func (p *fetchPool) PutDecompressBytes(buffer []byte) { p.bytes.put(buffer) }

// slicePool keeps slices apart by size, so that a small batch never holds a large buffer. Element i has room for 1<<i items.
type slicePool[T any] [bits.UintSize]sync.Pool

// get returns an empty slice with room for n items.
func (p *slicePool[T]) get(n int) []T {
	class := bits.Len(uint(max(n, 1) - 1))
	if pooled, ok := p[class].Get().(*[]T); ok {
		return (*pooled)[:0]
	}
	return make([]T, 0, 1<<class)
}

func (p *slicePool[T]) put(items []T) { p[bits.Len(uint(cap(items)))-1].Put(&items) }
