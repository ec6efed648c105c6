package page

import "sync"

// keptChanges is how many row changes the page lists.
const keptChanges = 20

// changeList is the part of GET /pipeline that describes the latest row changes.
type changeList struct {
	// Changes is in order from newest to oldest.
	Changes []change `json:"changes"`
	// Skipped is true if the sampler has skipped records since the oldest of Changes, so that the list may have a gap.
	Skipped bool `json:"skipped"`
	// Error says why the topic cannot be read.
	Error string `json:"fault,omitempty"`
}

// recentChanges is a ring buffer of the latest row changes. The sampler writes to it, and HTTP handlers read it.
type recentChanges struct {
	mu   sync.Mutex
	ring [keptChanges]change
	// added counts all the changes that were ever added.
	added int
	// gapUntil is the value of added at which every change from before the last gap has left the ring.
	gapUntil  int
	readError string
}

func (r *recentChanges) add(c change) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ring[r.added%keptChanges] = c
	r.added++
}

// markGap records that records were skipped after the newest change.
func (r *recentChanges) markGap() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.gapUntil = r.added + keptChanges
}

// setError records why the topic cannot be read. An empty message clears the error.
func (r *recentChanges) setError(message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.readError = message
}

func (r *recentChanges) list() changeList {
	r.mu.Lock()
	defer r.mu.Unlock()
	changes := make([]change, min(r.added, keptChanges))
	for i := range changes {
		changes[i] = r.ring[(r.added-1-i)%keptChanges]
	}
	return changeList{Changes: changes, Skipped: r.added < r.gapUntil, Error: r.readError}
}
