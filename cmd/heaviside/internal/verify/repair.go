package verify

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"heaviside/cache"
	"heaviside/internal/kafka"
	"heaviside/internal/retry"
)

// Repair fixes the differences in a report, and returns a new comparison. It never writes
// to the table, and sends no value to Kafka: all rows come from the tailer, under its rules.
//
// A new snapshot fixes every key that the mirror or listener knows of. What can remain are
// stray keys, which another program wrote to the topic. Repair deletes those itself.
func (v *Verifier) Repair(ctx context.Context, found *Report) (*Report, error) {
	report, err := v.resendAndCompare(ctx, found.status.clientID)
	if err != nil || len(report.extras) == 0 {
		return report, err
	}
	wasUnguarded, err := v.deleteStrays(ctx, report)
	if err != nil {
		return nil, fmt.Errorf("no snapshot removes %s, so it must be deleted from topic %s: %w", report.anExtra(), v.cfg.Topic, err)
	}
	report, err = v.compareOnceDeleted(ctx, report.extras)
	if err == nil && wasUnguarded && !report.Equal() {
		// A tombstone may have landed after a new write of its key. Another snapshot restores that write.
		return v.resendAndCompare(ctx, found.status.clientID)
	}
	return report, err
}

// resendAndCompare has the tailer with the given client id send the table again, and then compares.
func (v *Verifier) resendAndCompare(ctx context.Context, clientID string) (*Report, error) {
	doubt, err := v.resend(ctx, clientID)
	if err != nil {
		return nil, err
	}
	report, err := v.Compare(ctx)
	if err == nil && doubt != nil && report.Different() > 0 {
		return nil, doubt
	}
	return report, err
}

// deleteStrays writes tombstones for the report's extra keys that the mirror or listener does not know of.
//
// A tombstone must not overwrite a real write of its key. So each is sent under a lock that keeps
// the key out of the table, after the copy has shown every earlier write. wasUnguarded reports that a
// lock ended before Kafka had confirmed its tombstones, or that a key names no row that could be locked.
func (v *Verifier) deleteStrays(ctx context.Context, report *Report) (wasUnguarded bool, err error) {
	client, err := kafka.NewClient(v.cfg.Kafka)
	if err != nil {
		return false, err
	}
	defer client.Close()
	strays, err := v.findStrays(ctx, client, report)
	if err != nil {
		return false, fmt.Errorf("%w; name the %s's cluster and topic with --kafka and %s", err, v.words.copy, v.words.topicFlag)
	}
	if len(strays) == 0 {
		return false, fmt.Errorf("at %s it has no record but the %s's; check that --kafka and --mysql name the %s's cluster and database, and %s its topic",
			v.cfg.Kafka.Brokers, v.words.writer, v.words.copy, v.words.topicFlag)
	}
	v.cfg.Log.Info("deleting stray keys", "keys", len(strays), "such_as", report.anExtra())
	lockable, others := v.splitLockable(slices.Collect(maps.Keys(strays)))
	wasUnguarded = len(others) > 0
	if err := v.sendTombstones(ctx, client, others, strays); err != nil {
		return false, err
	}
	_, err = v.withLockedKeys(ctx, lockable, func(lock *keyLock) error {
		stillStray := slices.DeleteFunc(slices.Clone(lock.keys), func(s *suspect) bool {
			return lock.values[s.key] != nil || hashValue(s.copy) != hashValue(strays[s].Value)
		})
		err := v.sendTombstones(ctx, client, stillStray, strays)
		if !lock.release() {
			wasUnguarded = true
		}
		return err
	})
	return wasUnguarded, err
}

func (v *Verifier) sendTombstones(ctx context.Context, client *kafka.Client, keys []*suspect, records map[*suspect]kafka.Record) error {
	// A tombstone may land within a group of the mirror's records. Without this header it would end that group early.
	headers := []kafka.Header{{Key: cache.GroupHeader, Value: []byte(cache.More)}}
	for batch := range slices.Chunk(keys, maxLockedKeys) {
		tombstones := make([]kafka.Record, len(batch))
		for i, s := range batch {
			tombstones[i] = kafka.Record{Topic: v.cfg.Topic, Key: records[s].Key, Headers: headers}
		}
		if err := client.Send(ctx, tombstones...); err != nil {
			return err
		}
	}
	return nil
}

// findStrays reads the topic, and returns the latest record of each extra key that may be deleted.
//
// So that a mistaken flag cannot empty a correct copy, that takes evidence that the mirror or listener does not know the key.
// Either the record lacks the group header, which all of theirs have. Or the topic is certainly this table's, since it has
// just got each of the table's rows again, and the record is older than those.
func (v *Verifier) findStrays(ctx context.Context, client *kafka.Client, report *Report) (map[*suspect]kafka.Record, error) {
	if err := client.Ping(ctx); err != nil {
		return nil, err
	}
	if _, err := client.Describe(ctx, v.cfg.Topic); err != nil {
		return nil, err
	}
	consumer, err := kafka.NewConsumer(v.cfg.Kafka, v.cfg.Topic, kafka.FromStart(1))
	if err != nil {
		return nil, err
	}
	defer consumer.Close()
	hasEveryRow := report.Rows > 0 && report.Different() == len(report.extras)
	latest := map[string]kafka.Record{}
	resent := 0
	err = readToEnd(ctx, client, consumer, v.cfg.Topic, v.cfg.Timeout, func(record kafka.Record) error {
		isResent := record.Offset >= v.resentFrom
		if isResent {
			resent++
		}
		key := v.copy.keyOf(record.Key)
		mayBeStray := record.Header(cache.GroupHeader) == nil || (hasEveryRow && !isResent)
		if report.extras[hashKey(key)] && record.Value != nil && mayBeStray {
			latest[string(key)] = record
		} else {
			delete(latest, string(key))
		}
		return nil
	})
	strays := map[*suspect]kafka.Record{}
	for key, record := range latest {
		if record.Header(cache.GroupHeader) == nil || resent >= report.Rows {
			strays[&suspect{key: key, copy: record.Value}] = record
		}
	}
	return strays, err
}

// compareOnceDeleted compares until the copy has dropped the keys, or the timeout passes. It has
// to poll a reader, because the tombstones did not come from MySQL and so no token covers them.
func (v *Verifier) compareOnceDeleted(ctx context.Context, deleted map[keyHash]bool) (*Report, error) {
	began := time.Now()
	for {
		report, err := v.Compare(ctx)
		if err != nil || v.copy.showsEveryWrite() {
			return report, err
		}
		anyRemains := slices.ContainsFunc(slices.Collect(maps.Keys(report.extras)), func(key keyHash) bool { return deleted[key] })
		if !anyRemains || time.Since(began) > v.cfg.Timeout || !retry.Sleep(ctx, maxLockTime) {
			return report, nil
		}
	}
}
