package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Group is a [Consumer] that shares its topic's partitions with other members.
//
// A rebalance happens inside Poll and takes away every partition. The caller
// learns of it from [Group.Assignment], drops what it has read but not
// committed, and calls [Group.Start].
type Group struct {
	*Consumer
	// member holds the place in the group, and reads nothing. It is franz-go's, since a transaction
	// must name the member and its generation, which confluent-kafka-go does not disclose.
	member     *kgo.Client
	name       string
	instanceID *string
	// rebalances is not buffered, so the member gives up its partitions only inside Poll.
	rebalances chan assignment
	faults     groupFaults
	closed     chan struct{}

	assignment assignment
	changed    bool
	// joiningSince is zero while this member has an assignment, even an empty one.
	joiningSince time.Time
}

// assignment is what a member holds in one generation of its group.
type assignment struct {
	partitions []int32
	// memberID and generation are taken at assignment. Taken later, they could belong
	// to a member that has been thrown out, whose commits Kafka would not check at all.
	memberID   string
	generation int32
}

// joinTimeout is how long a rebalance may take before the member starts afresh.
// On a half-open connection the client itself would wait for five minutes.
const joinTimeout = 20 * time.Second

// These let a group notice a dead member in the least time that a stock broker allows.
const (
	sessionTimeout    = 6 * time.Second
	heartbeatInterval = 500 * time.Millisecond
)

// JoinGroup joins the named consumer group on a topic.
func JoinGroup(cfg Config, name, topic string) (*Group, error) {
	franz, err := cfg.franz()
	if err != nil {
		return nil, err
	}
	consumer, err := newConsumer(cfg, topic, nil, settings{"group.id": name})
	if err != nil {
		return nil, err
	}
	g := &Group{
		Consumer: consumer, name: name, instanceID: franz.instanceID, joiningSince: time.Now(),
		rebalances: make(chan assignment), faults: make(groupFaults, 1), closed: make(chan struct{}),
	}
	revoked := func(context.Context, *kgo.Client, map[string][]int32) { g.announce(assignment{}) }
	g.member, err = franz.newClient(append(franz.member,
		kgo.ConsumerGroup(name), kgo.ConsumeTopics(topic), kgo.Balancers(kgo.RangeBalancer()), kgo.DisableAutoCommit(),
		kgo.OnPartitionsAssigned(g.assigned), kgo.OnPartitionsRevoked(revoked), kgo.OnPartitionsLost(revoked),
		kgo.AdjustFetchOffsetsFn(fetchNothing), kgo.WithHooks(g.faults),
	)...)
	if err != nil {
		consumer.Close()
		return nil, err
	}
	return g, nil
}

func fetchNothing(context.Context, map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	return map[string]map[int32]kgo.Offset{}, nil
}

func (g *Group) assigned(_ context.Context, member *kgo.Client, topics map[string][]int32) {
	a := assignment{partitions: slices.Sorted(slices.Values(topics[g.topic]))}
	a.memberID, a.generation = member.GroupMetadata()
	g.announce(a)
}

func (g *Group) announce(a assignment) {
	select {
	case g.rebalances <- a:
	case <-g.closed:
	}
}

// groupFaults holds the first refusal that the member cannot get past by joining again.
type groupFaults chan error

// OnGroupManageError implements [kgo.HookGroupManageError].
func (f groupFaults) OnGroupManageError(err error) {
	refusal, answered := errors.AsType[*kerr.Error](err)
	if !answered || refusal.Retriable || refusal == kerr.UnknownMemberID || refusal == kerr.IllegalGeneration || refusal == kerr.RebalanceInProgress {
		return
	}
	select {
	case f <- err:
	default:
	}
}

// Poll is [Consumer.Poll], and also fails when a rebalance does not end.
func (g *Group) Poll(wait time.Duration) (r Record, ok bool, err error) {
	if len(g.assignment.partitions) == 0 {
		return r, false, g.awaitRebalance(wait)
	}
	select {
	case a := <-g.rebalances:
		return r, false, g.rebalance(a)
	default:
		return g.Consumer.Poll(wait)
	}
}

func (g *Group) awaitRebalance(wait time.Duration) error {
	select {
	case a := <-g.rebalances:
		return g.rebalance(a)
	case err := <-g.faults:
		return explain("join group "+g.name, err)
	case <-time.After(wait):
	}
	if !g.joiningSince.IsZero() && time.Since(g.joiningSince) > joinTimeout {
		return fmt.Errorf("join group %s: no assignment came within %s", g.name, joinTimeout)
	}
	_, _, err := g.Consumer.Poll(0) // it has no records, but may have faults
	return err
}

func (g *Group) rebalance(a assignment) error {
	g.assignment, g.changed = a, true
	switch {
	case a.memberID != "":
		g.joiningSince = time.Time{}
	case g.joiningSince.IsZero():
		g.joiningSince = time.Now()
	}
	return g.assign(nil) // fetch nothing until Start
}

// Assignment returns this member's partitions in order, and whether a
// rebalance has happened since the last call.
func (g *Group) Assignment() (partitions []int32, changed bool) {
	changed, g.changed = g.changed, false
	return g.assignment.partitions, changed
}

// Committed returns the group's offsets on this member's partitions, [Oldest]
// where it has none. It waits for a transaction that is still moving them.
func (g *Group) Committed() (map[int32]int64, error) {
	offsets := make(map[int32]int64, len(g.assignment.partitions))
	for _, p := range g.assignment.partitions {
		offsets[p] = Oldest
	}
	list, err := g.consumer.Committed(g.list(offsets), int(2*transactionTimeout.Milliseconds()))
	if err != nil {
		return nil, explain("read the offsets of group "+g.name, err)
	}
	for _, tp := range list {
		if tp.Error != nil {
			return nil, explain("read the offsets of group "+g.name, tp.Error)
		}
		if tp.Offset >= 0 {
			offsets[tp.Partition] = int64(tp.Offset)
		}
	}
	return offsets, nil
}

// Start begins to read this member's partitions at the given offsets.
func (g *Group) Start(from map[int32]int64) error {
	return g.assign(from)
}

// Close leaves the group, if Kafka answers soon, and releases the consumer.
func (g *Group) Close() {
	close(g.closed)
	closeSoon(g.member.Close, g.release)
}
