package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"heaviside/internal/retry"
)

// joinTimeout is how long a rebalance may take before Poll fails, so that the caller joins again.
// On a half-open connection the client would otherwise wait for five minutes.
const joinTimeout = 20 * time.Second

// Group is a [Consumer] that shares its topic's partitions with the other members of a consumer group.
//
// A rebalance takes effect only inside Poll, and stops the reading of every partition. The caller
// detects it with [Group.Assignment], drops what it has read but not committed, and calls [Group.Start].
//
// A Group has two clients. The embedded Consumer fetches records, and never joins the group. The other joins the group,
// and fetches nothing, because the caller restores its state and chooses its offsets before it reads.
type Group struct {
	*Consumer
	member     *kgo.Client
	name       string
	instanceID *string

	// rebalances carries each new assignment from franz-go's goroutine to Poll. It is unbuffered,
	// so the member cannot give up its partitions until the caller is in Poll.
	rebalances chan assignment
	// rebalanceDue is raised just before an assignment is sent on rebalances, to end the wait for a record.
	rebalanceDue atomic.Pointer[signal]
	joinErrors   joinErrors
	closed       chan struct{}

	assignment assignment
	// assignmentChanged is set by a rebalance, and cleared by [Group.Assignment].
	assignmentChanged bool
	// joiningSince is when the member began to wait for an assignment. It is zero while the member has one, even an empty one.
	joiningSince time.Time
}

// signal is a context that ends when it is raised.
type signal struct {
	context.Context
	raise context.CancelFunc
}

func newSignal() *signal {
	ctx, raise := context.WithCancel(context.Background())
	return &signal{Context: ctx, raise: raise}
}

// assignment is what a member holds in one generation of its group. The zero value means that its partitions were revoked.
type assignment struct {
	partitions []int32
	// memberID and generation are recorded when the partitions are assigned. If they were read at commit time,
	// they could be the blank values of an expelled member, and Kafka does not check a commit that has those.
	memberID   string
	generation int32
}

// JoinGroup starts to join the named consumer group on a topic. The first assignment arrives during [Group.Poll].
func JoinGroup(cfg Config, name, topic string) (*Group, error) {
	franz, err := newFranzConfig(cfg)
	if err != nil {
		return nil, err
	}
	g := &Group{
		Consumer:     &Consumer{config: franz, topic: topic, isolation: kgo.ReadCommitted()},
		name:         name,
		instanceID:   franz.groupInstanceID,
		rebalances:   make(chan assignment),
		joinErrors:   make(joinErrors, 1),
		closed:       make(chan struct{}),
		joiningSince: time.Now(),
	}
	g.rebalanceDue.Store(newSignal())
	g.member, err = franz.newClient(append(franz.memberOptions,
		kgo.ConsumerGroup(name),
		kgo.ConsumeTopics(topic),
		kgo.Balancers(kgo.RangeBalancer()),
		kgo.DisableAutoCommit(),
		kgo.OnPartitionsAssigned(g.onAssigned),
		kgo.OnPartitionsRevoked(g.onRevoked),
		kgo.OnPartitionsLost(g.onRevoked),
		kgo.AdjustFetchOffsetsFn(fetchNothing),
		kgo.WithHooks(g.joinErrors),
	)...)
	if err != nil {
		return nil, err
	}
	return g, nil
}

// fetchNothing keeps the franz-go client from fetching the partitions that are assigned to it.
func fetchNothing(context.Context, map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	return map[string]map[int32]kgo.Offset{}, nil
}

func (g *Group) onAssigned(_ context.Context, member *kgo.Client, partitionsByTopic map[string][]int32) {
	memberID, generation := member.GroupMetadata()
	partitions := slices.Sorted(slices.Values(partitionsByTopic[g.topic]))
	g.sendToPoll(assignment{partitions: partitions, memberID: memberID, generation: generation})
}

func (g *Group) onRevoked(context.Context, *kgo.Client, map[string][]int32) {
	g.sendToPoll(assignment{})
}

