package mirror

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"heaviside/internal/kafka"
)

// Only one group may write a table's topics, though `mirror shop.item` and `mirror 'shop.*'` both take the table.
// That is the group in the table's [metadata], for as long as it has members. Any other group first writes a claim
// on the state topic. Of several that do so at the same time, the earliest that still has members wins.

// claimPrefix, followed by a group's name, is the key of a claim.
const claimPrefix = "claim/"

type claimRecord struct {
	group       string
	isWithdrawn bool
}

// claimants returns the groups whose claims stand, earliest first.
func (st *stateTopic) claimants() (groups []string) {
	for _, claim := range st.claims {
		groups = slices.DeleteFunc(groups, func(group string) bool { return group == claim.group })
		if !claim.isWithdrawn {
			groups = append(groups, claim.group)
		}
	}
	return groups
}

// takeOver makes this group the table's only writer, and then reads the state again.
func (s *session) takeOver(ctx context.Context, t *table, state *stateTopic) (*stateTopic, error) {
	former := t.meta.Group
	claim := kafka.Record{Topic: state.name, Key: []byte(claimPrefix + s.group), Value: []byte(s.group)}
	if !slices.Contains(state.claimants(), s.group) {
		if err := s.checkRivals(ctx, t, state, former); err != nil {
			return nil, err
		}
		if err := s.client.SendTo(ctx, 0, claim); err != nil {
			return nil, err
		}
	}
	state, err := s.confirmClaim(ctx, t, former)
	if errors.Is(err, errOtherWriter) {
		// The other group may be waiting for this one in turn.
		claim.Value = nil
		return nil, errors.Join(err, s.client.SendTo(ctx, 0, claim))
	}
	return state, err
}

// confirmClaim reads the state, once the former group can write no more. A rival that this does not find will find the claim.
func (s *session) confirmClaim(ctx context.Context, t *table, former string) (*stateTopic, error) {
	if former != s.group {
		if err := s.fence(ctx, t, former); err != nil {
			return nil, err
		}
	}
	state, err := s.readState(ctx, t)
	if err != nil {
		return nil, err
	}
	if t.meta.Group != former {
		return nil, otherWriter(t, t.meta.Group)
	}
	return state, s.checkRivals(ctx, t, state, former)
}

// checkRivals fails if the former group is running, or one that has claimed the table before this one.
func (s *session) checkRivals(ctx context.Context, t *table, state *stateTopic, former string) error {
	rivals := state.claimants()
	if own := slices.Index(rivals, s.group); own >= 0 {
		rivals = rivals[:own]
	}
	if former != s.group {
		rivals = append(rivals, former)
	}
	for _, rival := range rivals {
		if err := s.checkStopped(ctx, t, rival); err != nil {
			return err
		}
	}
	return nil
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
		return otherWriter(t, group)
	}
	return err
}

var errOtherWriter = errors.New("another mirror")

func otherWriter(t *table, group string) error {
	return fmt.Errorf("%w, in group %s, writes the topic %s: stop it, and this one takes over", errOtherWriter, group, t.output)
}
