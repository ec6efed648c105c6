package kafka

import (
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

const (
	// pollerWait is how long a poll waits for an event. A poll cannot be interrupted, so [Subscriber.Wait] can take this long.
	pollerWait = 250 * time.Millisecond
	// leaderLookupWait is how long librdkafka waits before it looks up an offset again when it does not know the partition's leader.
	leaderLookupWait = 500 * time.Millisecond
	// Pending events are delivered at batchBytes, where each counts as its key and value plus eventBytes.
	batchBytes = 256 << 10
	eventBytes = 256
)

// poller is a librdkafka consumer, with the goroutine that passes its events to subscriptions.
//
// It reads a topic at most once. Otherwise events and positions from the earlier reading could be taken for the later one's.
type poller struct {
	client     *confluent.Consumer
	stopTokens func()
	// subscriptions is by topic. It is replaced and never modified, so the goroutine reads it without a lock.
	subscriptions atomic.Pointer[map[string]*Subscription]
	// err is set before the subscriptions' channels are closed.
	err error

	// assigning keeps the client open during calls of assign. Each may wait for a fetch on its connection, so they must overlap.
	assigning sync.RWMutex
	// mu guards the fields below it, and changes to subscriptions.
	mu      sync.Mutex
	hasRead map[string]bool
	ended   bool
}

func newPoller(cfg Config) (*poller, error) {
	defaults := settings{
		"fetch.wait.max.ms":          "200",
		"queued.max.messages.kbytes": "16384",
		// By default librdkafka pauses for a second once its queue is full, which starves a fast reader.
		"fetch.queue.backoff.ms": "5",
		"fetch.error.backoff.ms": "100",
		// A new client waits for half of this backoff between its first connection and its second.
		"reconnect.backoff.ms": "20",
	}
	required := settings{
		"group.id":                 "heaviside-reader", // librdkafka requires a group id. This group is never joined.
		"enable.auto.commit":       "false",
		"enable.auto.offset.store": "false",
		"isolation.level":          "read_committed",
		"auto.offset.reset":        "error",
		"enable.partition.eof":     "true",
	}
	config, err := cfg.confluentConfig(defaults, required)
	if err != nil {
		return nil, err
	}
	client, err := confluent.NewConsumer(&config)
	if err != nil {
		return nil, invalidSettings(err)
	}
	stopTokens, err := cfg.feedTokens(client)
	if err != nil {
		_ = client.Close()
		return nil, err
	}
	p := &poller{client: client, stopTokens: stopTokens, hasRead: map[string]bool{}}
	p.subscriptions.Store(&map[string]*Subscription{})
	return p, nil
}

func (p *poller) hasEnded() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.ended
}

// register adds a subscription. It returns nil if the poller has ended, or has read the topic before.
func (p *poller) register(topic string, from map[int32]int64) *Subscription {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ended || p.hasRead[topic] {
		return nil
	}
	p.hasRead[topic] = true
	s := &Subscription{
		poller: p, topic: topic, from: maps.Clone(from), positions: maps.Clone(from),
		batches: make(chan []Event, queuedBatches), recycled: make(chan []Event, queuedBatches+2), closed: make(chan struct{}),
	}
	subscriptions := maps.Clone(*p.subscriptions.Load())
	subscriptions[topic] = s
	p.subscriptions.Store(&subscriptions)
	return s
}

func (p *poller) assign(s *Subscription) error {
	p.assigning.RLock()
	defer p.assigning.RUnlock()
	if p.hasEnded() {
		return nil // The subscription's channel reports the failure.
	}
	// Fetching the metadata first tells librdkafka the partitions' leaders, which saves leaderLookupWait.
	// A failure here costs only that delay, and a poll reports the cause.
	_, _ = p.client.GetMetadata(&s.topic, false, int(leaderLookupWait.Milliseconds()))
	if err := p.client.IncrementalAssign(s.appendPartitions(nil)); err != nil {
		return wrapError("read "+s.topic, err)
	}
	return nil
}

// unregister removes a subscription. The poller ends with its last one.
func (p *poller) unregister(s *Subscription) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ended {
		return
	}
	subscriptions := maps.Clone(*p.subscriptions.Load())
	delete(subscriptions, s.topic)
	p.subscriptions.Store(&subscriptions)
	p.ended = len(subscriptions) == 0
	_ = p.client.IncrementalUnassign(s.appendPartitions(nil)) // If this fails, the topic's events are dropped as they come.
}

