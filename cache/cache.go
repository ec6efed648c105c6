// Package cache keeps compacted Kafka topics in memory, as typed maps that
// any number of goroutines can read without locks.
//
// # Following MySQL tables
//
// Run `heaviside tail --snapshot shop.item` and `heaviside mirror shop.item`. Together they keep the topic shop.item equal to
// the table. [Mirrors] feeds such topics to the maps of package heaviside/cache/live, which decodes rows into your structs.
//
// # Following any compacted topic
//
// Make a cache with [New], start [Cache.Run] in a goroutine, and wait for [Cache.Ready].
// Then read single keys with [Cache.Get], or take a [View] for several reads that must be consistent.
//
// Run reads the topic from its start and then follows it. It reads only committed
// records. A record with a null value (a tombstone) deletes its key.
//
// # Changing several keys at once
//
// A writer can make several records one change, called a group. It sends them in one Kafka transaction, each with
// the header [GroupHeader]. The header's value is [Last] on the final record, and [More] on the others.
// Every view then has either all of the group's records or none of them. A group that is too large
// for one transaction has [Part] in place of More.
//
// # Reading the source
//
// Start at follower.go, which reads one topic for either kind of map.
package cache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"

	"heaviside/cache/internal/decode"
	"heaviside/cache/internal/store"
	"heaviside/internal/kafka"
	"heaviside/internal/retry"
)

// View is the whole map at one moment, with the methods Get, Len and All. It never changes, so several reads
// from one view are consistent with each other. It is safe for concurrent use. A nil *View is an empty map.
//
// A view may be kept for any length of time. The memory that it keeps alive is bounded, however many changes follow.
type View[K comparable, V any] = store.View[K, V]

// Config says which topic a cache reads, and how its records are decoded. Brokers, Topic, Key and Value are required.
type Config[K comparable, V any] struct {
	// Brokers is a comma-separated list of host:port addresses.
	Brokers string
	// Settings are passed to the Kafka client, librdkafka, under its own names. Use them for TLS and SASL, for example.
	Settings map[string]string
	// Topic must be compacted. If it does not exist yet, the cache waits for it.
	Topic string

	// Mirror says whether Topic is the output of `heaviside mirror`. By default the cache finds that out.
	Mirror MirrorMode
	// AllowIncomplete is as in [Mirrors].
	AllowIncomplete bool

	// Key decodes a record's key. Key and Value are never called concurrently.
	Key func([]byte) (K, error)
	// Value decodes a record's value, and is not called for a tombstone.
	Value func([]byte) (V, error)
	// DetailedValue can be set in place of Value. It also gets the record's header [DetailHeader], or nil if there is none.
	DetailedValue func(value, detail []byte) (V, error)
	// SkipUndecodable keeps the cache running when Key or Value returns an error. The record is then logged and counted
	// in [Cache.Refused], and its key is deleted so that the map has no stale value. By default [Cache.Run]
	// returns the error, unless a later record of that key has replaced the record before a view would show it.
	SkipUndecodable bool

	// OnChange, if set, is called with each new view, on the goroutine of [Cache.Run].
	// keys lists the keys that were written since the previous view, and may have duplicates. The slice is reused
	// once the cache reads more records. It is nil when the map was built from the start of the topic, as the first view is.
	OnChange func(view *View[K, V], keys []K)
	// OnOffsets, if set, is called on the goroutine of [Cache.Run] each time the cache advances in the topic.
	// The current view includes every record below the given Kafka offsets, which are keyed by partition.
	// topicID changes if the topic is deleted and created again.
	OnOffsets func(topicID string, offsets map[int32]int64)
	// OnProgress, if set, is called on the goroutine of [Cache.Run] when the current view of
	// a mirror's topic has caught up with a newer report. It follows the calls of OnChange and OnOffsets.
	OnProgress func(Progress)

	// Log receives warnings about retries and undecodable records. It defaults to [slog.Default].
	Log *slog.Logger
}

