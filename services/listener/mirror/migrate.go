package mirror

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"heaviside/internal/kafka"
	"heaviside/internal/marks"
	"heaviside/internal/retry"
	"heaviside/internal/rowlog"
)

// In version 1, each partition of the change topic had its own state, on the state topic's partition
// of the same number. That had the key "meta", and a record for each row under one of these prefixes.
const (
	// oldPublishedPrefix, followed by an output key, holds that key's published value.
	oldPublishedPrefix = "value/"
	// oldPendingPrefix, followed by an output key, holds a pending write as "GENERATION VALUE".
	oldPendingPrefix = "held/"
)

type oldMetadata struct {
	Latest   marks.Mark `json:"latest"`
	Snapshot marks.Mark `json:"snapshot"`
	// Generation counts the snapshots that have begun. A pending write with this one is fresh.
	Generation uint64 `json:"round"`
	Complete   bool   `json:"whole"`
	TopicID    string `json:"topic_id"`
}

// migrate loads any state of version 1 into the table. Nothing is written until [session.storeMigrated].
func (st *stateTopic) migrate(ctx context.Context, t *table) error {
	for number := range int32(len(st.ends)) {
		values := map[string]string{}
		err := st.read(ctx, number, st.ends[number], func(record *kafka.Record) error {
			if record.Value == nil || strings.HasPrefix(string(record.Key), rowlog.KeyPrefix) {
				delete(values, string(record.Key))
			} else {
				values[string(record.Key)] = string(record.Value)
			}
			return nil
		})
		if err != nil {
			return err
		}
		if err := t.migratePartition(number, values); err != nil {
			return retry.Stopf("the state in %s, partition %d, cannot be read: %w; %s", st.name, number, err, resetAdvice(t.output))
		}
	}
	if t.meta.Partition == everyPartition {
		t.due = allDue
	}
	if t.meta.hasState() {
		t.meta.Commits = slices.Max(st.ends) // That is more than there were.
	}
	return nil
}

func (st *stateTopic) read(ctx context.Context, number int32, to int64, use func(*kafka.Record) error) error {
	return kafka.ReadRange(ctx, st.kafka, kafka.Partition{Topic: st.name, Number: number}, st.starts[number], to, use)
}

func (t *table) migratePartition(number int32, values map[string]string) error {
	text, hasState := values[metadataKey]
	if !hasState {
		return nil
	}
	var old oldMetadata
	if err := json.Unmarshal([]byte(text), &old); err != nil {
		return err
	}
	t.migrateMetadata(number, old)
	for _, stateKey := range slices.Sorted(maps.Keys(values)) {
		value := values[stateKey]
		if key, isPending := strings.CutPrefix(stateKey, oldPendingPrefix); isPending {
			generation, value, _ := strings.Cut(value, " ")
			flags := rowlog.Pending
			if generation == strconv.FormatUint(old.Generation, 10) {
				flags |= rowlog.Fresh
			}
			t.store.put([]byte(key), []byte(value), flags)
		}
		key, isPublished := strings.CutPrefix(stateKey, oldPublishedPrefix)
		if _, isReplaced := values[oldPendingPrefix+key]; isPublished && !isReplaced {
			t.store.put([]byte(key), []byte(value), rowlog.Row)
		}
	}
	return nil
}

func (t *table) migrateMetadata(number int32, old oldMetadata) {
	meta := &t.meta
	*meta.latestOn(number) = old.Latest
	if !meta.hasState() {
		meta.Version = 1
		meta.Group = groupOf(t.output)
		meta.Partition = number
		meta.Snapshot, meta.Complete, meta.TopicID = old.Snapshot, old.Complete, old.TopicID
		return
	}
	// The table was spread over partitions, or has moved. Nothing says which partition has a key's latest value.
	meta.Partition = everyPartition
	meta.Snapshot = marks.Mark{}
	meta.Complete = false
	if old.TopicID != meta.TopicID {
		meta.TopicID = ""
	}
}

// storeMigrated writes the rows of a table of version 1 as a log. The old state counts until the table is next saved.
func (s *session) storeMigrated(ctx context.Context, t *table) error {
	t.meta.Version = stateVersion
	t.meta.HasOldKeys = true
	t.store.unsaved = nil // The copy includes those entries.
	commitBlocks := func() error {
		s.tx.records, s.tx.bytes = 0, 0
		return s.producer.Commit(ctx, nil)
	}
	if err := s.writeCopy(t, &t.meta.Log, commitBlocks); err != nil {
		return err
	}
	t.meta.LogBytes = t.meta.Log.Blocks * rowlog.BlockBytes
	return commitBlocks()
}

// deleteOldKeys deletes all that the state topic had before the table's log.
func (s *session) deleteOldKeys(ctx context.Context, t *table) error {
	state, err := s.openStateTopic(ctx, t)
	if err != nil {
		return err
	}
	state.ends[0] = t.meta.Log.Offset
	for number := range int32(len(state.ends)) {
		err := state.read(ctx, number, state.ends[number], func(record *kafka.Record) error {
			if record.Value == nil || (number == 0 && string(record.Key) == metadataKey) {
				return nil
			}
			s.tx.add(t)
			if err := s.sendTo(ctx, number, &kafka.Record{Topic: state.name, Key: record.Key}); err != nil {
				return err
			}
			return s.commitIfFull(ctx)
		})
		if err != nil {
			return err
		}
		if err := s.commit(ctx); err != nil {
			return err
		}
	}
	t.meta.HasOldKeys = false
	s.tx.add(t)
	return s.commit(ctx)
}
