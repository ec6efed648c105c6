package mirror

import (
	"encoding/json"
	"errors"
	"fmt"

	"heaviside/cache"
	"heaviside/internal/kafka"
	"heaviside/internal/progress"
	"heaviside/internal/rowlog"
	"heaviside/internal/topics"
)

// A Kafka transaction is committed once it has this many records or bytes. A group of writes within
// these limits is never split, so a transaction can have twice as many. That takes about a second on a quarter of a core.
const (
	maxRecords = 50_000
	maxBytes   = 16 << 20
)

// sendFunc adds a record for partition 0 of its topic to the open Kafka transaction.
type sendFunc func(*kafka.Record) error

// These headers tell a cache which records to apply together: all up to the next one marked as last.
var (
	partHeaders = []kafka.Header{{Key: cache.GroupHeader, Value: []byte(cache.Part)}}
	moreHeaders = []kafka.Header{{Key: cache.GroupHeader, Value: []byte(cache.More)}}
	lastHeaders = []kafka.Header{{Key: cache.GroupHeader, Value: []byte(cache.Last)}}
)

// publish sends the writes that are due to the output topic, as one group. If they are too many for one Kafka
// transaction, it sends a part and returns errUnfinished. The caller must then commit, and call it again.
func (t *table) publish(send sendFunc) error {
	s := &t.store
	if t.due == latestDue && s.pendingCount > len(s.written) {
		// An unmarked row must not wait for the transaction or snapshot that the other writes belong to.
		t.due = nothingDue
		return t.publishRows(send, s.written, moreHeaders, lastHeaders)
	}
	if t.due != nothingDue {
		part := s.firstPending()
		if len(part) < len(s.pending) {
			t.due = allDue
			s.pending = s.pending[len(part):]
			if err := t.publishRows(send, part, partHeaders, partHeaders); err != nil {
				return err
			}
			return errUnfinished
		}
		if err := t.publishRest(send); err != nil {
			return err
		}
	}
	if t.isContentDue && !t.meta.Refilling {
		t.isContentDue = false
		return t.sendContent(send)
	}
	return nil
}

// firstPending returns as much of s.pending as one Kafka transaction may have. If it leaves any out, one of those is pending.
func (s *store) firstPending() []rowID {
	rows, bytes := 0, 0
	for i, id := range s.pending {
		_, r := s.locate(id)
		if !r.isPending {
			continue
		}
		if (rows >= maxRecords || bytes >= maxBytes) && rows < s.pendingCount {
			return s.pending[:i]
		}
		rows++
		bytes += r.size()
	}
	return s.pending
}

// publishRows sends some of the pending rows, and records each as published.
func (t *table) publishRows(send sendFunc, ids []rowID, headers, finalHeaders []kafka.Header) error {
	for i, id := range ids {
		if !t.store.isPending(id) {
			continue
		}
		if i == len(ids)-1 {
			headers = finalHeaders
		}
		if err := t.sendRow(send, id, headers); err != nil {
			return err
		}
		key, _ := t.store.row(id)
		t.store.unsaved = rowlog.Append(t.store.unsaved, rowlog.PublishedKey, key, nil)
		t.store.markPublished(id)
	}
	return nil
}

// publishRest sends all the pending rows, and ends the group.
func (t *table) publishRest(send sendFunc) error {
	s := &t.store
	for _, id := range s.pending {
		if !s.isPending(id) {
			continue
		}
		headers := moreHeaders
		if s.pendingCount == 1 {
			headers = lastHeaders
		}
		if err := t.sendRow(send, id, headers); err != nil {
			return err
		}
		s.markPublished(id)
	}
	s.record(rowlog.PublishedAll, nil)
	t.due = nothingDue
	t.meta.Refilling = false
	return nil
}

func (t *table) sendRow(send sendFunc, id rowID, headers []kafka.Header) error {
	record := &t.record
	record.Topic = t.output
	record.Headers = headers
	key, stored := t.store.row(id)
	value, detail := rowlog.CutDetail(stored)
	record.Key, record.Value = key, value
	if detail != nil {
		t.headers = append(append(t.headers[:0], headers...), kafka.Header{Key: cache.DetailHeader, Value: detail})
		record.Headers = t.headers
	}
	if !rowlog.IsVisible(record.Value) {
		record.Value = nil
	}
	err := send(record)
	if err != nil && errors.Is(err, kafka.ErrTooLarge) {
		return fmt.Errorf("key %.100q has %d bytes: %w; raise max.message.bytes on topic %s, and the client's limit to match (-X message.max.bytes)",
			record.Key, len(record.Value), err, t.output)
	}
	return err
}

// sendContent tells consumers, on the progress topic, whether the output topic has the whole table, and where its copy is.
func (t *table) sendContent(send sendFunc) error {
	t.reports.Store(0)
	if t.meta.Copy != nil {
		if err := t.sendCopy(send); err != nil {
			return err
		}
	}
	report := progress.MirrorReport{Report: progress.Report{Version: progress.Version}, TopicID: t.outputID}
	if t.meta.Complete {
		report.Snapshot = progress.SnapshotComplete
	}
	return send(&kafka.Record{Topic: topics.ProgressOf(t.output), Key: []byte(progress.ContentKey), Value: mustJSON(report)})
}

// mustJSON marshals a value that consists of numbers and strings, which cannot fail.
func mustJSON(value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}
