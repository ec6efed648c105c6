package broker

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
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

// wireClient sends each request once and in order, so that a test knows just what was acknowledged.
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

const wireGroup = "counter"

var wireID = "wire"

func dialWire(t *testing.T, addr string) *wireClient {
	t.Helper()
	conn, err := net.Dial("tcp", addr)
	check(t, err)
	check(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	return &wireClient{conn: conn, sequences: map[string]int32{}}
}

// call takes only versions with flexible headers.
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
	return response.ReadFrom(body[5:]) // after the correlation id and the empty tags
}

func (c *wireClient) createTopic(name string, settings ...string) {
	topic := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: 1, ReplicationFactor: 1}
	for i := 0; i < len(settings); i += 2 {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: settings[i], Value: &settings[i+1]})
	}
	call(c, 5, &kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{topic}}, func(r *kmsg.CreateTopicsResponse) int16 { return r.Topics[0].ErrorCode })
	if errors.Is(c.err, kerr.TopicAlreadyExists) {
		c.err = nil
	}
}

func (c *wireClient) initProducer() {
	request := &kmsg.InitProducerIDRequest{TransactionalID: &wireID, TransactionTimeoutMillis: 60_000, ProducerID: -1, ProducerEpoch: -1}
	r := call(c, 4, request, func(r *kmsg.InitProducerIDResponse) int16 { return r.ErrorCode })
	c.producer, c.epoch = r.ProducerID, r.ProducerEpoch
}

// produce adds a record to the transaction. With kip890 it names the topic by id, and leaves the broker to add the partition.
func (c *wireClient) produce(kip890 bool, topic, key, value string) {
	version, target := int16(9), kmsg.ProduceRequestTopic{Topic: topic}
	if kip890 {
		r := call(c, 12, &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &topic}}}, func(r *kmsg.MetadataResponse) int16 { return r.Topics[0].ErrorCode })
		if c.err != nil {
			return
		}
		version, target = 13, kmsg.ProduceRequestTopic{TopicID: r.Topics[0].TopicID}
	} else {
		call(c, 3, &kmsg.AddPartitionsToTxnRequest{
			TransactionalID: wireID, ProducerID: c.producer, ProducerEpoch: c.epoch,
			Topics: []kmsg.AddPartitionsToTxnRequestTopic{{Topic: topic, Partitions: []int32{0}}},
		}, func(r *kmsg.AddPartitionsToTxnResponse) int16 { return r.Topics[0].Partitions[0].ErrorCode })
	}
	record := kmsg.Record{Key: []byte(key), Value: []byte(value)}
	record.Length = int32(len(record.AppendTo(nil)) - 1)
	now := time.Now().UnixMilli()
	b := kmsg.RecordBatch{
		Magic: 2, Attributes: transactional, FirstTimestamp: now, MaxTimestamp: now, NumRecords: 1, Records: record.AppendTo(nil),
		ProducerID: c.producer, ProducerEpoch: c.epoch, FirstSequence: c.sequences[topic],
	}
	c.sequences[topic]++
	encoded := b.AppendTo(nil)
	b.Length, b.CRC = int32(len(encoded)-lengthEnd), int32(crc32.Checksum(encoded[checksumEnd:], castagnoli))
	target.Partitions = []kmsg.ProduceRequestTopicPartition{{Records: b.AppendTo(nil)}}
	call(c, version, &kmsg.ProduceRequest{TransactionID: &wireID, Acks: -1, Topics: []kmsg.ProduceRequestTopic{target}},
		func(r *kmsg.ProduceResponse) int16 { return r.Topics[0].Partitions[0].ErrorCode })
}

// sendOffset adds the group's offset in topic "a" to the transaction.
func (c *wireClient) sendOffset(offset int64) {
	call(c, 5, &kmsg.TxnOffsetCommitRequest{
		TransactionalID: wireID, Group: wireGroup, ProducerID: c.producer, ProducerEpoch: c.epoch, Generation: -1,
		Topics: []kmsg.TxnOffsetCommitRequestTopic{{Topic: "a", Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{Offset: offset}}}},
	}, func(r *kmsg.TxnOffsetCommitResponse) int16 { return r.Topics[0].Partitions[0].ErrorCode })
}

// end moves on to a new epoch with kip890.
func (c *wireClient) end(kip890, commit bool) {
	request := &kmsg.EndTxnRequest{TransactionalID: wireID, ProducerID: c.producer, ProducerEpoch: c.epoch, Commit: commit}
	code := func(r *kmsg.EndTxnResponse) int16 { return r.ErrorCode }
	if !kip890 {
		call(c, 3, request, code)
		return
	}
	r := call(c, 5, request, code)
	c.producer, c.epoch = r.ProducerID, r.ProducerEpoch
	clear(c.sequences)
}

// offset is 0 if the group has none.
func (c *wireClient) offset() int64 {
	request := &kmsg.OffsetFetchRequest{Group: wireGroup, Topics: []kmsg.OffsetFetchRequestTopic{{Topic: "a", Partitions: []int32{0}}}}
	r := call(c, 7, request, func(*kmsg.OffsetFetchResponse) int16 { return 0 })
	if len(r.Topics) == 0 {
		return 0
	}
	return max(r.Topics[0].Partitions[0].Offset, 0)
}

// values reads a topic's committed records.
func (c *wireClient) values(topic string) (values []string) {
	request := kmsg.NewPtrFetchRequest()
	request.IsolationLevel, request.MaxBytes = 1, 1<<30
	request.Topics = []kmsg.FetchRequestTopic{{Topic: topic, Partitions: []kmsg.FetchRequestTopicPartition{{CurrentLeaderEpoch: -1, PartitionMaxBytes: 1 << 30}}}}
	r := call(c, 12, request, func(r *kmsg.FetchResponse) int16 { return r.Topics[0].Partitions[0].ErrorCode })
	if c.err != nil {
		return nil
	}
	options := kgo.ProcessFetchPartitionOpts{Topic: topic, IsolationLevel: kgo.ReadCommitted()}
	fetched, _ := kgo.ProcessFetchPartition(options, &r.Topics[0].Partitions[0], decompressor, nil)
	c.err = fetched.Err
	for _, record := range fetched.Records {
		values = append(values, string(record.Value))
	}
	return values
}

// countOnce commits the number n to the topics "a" and "latest", with n+1 as the group's offset.
func (c *wireClient) countOnce(kip890 bool, n int64) {
	c.produce(kip890, "a", "", strconv.FormatInt(n, 10))
	c.produce(kip890, "latest", "n", strconv.FormatInt(n, 10))
	c.sendOffset(n + 1)
	c.end(kip890, true)
}

// prepare creates the topics of countOnce, with segments of a few batches.
func (c *wireClient) prepare() {
	c.createTopic("a", "segment.bytes", "200")
	c.createTopic("latest", "segment.bytes", "300", "cleanup.policy", "compact")
	c.initProducer()
}

// counted returns how many numbers countOnce has committed, and an error if the topics and the offset disagree on that.
func (c *wireClient) counted() (int64, error) {
	n, all, latest := c.offset(), c.values("a"), c.values("latest")
	var want []string
	for i := range n {
		want = append(want, strconv.FormatInt(i, 10))
	}
	if c.err == nil && (!slices.Equal(all, want) || !slices.Equal(latest[max(len(latest)-1, 0):], want[max(n-1, 0):])) {
		return n, fmt.Errorf("the offset is %d, with %v on one topic and %v on the compacted one", n, all, latest)
	}
	return n, c.err
}
