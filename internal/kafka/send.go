package kafka

import (
	"cmp"
	"context"
	"sync"
	"time"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"heaviside/internal/retry"
)

// sender is a client's idempotent producer.
type sender struct {
	*confluent.Producer
	// users counts the calls that have it in hand.
	users sync.WaitGroup
}

// useSender returns a sender that works, on which the caller calls users.Done. A fatal error, as
// after a broker has lost its log's tail, ends an idempotent producer for good, so that one is replaced.
func (c *Client) useSender() (*sender, error) {
	c.senderMu.Lock()
	defer c.senderMu.Unlock()
	if c.sender != nil && c.sender.GetFatalError() != nil {
		c.sender.users.Wait() // the fatal error fails what they have sent
		c.sender.Close()
		c.sender = nil
	}
	if c.sender == nil {
		producer, err := c.connect(settings{"enable.idempotence": "true"})
		if err != nil {
			return nil, err
		}
		c.sender = &sender{Producer: producer}
	}
	c.sender.users.Add(1)
	return c.sender, nil
}

// Send returns once Kafka has acknowledged every record. Each is partitioned by its key.
func (c *Client) Send(ctx context.Context, records ...Record) error {
	sender, err := c.useSender()
	if err != nil {
		return err
	}
	defer sender.users.Done()
	failure := func(topic string, err error) error {
		return c.explain("send to "+topic, cmp.Or(sender.GetFatalError(), err))
	}
	reports := make(chan confluent.Event, len(records))
	for i := range records {
		if err := sender.produce(ctx, &records[i], reports); err != nil {
			return failure(records[i].Topic, err)
		}
	}
	for range records {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case event := <-reports:
			if m, ok := event.(*confluent.Message); ok && m.TopicPartition.Error != nil {
				return failure(*m.TopicPartition.Topic, m.TopicPartition.Error)
			}
		}
	}
	return nil
}

// produce queues a copy of r, waiting while the queue is full.
func (s *sender) produce(ctx context.Context, r *Record, reports chan confluent.Event) error {
	m := &confluent.Message{
		TopicPartition: confluent.TopicPartition{Topic: &r.Topic, Partition: confluent.PartitionAny},
		Key:            r.Key, Value: r.Value, Headers: toConfluentHeaders(r.Headers),
	}
	for {
		if err := s.Produce(m, reports); code(err) != confluent.ErrQueueFull {
			return err
		}
		if !retry.Sleep(ctx, time.Millisecond) {
			return ctx.Err()
		}
	}
}
