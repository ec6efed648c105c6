package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"heaviside/cache"
	"heaviside/internal/kafka"
	"heaviside/internal/retry"
	"heaviside/services/tailer/requests"
)

// resnapshotAdvice is the remedy when the tailer cannot be asked for a snapshot through MySQL.
const resnapshotAdvice = "restart the tailer once with --resnapshot"

// requestPollInterval is how often the status of a snapshot request is read.
const requestPollInterval = 200 * time.Millisecond

// Repair fixes the differences in a report, and returns a new comparison. It never
// writes to the currency table.
//
// A new snapshot fixes every key that the listener knows of. What can remain are stray
// keys, which another program wrote to the currency topic. Repair deletes those itself.
func (v *Verifier) Repair(ctx context.Context, found *Report) (*Report, error) {
	report, err := v.snapshotAndCompare(ctx, found.clientID)
	if err != nil {
		return nil, err
	}
	var strays []string
	for _, difference := range report.Differences {
		if difference.Table == "" {
			strays = append(strays, difference.Symbol)
		}
	}
	if len(strays) == 0 {
		return report, nil
	}
	lockExpired, err := v.deleteStrays(ctx, strays)
	if err != nil {
		return nil, fmt.Errorf("no snapshot removes %s, so it must be deleted from topic %s: %w", displayKey(strays[0]), v.cfg.CurrencyTopic, err)
	}
	if lockExpired {
		// A tombstone may have landed after a new write of its key. Another snapshot restores that write.
		return v.snapshotAndCompare(ctx, found.clientID)
	}
	return v.compareOnceDeleted(ctx, strays)
}

// snapshotAndCompare asks the tailer with the given client id to send the table again, and then compares.
func (v *Verifier) snapshotAndCompare(ctx context.Context, clientID string) (*Report, error) {
	store := requests.Store{DB: v.table.db, Schema: v.cfg.SchemaDatabase, ClientID: clientID}
	id, err := v.requestSnapshot(ctx, store)
	if err != nil {
		return nil, fmt.Errorf("cannot ask for a snapshot: %w. Or else %s", err, resnapshotAdvice)
	}
	v.cfg.Log.Info("asked the tailer for a snapshot", "client_id", clientID, "request", id)
	completed, err := v.waitForSnapshot(ctx, store, id)
	if err != nil {
		return nil, err
	}
	// A tailer with a read-only account serves the request, but cannot mark it as complete. So compare in any case.
	report, err := v.Compare(ctx)
	if err != nil {
		return nil, err
	}
	if !completed && len(report.Differences) > 0 {
		return nil, fmt.Errorf("the tailer with client_id %q has not served request %d in %s.%s within %s: "+
			"its account must be able to read that table, with the same schema_database and a bootstrapper other than none. Or else %s",
			clientID, id, store.Schema, requests.Table, v.cfg.Timeout, resnapshotAdvice)
	}
	return report, nil
}

// requestSnapshot adds a row to the tailer's table of requests, and returns its id.
func (v *Verifier) requestSnapshot(ctx context.Context, store requests.Store) (int64, error) {
	// An administrator's account can write even to a read-only replica. That would
	// leave an errant transaction there, which breaks a later failover.
	var readOnly string
	if err := store.DB.QueryRowContext(ctx, "SELECT CONCAT(@@GLOBAL.read_only)").Scan(&readOnly); err != nil {
		return 0, err
	}
	if readOnly != "0" && readOnly != "OFF" {
		return 0, fmt.Errorf("%s is read-only; name its primary with --mysql", v.table.addr)
	}
	if err := store.Ensure(ctx); err != nil {
		return 0, err
	}
	return store.Add(ctx, requests.Request{Database: v.table.name.Database, Table: v.table.name.Table, Comment: "heaviside verify --repair"}, 0)
}

// waitForSnapshot returns true once a request is complete, or false if its status
// has not changed for the length of the timeout.
func (v *Verifier) waitForSnapshot(ctx context.Context, store requests.Store, id int64) (bool, error) {
	var previous requests.Status
	lastProgress := time.Now()
	for time.Since(lastProgress) < v.cfg.Timeout && retry.Sleep(ctx, requestPollInterval) {
		status, err := store.Status(ctx, id)
		if err != nil || status.Complete {
			return status.Complete, err
		}
		if status != previous {
			previous = status
			lastProgress = time.Now()
		}
	}
	return false, ctx.Err()
}

