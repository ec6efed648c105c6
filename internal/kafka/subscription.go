package kafka

import (
	"slices"
	"sync"
)

// EventKind says what an [Event] reports.
type EventKind uint8

const (
	// RecordEvent brings a committed record, whose memory the receiver owns.
	RecordEvent EventKind = iota
	// PositionEvent says that the partition has been read up to Offset, past transaction markers or aborted records.
	PositionEvent
	// EndEvent says that the partition has been read to its end, which is Offset.
	// At that moment no transaction on the partition has been read only in part.
	EndEvent
)

// Event is one step in the reading of a partition. Of its Record, only a [RecordEvent] has more than Partition and Offset.
type Event struct {
	Kind EventKind
	Record
}

// Position returns the next offset to read after the event.
func (e *Event) Position() int64 {
	if e.Kind == RecordEvent {
		return e.Offset + 1
	}
	return e.Offset
}

// Subscriber reads many topics through few librdkafka clients, usually one. It joins no consumer group.
// Its methods are safe for concurrent use.
type Subscriber struct {
	cfg     Config
	mu      sync.Mutex
	pollers []*poller
	// running counts the pollers whose clients are open.
	running sync.WaitGroup
}

// NewSubscriber returns a subscriber, which connects at its first subscription and disconnects after its last.
func NewSubscriber(cfg Config) *Subscriber { return &Subscriber{cfg: cfg} }

// Subscribe reads the partitions in from, each from its offset there.
func (s *Subscriber) Subscribe(topic string, from map[int32]int64) (*Subscription, error) {
	subscription, err := s.register(topic, from)
	if err != nil {
		return nil, err
	}
	if err := subscription.poller.assign(subscription); err != nil {
		subscription.Close()
		return nil, err
	}
	return subscription, nil
}

// register adds a subscription to the first poller that takes it, or else to a new one.
func (s *Subscriber) register(topic string, from map[int32]int64) (*Subscription, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pollers = slices.DeleteFunc(s.pollers, (*poller).hasEnded)
	for _, p := range s.pollers {
		if subscription := p.register(topic, from); subscription != nil {
			return subscription, nil
		}
	}
	p, err := newPoller(s.cfg)
	if err != nil {
		return nil, err
	}
	s.pollers = append(s.pollers, p)
	subscription := p.register(topic, from)
	s.running.Go(p.run)
	return subscription, nil
}

// Wait returns when every client is closed. Call it once all subscriptions are closed.
// A client that is open when the process exits can crash it, since librdkafka's threads use what the C library's exit handlers free.
func (s *Subscriber) Wait() { s.running.Wait() }

// queuedBatches is how far the polling of a topic may be ahead of its receiver.
const queuedBatches = 16

// Subscription delivers the events of one topic. A receiver that stops taking
// them delays the subscriber's other topics, so close a subscription that is not in use.
type Subscription struct {
	poller  *poller
	topic   string
	from    map[int32]int64
	batches chan []Event
	// recycled has room for every batch that can exist.
	recycled chan []Event
	closed   chan struct{}

	// The fields below belong to the poller's goroutine.
	pending []Event
	// positions has each partition's position after the events so far.
	positions map[int32]int64
}

// Batches returns the channel of events, which come in order. It is closed if reading fails: see [Subscription.Err].
// An unreachable broker is not a failure, since the client reconnects.
func (s *Subscription) Batches() <-chan []Event { return s.batches }

// Err returns the failure. Call it only after the channel of batches has been closed.
func (s *Subscription) Err() error { return s.poller.err }

// Recycle hands a batch back, to be filled again. The bytes of its records stay with the caller.
func (s *Subscription) Recycle(batch []Event) {
	clear(batch)
	select {
	case s.recycled <- batch[:0]:
	default:
	}
}

// Close ends the subscription. It does not wait for the network.
func (s *Subscription) Close() {
	close(s.closed)
	s.poller.unregister(s)
}

func (s *Subscription) add(event Event) {
	s.pending = append(s.pending, event)
	s.positions[event.Partition] = event.Position()
}

// flush delivers the pending events.
func (s *Subscription) flush() {
	if len(s.pending) == 0 {
		return
	}
	select {
	case s.batches <- s.pending:
	case <-s.closed:
	}
	select {
	case s.pending = <-s.recycled:
	default:
		s.pending = nil
	}
}
