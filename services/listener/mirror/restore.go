package mirror

import (
	"context"
	"errors"
	"strings"

	"heaviside/internal/kafka"
	"heaviside/internal/retry"
	"heaviside/internal/rowlog"
	"heaviside/internal/topics"
)

// firstWindow is how many offsets at the end of a state topic are searched first for the metadata.
const firstWindow = 16

// stateTopic is a table's state topic, with the offsets of each partition at one moment.
type stateTopic struct {
	kafka        kafka.Config
	name         string
	starts, ends []int64
	// claims has the claims, and their withdrawals, that follow the latest metadata. See owner.go.
	claims []claimRecord
}

// restore reads a table's state. Unless that is this group's beyond doubt, it first makes sure that no other group writes it.
func (s *session) restore(ctx context.Context, t *table) error {
	state, err := s.readState(ctx, t)
	if err == nil && (!t.meta.hasState() || t.meta.Group != s.group || len(state.claims) > 0) {
		state, err = s.takeOver(ctx, t, state)
	}
	if err != nil {
		return err
	}
	if t.meta.Version == stateVersion && t.meta.Log.Blocks > 0 {
		err = rowlog.Read(ctx, s.cfg.Kafka, state.name, t.meta.Log, state.ends[0], t.store.replay)
	}
	if errors.Is(err, rowlog.ErrDamaged) {
		return retry.Stopf("the state in %s cannot be used: %w; %s", state.name, err, resetAdvice(t.output))
	}
	t.resume()
	return err
}

// readState reads a table's metadata. It reads the rows too, if the state has version 1.
func (s *session) readState(ctx context.Context, t *table) (*stateTopic, error) {
	state, err := s.openStateTopic(ctx, t)
	if err != nil {
		return nil, err
	}
	t.store = store{}
	t.meta, err = state.latestMetadata(ctx)
	if err != nil || t.meta.Version == stateVersion {
		return state, err
	}
	t.meta = metadata{Group: s.group, Partition: noPartition, Log: newLog(state.ends[0])}
	return state, state.migrate(ctx, t)
}

// openStateTopic creates a state topic with one partition. One of version 1 has as many as the change topic had.
func (s *session) openStateTopic(ctx context.Context, t *table) (*stateTopic, error) {
	state := &stateTopic{kafka: s.cfg.Kafka, name: topics.StateOf(t.output)}
	existing, err := s.client.Describe(ctx, state.name)
	if err != nil && !errors.Is(err, kafka.ErrNoTopic) {
		return nil, err
	}
	info, err := s.client.EnsureTopic(ctx, kafka.Topic{Name: state.name, Partitions: max(existing.Partitions, 1), Compacted: true})
	if err != nil {
		return nil, err
	}
	state.starts, err = s.client.StartOffsets(ctx, state.name, info.Partitions)
	if err != nil {
		return nil, err
	}
	state.ends, err = s.client.EndOffsets(ctx, state.name, info.Partitions)
	return state, err
}

// latestMetadata searches partition 0 backwards, in windows that grow. It returns the zero value if there is none.
// It also sets st.claims.
func (st *stateTopic) latestMetadata(ctx context.Context) (metadata, error) {
	for to, window := st.ends[0], int64(firstWindow); to > st.starts[0]; window *= 8 {
		from := max(to-window, st.starts[0])
		var latest []byte
		var claims []claimRecord
		err := kafka.ReadRange(ctx, st.kafka, kafka.Partition{Topic: st.name}, from, to, func(record *kafka.Record) error {
			if string(record.Key) == metadataKey {
				latest, claims = record.Value, nil
			}
			if group, isClaim := strings.CutPrefix(string(record.Key), claimPrefix); isClaim {
				claims = append(claims, claimRecord{group: group, isWithdrawn: record.Value == nil})
			}
			return nil
		})
		if err != nil {
			return metadata{}, err
		}
		st.claims = append(claims, st.claims...)
		if latest != nil {
			return decodeMetadata(st.name, latest)
		}
		to = from
	}
	return metadata{}, nil
}
