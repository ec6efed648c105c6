package broker

import (
	"math"
	"slices"
	"time"
)

// transactions works out the outcome of a partition's transactions, from its batches in their order.
type transactions struct {
	// open holds each transaction that has no marker yet, by its producer's id.
	open map[int64]openTransaction
	// aborted holds the aborted transactions in their order, by their producer's id.
	aborted map[int64][]offsetRange
	// end is the offset after the last batch.
	end int64
}

type openTransaction struct {
	firstOffset   int64
	producerEpoch int16
	leaderEpoch   int32
}

// offsetRange includes both its offsets.
type offsetRange struct{ first, last int64 }

func newTransactions() *transactions {
	return &transactions{open: map[int64]openTransaction{}, aborted: map[int64][]offsetRange{}}
}

func (t *transactions) observe(b *batch) {
	t.end = b.end()
	open, isOpen := t.open[b.ProducerID]
	switch {
	case b.isMarker():
		if isOpen && !b.isCommitMarker() {
			t.aborted[b.ProducerID] = append(t.aborted[b.ProducerID], offsetRange{first: open.firstOffset, last: b.FirstOffset})
		}
		delete(t.open, b.ProducerID)
	case b.inTransaction() && !isOpen:
		t.open[b.ProducerID] = openTransaction{firstOffset: b.FirstOffset, producerEpoch: b.ProducerEpoch, leaderEpoch: b.PartitionLeaderEpoch}
	}
}

// firstUndecided returns the offset of the first batch whose transaction is open, or the highest number if there is none.
func (t *transactions) firstUndecided() int64 {
	first := int64(math.MaxInt64)
	for _, open := range t.open {
		first = min(first, open.firstOffset)
	}
	return first
}

// isAborted reports whether a batch belongs to a transaction whose abort marker has been observed.
func (t *transactions) isAborted(b *batch) bool {
	_, found := slices.BinarySearchFunc(t.aborted[b.ProducerID], b.FirstOffset, func(aborted offsetRange, offset int64) int {
		switch {
		case aborted.last < offset:
			return -1
		case aborted.first > offset:
			return 1
		default:
			return 0
		}
	})
	return found && b.inTransaction()
}

// abortMarkers returns the batches that abort the open transactions, when they are appended to the partition.
func (t *transactions) abortMarkers(now time.Time) []*batch {
	var markers []*batch
	for producerID, open := range t.open {
		markers = append(markers, newAbortMarker(producerID, open, t.end+int64(len(markers)), now))
	}
	return markers
}
