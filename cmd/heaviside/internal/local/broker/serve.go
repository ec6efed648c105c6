package broker

// This file answers the requests that kfake cannot, because they concern a partition's archive or its start.

import (
	"path/filepath"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// These values of a timestamp have a special meaning in a ListOffsets request.
const (
	latestOffset        = -1
	earliestOffset      = -2
	maxTimestampOffset  = -3
	earliestLocalOffset = -4
)

// interceptedKinds includes Produce, so that archived segments are dropped even if nothing is read.
var interceptedKinds = []kmsg.Key{kmsg.Fetch, kmsg.ListOffsets, kmsg.DeleteRecords, kmsg.Produce}

// intercept is a control function, which kfake calls before it serves a request. Meanwhile
// the request loop serves no other request, but it does run the cluster's methods.
func (b *Broker) intercept(request kmsg.Request) (response kmsg.Response, _ error, handled bool) { //nolint:revive // kfake's signature
	// A new control function for each request also sees a fetch again when that has waited.
	// And kfake would remember every connection that one function has seen.
	b.cluster.DropControl()
	b.cluster.ControlKey(request.Key(), b.intercept)

	b.trimArchived()
	var err error
	switch request := request.(type) {
	case *kmsg.FetchRequest:
		response, err = b.fetch(request)
	case *kmsg.ListOffsetsRequest:
		response, err = b.listOffsets(request)
	case *kmsg.DeleteRecordsRequest:
		response, err = b.deleteRecords(request)
	}
	if err != nil {
		b.runOnLoop(func() { b.halt(err) })
	}
	return response, nil, response != nil
}

// trimArchived makes kfake drop the segments that have been archived. It runs in [Broker.intercept],
// so that no segment goes between the decision to leave a fetch to kfake and kfake's answer.
func (b *Broker) trimArchived() {
	for key := range b.trims.Range {
		end, _ := b.trims.LoadAndDelete(key)
		partition := key.(partitionKey)
		if topic := b.cluster.TopicIDInfo(partition.topic); topic != nil {
			_ = b.cluster.DeleteRecords(topic.Topic, partition.index, end.(int64)) // The next start removes any that is left.
		}
	}
}

// idOf returns the id of a topic that a request names. The id is zero if there is no such topic.
func (b *Broker) idOf(name string) topicID {
	if topic := b.cluster.TopicInfo(name); topic != nil {
		return topic.TopicID
	}
	return topicID{}
}

// fetch returns nil if kfake can answer for all the partitions. Otherwise it answers for those that
// kfake cannot, and the client asks for the others again.
func (b *Broker) fetch(request *kmsg.FetchRequest) (kmsg.Response, error) {
	// In a session, a request does not list all its partitions. A broker is free to refuse one.
	request.SessionEpoch = -1
	response := request.ResponseKind().(*kmsg.FetchResponse)
	room := int(request.MaxBytes)
	for _, topic := range request.Topics {
		id := topic.TopicID
		if topic.Topic != "" {
			id = b.idOf(topic.Topic)
		}
		answered := kmsg.FetchResponseTopic{Topic: topic.Topic, TopicID: topic.TopicID}
		for i := range topic.Partitions {
			answer, err := b.fetchArchived(id, &topic.Partitions[i], room)
			if err != nil {
				return nil, err
			}
			isFirst := room == int(request.MaxBytes)
			if answer != nil && (isFirst || len(answer.RecordBatches) <= room) {
				answered.Partitions = append(answered.Partitions, *answer)
				room -= len(answer.RecordBatches)
			}
		}
		if len(answered.Partitions) > 0 {
			response.Topics = append(response.Topics, answered)
		}
	}
	if len(response.Topics) == 0 {
		return nil, nil
	}
	return response, nil
}

// fetchArchived answers for one partition, or returns nil to leave it to kfake.
func (b *Broker) fetchArchived(id topicID, asked *kmsg.FetchRequestTopicPartition, room int) (*kmsg.FetchResponseTopicPartition, error) {
	a := b.archives.get(partitionKey{topic: id, index: asked.Partition})
	if a == nil {
		return nil, nil
	}
	batches, state, err := a.fetch(asked.FetchOffset, min(int(asked.PartitionMaxBytes), room))
	if err != nil {
		return nil, err
	}
	isDeleted := asked.FetchOffset < state.Start
	if batches == nil && !isDeleted {
		// The archive has dropped the rest. Kafka too answers with the next batch that there is.
		asked.FetchOffset = max(asked.FetchOffset, state.End)
		return nil, nil
	}
	topic := b.cluster.TopicIDInfo(id)
	if topic == nil {
		return nil, nil
	}
	partition := b.cluster.PartitionInfo(topic.Topic, asked.Partition)
	answer := kmsg.NewFetchResponseTopicPartition()
	answer.Partition = asked.Partition
	answer.HighWatermark = partition.HighWatermark
	answer.LastStableOffset = partition.LastStableOffset
	answer.LogStartOffset = state.Start
	answer.RecordBatches = batches
	if isDeleted {
		answer.ErrorCode = kerr.OffsetOutOfRange.Code
		answer.RecordBatches = []byte{} // librdkafka refuses null.
	}
	return &answer, nil
}

// listOffsets returns nil if the request asks only for end offsets, which kfake knows.
func (b *Broker) listOffsets(request *kmsg.ListOffsetsRequest) (kmsg.Response, error) {
	onlyEnds := true
	for _, topic := range request.Topics {
		for _, asked := range topic.Partitions {
			onlyEnds = onlyEnds && asked.Timestamp == latestOffset
		}
	}
	if onlyEnds {
		return nil, nil
	}
	response := request.ResponseKind().(*kmsg.ListOffsetsResponse)
	for _, topic := range request.Topics {
		answered := kmsg.ListOffsetsResponseTopic{Topic: topic.Topic}
		for _, asked := range topic.Partitions {
			answer, err := b.listOffset(topic.Topic, asked, request.IsolationLevel)
			if err != nil {
				return nil, err
			}
			if answer.Offset >= 0 {
				answer.OldStyleOffsets = []int64{answer.Offset}
			}
			answered.Partitions = append(answered.Partitions, answer)
		}
		response.Topics = append(response.Topics, answered)
	}
	return response, nil
}

func (b *Broker) listOffset(
	topic string, asked kmsg.ListOffsetsRequestTopicPartition, isolationLevel int8,
) (kmsg.ListOffsetsResponseTopicPartition, error) {
	answer := kmsg.NewListOffsetsResponseTopicPartition()
	answer.Partition = asked.Partition
	partition, a := b.lookUp(topic, asked.Partition)
	if partition == nil {
		answer.ErrorCode = kerr.UnknownTopicOrPartition.Code
		return answer, nil
	}
	answer.LeaderEpoch = partition.Epoch
	end := partition.HighWatermark
	if isReadCommitted := isolationLevel == 1; isReadCommitted {
		end = partition.LastStableOffset
	}
	search := &timeSearch{millis: asked.Timestamp}
	if asked.Timestamp == maxTimestampOffset {
		search.millis = partition.MaxTimestamp
	}
	switch {
	case asked.Timestamp == latestOffset:
		answer.Offset = end
	case asked.Timestamp == earliestOffset || asked.Timestamp == earliestLocalOffset:
		answer.Offset = startOf(partition, a.state())
	case search.millis >= 0:
		if err := searchPartition(a, filepath.Join(b.dir, partitionDir(topic, asked.Partition)), search); err != nil {
			return answer, err
		}
		if search.found && search.offset < end {
			answer.Offset, answer.Timestamp = search.offset, search.timestamp
		}
	}
	return answer, nil
}

// lookUp returns kfake's part of a partition and the archive, or nil if there is no such partition.
func (b *Broker) lookUp(topic string, index int32) (*kfake.PartitionInfo, *archive) {
	partition := b.cluster.PartitionInfo(topic, index)
	if partition == nil {
		return nil, nil
	}
	return partition, b.archives.getOrAdd(partitionKey{topic: b.idOf(topic), index: index})
}

func startOf(partition *kfake.PartitionInfo, state manifest) int64 {
	if state.End > 0 {
		return state.Start
	}
	return max(state.Start, partition.LogStartOffset)
}

// searchPartition shows a search the archive, and then the segments in dir, until it has found its record.
func searchPartition(a *archive, dir string, search *timeSearch) error {
	archiveEnd, err := a.search(search)
	if err != nil {
		return err
	}
	_, bases, err := splitSegments(dir, archiveEnd)
	for i := 0; i < len(bases) && err == nil && !search.found; i++ {
		err = eachBatchOfSegment(dir, bases[i], search.observe)
	}
	return err
}

// deleteRecords only moves each partition's start, and the next round of cleaning frees the space.
// kfake would forget the start at a restart, and also the end if it had removed every segment.
func (b *Broker) deleteRecords(request *kmsg.DeleteRecordsRequest) (kmsg.Response, error) {
	b.runOnLoop(b.sync) // A start must not be stored before the records below it.
	response := request.ResponseKind().(*kmsg.DeleteRecordsResponse)
	for _, topic := range request.Topics {
		answered := kmsg.DeleteRecordsResponseTopic{Topic: topic.Topic}
		for _, asked := range topic.Partitions {
			answer, err := b.moveStart(topic.Topic, asked)
			if err != nil {
				return nil, err
			}
			answered.Partitions = append(answered.Partitions, answer)
		}
		response.Topics = append(response.Topics, answered)
	}
	return response, nil
}

func (b *Broker) moveStart(topic string, asked kmsg.DeleteRecordsRequestTopicPartition) (kmsg.DeleteRecordsResponseTopicPartition, error) {
	answer := kmsg.DeleteRecordsResponseTopicPartition{Partition: asked.Partition, LowWatermark: -1}
	partition, a := b.lookUp(topic, asked.Partition)
	if partition == nil {
		answer.ErrorCode = kerr.UnknownTopicOrPartition.Code
		return answer, nil
	}
	start := asked.Offset
	if start == latestOffset {
		start = partition.HighWatermark
	}
	if start < 0 || start > partition.HighWatermark {
		answer.ErrorCode = kerr.OffsetOutOfRange.Code
		return answer, nil
	}
	err := a.update(func(m *manifest) { m.Start = max(m.Start, start) })
	answer.LowWatermark = startOf(partition, a.state())
	return answer, err
}
