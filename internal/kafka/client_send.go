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
	return c.SendTo(ctx, ByKey, records...)
}

// SendTo is [Client.Send] for one partition of each record's topic.
func (c *Client) SendTo(ctx context.Context, partition int32, records ...Record) error {
	refused, err := c.trySend(ctx, partition, records)
	if len(refused) > 0 {
		_, err = c.trySend(ctx, partition, refused)
	}
	return err
}

// sendResult is the outcome for the record at an index.
type sendResult struct {
	index int
	err   error
}

// trySend sends records with the current producer. If its only failures come from a topic that has been
// created again since that producer first wrote to it, trySend also returns the records that were refused.
func (c *Client) trySend(ctx context.Context, partition int32, records []Record) (refused []Record, refusal error) {
	sender, err := c.currentSender()
	if err != nil {
		return nil, err
	}
	results := make(chan sendResult, len(records))
	for i := range records {
		// A record whose context has ended would also fail the records that other calls have queued behind it.
		sender.Produce(context.WithoutCancel(ctx), toFranzRecord(partition, &records[i]), func(_ *kgo.Record, err error) {
			results <- sendResult{index: i, err: err}
		})
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	var refusedIndexes []int
	for range records {
		var result sendResult
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case result = <-results:
		}
		if result.err == nil {
			continue
		}
		refusal = c.sendError(sender, records[result.index].Topic, result.err)
		if !errors.Is(result.err, kerr.UnknownTopicID) {
			return nil, refusal
		}
		refusedIndexes = append(refusedIndexes, result.index)
	}
	slices.Sort(refusedIndexes)
	for _, i := range refusedIndexes {
		refused = append(refused, records[i])
	}
	return refused, refusal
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
