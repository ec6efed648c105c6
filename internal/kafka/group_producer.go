package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// GroupProducer is a [Producer] whose transactions also move a group's offsets.
type GroupProducer struct {
	producer *Producer
	group    *Group
	// offsetsOnly runs the transactions that have no records. franz-go does not end those,
	// and under KIP-890 it would not learn the new epoch if they were ended under its id.
	offsetsOnly transactor
}

// NewGroupProducer is [NewProducer] for a member of a group. It also takes over the transactional id ID-offsets.
func NewGroupProducer(ctx context.Context, cfg Config, id string, g *Group) (*GroupProducer, error) {
	producer, err := NewProducer(ctx, cfg, id)
	if err != nil {
		return nil, err
	}
	p := &GroupProducer{producer: producer, group: g, offsetsOnly: transactor{id: id + "-offsets"}}
	if err := p.takeOver(ctx, &p.offsetsOnly); err != nil {
		err = producer.fail("take over transactional id "+p.offsetsOnly.id, err)
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *GroupProducer) takeOver(ctx context.Context, t *transactor) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	p.producer.guard.permit(kmsg.InitProducerID, unlimited)
	defer p.producer.guard.permit(kmsg.InitProducerID, 0)
	return untilAccepted(ctx, func() (int16, error) {
		request := kmsg.NewPtrInitProducerIDRequest()
		request.TransactionalID = &t.id
		request.TransactionTimeoutMillis = int32(p.producer.settings.transactionTimeout.Milliseconds())
		response, err := request.RequestWith(ctx, p.producer.client)
		if err != nil {
			return 0, err
		}
		t.producerID, t.epoch = response.ProducerID, response.ProducerEpoch
		return response.ErrorCode, nil
	})
}

// Send is [Producer.Send].
func (p *GroupProducer) Send(ctx context.Context, partition int32, r *Record) error {
	return p.producer.Send(ctx, partition, r)
}

// Commit is [Producer.Commit], and moves the group's offsets in the same
// transaction. Kafka refuses that if the partitions have since gone to another member.
func (p *GroupProducer) Commit(ctx context.Context, offsets map[int32]int64) error {
	producer := p.producer
	ctx, cancel := producer.bounded(context.WithoutCancel(ctx), commitTimeout)
	defer cancel()
	// The records go first: a coordinator makes the second of two concurrent additions to a transaction wait.
	if err := producer.flush(ctx); err != nil {
		return err
	}
	t := &producer.txn
	if !producer.open {
		t = &p.offsetsOnly
		producer.awaitMarkers(ctx, t)
	}
	if err := p.sendOffsets(ctx, t, offsets); err != nil {
		return producer.fail("commit the offsets of group "+p.group.name, err)
	}
	if producer.open {
		return producer.end(ctx)
	}
	producer.guard.permit(kmsg.EndTxn, 1)
	if err := t.end(ctx, producer.client, true); err != nil {
		return producer.fail("commit a Kafka transaction", err)
	}
	return nil
}

func (p *GroupProducer) sendOffsets(ctx context.Context, t *transactor, offsets map[int32]int64) error {
	if !p.producer.protocol.kip890 {
		if err := p.addGroup(ctx, t); err != nil {
			return err
		}
	}
	return untilAccepted(ctx, func() (int16, error) {
		p.producer.guard.permit(kmsg.TxnOffsetCommit, 1)
		response, err := p.offsetsRequest(t, offsets).RequestWith(ctx, p.producer.client)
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

func (p *GroupProducer) addGroup(ctx context.Context, t *transactor) error {
	return untilAccepted(ctx, func() (int16, error) {
		request := kmsg.NewPtrAddOffsetsToTxnRequest()
		request.TransactionalID, request.ProducerID, request.ProducerEpoch = t.id, t.producerID, t.epoch
		request.Group = p.group.name
		response, err := request.RequestWith(ctx, p.producer.client)
		if err != nil {
			return 0, err
		}
		return response.ErrorCode, nil
	})
}

func (p *GroupProducer) offsetsRequest(t *transactor, offsets map[int32]int64) *kmsg.TxnOffsetCommitRequest {
	topic := kmsg.NewTxnOffsetCommitRequestTopic()
	topic.Topic = p.group.topic
	for partition, offset := range offsets {
		entry := kmsg.NewTxnOffsetCommitRequestTopicPartition()
		entry.Partition, entry.Offset = partition, offset
		topic.Partitions = append(topic.Partitions, entry)
	}
	request := kmsg.NewPtrTxnOffsetCommitRequest()
	request.TransactionalID, request.ProducerID, request.ProducerEpoch = t.id, t.producerID, t.epoch
	request.Group, request.InstanceID = p.group.name, p.group.instanceID
	request.MemberID, request.Generation = p.group.assignment.memberID, p.group.assignment.generation
	request.Topics = append(request.Topics, topic)
	return request
}

// Close is [Producer.Close].
func (p *GroupProducer) Close() { p.producer.Close() }