// DetailHeader is the record header that says more about a value. On the currency topic, it has the rate's date and published figure.
const DetailHeader = "heaviside-detail"

// String decodes a key or a value as text. Use it as [Config.Key] or [Config.Value].
func String(data []byte) (string, error) { return string(data), nil }

// JSON decodes a key or a value as JSON, such as a number into an int, or a row into a struct. Use it as [Config.Key] or [Config.Value].
//
// It follows the rules of encoding/json. It also reads a mirror's spelling of the values
// that those rules refuse, such as 1 for a bool and "2024-03-09 08:05:00" for a time.Time.
func JSON[T any](data []byte) (value T, err error) { return decode.JSON[T](data) }

// Cache is a map that follows a Kafka topic. Its methods are safe for concurrent use.
type Cache[K comparable, V any] struct {
	cfg     Config[K, V]
	view    atomic.Pointer[View[K, V]]
	ready   chan struct{}
	refused atomic.Uint64
	waiting atomic.Value
}

// New returns an empty cache. [Cache.Run] fills it.
func New[K comparable, V any](cfg Config[K, V]) *Cache[K, V] {
	cfg.Log = cmp.Or(cfg.Log, slog.Default())
	c := &Cache[K, V]{cfg: cfg, ready: make(chan struct{})}
	c.waiting.Store("Run has not been called")
	return c
}

// Run fills the map and keeps it current until ctx ends. It then closes its connections and returns nil.
//
// While Kafka is unreachable, readers keep the last view and Run retries. It returns an error only if retrying cannot
// help, as when a record cannot be decoded, the topic is not compacted or the credentials are wrong.
// The map then stays as it is, so do not ignore the error. It is logged as well.
func (c *Cache[K, V]) Run(ctx context.Context) error {
	err := c.run(ctx)
	if err != nil {
		c.waiting.Store(err.Error())
	}
	if err != nil && !retry.IsFailureReported(ctx) {
		c.cfg.Log.Error("the cache has stopped", "topic", c.cfg.Topic, "cause", err.Error())
	}
	return err
}

func (c *Cache[K, V]) run(ctx context.Context) error {
	if c.cfg.Key == nil || (c.cfg.Value == nil && c.cfg.DetailedValue == nil) {
		return errors.New("cache: Config needs Key and Value")
	}
	if c.cfg.Value != nil && c.cfg.DetailedValue != nil {
		return errors.New("cache: Config has both Value and DetailedValue, and must have only one")
	}
	if c.cfg.Mirror > NoMirror {
		return fmt.Errorf("cache: Config.Mirror is %d, and must be DetectMirror, RequireMirror or NoMirror", c.cfg.Mirror)
	}
	return followAll(ctx, kafka.Config{Brokers: c.cfg.Brokers, Settings: c.cfg.Settings}, &topic{
		name: c.cfg.Topic, mirror: c.cfg.Mirror, allowIncomplete: c.cfg.AllowIncomplete,
		target: &cacheTarget[K, V]{cache: c}, keepsBytes: true, log: c.cfg.Log.With("topic", c.cfg.Topic),
	})
}

// Ready returns a channel that is closed once the cache has read all that the topic held when [Cache.Run] began.
// On a mirror's topic it also waits until the mirror has loaded the whole table.
// The channel stays open if Run fails first, so wait for both.
func (c *Cache[K, V]) Ready() <-chan struct{} { return c.ready }

// Waiting says why the cache is not ready, or why it is not advancing. It returns "" while all is well.
func (c *Cache[K, V]) Waiting() string { return c.waiting.Load().(string) }

// View returns the current state of the map. Before the cache is ready it returns nil, which is an empty view.
func (c *Cache[K, V]) View() *View[K, V] { return c.view.Load() }

// Get returns the current value of key, and whether the key is present. It takes no lock and allocates nothing.
func (c *Cache[K, V]) Get(key K) (V, bool) { return c.view.Load().Get(key) }

// Refused returns the number of records that were skipped under [Config.SkipUndecodable].
func (c *Cache[K, V]) Refused() uint64 { return c.refused.Load() }
