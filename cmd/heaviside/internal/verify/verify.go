// Package verify compares the currency table with a reader while writes go on.
//
// A token gives only a lower bound: the reader's answer may hold later writes
// too. So a first pass, without locks, can clear a key but never convict it,
// since the key may have changed and changed back. The keys that are left are
// held still under a shared lock while the reader catches up, for at most
// [MaxHold]. What differs then is a true difference.
package verify

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/go-sql-driver/mysql"

	"heaviside/internal/kafka"
	"heaviside/internal/retry"
)

const (
	// MaxHold is the longest that a lock of ours holds up a writer.
	MaxHold = time.Second
	// maxBatch is the most keys that are locked at once.
	maxBatch = 2000
)

// Config says what to compare.
type Config struct {
	// MySQL's database holds the currency table.
	MySQL *mysql.Config
	// URL is a reader's.
	URL string
	// Timeout is how long to wait for a step that makes no progress.
	Timeout time.Duration

	// The rest is for [Verifier.Repair]. Kafka is reached only for a stray key.
	SchemaDatabase string
	Kafka          kafka.Config
	CurrencyTopic  string

	Log *slog.Logger
}

// Verifier compares one table with one reader.
type Verifier struct {
	cfg    Config
	table  *table
	reader *remote
}

// New checks the configuration. It does not connect.
func New(cfg Config) (*Verifier, error) {
	if cfg.Timeout <= 0 {
		return nil, errors.New("--timeout must be positive")
	}
	reader, err := newRemote(cfg.URL, cfg.Timeout)
	if err != nil {
		return nil, err
	}
	table, err := openTable(cfg.MySQL)
	if err != nil {
		return nil, err
	}
	return &Verifier{cfg, table, reader}, nil
}

// Close releases the connections.
func (v *Verifier) Close() { _ = v.table.db.Close() }

// rates has plain decimals by symbol. An absent rate is "".
type rates map[string]string

// Compare fails if the table cannot be read, or the reader is away or stale.
func (v *Verifier) Compare(ctx context.Context) (*Report, error) {
	if err := v.table.describe(ctx); err != nil {
		return nil, err
	}
	before, err := v.table.scan(ctx)
	if err != nil {
		return nil, err
	}
	status, err := v.catchUp(ctx)
	if err != nil {
		return nil, err
	}
	served, err := v.reader.all(ctx, "")
	if err != nil {
		return nil, err
	}
	report := &Report{Rows: len(before), Incomplete: status.Incomplete, clientID: status.ClientID}
	if maps.Equal(before, served) {
		return report, nil
	}
	after, err := v.table.scan(ctx)
	if err != nil {
		return nil, err
	}
	if err := v.decide(ctx, suspects(before, served, after), report); err != nil {
		return nil, err
	}
	return report, nil
}

// suspects lists the keys whose served rate is neither the table's from before nor its one from after.
func suspects(before, served, after rates) []string {
	found := map[string]bool{}
	for _, side := range []rates{before, served} {
		for key := range side {
			if served[key] != before[key] && served[key] != after[key] {
				found[key] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// catchUp waits until the reader has every write made so far.
func (v *Verifier) catchUp(ctx context.Context) (status, error) {
	token, err := token(ctx, v.table.db)
	if err != nil {
		return status{}, err
	}
	return v.reader.await(ctx, token)
}

// decide settles each key, or lists it as undecided.
func (v *Verifier) decide(ctx context.Context, keys []string, report *Report) (err error) {
	report.Undecided, err = v.whileStill(ctx, keys, func(keys []string, h *hold, served rates) error {
		if !h.release() {
			return errUnsettled
		}
		for _, key := range keys {
			if h.rates[key] != served[key] {
				report.Differences = append(report.Differences, Difference{Symbol: key, Table: h.rates[key], Reader: served[key]})
			}
		}
		return nil
	})
	report.sort()
	return err
}

// errUnsettled means that a lock ran out before its work was done.
var errUnsettled = errors.New("the reader did not catch up while the keys were locked")

// stillFunc gets some keys, their lock, and what the reader served under it with every earlier write.
type stillFunc func(keys []string, h *hold, served rates) error

// whileStill passes every key to use, in batches. It returns the keys that
// could not be held still, once nothing has succeeded for the time-out.
func (v *Verifier) whileStill(ctx context.Context, keys []string, use stillFunc) (left []string, err error) {
	queue := slices.Collect(slices.Chunk(keys, maxBatch))
	for movedAt := time.Now(); len(queue) > 0 && time.Since(movedAt) < v.cfg.Timeout; {
		batch := queue[0]
		queue = queue[1:]
		switch err := v.tryStill(ctx, batch, use); {
		case err == nil:
			movedAt = time.Now()
		case errors.Is(err, errBusy) && len(batch) > 1:
			queue = append(queue, batch[:len(batch)/2], batch[len(batch)/2:])
		case errors.Is(err, errBusy):
			queue = append(queue, batch)
		case errors.Is(err, errUnsettled):
			// The whole of a large table may take too long to fetch, where a few keys do not.
			queue = slices.AppendSeq(queue, slices.Chunk(batch, min(fewKeys, (len(batch)+1)/2)))
			retry.Sleep(ctx, MaxHold) // the writers' turn
			// No more locks are taken for a reader that has stalled.
			if _, err := v.catchUp(ctx); err != nil {
				return nil, err
			}
		default:
			return nil, err
		}
	}
	return slices.Concat(queue...), nil
}

func (v *Verifier) tryStill(ctx context.Context, keys []string, use stillFunc) error {
	h, err := v.table.lock(ctx, keys)
	if err != nil {
		return err
	}
	defer h.release()
	var served rates
	token, err := token(h.ctx, h.tx)
	if err == nil {
		served, err = v.reader.some(h.ctx, token, keys)
	}
	switch {
	case err == nil:
		return use(keys, h, served)
	case ctx.Err() == nil && (h.ctx.Err() != nil || errors.Is(err, errBehind)):
		return errUnsettled
	default:
		return err
	}
}
