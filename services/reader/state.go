package reader

import (
	"time"

	"heaviside/cache"
)

// state is everything that the reader needs to answer a request. A state is never
// modified: a newer one replaces it. So requests take no lock.
type state struct {
	rates *rates
	dates *dates
	// offset is the offset of the currency topic below which rates has every record.
	offset  topicOffset
	journal journal
	// progress is the listener's latest report that rates has caught up with.
	progress cache.Progress
	// replaced is closed when there is a newer state.
	replaced chan struct{}
}

// age returns how stale the state may be. It returns false if that is unknown.
func (s *state) age() (time.Duration, bool) {
	return max(time.Since(s.progress.Time), 0), !s.progress.Time.IsZero()
}

// stateBuilder turns the cache's callbacks into states. The cache announces a step in up to
// three calls on one goroutine: onChange with the keys, onOffsets with the offset, and onProgress with the report.
type stateBuilder struct {
	service *Service
	next    state
	dates   dateCounter
	// written carries the keys from onChange to onOffsets.
	written []string
	// hasProgress is set once the first report has come. No state is served before that.
	hasProgress bool
}

func (b *stateBuilder) onChange(view *cache.View[string, entry], keys []string) {
	b.next.rates = newRates(view, &b.service.sorter)
	b.next.dates = b.dates.update(view, keys)
	b.written = keys
}

func (b *stateBuilder) onOffsets(topicID string, offsets map[int32]int64) {
	b.next.offset = topicOffset{topicID: topicID, offset: max(offsets[0], 0)}
	b.next.journal.add(b.written, b.next.offset)
	b.written = []string{} // not nil, which would mean that the cache was rebuilt
	if b.hasProgress {
		b.publish()
	}
}

func (b *stateBuilder) onProgress(progress cache.Progress) {
	b.next.progress = progress
	b.hasProgress = true
	b.publish()
}

func (b *stateBuilder) publish() {
	b.next.replaced = make(chan struct{})
	if previous := b.service.state.Swap(new(b.next)); previous == nil {
		close(b.service.ready)
	} else {
		close(previous.replaced)
	}
}