// appendPartitions appends the subscription's partitions and starting offsets, in the form that librdkafka takes.
func (s *Subscription) appendPartitions(list []confluent.TopicPartition) []confluent.TopicPartition {
	for partition, offset := range s.from {
		list = append(list, confluent.TopicPartition{Topic: &s.topic, Partition: partition, Offset: confluent.Offset(offset)})
	}
	return list
}

// run polls until that fails or no subscription is left, and then closes the client.
func (p *poller) run() {
	var err error
	for err == nil && len(*p.subscriptions.Load()) > 0 {
		if err = p.pollBatch(); err == nil {
			err = p.deliver()
		}
	}
	p.mu.Lock()
	p.ended = true
	p.err = err
	p.mu.Unlock()
	for _, s := range *p.subscriptions.Load() {
		close(s.batches)
	}
	p.assigning.Lock()
	defer p.assigning.Unlock()
	p.stopTokens()
	_ = p.client.Close() // Closing commits no offsets, so a failure loses nothing.
}

// pollBatch waits for an event, and then takes those that have arrived, up to batchBytes.
func (p *poller) pollBatch() error {
	wait := int(pollerWait.Milliseconds())
	for size := 0; size < batchBytes; size += eventBytes {
		var err error
		switch event := p.client.Poll(wait).(type) {
		case nil:
			return nil
		case *confluent.Message:
			size += len(event.Key) + len(event.Value)
			err = p.addMessage(event)
		case confluent.PartitionEOF:
			p.add(event.Topic, Event{Kind: EndEvent, Record: Record{Partition: event.Partition, Offset: int64(event.Offset)}})
		case confluent.Error:
			err = pollFailure(withoutTokenResponse(event))
		}
		if err != nil {
			return err
		}
		wait = 0
	}
	return nil
}

func (p *poller) addMessage(message *confluent.Message) error {
	at := &message.TopicPartition
	if at.Error != nil {
		return pollFailure(at.Error)
	}
	p.add(at.Topic, Event{Record: Record{
		Topic: *at.Topic, Partition: at.Partition, Offset: int64(at.Offset), Time: message.Timestamp,
		Key: message.Key, Value: message.Value, Headers: fromConfluentHeaders(message.Headers),
	}})
	return nil
}

// fromConfluentHeaders returns the same memory as a slice of [Header], since a copy would cost an allocation
// for each record. The pointer conversion compiles only while the two structs have identical fields.
func fromConfluentHeaders(headers []confluent.Header) []Header {
	return unsafe.Slice((*Header)(unsafe.SliceData(headers)), len(headers))
}

func (p *poller) add(topic *string, event Event) {
	if s := (*p.subscriptions.Load())[*topic]; s != nil {
		s.add(event)
	}
}

// deliver hands over the pending events. It first adds the positions that have moved past markers, for which a poll has no event.
func (p *poller) deliver() error {
	subscriptions := *p.subscriptions.Load()
	var partitions []confluent.TopicPartition
	for _, s := range subscriptions {
		partitions = s.appendPartitions(partitions)
	}
	positions, err := p.client.Position(partitions)
	if err != nil {
		return wrapError("read from Kafka", err)
	}
	for _, at := range positions {
		s := subscriptions[*at.Topic]
		if offset := int64(at.Offset); offset > s.positions[at.Partition] {
			s.add(Event{Kind: PositionEvent, Record: Record{Partition: at.Partition, Offset: offset}})
		}
	}
	for _, s := range subscriptions {
		s.flush()
	}
	return nil
}

// pollFailure returns the failure that an error from a poll amounts to, or nil if reading can continue.
func pollFailure(err error) error {
	switch errorCode(err) {
	case confluent.ErrGroupAuthorizationFailed:
		return nil // The group is never joined, so the Kafka user needs no ACL on it.
	case confluent.ErrTransport, confluent.ErrAllBrokersDown, confluent.ErrResolve, confluent.ErrTimedOut:
		return nil // librdkafka reconnects by itself.
	case confluent.ErrUnknownTopicOrPart, confluent.ErrUnknownTopic, confluent.ErrUnknownPartition:
		return nil // A deleted topic must not stop the others. Its subscriber has to watch the topic's id in any case.
	case confluent.ErrAutoOffsetReset, confluent.ErrOffsetOutOfRange:
		return fmt.Errorf("read from Kafka: the offset to read is not on the topic (%w)", err)
	case confluent.ErrAuthentication:
		// This is not permanent, because a broker that restarts during the handshake also causes it.
		// The next [Client.Ping] finds out whether the credentials are wrong.
		return fmt.Errorf("read from Kafka: %w", err)
	default:
		return wrapError("read from Kafka", err)
	}
}
