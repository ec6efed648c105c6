package kafka

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"heaviside/internal/retry"
)

// leaderPollInterval is how often the leader looks for a rebalance.
const leaderPollInterval = defaultHeartbeatInterval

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
	member     *confluent.Consumer
	stopTokens func()
	group      string
	topic      string

	// terms delivers a context at the start of each term, and endTerm cancels the latest one.
	// Only the polling goroutine sends on terms or uses endTerm.
	terms   chan context.Context
	endTerm context.CancelCauseFunc
	// leads is true during a term. hasJoined is set by an assignment, even an empty one, and cleared by a revocation.
	leads, hasJoined atomic.Bool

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
	required := settings{
		"group.id":           group,
		"enable.auto.commit": "false",
		// This assignor leaves the partition with the leader when a standby joins or leaves.
		"partition.assignment.strategy": "cooperative-sticky",
	}
	config, err := cfg.confluentConfig(defaults, required)
	if err != nil {
		return nil, err
	}
	l := &Lease{group: group, topic: topic, terms: make(chan context.Context, 1), endTerm: func(error) {}, pollingDone: make(chan struct{})}
	l.member, err = confluent.NewConsumer(&config)
	if err != nil {
		return nil, invalidSettings(err)
	}
	l.stopTokens, err = cfg.feedTokens(l.member)
	if err != nil {
		_ = l.member.Close()
		return nil, err
	}
	if err := l.member.Subscribe(topic, l.onRebalance); err != nil {
		l.closeMember()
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
		// A blocking call into librdkafka costs far more than a sleep. A standby pays that, to take over at once.
		// A leader that hears late of its term's end does no harm, since its successor fences it.
		timeout := PollInterval
		if l.leads.Load() {
			retry.Tick(ctx, leaderPollInterval)
			timeout = 0
		}
		for event := l.member.Poll(int(timeout.Milliseconds())); event != nil && l.pollErr == nil; event = l.member.Poll(0) {
			if err, isError := event.(confluent.Error); isError {
				l.pollErr = l.pollError(withoutTokenResponse(err))
			}
		}
	}
	l.endTerm(ErrLeaseLost)
}

// pollError returns the error that ends the membership, or nil if librdkafka reconnects by itself.
func (l *Lease) pollError(err confluent.Error) error {
	switch err.Code() {
	case confluent.ErrTransport, confluent.ErrAllBrokersDown, confluent.ErrResolve, confluent.ErrTimedOut:
		return nil
	case confluent.ErrAuthentication:
		// This is not permanent, because a broker that restarts during the handshake also causes it.
		// The next [Client.Ping] finds out whether the credentials are wrong.
		return fmt.Errorf("read %s: %w", l.topic, err)
	case confluent.ErrInconsistentGroupProtocol:
		return fmt.Errorf("group %s has a member of an older release, or of another program: stop that, and this one takes over", l.group)
	default:
		return wrapError("read "+l.topic, err)
	}
}

// onRebalance starts a term when the partition is assigned to this member, and ends the term when it is revoked.
func (l *Lease) onRebalance(client *confluent.Consumer, event confluent.Event) error {
	assigned, isAssignment := event.(confluent.AssignedPartitions)
	defer l.hasJoined.Store(isAssignment)
	if !isAssignment {
		l.leads.Store(false)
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
	l.leads.Store(true)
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

// IsStandby reports whether this process is in the group, and another is its leader. Any goroutine may call it.
func (l *Lease) IsStandby() bool { return l.hasJoined.Load() && !l.leads.Load() }

// Confirm checks with the group's coordinator that a term from [Lease.Wait] has not ended. The term's context
// is not enough, because a process that was frozen has not yet been told that it was expelled from the group.
func (l *Lease) Confirm(term context.Context) error {
	// The coordinator accepts an offset commit only from a current member. The offset itself is never used.
	anyOffset := []confluent.TopicPartition{{Topic: &l.topic}}
	if _, err := l.member.CommitOffsets(anyOffset); err != nil {
		return wrapError("confirm the leadership of group "+l.group, err)
	}
	if l.member.AssignmentLost() {
		return ErrLeaseLost
	}
	return context.Cause(term)
}

// Close leaves the group, so that a standby takes over without waiting for the session to time out.
func (l *Lease) Close() {
	l.stopPolling()
	<-l.pollingDone
	closeWithTimeout(l.closeMember)
}

func (l *Lease) closeMember() {
	l.stopTokens()
	_ = l.member.Close() // Closing commits no offsets, so a failure loses nothing.
}
