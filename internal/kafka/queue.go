package kafka

import "github.com/twmb/franz-go/pkg/kgo"

// Queue has the records of one partition that have been fetched, and not yet popped.
type Queue struct {
	Partition Partition
	records   []*kgo.Record
	// bytes is the size of their keys and values.
	bytes    int
	position int64
	// head is the first of records, if hasHead is set.
	head     Record
	hasHead  bool
	isPaused bool
}

// Head returns the first record, or nil if the queue is empty. The result is valid until the next [Queue.Pop].
func (q *Queue) Head() *Record {
	if q.hasHead {
		return &q.head
	}
	for len(q.records) > 0 && q.records[0].Attrs.IsControl() {
		q.Pop()
	}
	if len(q.records) == 0 {
		return nil
	}
	first := q.records[0]
	q.head = Record{
		Topic: first.Topic, Key: first.Key, Value: first.Value, Partition: first.Partition, Offset: first.Offset, Time: first.Timestamp,
		Headers: fromFranzHeaders(first.Headers),
	}
	q.hasHead = true
	return &q.head
}

// Pop removes the record that [Queue.Head] has returned.
func (q *Queue) Pop() {
	q.position = q.records[0].Offset + 1
	q.bytes -= len(q.records[0].Key) + len(q.records[0].Value)
	q.records[0].Recycle() // This does nothing unless the reader has a [fetchPool].
	q.records[0] = nil
	q.records = q.records[1:]
	q.hasHead = false
}

// push adds fetched records.
func (q *Queue) push(records []*kgo.Record) {
	for _, record := range records {
		q.bytes += len(record.Key) + len(record.Value)
	}
	if len(q.records) == 0 {
		q.records = records
	} else {
		q.records = append(q.records, records...)
	}
}

// memory estimates what the queue's records take.
func (q *Queue) memory() int {
	const recordStructBytes = 256
	return q.bytes + len(q.records)*recordStructBytes
}

// Position returns the offset after all that has been popped. [Queue.Head] moves it past transaction markers and aborted records.
func (q *Queue) Position() int64 { return q.position }

// Fetched returns the offset after all that has been fetched.
func (q *Queue) Fetched() int64 {
	if len(q.records) == 0 {
		return q.position
	}
	return q.records[len(q.records)-1].Offset + 1
}