// sendToPoll blocks until Poll has received the assignment, or the group is closed.
func (g *Group) sendToPoll(next assignment) {
	g.rebalanceDue.Load().raise()
	select {
	case g.rebalances <- next:
	case <-g.closed:
	}
}

// joinErrors holds the first error from the group's coordinator that joining again would not fix.
type joinErrors chan error

// OnGroupManageError implements [kgo.HookGroupManageError].
func (errs joinErrors) OnGroupManageError(err error) {
	brokerErr, fromBroker := errors.AsType[*kerr.Error](err)
	if !fromBroker || brokerErr.Retriable {
		return
	}
	if brokerErr == kerr.UnknownMemberID || brokerErr == kerr.IllegalGeneration || brokerErr == kerr.RebalanceInProgress {
		return // These are part of a normal rebalance.
	}
	select {
	case errs <- err:
	default:
	}
}

// Poll is [Group.PollContext] with a context that never ends.
func (g *Group) Poll(timeout time.Duration) (record Record, ok bool, err error) {
	return g.PollContext(context.Background(), timeout)
}

// PollContext is like [Consumer.PollContext], and also applies rebalances, at which it returns no record.
// It fails if a rebalance does not end in time.
func (g *Group) PollContext(ctx context.Context, timeout time.Duration) (record Record, ok bool, err error) {
	rebalanceDue := g.rebalanceDue.Load()
	if rebalanceDue.Err() != nil {
		return Record{}, false, g.receiveAssignment()
	}
	if len(g.assignment.partitions) == 0 {
		return Record{}, false, g.waitForAssignment(ctx, timeout)
	}
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(rebalanceDue, cancel)()
	}
	return g.Consumer.PollContext(ctx, timeout)
}

// waitForAssignment does the work of PollContext while the member has no partitions.
func (g *Group) waitForAssignment(ctx context.Context, timeout time.Duration) error {
	select {
	case <-g.rebalanceDue.Load().Done():
		return g.receiveAssignment()
	case err := <-g.joinErrors:
		return wrapError("join group "+g.name, err)
	case <-ctx.Done():
	case <-time.After(timeout):
	}
	if !g.joiningSince.IsZero() && time.Since(g.joiningSince) > joinTimeout {
		return fmt.Errorf("join group %s: no assignment came within %s", g.name, joinTimeout)
	}
	return nil
}

// receiveAssignment applies the assignment that rebalanceDue has announced.
func (g *Group) receiveAssignment() error {
	g.rebalanceDue.Store(newSignal()) // The next assignment cannot be announced before this one is received.
	next := <-g.rebalances
	g.assignment = next
	g.assignmentChanged = true
	if next.memberID != "" {
		g.joiningSince = time.Time{}
	} else if g.joiningSince.IsZero() {
		g.joiningSince = time.Now()
	}
	return g.assign(nil) // Nothing is fetched until the caller calls Start.
}

// Assignment returns this member's partitions in ascending order, and whether there has been a rebalance since the last call.
func (g *Group) Assignment() (partitions []int32, changed bool) {
	changed = g.assignmentChanged
	g.assignmentChanged = false
	return g.assignment.partitions, changed
}

// Committed returns the group's committed offset for each of this member's partitions, or [Oldest] where there is none.
// If an open transaction is committing those offsets, Committed waits for it to end.
func (g *Group) Committed() (map[int32]int64, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*defaultTransactionTimeout)
	defer cancel()
	for backoff := defaultRetryBackoff; ; backoff = min(2*backoff, PollInterval) {
		offsets, err := queryCommitted(ctx, g.member, g.name, g.topic, g.assignment.partitions)
		if err == nil {
			return offsets, nil
		}
		if !kerr.IsRetriable(err) || !retry.Sleep(ctx, backoff) {
			return nil, wrapError("read the offsets of group "+g.name, err)
		}
	}
}

// Start begins to read this member's partitions at the given offsets.
func (g *Group) Start(from map[int32]int64) error {
	return g.assign(from)
}

// Close leaves the group and releases both clients. It waits only briefly if Kafka is unreachable.
func (g *Group) Close() {
	close(g.closed)
	g.Consumer.Close()
	closeWithTimeout(g.member.Close)
}
