// Package cache keeps a compacted Kafka topic in memory, as a typed map that
// any number of goroutines can read without locks.
//
// Make a cache with [New], start [Cache.Run] in a goroutine, and wait for [Cache.Ready].
// Then read single keys with [Cache.Get], or take a [View] for several reads that must be consistent.
//
// Run reads the topic from its start and then follows it. It reads only committed
// records. A record with a null value (a tombstone) deletes its key.
//
// # Following a MySQL table
//
// Run `heaviside tail --snapshot shop.item` and `heaviside mirror shop.item`. Together they keep the topic
// shop.item equal to the table, and the map moves from one committed state of the table to the next.
// The folder examples/livemap has a complete program.
//
// # Changing several keys at once
//
// A writer can make several records one change, called a group. It sends them in one Kafka transaction, each with
// the header [GroupHeader]. The header's value is [Last] on the final record, and [More] on the others.
// Every view then has either all of the group's records or none of them.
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

// These constants are the name and the two values of the record header that joins records into one change.
const (
	// GroupHeader is the header's name. A record without this header ends any open group, as [Last] does.
	GroupHeader = "heaviside"
	// More marks a record that is followed by more records of the same change.
	More = "more"
	// Last marks the final record of a change.
	Last = "last"
)

// Config says which topic a cache reads, and how its records are decoded. Brokers, Topic, Key and Value are required.
type Config[K comparable, V any] struct {
	// Brokers is a comma-separated list of host:port addresses.
	Brokers string
	// Settings are passed to the Kafka client, librdkafka, under its own names. Use them for TLS and SASL, for example.
	Settings map[string]string
	// Topic must be compacted. If it does not exist yet, the cache waits for it.
	Topic string

	// Key decodes a record's key. If it returns an error, the record is skipped, logged and counted in [Cache.Refused].
	// Key and Value are never called concurrently.
	Key func([]byte) (K, error)
	// Value decodes a record's value, and is not called for a tombstone. If it returns an error, the record
	// is logged and counted in [Cache.Refused], and its key is deleted so that the map has no stale value.
	Value func([]byte) (V, error)

	// OnChange, if set, is called with each new view, on the goroutine of [Cache.Run].
	// keys lists the keys that were written since the previous view, and may have duplicates. The slice is reused
	// once the cache reads more records. It is nil when the map was built from the start of the topic, as the first view is.
	OnChange func(view *View[K, V], keys []K)
	// OnOffsets, if set, is called on the goroutine of [Cache.Run] each time the cache advances in the topic.
	// The current view includes every record below the given Kafka offsets, which are keyed by partition.
	// topicID changes if the topic is deleted and created again.
	OnOffsets func(topicID string, offsets map[int32]int64)

	// Log receives warnings about retries and undecodable records. It defaults to [slog.Default].
	Log *slog.Logger
}

// String decodes a key or a value as text. Use it as [Config.Key] or [Config.Value].
func String(data []byte) (string, error) { return string(data), nil }

// JSON decodes a key or a value as JSON, such as a number into an int, or a row into a struct.
// Use it as [Config.Key] or [Config.Value].
func JSON[T any](data []byte) (value T, err error) {
	err = json.Unmarshal(data, &value)
	return value, err
}

// Cache is a map that follows a Kafka topic. Its methods are safe for concurrent use.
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

// Run fills the map and keeps it current until ctx ends, and then returns nil.
//
// While Kafka is unreachable, readers keep the last view and Run retries. It returns an error
// only if retrying cannot help, as when the topic is not compacted or the credentials are wrong.
func (c *Cache[K, V]) Run(ctx context.Context) error {
	if c.cfg.Key == nil || c.cfg.Value == nil {
		return errors.New("cache: Config needs Key and Value")
	}
	// A new librdkafka client waits for half of this backoff between its first connection and its second.
	// A short one therefore makes the cache ready sooner.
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

// Ready returns a channel that is closed once the cache has read all that the topic held when [Cache.Run] began.
func (c *Cache[K, V]) Ready() <-chan struct{} { return c.ready }

// View returns the current state of the map. Before the cache is ready it returns nil, which is an empty view.
func (c *Cache[K, V]) View() *View[K, V] { return c.view.Load() }

// Get returns the current value of key, and whether the key is present. It takes no lock and allocates nothing.
func (c *Cache[K, V]) Get(key K) (V, bool) { return c.view.Load().Get(key) }

// Refused returns the number of records that [Config.Key] or [Config.Value] could not decode.
func (c *Cache[K, V]) Refused() uint64 { return c.refused.Load() }
