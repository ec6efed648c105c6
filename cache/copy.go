package cache

import (
	"bytes"
	"context"
	"encoding/json"
	"strconv"
	"time"

	"heaviside/internal/kafka"
	"heaviside/internal/rowlog"
)

// loadCopy fills the map from the mirror's packed copy of the table, if there is a usable one, and moves f.offsets past
// the records that the copy stands for. That spares reading a record for each row and a marker for each past transaction.
//
// A copy that cannot be read is no error, because the topic has the same rows.
func (f *follower) loadCopy(ctx context.Context, topicSettings map[string]string) {
	var announced rowlog.Copy
	if json.Unmarshal(f.reports.copy, &announced) != nil || !f.canUse(announced, topicSettings) {
		return
	}
	record := kafka.Record{Topic: f.name}
	err := rowlog.ReadCopy(ctx, f.kafka, f.name, announced, func(key, value, detail []byte) error {
		if f.keepsBytes {
			key, value, detail = bytes.Clone(key), bytes.Clone(value), bytes.Clone(detail)
		}
		record.Key, record.Value, record.Headers = key, value, record.Headers[:0]
		if detail != nil {
			record.Headers = append(record.Headers, kafka.Header{Key: DetailHeader, Value: detail})
		}
		f.apply(&record)
		return nil
	})
	if err != nil {
		f.log.Info("the mirror's copy of the table cannot be read, so the topic is read from its start", "cause", err.Error())
		f.target.reset()
		f.undecodable = undecodable{}
		return
	}
	f.offsets[0] = announced.Offset
}

// canUse reports whether a copy is of this topic, and so recent that the topic still has every later tombstone.
func (f *follower) canUse(announced rowlog.Copy, topicSettings map[string]string) bool {
	retentionMillis, _ := strconv.ParseInt(topicSettings["delete.retention.ms"], 10, 64)
	isRecent := time.Now().UnixMilli()-announced.Time < retentionMillis/2
	return isRecent && announced.TopicID == f.topicID && len(f.loadEnds) == 1 && announced.Offset <= f.loadEnds[0]
}
