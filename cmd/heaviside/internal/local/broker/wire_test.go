package broker

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// wireClient sends each request once and in order, so that a test knows exactly what was acknowledged.
// After its first error it sends nothing more.
type wireClient struct {
	conn net.Conn
	err  error
	// acknowledged, if set, is called after each response.
	acknowledged func()

	producer  int64
	epoch     int16
	sequences map[string]int32
}

// protocol is a version of Kafka's transaction protocol.
type protocol int

const (
	withoutKIP890 protocol = iota
	withKIP890
)

const (
	wireGroup     = "counter"
	readCommitted = 1
)

var wireID = "wire"

func dialWire(t *testing.T, addr string) *wireClient {
	t.Helper()
	conn, err := net.Dial("tcp", addr)
	must(t, err)
	must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	return &wireClient{conn: conn, sequences: map[string]int32{}}
}

// call sends one request, and records in c.err any error, including the error code that code finds in the response.
// version must be one that has flexible headers.
func call[R kmsg.Response](c *wireClient, version int16, request kmsg.Request, code func(R) int16) R {
	request.SetVersion(version)
	response := request.ResponseKind().(R)
	if c.err == nil {
		c.err = c.exchange(request, response)
	}
	if c.err == nil && c.acknowledged != nil {
		c.acknowledged()
	}
	if c.err == nil {
		c.err = kerr.ErrorForCode(code(response))
	}
	return response
}

func (c *wireClient) exchange(request kmsg.Request, response kmsg.Response) error {
	if _, err := c.conn.Write(kmsg.NewRequestFormatter().AppendRequest(nil, request, 1)); err != nil {
		return err
	}
	var size uint32
	if err := binary.Read(c.conn, binary.BigEndian, &size); err != nil {
		return err
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(c.conn, body); err != nil {
		return err
	}
	const headerSize = 5 // The header has the correlation id and an empty list of tags.
	return response.ReadFrom(body[headerSize:])
}

func (c *wireClient) createTopic(name string, settings ...string) {
	topic := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: 1, ReplicationFactor: 1}
	for i := 0; i < len(settings); i += 2 {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: settings[i], Value: &settings[i+1]})
	}
	request := &kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{topic}}
	call(c, 5, request, func(response *kmsg.CreateTopicsResponse) int16 { return response.Topics[0].ErrorCode })
	if errors.Is(c.err, kerr.TopicAlreadyExists) {
		c.err = nil
	}
}

func (c *wireClient) initProducer() {
	request := &kmsg.InitProducerIDRequest{TransactionalID: &wireID, TransactionTimeoutMillis: 60_000, ProducerID: -1, ProducerEpoch: -1}
	response := call(c, 4, request, func(response *kmsg.InitProducerIDResponse) int16 { return response.ErrorCode })
	c.producer = response.ProducerID
	c.epoch = response.ProducerEpoch
}

// produce adds a record to the transaction, or a tombstone if value is empty. With KIP-890 it names the topic by id,
// and the broker adds the partition to the transaction.
func (c *wireClient) produce(protocol protocol, topic, key, value string) {
	version := int16(9)
	target := kmsg.ProduceRequestTopic{Topic: topic}
	if protocol == withKIP890 {
		request := &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &topic}}}
		response := call(c, 12, request, func(response *kmsg.MetadataResponse) int16 { return response.Topics[0].ErrorCode })
		if c.err != nil {
			return
		}
		version = 13
		target = kmsg.ProduceRequestTopic{TopicID: response.Topics[0].TopicID}
	} else {
		call(c, 3, &kmsg.AddPartitionsToTxnRequest{
			TransactionalID: wireID, ProducerID: c.producer, ProducerEpoch: c.epoch,
			Topics: []kmsg.AddPartitionsToTxnRequestTopic{{Topic: topic, Partitions: []int32{0}}},
		}, func(response *kmsg.AddPartitionsToTxnResponse) int16 {
			return response.Topics[0].Partitions[0].ErrorCode
		})
	}
	now := time.Now().UnixMilli()
	b := batch{RecordBatch: kmsg.RecordBatch{
		Magic: 2, Attributes: transactionalBit, FirstTimestamp: now, MaxTimestamp: now,
		ProducerID: c.producer, ProducerEpoch: c.epoch, FirstSequence: c.sequences[topic],
	}}
	if value == "" {
		b.setOnlyRecord([]byte(key), nil)
	} else {
		b.setOnlyRecord([]byte(key), []byte(value))
	}
	c.sequences[topic]++
	target.Partitions = []kmsg.ProduceRequestTopicPartition{{Records: b.AppendTo(nil)}}
	call(c, version, &kmsg.ProduceRequest{TransactionID: &wireID, Acks: -1, Topics: []kmsg.ProduceRequestTopic{target}},
		func(response *kmsg.ProduceResponse) int16 { return response.Topics[0].Partitions[0].ErrorCode })
}

// sendOffset adds the group's offset in topic "a" to the transaction.
func (c *wireClient) sendOffset(offset int64) {
	call(c, 5, &kmsg.TxnOffsetCommitRequest{
		TransactionalID: wireID, Group: wireGroup, ProducerID: c.producer, ProducerEpoch: c.epoch, Generation: -1,
		Topics: []kmsg.TxnOffsetCommitRequestTopic{{Topic: "a", Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{Offset: offset}}}},
	}, func(response *kmsg.TxnOffsetCommitResponse) int16 { return response.Topics[0].Partitions[0].ErrorCode })
}

