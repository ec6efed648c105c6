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

const resnapshot = "restart the tailer once with --resnapshot"

// Repair mends what a comparison found, and compares again. It never writes to the currency table.
func (v *Verifier) Repair(ctx context.Context, found *Report) (*Report, error) {
	report, err := v.resend(ctx, found.clientID)
	if err != nil {
		return nil, err
	}
	var extra []string
	for _, d := range report.Differences {
		if d.Table == "" {
			extra = append(extra, d.Symbol)
		}
	}
	if len(extra) == 0 {
		return report, nil
	}
	late, err := v.deleteStrays(ctx, extra)
	switch {
	case err != nil:
		return nil, fmt.Errorf("no snapshot removes %s, so it must be deleted from topic %s: %w", show(extra[0]), v.cfg.CurrencyTopic, err)
	case late:
		return v.resend(ctx, found.clientID)
	default:
		return v.compareWithout(ctx, extra)
	}
}

// resend has the tailer send the table again, and compares.
func (v *Verifier) resend(ctx context.Context, clientID string) (*Report, error) {
	store := requests.Store{DB: v.table.db, Schema: v.cfg.SchemaDatabase, ClientID: clientID}
	id, err := v.request(ctx, store)
	if err != nil {
		return nil, fmt.Errorf("cannot ask for a snapshot: %w. Or else %s", err, resnapshot)
	}
	v.cfg.Log.Info("asked the tailer for a snapshot", "client_id", clientID, "request", id)
	confirmed, err := v.awaitRequest(ctx, store, id)
	if err != nil {
		return nil, err
	}
	// A tailer whose account only reads does serve requests, but cannot say so.
	report, err := v.Compare(ctx)
	if err == nil && !confirmed && len(report.Differences) > 0 {
		return nil, fmt.Errorf("the tailer with client_id %q has not served request %d in %s.%s within %s: its account must be able to read that table, "+
			"with the same schema_database and a bootstrapper other than none. Or else %s", clientID, id, store.Schema, requests.Table, v.cfg.Timeout, resnapshot)
	}
	return report, err
}

func (v *Verifier) request(ctx context.Context, store requests.Store) (int64, error) {
	// An administrator could write there all the same, and that transaction would spoil a later failover.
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

// awaitRequest reports whether the request was completed, or else stood still for the time-out.
func (v *Verifier) awaitRequest(ctx context.Context, store requests.Store, id int64) (bool, error) {
	var last requests.Status
	for movedAt := time.Now(); time.Since(movedAt) < v.cfg.Timeout && retry.Sleep(ctx, 200*time.Millisecond); {
		now, err := store.Status(ctx, id)
		if err != nil || now.Complete {
			return now.Complete, err
		}
		if now != last {
			last, movedAt = now, time.Now()
		}
	}
	return false, ctx.Err()
}

// deleteStrays writes tombstones for keys that the listener does not know of,
// and so never sweeps. Each is sent under a lock that keeps its key out of the
// table, once the reader has every earlier write: no live write of the key can
// be before the tombstone and not yet seen. late reports that a lock ran out
// before Kafka answered; a snapshot then restores whatever was overtaken.
func (v *Verifier) deleteStrays(ctx context.Context, keys []string) (late bool, err error) {
	client, err := kafka.NewClient(v.cfg.Kafka)
	if err != nil {
		return false, err
	}
	defer client.Close()
	foreign, err := v.foreignRecords(ctx, client)
	if err != nil {
		return false, fmt.Errorf("%w; name the reader's cluster and topic with --kafka and --currency-topic", err)
	}
	// This keeps a mistaken --kafka or --mysql from emptying a good cache.
	if keys = slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return foreign[key].Value == nil }); len(keys) == 0 {
		return false, fmt.Errorf("at %s it has no record but the listener's; check that --kafka and --mysql name the reader's cluster and database", v.cfg.Kafka.Brokers)
	}
	_, err = v.whileStill(ctx, keys, func(keys []string, h *hold, served rates) error {
		var tombstones []kafka.Record
		for _, key := range keys {
			if h.rates[key] == "" && served[key] == string(foreign[key].Value) {
				v.cfg.Log.Info("deleting a stray key", "key", show(key))
				// With this header it cannot end a group of the listener's that it lands in.
				more := []kafka.Header{{Key: cache.GroupHeader, Value: []byte(cache.More)}}
				tombstones = append(tombstones, kafka.Record{Topic: v.cfg.CurrencyTopic, Key: foreign[key].Key, Headers: more})
			}
		}
		err := client.Send(ctx, tombstones...)
		late = !h.release() || late
		return err
	})
	return late, err
}

// foreignRecords returns the keys' latest records where those are not the listener's.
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
	stalled := time.AfterFunc(v.cfg.Timeout, cancel)
	defer stalled.Stop()
	foreign := map[string]kafka.Record{}
	err = consumer.ReadTo(ctx, ends, func(r kafka.Record) error {
		stalled.Reset(v.cfg.Timeout)
		key := string([]rune(string(r.Key))) // bytes that are not UTF-8 become what the reader's JSON shows
		if delete(foreign, key); r.Header(cache.GroupHeader) == nil {
			foreign[key] = r
		}
		return nil
	})
	if errors.Is(err, context.Canceled) {
		err = errors.New("the topic could not be read to its end")
	}
	return foreign, err
}

// compareWithout gives the reader time to drop the keys. No token covers a record that did not come from MySQL.
func (v *Verifier) compareWithout(ctx context.Context, keys []string) (*Report, error) {
	for began := time.Now(); ; {
		report, err := v.Compare(ctx)
		if err != nil {
			return nil, err
		}
		remains := slices.ContainsFunc(report.Differences, func(d Difference) bool {
			_, found := slices.BinarySearch(keys, d.Symbol)
			return found
		})
		if !remains || time.Since(began) > v.cfg.Timeout || !retry.Sleep(ctx, MaxHold) {
			return report, nil
		}
	}
}
