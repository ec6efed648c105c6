// Package cache keeps a compacted Kafka topic in memory, as a typed map that
// any number of goroutines read without locks.
//
// [Cache.Run] reads the topic from its start and then follows it. Only
// committed records count, and a record with no value deletes its key.
//
// To follow a MySQL table, run `heaviside tail --snapshot shop.item` and
// `heaviside mirror shop.item`, which keeps the topic shop.item equal to the
// table. The map then moves from one committed state of the table to the next.
// examples/livemap is a whole program.
//
// A writer can make several records one change, by sending them in one Kafka
// transaction with the header [GroupHeader]: [More] on each but the final one,
// which has [Last]. Readers then see all of them or none.
package cache

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"sync/atomic"

	"heaviside/internal/kafka"
	"heaviside/internal/retry"
)

// The header that joins records into one change, and its two values.
const (
	GroupHeader = "heaviside"
	More        = "more"
	Last        = "last"
)

// Config says what to read and how.
type Config[K comparable, V any] struct {
	// Brokers is a comma list of host:port.
	Brokers string
	// Settings go to librdkafka as they are: TLS and SASL, for example.
	Settings map[string]string
	// Topic must be compacted. The cache waits for it to exist.
	Topic string

	// Key and Value decode one record at a time. A record that they refuse is logged
	// and counted, and a refused value deletes its key rather than leave a stale one.
	Key   func([]byte) (K, error)
	Value func([]byte) (V, error)

	// OnChange, when set, is called with each new view, from Run's goroutine.
	// keys are those written since the last view, and valid until Run reads on;
	// they are nil when the map was built afresh.
	OnChange func(view *View[K, V], keys []K)
	// OnOffsets, when set, is called from Run's goroutine when the current view
	// has come to hold every record below these offsets, by partition. topicID
	// changes if the topic is deleted and created again.
	OnOffsets func(topicID string, offsets map[int32]int64)

	// Log defaults to [slog.Default].
	Log *slog.Logger
}

// String decodes a key or value as text.
func String(b []byte) (string, error) { return string(b), nil }

// JSON decodes a key or value as JSON: a number, or a row into a struct.
func JSON[T any](b []byte) (value T, err error) {
	err = json.Unmarshal(b, &value)
	return value, err
}

// Cache is a live map. Its methods are safe for concurrent use.
type Cache[K comparable, V any] struct {
	cfg     Config[K, V]
	view    atomic.Pointer[View[K, V]]
	ready   chan struct{}
	refused atomic.Uint64
}

// New returns an empty cache. [Cache.Run] fills it.
func New[K comparable, V any](cfg Config[K, V]) *Cache[K, V] {
	if cfg.Log == nil {
		cfg.Log = slog.Default()
	}
	return &Cache[K, V]{cfg: cfg, ready: make(chan struct{})}
}

// Run follows the topic until ctx ends, and then returns nil. While Kafka is
// away it keeps the last view and tries again. It returns an error only for a
// fault that needs a person, such as a topic that is not compacted.
func (c *Cache[K, V]) Run(ctx context.Context) error {
	if c.cfg.Key == nil || c.cfg.Value == nil {
		return errors.New("cache: Config needs Key and Value")
	}
	// At each start, half of the back-off passes between a client's first connection and its next.
	kafkaConfig := kafka.Config{Brokers: c.cfg.Brokers, Settings: map[string]string{"reconnect.backoff.ms": "20"}}
	maps.Copy(kafkaConfig.Settings, c.cfg.Settings)
	client, err := kafka.NewClient(kafkaConfig)
	if err != nil {
		return err
	}
	defer client.Close()
	return retry.Do(ctx, c.cfg.Log.With("topic", c.cfg.Topic), func(ctx context.Context) error {
		return c.follow(ctx, kafkaConfig, client)
	})
}

// Ready is closed once the cache has read all that the topic held when Run began.
func (c *Cache[K, V]) Ready() <-chan struct{} { return c.ready }

// View returns the current state, or nil before the cache is ready.
func (c *Cache[K, V]) View() *View[K, V] { return c.view.Load() }

// Get returns the current value of key. It takes no lock and allocates nothing.
func (c *Cache[K, V]) Get(key K) (V, bool) { return c.view.Load().Get(key) }

// Refused counts the records that Key or Value could not decode.
func (c *Cache[K, V]) Refused() uint64 { return c.refused.Load() }
