package mirror

import (
	"context"
	"fmt"

	"heaviside/internal/kafka"
	"heaviside/internal/marks"
)

// input is one change topic. It hands out the messages of its partitions in the order in which the tailer sent them.
//
// A message without a [marks.Order] goes at once, since its table is on one partition. Of the others, the lowest
// goes first, but a lower one may still be on its way from a partition whose queue is empty. So the input sets a
// barrier: it notes what it has fetched, and then looks up where the partitions end. All that it had fetched was
// committed, so every earlier message lies below those ends.
type input struct {
	topic      string
	partitions []*inputPartition
}

type inputPartition struct {
	*kafka.Queue
	// fetched and end are the partition's share in the latest barrier.
	fetched, end int64
	// order is that of the record at orderOffset.
	order       uint64
	orderOffset int64
}

// next returns the partition whose first record is next, or nil if there is none yet.
// If needsBarrier is true, that is for want of a new barrier.
func (in *input) next() (next *inputPartition, needsBarrier bool) {
	isWaiting := false
	for _, p := range in.partitions {
		head := p.Head()
		if head == nil {
			isWaiting = isWaiting || p.Position() < p.end
			continue
		}
		if p.orderOffset != head.Offset {
			// A malformed header counts as none. Decoding the message reports it.
			order, _ := marks.ParseOrder(head.Header(marks.OrderHeader))
			p.order, p.orderOffset = order.N, head.Offset
		}
		if p.order == 0 {
			return p, false
		}
		if next == nil || p.order < next.order {
			next = p
		}
	}
	if next == nil || isWaiting {
		return nil, false
	}
	if next.orderOffset >= next.fetched {
		return nil, true
	}
	return next, false
}

// setBarrier also starts to read any partitions that the topic has gained.
func (s *session) setBarrier(ctx context.Context, in *input) error {
	for _, p := range in.partitions {
		p.fetched = p.Fetched()
	}
	info, err := s.client.Describe(ctx, in.topic)
	if err != nil {
		return err
	}
	if err := s.addNewPartitions(ctx, in, info); err != nil {
		return err
	}
	ends, err := s.client.EndsOf(ctx, info.PartitionsOf(in.topic))
	for _, p := range in.partitions {
		p.end = ends[p.Partition]
	}
	return err
}

func (s *session) addNewPartitions(ctx context.Context, in *input, info kafka.TopicInfo) error {
	if info.Partitions < len(in.partitions) {
		return fmt.Errorf("topic %s has lost partitions", in.topic)
	}
	if info.Partitions == len(in.partitions) {
		return nil
	}
	starts, err := s.client.StartsOf(ctx, info.PartitionsOf(in.topic)[len(in.partitions):])
	if err != nil {
		return err
	}
	s.startReading(in, starts)
	return nil
}

func (s *session) startReading(in *input, from kafka.Offsets) {
	for _, queue := range s.reader.Add(from) {
		in.partitions = append(in.partitions, &inputPartition{Queue: queue, orderOffset: -1})
	}
}
