package mirror

import (
	"context"
	"fmt"
	"slices"

	"heaviside/internal/kafka"
)

// Only one group may write a table's topics, though `mirror shop.item` and `mirror 'shop.*'` both take the table.
// That is the group in the table's [metadata], for as long as it has members. Any other group first writes a claim
// on the state topic. Of several that do so at the same time, the earliest that still has members wins.

// claimPrefix, followed by a group's name, is the key of a claim.
const claimPrefix = "claim/"

// takeOver makes this group the table's only writer, and then reads the state again.
func (s *session) takeOver(ctx context.Context, t *table, state *stateTopic) (*stateTopic, error) {
	former := t.meta.Group
	if former != s.group {
		if err := s.fence(ctx, t, former); err != nil {
			return nil, err
		}
	}
	if !slices.Contains(state.claims, s.group) {
		claim := kafka.Record{Topic: state.name, Key: []byte(claimPrefix + s.group), Value: []byte(s.group)}
		if err := s.client.SendTo(ctx, 0, claim); err != nil {
			return nil, err
		}
	}
	state, err := s.readState(ctx, t)
	if err != nil {
		return nil, err
	}
	if t.meta.Group != former {
		return nil, errOtherWriter(t, t.meta.Group)
	}
	for _, rival := range state.claims {
		if rival == s.group {
			break
		}
		if err := s.checkStopped(ctx, t, rival); err != nil {
			return nil, err
		}
	}
	return state, nil
}

// fence ends any open transaction of a table's former group. It fails while that group has a member.
func (s *session) fence(ctx context.Context, t *table, former string) error {
	if err := s.checkStopped(ctx, t, former); err != nil {
		return err
	}
	// Tables of one former group would otherwise take its id from each other.
	s.fencing.Lock()
	defer s.fencing.Unlock()
	if s.fenced[former] {
		return nil
	}
	producer, err := kafka.NewLeaderProducer(ctx, s.cfg.Kafka, transactionalID(former), former)
	if err != nil {
		return err
	}
	producer.Close()
	s.fenced[former] = true
	return nil
}

func (s *session) checkStopped(ctx context.Context, t *table, group string) error {
	isRunning, err := s.client.HasMembers(ctx, group)
	if err == nil && isRunning {
		return errOtherWriter(t, group)
	}
	return err
}

func errOtherWriter(t *table, group string) error {
	return fmt.Errorf("another mirror, in group %s, writes the topic %s: stop it, and this one takes over", group, t.output)
}
