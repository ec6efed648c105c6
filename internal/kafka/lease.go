package kafka

import (
	"context"
	"errors"
	"strconv"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// ErrLeaseLost is why a lease's context ends when another member takes over.
var ErrLeaseLost = errors.New("this instance no longer leads its Kafka group")

// Lease elects one leader among the members of a consumer group: the one that
// holds a one-partition topic. Nothing is read from that topic.
type Lease struct {
	member *Consumer
	group  string
	// terms delivers a context for each spell as leader, which ends with the spell.
	terms   chan context.Context
	endTerm context.CancelCauseFunc
	stop    context.CancelFunc
	done    chan struct{}
	err     error
}

// NewLease joins the election.
func NewLease(cfg Config, group, topic string) (*Lease, error) {
	// The poll interval also bounds the wait for an answer to joining. It may not be under the session's time-out.
	tuning := settings{
		"session.timeout.ms":    strconv.FormatInt(sessionTimeout.Milliseconds(), 10),
		"heartbeat.interval.ms": strconv.FormatInt(heartbeatInterval.Milliseconds(), 10),
	}
	session, _ := strconv.ParseInt(cfg.Settings["session.timeout.ms"], 10, 64)
	tuning["max.poll.interval.ms"] = strconv.FormatInt(max(session, requestTimeout.Milliseconds()), 10)
	// The sticky assignor leaves the leader alone when a standby comes or goes.
	member, err := newConsumer(cfg, topic, tuning, settings{"group.id": group, "partition.assignment.strategy": "cooperative-sticky"})
	if err != nil {
		return nil, err
	}
	l := &Lease{member: member, group: group, terms: make(chan context.Context, 1), endTerm: func(error) {}, done: make(chan struct{})}
	if err := member.consumer.Subscribe(topic, l.rebalance); err != nil {
		member.Close()
		return nil, explain("join group "+group, err)
	}
	ctx, stop := context.WithCancel(context.Background())
	l.stop = stop
	go func() {
		defer close(l.done)
		for ctx.Err() == nil && l.err == nil {
			_, _, l.err = member.Poll(PollInterval)
		}
		l.endTerm(ErrLeaseLost)
	}()
	return l, nil
}

func (l *Lease) rebalance(c *confluent.Consumer, event confluent.Event) error {
	assigned, ok := event.(confluent.AssignedPartitions)
	if !ok {
		l.endTerm(ErrLeaseLost)
		return nil
	}
	if len(assigned.Partitions) == 0 {
		return nil
	}
	assigned.Partitions[0].Offset = confluent.OffsetEnd
	if err := c.IncrementalAssign(assigned.Partitions); err != nil {
		return err
	}
	var term context.Context
	term, l.endTerm = context.WithCancelCause(context.Background())
	select {
	case <-l.terms: // a spell that ended before anyone waited for it
	default:
	}
	l.terms <- term
	return c.Pause(assigned.Partitions)
}

// Wait blocks until this instance leads. The context it returns ends, with
// [ErrLeaseLost] as its cause, when it no longer does.
func (l *Lease) Wait(ctx context.Context) (context.Context, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-l.done:
		return nil, l.err
	case term := <-l.terms:
		return term, nil
	}
}

// Confirm asks the group's coordinator whether this instance is still a
// member. One that was frozen has not yet heard that it was thrown out.
func (l *Lease) Confirm(term context.Context) error {
	if _, err := l.member.consumer.CommitOffsets(l.member.list(map[int32]int64{0: 0})); err != nil {
		return explain("confirm the lead of group "+l.group, err)
	}
	if l.member.consumer.AssignmentLost() {
		return ErrLeaseLost
	}
	return context.Cause(term)
}

// Close leaves the group, so that a standby takes over at once.
func (l *Lease) Close() {
	l.stop()
	<-l.done
	l.member.Close()
}
