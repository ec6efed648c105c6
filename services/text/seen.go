package text

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"heaviside/pipeline"
	"heaviside/services/text/review"
)

// DefaultRepeatWindow is how long a review is remembered, unless [Config] says otherwise. It spans two monthly exports.
const DefaultRepeatWindow = 35 * 24 * time.Hour

// A seenBatch has the fingerprints that one transaction stored. One record for them all costs Kafka 16 bytes a review.
type seenBatch struct {
	// storedAt is in Unix milliseconds.
	storedAt     int64
	fingerprints []review.Fingerprint
}

// seenBatchCodec stores the time in 8 bytes, and then the fingerprints.
var seenBatchCodec = pipeline.Codec[seenBatch]{
	Encode: func(batch seenBatch) ([]byte, error) {
		data := binary.BigEndian.AppendUint64(nil, uint64(batch.storedAt))
		for _, fingerprint := range batch.fingerprints {
			data = append(data, fingerprint[:]...)
		}
		return data, nil
	},
	Decode: func(data []byte) (seenBatch, error) {
		const timeBytes, fingerprintBytes = 8, len(review.Fingerprint{})
		if len(data)%fingerprintBytes != timeBytes {
			return seenBatch{}, fmt.Errorf("%d bytes are not a time and a list of fingerprints", len(data))
		}
		batch := seenBatch{storedAt: int64(binary.BigEndian.Uint64(data))}
		for fingerprint := range slices.Chunk(data[timeBytes:], fingerprintBytes) {
			batch.fingerprints = append(batch.fingerprints, review.Fingerprint(fingerprint))
		}
		return batch, nil
	},
}

// A seenSet remembers the fingerprints of one partition, each for at least a window after it was last seen.
// Its state is committed together with the reviews, so it forgets none and invents none through a crash.
type seenSet struct {
	task *pipeline.Task[seenBatch]
	now  func() time.Time
	// window and slack are in milliseconds. A repeat is stored again only once the slack has passed, so that a file
	// which is sent often does not multiply the state. To make up for that, a batch is kept for the slack longer.
	window, slack int64

	// storedAt has the time of the latest batch with each fingerprint.
	storedAt map[review.Fingerprint]int64
	// keys has the state's keys, oldest first.
	keys []string
	// open is the batch of the current transaction.
	open seenBatch
}

// newSeenSet indexes the task's restored state, and deletes what has expired.
func newSeenSet(task *pipeline.Task[seenBatch], window time.Duration, now func() time.Time) *seenSet {
	s := &seenSet{
		task: task, now: now, window: window.Milliseconds(), slack: window.Milliseconds() / 8,
		storedAt: map[review.Fingerprint]int64{},
	}
	for key, batch := range task.All() {
		s.keys = append(s.keys, key)
		for _, fingerprint := range batch.fingerprints {
			s.storedAt[fingerprint] = max(s.storedAt[fingerprint], batch.storedAt)
		}
	}
	slices.SortFunc(s.keys, func(a, b string) int { return cmp.Compare(s.batch(a).storedAt, s.batch(b).storedAt) })
	s.expire()
	return s
}

func (s *seenSet) batch(key string) seenBatch {
	batch, _ := s.task.Get(key)
	return batch
}

// has reports whether a fingerprint is remembered.
func (s *seenSet) has(fingerprint review.Fingerprint) bool {
	storedAt, ok := s.storedAt[fingerprint]
	return ok && !s.isExpired(storedAt)
}

func (s *seenSet) isExpired(storedAt int64) bool {
	return s.now().UnixMilli()-storedAt > s.window+s.slack
}

// add remembers a fingerprint for a window from now.
func (s *seenSet) add(fingerprint review.Fingerprint) {
	now := s.now().UnixMilli()
	if storedAt, ok := s.storedAt[fingerprint]; ok && now-storedAt <= s.slack {
		return
	}
	s.storedAt[fingerprint] = now
	s.open.fingerprints = append(s.open.fingerprints, fingerprint)
}

// flush stores the transaction's fingerprints, and deletes the batches that have expired.
func (s *seenSet) flush() {
	s.expire()
	if len(s.open.fingerprints) == 0 {
		return
	}
	s.open.storedAt = s.now().UnixMilli()
	key := fmt.Sprintf("%d-%x", s.open.storedAt, s.open.fingerprints[0])
	s.task.Set(key, s.open)
	s.keys = append(s.keys, key)
	s.open = seenBatch{}
}

func (s *seenSet) expire() {
	for len(s.keys) > 0 {
		batch := s.batch(s.keys[0])
		if !s.isExpired(batch.storedAt) {
			return
		}
		for _, fingerprint := range batch.fingerprints {
			if s.storedAt[fingerprint] <= batch.storedAt {
				delete(s.storedAt, fingerprint)
			}
		}
		s.task.Delete(s.keys[0])
		s.keys = s.keys[1:]
	}
}
