package kafka

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Send sends records outside a transaction, and returns once Kafka has acknowledged all of them.
// Each record is partitioned by its key. After an error, any of them may still have been stored.
func (c *Client) Send(ctx context.Context, records ...Record) error {
	sender, err := c.currentSender()
	if err != nil {
		return err
	}
	results := make(chan error, len(records))
	onResult := func(record *kgo.Record, err error) {
		if err != nil {
			err = c.sendError(sender, record.Topic, err)
		}
		results <- err
	}
	for i := range records {
		// A record whose context has ended would also fail the records that other calls have queued behind it.
		sender.Produce(context.WithoutCancel(ctx), toFranzRecord(&records[i]), onResult)
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	for range records {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case err := <-results:
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// currentSender returns the idempotent producer behind Send, and starts one if there is none.
func (c *Client) currentSender() (*kgo.Client, error) {
	c.senderMu.Lock()
	defer c.senderMu.Unlock()
	if c.sender != nil {
		return c.sender, nil
	}
	var err error
	c.sender, err = c.config.newClient(slices.Concat(c.config.producerOptions, []kgo.Opt{
		kgo.ProducerLinger(0),
		kgo.RecordDeliveryTimeout(requestTimeout),
		kgo.AllowIdempotentProduceCancellation(),
		// Without this, franz-go would carry on in silence after a broker has lost records that it had acknowledged.
		kgo.StopProducerOnDataLossDetected(),
		kgo.MaxBufferedBytes(max(c.config.sendBufferBytes, c.config.maxBatchBytes)),
	})...)
	return c.sender, err
}

// sendError explains why a record was not sent, and lets the next Send start a new producer. franz-go's is of
// no more use once a topic has been created again, or a broker has lost the end of its log.
func (c *Client) sendError(sender *kgo.Client, topic string, err error) error {
	c.senderMu.Lock()
	defer c.senderMu.Unlock()
	if c.sender == sender && !errors.Is(err, kerr.MessageTooLarge) {
		c.sender = nil
		go func() {
			_ = sender.Flush(context.Background()) // Other calls' records get their own results, within requestTimeout.
			sender.Close()
		}()
	}
	if errors.Is(err, kgo.ErrRecordTimeout) {
		err = context.DeadlineExceeded
	}
	return wrapError("send to "+topic, c.config.addConnectionError(err))
}