// endTransaction commits or aborts the transaction. With KIP-890 the producer then moves to a new epoch.
func (c *wireClient) endTransaction(protocol protocol, outcome kgo.TransactionEndTry) {
	request := &kmsg.EndTxnRequest{
		TransactionalID: wireID, ProducerID: c.producer, ProducerEpoch: c.epoch, Commit: outcome == kgo.TryCommit,
	}
	code := func(response *kmsg.EndTxnResponse) int16 { return response.ErrorCode }
	if protocol == withoutKIP890 {
		call(c, 3, request, code)
		return
	}
	response := call(c, 5, request, code)
	c.producer = response.ProducerID
	c.epoch = response.ProducerEpoch
	clear(c.sequences)
}

// offset returns the group's committed offset, or 0 if it has none.
func (c *wireClient) offset() int64 {
	request := &kmsg.OffsetFetchRequest{Group: wireGroup, Topics: []kmsg.OffsetFetchRequestTopic{{Topic: "a", Partitions: []int32{0}}}}
	response := call(c, 7, request, func(*kmsg.OffsetFetchResponse) int16 { return 0 })
	if len(response.Topics) == 0 {
		return 0
	}
	return max(response.Topics[0].Partitions[0].Offset, 0)
}

// offsetAt returns a topic's offset for a timestamp, which may be one of the special ones.
func (c *wireClient) offsetAt(topic string, timestamp int64) int64 {
	asked := kmsg.ListOffsetsRequestTopicPartition{CurrentLeaderEpoch: -1, Timestamp: timestamp}
	request := &kmsg.ListOffsetsRequest{
		ReplicaID: -1, IsolationLevel: readCommitted,
		Topics: []kmsg.ListOffsetsRequestTopic{{Topic: topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{asked}}},
	}
	response := call(c, 7, request, func(response *kmsg.ListOffsetsResponse) int16 { return response.Topics[0].Partitions[0].ErrorCode })
	if c.err != nil {
		return 0
	}
	return response.Topics[0].Partitions[0].Offset
}

// fetch returns the committed records that one request brings, and the offset from which to go on.
func (c *wireClient) fetch(topic string, offset int64) ([]*kgo.Record, int64) {
	request := kmsg.NewPtrFetchRequest()
	request.IsolationLevel = readCommitted
	request.Topics = []kmsg.FetchRequestTopic{{
		Topic:      topic,
		Partitions: []kmsg.FetchRequestTopicPartition{{CurrentLeaderEpoch: -1, FetchOffset: offset, PartitionMaxBytes: 1000}},
	}}
	response := call(c, 12, request, func(response *kmsg.FetchResponse) int16 { return response.Topics[0].Partitions[0].ErrorCode })
	if c.err != nil {
		return nil, offset
	}
	options := kgo.ProcessFetchPartitionOpts{Topic: topic, Offset: offset, IsolationLevel: kgo.ReadCommitted()}
	fetched, next := kgo.ProcessFetchPartition(options, &response.Topics[0].Partitions[0], decompressor, nil)
	c.err = fetched.Err
	if c.err == nil && next == offset {
		c.err = fmt.Errorf("a fetch of %s made no progress from offset %d", topic, offset)
	}
	return fetched.Records, next
}

// records reads a topic's committed records.
func (c *wireClient) records(topic string) (all []*kgo.Record) {
	end := c.offsetAt(topic, latestOffset)
	for offset := c.offsetAt(topic, earliestOffset); offset < end && c.err == nil; {
		var records []*kgo.Record
		records, offset = c.fetch(topic, offset)
		all = append(all, records...)
	}
	return all
}

func (c *wireClient) values(topic string) (values []string) {
	for _, record := range c.records(topic) {
		values = append(values, string(record.Value))
	}
	return values
}

// commitNumber commits the number n to the topics "a" and "latest", with n+1 as the group's offset.
func (c *wireClient) commitNumber(protocol protocol, n int64) {
	c.produce(protocol, "a", "", strconv.FormatInt(n, 10))
	c.produce(protocol, "latest", "n", strconv.FormatInt(n, 10))
	c.sendOffset(n + 1)
	c.endTransaction(protocol, kgo.TryCommit)
}

// setUp creates the topics for commitNumber, with segments that hold only a few batches, and starts the producer.
func (c *wireClient) setUp() {
	c.createTopic("a", "segment.bytes", "200")
	c.createTopic("latest", "segment.bytes", "300", "cleanup.policy", "compact")
	c.initProducer()
}

// committedCount returns how many numbers commitNumber has committed.
// It returns an error if the two topics and the group's offset disagree.
func (c *wireClient) committedCount() (int64, error) {
	n := c.offset()
	all := c.values("a")
	latest := c.values("latest")
	var want []string
	for i := range n {
		want = append(want, strconv.FormatInt(i, 10))
	}
	lastOf := func(values []string) []string { return values[max(len(values)-1, 0):] }
	consistent := slices.Equal(all, want) && slices.Equal(lastOf(latest), lastOf(want))
	if c.err == nil && !consistent {
		return n, fmt.Errorf("the offset is %d, with %v on one topic and %v on the compacted one", n, all, latest)
	}
	return n, c.err
}
