package kafka

import (
	"context"
	"errors"
	"strconv"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// ErrLeaseLost is the cause with which the context from [Lease.Wait] ends.
var ErrLeaseLost = errors.New("this instance no longer leads its Kafka group")

// Lease elects one leader among several processes.
//
// Each process joins the same consumer group on a topic that has one partition. Kafka assigns that partition
// to one member, which is the leader, and the others are standbys. Nothing is read from the topic.
// A term is one unbroken period in which this process is the leader.
//
// A lease alone does not prevent two writers, because a frozen process finds out late that its term has ended.
// Transactions do: the new leader calls [NewProducer], which fences the old leader's producer.
// Call [Lease.Confirm] first, so that an old leader does not fence the new one.
type Lease struct {
	member *Consumer
	group  string

	// terms delivers a context at the start of each term, and endTerm cancels the latest one.
	// Only the polling goroutine sends on terms or uses endTerm.
	terms   chan context.Context
	endTerm context.CancelCauseFunc

	stopPolling context.CancelFunc
	// pollingDone is closed when the polling goroutine has ended. After that, pollErr may be read.
	pollingDone chan struct{}
	pollErr     error
}

// NewLease joins the election among the members of group. The topic must have exactly one partition.
func NewLease(cfg Config, group, topic string) (*Lease, error) {
	// max.poll.interval.ms also limits the wait for a response to JoinGroup, so it is kept short.
	// librdkafka requires it to be at least the session timeout, which the user may have raised.
	userSessionMillis, _ := strconv.ParseInt(cfg.Settings["session.timeout.ms"], 10, 64)
	defaults := settings{
		"session.timeout.ms":    milliseconds(defaultSessionTimeout),
		"heartbeat.interval.ms": milliseconds(defaultHeartbeatInterval),
		"max.poll.interval.ms":  strconv.FormatInt(max(userSessionMillis, requestTimeout.Milliseconds()), 10),
	}
	// The cooperative sticky assignor leaves the partition with the leader when a standby joins or leaves.
	required := settings{"group.id": group, "partition.assignment.strategy": "cooperative-sticky"}
	member, err := newUnassignedConsumer(cfg, topic, defaults, required)
	if err != nil {
		return nil, err
	}
	l := &Lease{
		member:      member,
		group:       group,
		terms:       make(chan context.Context, 1),
		endTerm:     func(error) {},
		pollingDone: make(chan struct{}),
	}
	if err := member.client.Subscribe(topic, l.onRebalance); err != nil {
		member.Close()
		return nil, wrapError("join group "+group, err)
	}
	ctx, stop := context.WithCancel(context.Background())
	l.stopPolling = stop
	go l.poll(ctx)
	return l, nil
}

// poll keeps the member in its group until ctx ends or polling fails. librdkafka calls onRebalance from inside Poll.
func (l *Lease) poll(ctx context.Context) {
	defer close(l.pollingDone)
	for ctx.Err() == nil && l.pollErr == nil {
		_, _, l.pollErr = l.member.Poll(PollInterval)
	}
	l.endTerm(ErrLeaseLost)
}

// onRebalance starts a term when the partition is assigned to this member, and ends the term when it is revoked.
func (l *Lease) onRebalance(client *confluent.Consumer, event confluent.Event) error {
	assigned, isAssignment := event.(confluent.AssignedPartitions)
	if !isAssignment {
		l.endTerm(ErrLeaseLost)
		return nil
	}
	if len(assigned.Partitions) == 0 {
		return nil // A cooperative assignment lists only added partitions, so nothing has changed.
	}
	// The partition is assigned at its end and then paused, so that no record is fetched.
	assigned.Partitions[0].Offset = confluent.OffsetEnd
	if err := client.IncrementalAssign(assigned.Partitions); err != nil {
		return err
	}
	l.startTerm()
	return client.Pause(assigned.Partitions)
}

func (l *Lease) startTerm() {
	term, endTerm := context.WithCancelCause(context.Background())
	l.endTerm = endTerm
	// Discard an earlier term that ended before Wait received it, so that the send below cannot block.
	select {
	case <-l.terms:
	default:
	}
	l.terms <- term
}

// Wait blocks until this process becomes the leader. It returns a context for the term,
// which ends with the cause [ErrLeaseLost] when the process loses the leadership.
func (l *Lease) Wait(ctx context.Context) (term context.Context, err error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-l.pollingDone:
		return nil, l.pollErr
	case term := <-l.terms:
		return term, nil
	}
}

// Confirm checks with the group's coordinator that a term from [Lease.Wait] has not ended. The term's context
// is not enough, because a process that was frozen has not yet been told that it was expelled from the group.
func (l *Lease) Confirm(term context.Context) error {
	// The coordinator accepts an offset commit only from a current member. The offset itself is never used.
	anyOffset := l.member.topicPartitions(map[int32]int64{0: 0})
	if _, err := l.member.client.CommitOffsets(anyOffset); err != nil {
		return wrapError("confirm the leadership of group "+l.group, err)
	}
	if l.member.client.AssignmentLost() {
		return ErrLeaseLost
	}
	return context.Cause(term)
}

// Close leaves the group, so that a standby takes over without waiting for the session to time out.
func (l *Lease) Close() {
	l.stopPolling()
	<-l.pollingDone
	l.member.Close()
}
