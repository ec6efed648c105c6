package cache

import (
	"fmt"
	"maps"

	"heaviside/cache/internal/store"
	"heaviside/internal/kafka"
)

// cacheTarget is the [target] that fills a [Cache].
type cacheTarget[K comparable, V any] struct {
	cache  *Cache[K, V]
	editor *store.Editor[K, V]
	// loaded is true once a view of editor has been published.
	loaded bool
	// changedKeys holds the keys written since the last view, for [Config.OnChange]. It stays nil during the load.
	changedKeys []K
	// offsets and progress are what the callbacks were last given.
	offsets  map[int32]int64
	progress *Progress
}

func (t *cacheTarget[K, V]) reset() {
	*t = cacheTarget[K, V]{cache: t.cache, editor: store.NewEditor[K, V]()}
}

func (t *cacheTarget[K, V]) setWaiting(reason string) {
	if reason != t.cache.Waiting() {
		t.cache.waiting.Store(reason)
	}
}

func (t *cacheTarget[K, V]) apply(record *kafka.Record) error {
	cfg := &t.cache.cfg
	key, err := cfg.Key(record.Key)
	if err != nil {
		return t.refuse(record, err)
	}
	if t.loaded {
		t.changedKeys = append(t.changedKeys, key)
	}
	if record.Value == nil {
		t.editor.Delete(key)
		return nil
	}
	value, err := cfg.decodeValue(record)
	if err != nil {
		t.editor.Delete(key) // The key's previous value is stale.
		return t.refuse(record, err)
	}
	if t.editor.Len() == store.MaxKeys {
		return fmt.Errorf("the topic has %d keys, which is the most that a cache holds", store.MaxKeys)
	}
	t.editor.Set(key, value, len(record.Key)+len(record.Value))
	return nil
}

func (cfg *Config[K, V]) decodeValue(record *kafka.Record) (V, error) {
	if cfg.DetailedValue != nil {
		return cfg.DetailedValue(record.Value, record.Header(DetailHeader))
	}
	return cfg.Value(record.Value)
}

// refuse returns the error for a record that could not be decoded, or counts the record if such records are skipped.
// It logs only the 1st, 2nd, 4th, 8th and so on, so that a topic in the wrong format does not flood the log.
func (t *cacheTarget[K, V]) refuse(record *kafka.Record, err error) error {
	if !t.cache.cfg.SkipUndecodable {
		return fmt.Errorf("key %.200q cannot be decoded (Config.SkipUndecodable skips such records): %w", record.Key, err)
	}
	count := t.cache.refused.Add(1)
	if isPowerOfTwo := count&(count-1) == 0; isPowerOfTwo {
		t.cache.cfg.Log.Warn("a record cannot be read",
			"topic", record.Topic, "partition", record.Partition, "offset", record.Offset, "cause", err.Error(), "so_far", count)
	}
	return nil
}

func (t *cacheTarget[K, V]) publish(s step) {
	cfg := &t.cache.cfg
	if !t.loaded || (s.hasWrites && len(t.changedKeys) > 0) {
		t.publishView()
	}
	if cfg.OnOffsets != nil && !maps.Equal(s.offsets, t.offsets) {
		t.offsets = maps.Clone(s.offsets)
		cfg.OnOffsets(s.topicID, t.offsets)
	}
	if cfg.OnProgress != nil && s.isMirror && (t.progress == nil || *t.progress != s.progress) {
		t.progress = new(s.progress)
		cfg.OnProgress(s.progress)
	}
}

func (t *cacheTarget[K, V]) publishView() {
	view := t.editor.View()
	previous := t.cache.view.Swap(view)
	if previous == nil {
		close(t.cache.ready)
	}
	if onChange := t.cache.cfg.OnChange; onChange != nil {
		onChange(view, t.changedKeys)
	}
	t.loaded = true
	t.changedKeys = t.changedKeys[:0]
	if cap(t.changedKeys) > 2*maxUnpublished {
		t.changedKeys = nil // One large group must not take memory for ever.
	}
}