// deleteStrays writes tombstones for keys that the listener does not know of, and
// that a snapshot therefore never deletes.
//
// A tombstone must not overwrite a real write of its key. So each is sent under a lock
// that keeps the key out of the table, after the reader has shown every earlier write.
// lockExpired reports that a lock ended before Kafka had confirmed its tombstones.
func (v *Verifier) deleteStrays(ctx context.Context, keys []string) (lockExpired bool, err error) {
	client, err := kafka.NewClient(v.cfg.Kafka)
	if err != nil {
		return false, err
	}
	defer client.Close()
	foreign, err := v.foreignRecords(ctx, client)
	if err != nil {
		return false, fmt.Errorf("%w; name the reader's cluster and topic with --kafka and --currency-topic", err)
	}
	// Delete only what another program wrote, so that a mistaken --kafka or --mysql cannot empty a correct cache.
	keys = slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return foreign[key].Value == nil })
	if len(keys) == 0 {
		return false, fmt.Errorf("at %s it has no record but the listener's; "+
			"check that --kafka and --mysql name the reader's cluster and database", v.cfg.Kafka.Brokers)
	}
	// A tombstone may land within a group of the listener's records. Without this header it would end that group early.
	headers := []kafka.Header{{Key: cache.GroupHeader, Value: []byte(cache.More)}}
	_, err = v.withLockedKeys(ctx, keys, func(lock *keyLock, served rates) error {
		var tombstones []kafka.Record
		for _, key := range lock.keys {
			stillStray := lock.rates[key] == "" && served[key] == string(foreign[key].Value)
			if stillStray {
				v.cfg.Log.Info("deleting a stray key", "key", displayKey(key))
				tombstones = append(tombstones, kafka.Record{Topic: v.cfg.CurrencyTopic, Key: foreign[key].Key, Headers: headers})
			}
		}
		err := client.Send(ctx, tombstones...)
		if !lock.release() {
			lockExpired = true
		}
		return err
	})
	return lockExpired, err
}

// foreignRecords reads the currency topic, and returns each key's latest record if the
// listener did not write it. The listener's records all have the group header.
func (v *Verifier) foreignRecords(ctx context.Context, client *kafka.Client) (map[string]kafka.Record, error) {
	if err := client.Ping(ctx); err != nil {
		return nil, err
	}
	if _, err := client.Describe(ctx, v.cfg.CurrencyTopic); err != nil {
		return nil, err
	}
	ends, err := client.EndOffsets(ctx, v.cfg.CurrencyTopic, 1)
	if err != nil {
		return nil, err
	}
	consumer, err := kafka.NewConsumer(v.cfg.Kafka, v.cfg.CurrencyTopic, kafka.FromStart(1))
	if err != nil {
		return nil, err
	}
	defer consumer.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	idleTimer := time.AfterFunc(v.cfg.Timeout, cancel)
	defer idleTimer.Stop()
	foreign := map[string]kafka.Record{}
	err = consumer.ReadTo(ctx, ends, func(record kafka.Record) error {
		idleTimer.Reset(v.cfg.Timeout)
		// Converting through runes replaces each byte that is not UTF-8, as the reader's JSON does.
		key := string([]rune(string(record.Key)))
		if record.Header(cache.GroupHeader) == nil {
			foreign[key] = record
		} else {
			delete(foreign, key)
		}
		return nil
	})
	if errors.Is(err, context.Canceled) {
		err = errors.New("the topic could not be read to its end")
	}
	return foreign, err
}

// compareOnceDeleted compares until the reader has dropped the keys, which must be
// sorted, or the timeout passes. It has to poll, because the tombstones did not come
// from MySQL and so no token covers them.
func (v *Verifier) compareOnceDeleted(ctx context.Context, keys []string) (*Report, error) {
	began := time.Now()
	for {
		report, err := v.Compare(ctx)
		if err != nil {
			return nil, err
		}
		anyRemains := slices.ContainsFunc(report.Differences, func(difference Difference) bool {
			_, found := slices.BinarySearch(keys, difference.Symbol)
			return found
		})
		if !anyRemains || time.Since(began) > v.cfg.Timeout || !retry.Sleep(ctx, maxLockTime) {
			return report, nil
		}
	}
}
