package transform

import "heaviside/binlog/format/debezium/connect"

// choose returns a record whose plan depends on the row.
//
// For each row, identify appends to a key all that the plan depends on. If the key is new, plan is called next, for the same row.
// It returns what the rest of the chain has made, which may be nil or a further choice.
func choose(identify func(key []byte) ([]byte, error), plan func() (*connect.Record, error)) *connect.Record {
	var (
		key   []byte
		plans cache[*connect.Record]
	)
	return &connect.Record{Choose: func() (chosen *connect.Record, err error) {
		key, err = identify(key[:0])
		if err != nil {
			return nil, err
		}
		chosen, known := plans.get(key)
		if !known {
			chosen, err = plan()
			if err != nil {
				return nil, err
			}
			plans.put(key, chosen, 0)
		}
		if chosen != nil && chosen.Choose != nil {
			return chosen.Choose()
		}
		return chosen, nil
	}}
}

// failing returns a record that gives an error for any row.
func failing(err error) *connect.Record {
	return &connect.Record{Choose: func() (*connect.Record, error) { return nil, err }}
}

const (
	// maxCacheEntries and maxCacheBytes bound each cache, whatever the rows hold.
	maxCacheEntries = 4096
	maxCacheBytes   = 4 << 20
)

// cache is a map that makes room by forgetting entries at random. Unlike forgetting the oldest,
// that still finds most keys when a few more than fit come in turns. The zero value is ready to use.
type cache[V any] struct {
	entries map[string]cacheEntry[V]
	bytes   int
}

type cacheEntry[V any] struct {
	value V
	bytes int
}

func (c *cache[V]) get(key []byte) (V, bool) {
	entry, known := c.entries[string(key)]
	return entry.value, known
}

// put adds an entry that the cache lacks. extraBytes is the size of the value, unless that follows from the size of the key.
func (c *cache[V]) put(key []byte, value V, extraBytes int) {
	added := cacheEntry[V]{value, len(key) + extraBytes}
	c.bytes += added.bytes
	for oldKey, old := range c.entries {
		if len(c.entries) < maxCacheEntries && c.bytes <= maxCacheBytes {
			break
		}
		delete(c.entries, oldKey)
		c.bytes -= old.bytes
	}
	if c.entries == nil {
		c.entries = map[string]cacheEntry[V]{}
	}
	c.entries[string(key)] = added
}
