package batch

import "time"

// A commit must end within 15 seconds, and these durations of a whole batch keep it well clear of that.
const (
	// smallestWindow is in bytes.
	smallestWindow = 256 << 10
	// A full window that is committed within veryQuickBatch grows eightfold, and within quickBatch twofold.
	veryQuickBatch = quickBatch / 8
	quickBatch     = 2 * time.Second
	// A batch that takes longer than slowBatch halves the window.
	slowBatch = 5 * time.Second
)

// window limits the bytes in a batch to what the broker has shown that it can take in time, like TCP's congestion window.
// Without it, a slow broker would time out on a large batch, and be handed the same batch at every retry.
// The zero value is the smallest window.
type window struct{ doublings int }

func (w window) full(bytes int) bool { return bytes >= smallestWindow<<w.doublings }

// adjust learns from a batch that was committed.
func (w *window) adjust(bytes int, took time.Duration) {
	switch {
	case took > slowBatch:
		w.doublings = max(w.doublings-1, 0)
	case took < veryQuickBatch && w.full(bytes):
		w.doublings += 3
	case took < quickBatch && w.full(bytes):
		w.doublings++
	}
}
