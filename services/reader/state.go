package reader

import (
	"heaviside/cache"
	"heaviside/internal/progress"
)

// state is what the reader serves. It never changes; a newer one replaces it.
type state struct {
	rates    *rates
	at       place
	journal  journal
	progress progress.ListenerReport
	// incomplete says why rows may be missing, and is empty if none are.
	incomplete string
	// replaced is closed when there is a newer state.
	replaced chan struct{}
}

// tracker matches the listener's reports with what the cache holds.
type tracker struct {
	view    *cache.View[string, string]
	at      place
	journal journal

	latest, content progress.ListenerReport
	// awaited is a report that is ahead of the cache. It is kept while newer ones
	// come, so that a reader which is always a little behind still moves on.
	awaited, covered progress.ListenerReport
}

// settle reports whether the view may be served, under the report in covered.
func (t *tracker) settle() bool {
	for _, p := range []progress.ListenerReport{t.awaited, t.latest} {
		if t.holds(p) {
			// A tailer that has just started does not yet know the time.
			if p.ClientID != "" && t.covered.TopicID == p.TopicID {
				p.Time = max(p.Time, t.covered.Time)
			}
			t.covered = p
		}
	}
	if t.holds(t.awaited) || t.awaited.TopicID != t.at.topicID {
		t.awaited = t.latest
	}
	// After the topic was created again, the listener first has to fill it.
	return t.holds(t.covered) && (t.content.TopicID == "" || t.content.TopicID == t.at.topicID)
}

func (t *tracker) holds(p progress.ListenerReport) bool {
	return t.view != nil && p.TopicID == t.at.topicID && p.Offset <= t.at.offset
}

func (t *tracker) incomplete() string {
	switch {
	case t.covered.Snapshot != progress.SnapshotComplete:
		return "rows older than the stream are missing, and TRUNCATE or DROP go unseen: run `heaviside tail` with --snapshot for this table"
	case t.content.Snapshot != progress.SnapshotComplete:
		return "Kafka deleted messages before the listener read them: run `heaviside verify --repair`, or the tailer with --resnapshot"
	default:
		return ""
	}
}

// update changes the tracker and serves the state that results.
func (s *Service) update(change func(*tracker)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := &s.tracker
	if change(t); !t.settle() {
		return
	}
	old := s.state.Load()
	next := &state{at: t.at, journal: t.journal, progress: t.covered, incomplete: t.incomplete(), replaced: make(chan struct{})}
	if old != nil && old.rates.View == t.view {
		next.rates = old.rates
	} else {
		next.rates = newRates(t.view, &s.order)
	}
	if s.state.Store(next); old == nil {
		close(s.first)
	} else {
		close(old.replaced)
	}
}
