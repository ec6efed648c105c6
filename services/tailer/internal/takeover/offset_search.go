package takeover

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"heaviside/internal/kafka"
	"heaviside/internal/retry"
)

// offsetInTopics returns the connector's offset in the topic that is named, or else in any that a worker may keep offsets in.
// It returns nil if there is none.
func (s *Search) offsetInTopics(ctx context.Context) (*Offset, error) {
	topics := []string{s.OffsetsTopic}
	if s.OffsetsTopic == "" {
		var err error
		topics, err = s.cluster.workerTopics(ctx, "offset")
		if err != nil {
			return nil, err
		}
	}
	var found *Offset
	var foundIn string
	for _, topic := range topics {
		latest, err := s.latestValues(ctx, topic)
		if err != nil {
			return nil, err
		}
		for _, name := range slices.Sorted(maps.Keys(latest)) {
			place := fmt.Sprintf("the connector %q in the topic %s", name, topic)
			offset, err := parseOffset(latest[name].value)
			switch {
			case err != nil:
				return nil, retry.Stopf("%s: %w", place, err)
			case offset == nil:
			case found != nil && offset.String() != found.String():
				return nil, retry.Stopf("%s has the offset %s, and %s has %s. Say which is right with "+
					"--debezium.offset.storage.topic, --debezium.name or --debezium_offset", foundIn, found, place, offset)
			default:
				found, foundIn = offset, place
			}
		}
	}
	return found, nil
}

// storedValue is the value of a record in an offsets topic.
type storedValue struct {
	value     []byte
	time      time.Time
	partition int32
}

// latestValues returns the latest value with the connector's topic prefix, by the connector's name.
func (s *Search) latestValues(ctx context.Context, topic string) (map[string]storedValue, error) {
	latest := map[string]storedValue{}
	err := s.cluster.read(ctx, topic, func(record *kafka.Record) error {
		name, server, ok := parseOffsetKey(record.Key)
		if !ok || server != s.TopicPrefix || (s.Name != "" && name != s.Name) {
			return nil
		}
		// The two forms of a key can be on two partitions, between which only the time tells.
		if earlier, ok := latest[name]; !ok || earlier.partition == record.Partition || !record.Time.Before(earlier.time) {
			latest[name] = storedValue{slices.Clone(record.Value), record.Time, record.Partition}
		}
		return nil
	})
	return latest, err
}

// parseOffsetKey reads a key such as ["inventory",{"server":"shop"}].
func parseOffsetKey(key []byte) (name, server string, ok bool) {
	var source partition
	parts := []any{&name, &source}
	err := json.Unmarshal(unwrap(key), &parts)
	return name, source.Server, err == nil && source.Server != ""
}
