package kafka

import (
	"context"
	"maps"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// GroupProducer is like a [Producer], and its transactions also commit a consumer group's offsets.
// A consume-transform-produce loop uses it to commit its output and its progress together.
type GroupProducer struct {
	producer *Producer
	group    string
	// member is nil if the offsets are committed from outside the group.
	member *Group
	// offsetsOnly is a second transactional id, for transactions that have offsets but no records.
	// franz-go sends no EndTxn for such a transaction, so this type sends its own. Under KIP-890 an EndTxn
	// raises the epoch, and franz-go would not learn the new epoch if the request used the producer's id.
	offsetsOnly producerIdentity
}

// NewGroupProducer is like [NewProducer], for a member of a group.
// It uses two transactional ids: id, and id followed by "-offsets".
func NewGroupProducer(ctx context.Context, cfg Config, id string, member *Group) (*GroupProducer, error) {
	p, err := NewLeaderProducer(ctx, cfg, id, member.name)
	if err != nil {
		return nil, err
	}
	p.member = member
	return p, nil
}

// NewLeaderProducer is like [NewGroupProducer], for the holder of a [Lease], who commits all of the group's offsets.
// Every holder must use the same id, since that alone fences the one before.
func NewLeaderProducer(ctx context.Context, cfg Config, id, group string) (*GroupProducer, error) {
	producer, err := NewProducer(ctx, cfg, id)
	if err != nil {
		return nil, err
	}
	p := &GroupProducer{producer: producer, group: group, offsetsOnly: producerIdentity{transactionalID: id + "-offsets"}}
	if err := p.initOffsetsOnly(ctx); err != nil {
		err = producer.fail("take over transactional id "+p.offsetsOnly.transactionalID, err)
		p.Close()
		return nil, err
	}
	return p, nil
}

// initOffsetsOnly gets a producer id and epoch for the second transactional id, which fences its earlier users.
func (p *GroupProducer) initOffsetsOnly(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	p.producer.guard.allowUnlimited(kmsg.InitProducerID)
	defer p.producer.guard.forbid(kmsg.InitProducerID)
	return retryWhileCoordinatorBusy(ctx, func() (int16, error) {
		request := kmsg.NewPtrInitProducerIDRequest()
		request.TransactionalID = &p.offsetsOnly.transactionalID
		request.TransactionTimeoutMillis = int32(p.producer.config.transactionTimeout.Milliseconds())
		response, err := request.RequestWith(ctx, p.producer.client)
		if err != nil {
			return 0, err
		}
		p.offsetsOnly.producerID = response.ProducerID
		p.offsetsOnly.epoch = response.ProducerEpoch
		return response.ErrorCode, nil
	})
}

// Send is the same as [Producer.Send].
func (p *GroupProducer) Send(ctx context.Context, partition int32, record *Record) error {
	return p.producer.Send(ctx, partition, record)
}

// Commit is like [Producer.Commit], and commits the group's offsets in the same transaction.
// Kafka refuses the offsets, and so the whole transaction, if the partitions have since been assigned to another member.
func (p *GroupProducer) Commit(ctx context.Context, offsets Offsets) error {
	ctx, cancel := p.producer.withTimeout(context.WithoutCancel(ctx), commitTimeout)
	defer cancel()
	// The records are flushed before the offsets are sent. If partitions and offsets were
	// added to the transaction concurrently, the coordinator would make one of them back off.
	if err := p.producer.flush(ctx); err != nil {
		return err
	}
	if len(offsets) == 0 {
		return p.producer.Commit(ctx)
	}
	if !p.producer.inTransaction {
		return p.commitOffsetsOnly(ctx, offsets)
	}
	if err := p.addOffsets(ctx, &p.producer.identity, offsets); err != nil {
		return err
	}
	return p.producer.sendCommit(ctx)
}

// commitOffsetsOnly runs a whole transaction that has no records.
func (p *GroupProducer) commitOffsetsOnly(ctx context.Context, offsets Offsets) error {
	p.producer.waitForCommitMarkers(ctx, &p.offsetsOnly)
	if err := p.addOffsets(ctx, &p.offsetsOnly, offsets); err != nil {
		return err
	}
	p.producer.guard.allowOnce(kmsg.EndTxn)
	if err := p.offsetsOnly.sendEndTxn(ctx, p.producer.client, kgo.TryCommit); err != nil {
		return p.producer.fail("commit a Kafka transaction", err)
	}
	return nil
}

// addOffsets adds the group's offsets to the transaction of identity. An error fails the producer.
func (p *GroupProducer) addOffsets(ctx context.Context, identity *producerIdentity, offsets Offsets) error {
	step := "commit the offsets of group " + p.group
	// Under KIP-890 the broker adds the group to the transaction when the offsets arrive.
	if !p.producer.protocol.kip890 {
		if err := p.sendAddOffsetsToTxn(ctx, identity); err != nil {
			return p.producer.fail(step, err)
		}
	}
	if err := p.sendTxnOffsetCommit(ctx, identity, offsets); err != nil {
		return p.producer.fail(step, err)
	}
	return nil
}

// sendAddOffsetsToTxn tells the transaction's coordinator that the transaction will include the group's offsets.
func (p *GroupProducer) sendAddOffsetsToTxn(ctx context.Context, identity *producerIdentity) error {
	return retryWhileCoordinatorBusy(ctx, func() (int16, error) {
		request := kmsg.NewPtrAddOffsetsToTxnRequest()
		request.TransactionalID = identity.transactionalID
		request.ProducerID = identity.producerID
		request.ProducerEpoch = identity.epoch
		request.Group = p.group
		response, err := request.RequestWith(ctx, p.producer.client)
		if err != nil {
			return 0, err
		}
		return response.ErrorCode, nil
	})
}

// sendTxnOffsetCommit sends the offsets to the group's coordinator. It sends them again only after
// the previous request has been answered, so that no copy is left to arrive late. See [guard].
func (p *GroupProducer) sendTxnOffsetCommit(ctx context.Context, identity *producerIdentity, offsets Offsets) error {
	return retryWhileCoordinatorBusy(ctx, func() (int16, error) {
		p.producer.guard.allowOnce(kmsg.TxnOffsetCommit)
		response, err := p.newTxnOffsetCommit(identity, offsets).RequestWith(ctx, p.producer.client)
		if err != nil {
			return 0, err
		}
		for _, topic := range response.Topics {
			for _, partition := range topic.Partitions {
				if partition.ErrorCode != 0 {
					return partition.ErrorCode, nil
				}
			}
		}
		return 0, nil
	})
}

func (p *GroupProducer) newTxnOffsetCommit(identity *producerIdentity, offsets Offsets) *kmsg.TxnOffsetCommitRequest {
	request := kmsg.NewPtrTxnOffsetCommitRequest()
	request.TransactionalID = identity.transactionalID
	request.ProducerID = identity.producerID
	request.ProducerEpoch = identity.epoch
	request.Group = p.group
	if p.member != nil {
		request.InstanceID = p.member.instanceID
		// The member id and the generation let the coordinator refuse a member that has lost its partitions.
		request.MemberID = p.member.assignment.memberID
		request.Generation = p.member.assignment.generation
	}
	for name, numbers := range byTopic(maps.Keys(offsets)) {
		topic := kmsg.NewTxnOffsetCommitRequestTopic()
		topic.Topic = name
		for _, number := range numbers {
			item := kmsg.NewTxnOffsetCommitRequestTopicPartition()
			item.Partition = number
			item.Offset = offsets[Partition{name, number}]
			topic.Partitions = append(topic.Partitions, item)
		}
		request.Topics = append(request.Topics, topic)
	}
	return request
}

// Close is the same as [Producer.Close]. It does not close the group.
func (p *GroupProducer) Close() { p.producer.Close() }
