// Package verify compares the currency table with a reader's rates while writes
// continue, and repairs the differences.
//
// A write token (see package progress) guarantees only that the reader has all
// writes up to some point; the reader's response may include later ones too. So the
// comparison has two passes:
//
//  1. The first pass takes no locks. It reads the table, the reader, and the table
//     again. A key is fine if the reader agrees with either read of the table. Any other
//     key is only a suspect, because it may have changed twice between those reads.
//  2. The second pass takes a shared lock on the suspects, for at most [maxLockTime],
//     and waits until the reader has caught up. A key that still differs is a true difference.
//
// Start at [Verifier.Compare]. lock.go has the locking, and repair.go has [Verifier.Repair].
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
	"heaviside/services/reader"
)

// maxLockedKeys is the most keys that are locked at once.
const maxLockedKeys = 2000

// Config says what to compare.
type Config struct {
	// MySQL names the server, and the database that holds the currency table.
	MySQL *mysql.Config
	// URL is the reader's address.
	URL string
	// Timeout is how long to wait for a step that makes no progress.
	Timeout time.Duration

	// These are used only by [Verifier.Repair]. SchemaDatabase holds the tailer's table
	// of snapshot requests. Kafka is contacted only if a key must be deleted from CurrencyTopic.
	SchemaDatabase string
	Kafka          kafka.Config
	CurrencyTopic  string

	Log *slog.Logger
}

// Verifier compares one currency table with one reader.
type Verifier struct {
	cfg    Config
	table  *currencyTable
	reader *readerClient
}

// New validates the configuration and returns a verifier. It does not connect to any server.
func New(cfg Config) (*Verifier, error) {
	if cfg.Timeout <= 0 {
		return nil, errors.New("--timeout must be positive")
	}
	client, err := newReaderClient(cfg.URL, cfg.Timeout)
	if err != nil {
		return nil, err
	}
	table, err := openTable(cfg.MySQL)
	if err != nil {
		return nil, err
	}
	return &Verifier{cfg: cfg, table: table, reader: client}, nil
}

// Close closes the connections to MySQL.
func (v *Verifier) Close() { _ = v.table.db.Close() }

// rates has rates as plain decimals, by symbol. An absent rate is "".
type rates map[string]string

// Compare compares the table with the reader. It returns an error, and never a
// difference, if the table cannot be read or the reader is unreachable or stale.
func (v *Verifier) Compare(ctx context.Context) (*Report, error) {
	if err := v.table.loadColumns(ctx); err != nil {
		return nil, err
	}
	before, err := v.table.readAll(ctx)
	if err != nil {
		return nil, err
	}
	status, err := v.waitForReader(ctx)
	if err != nil {
		return nil, err
	}
	served, err := v.reader.allRates(ctx, "")
	if err != nil {
		return nil, err
	}
	report := &Report{Rows: len(before), Incomplete: status.Incomplete, clientID: status.ClientID}
	if maps.Equal(before, served) {
		return report, nil
	}
	after, err := v.table.readAll(ctx)
	if err != nil {
		return nil, err
	}
	if err := v.compareLocked(ctx, suspects(before, served, after), report); err != nil {
		return nil, err
	}
	return report, nil
}

// suspects returns the keys whose served rate matches neither read of the table, in sorted order.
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

// waitForReader waits until the reader has every write made so far, and returns its status.
func (v *Verifier) waitForReader(ctx context.Context) (reader.Status, error) {
	token, err := currentToken(ctx, v.table.db)
	if err != nil {
		return reader.Status{}, err
	}
	return v.reader.waitForToken(ctx, token)
}

// compareLocked is the second pass. It adds the keys that differ, and those that could not be checked, to the report.
func (v *Verifier) compareLocked(ctx context.Context, keys []string, report *Report) error {
	undecided, err := v.withLockedKeys(ctx, keys, func(lock *keyLock, served rates) error {
		if !lock.release() {
			return errLockExpired
		}
		for _, key := range lock.keys {
			if lock.rates[key] != served[key] {
				report.Differences = append(report.Differences, Difference{Symbol: key, Table: lock.rates[key], Reader: served[key]})
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	report.Undecided = undecided
	report.sort()
	return nil
}

// errLockExpired means that a lock reached [maxLockTime] before the work under it was done.
var errLockExpired = errors.New("the reader did not catch up while the keys were locked")

// lockedFunc is called with a lock on some keys. served has the reader's rates for
// those keys, read after the reader had every write that came before the lock.
type lockedFunc func(lock *keyLock, served rates) error

// withLockedKeys locks the keys in batches, and calls use for each batch. A batch that
// cannot be locked, or whose lock expires, is split and tried again. If no batch succeeds
// for the length of the timeout, it gives up and returns the keys that remain.
func (v *Verifier) withLockedKeys(ctx context.Context, keys []string, use lockedFunc) (remaining []string, err error) {
	queue := slices.Collect(slices.Chunk(keys, maxLockedKeys))
	lastSuccess := time.Now()
	for len(queue) > 0 && time.Since(lastSuccess) < v.cfg.Timeout {
		batch := queue[0]
		queue = queue[1:]
		err := v.withLockedBatch(ctx, batch, use)
		switch {
		case err == nil:
			lastSuccess = time.Now()
		case errors.Is(err, errCannotLock) && len(batch) > 1:
			queue = append(queue, batch[:len(batch)/2], batch[len(batch)/2:])
		case errors.Is(err, errCannotLock):
			queue = append(queue, batch)
		case errors.Is(err, errLockExpired):
			// For a large batch all rates are fetched, which may take too long where fetching a few keys does not.
			queue = slices.AppendSeq(queue, slices.Chunk(batch, min(maxSingleFetches, (len(batch)+1)/2)))
			retry.Sleep(ctx, maxLockTime) // lets the blocked writers proceed
			// Take no more locks if the reader has stalled.
			if _, err := v.waitForReader(ctx); err != nil {
				return nil, err
			}
		default:
			return nil, err
		}
	}
	return slices.Concat(queue...), nil
}

func (v *Verifier) withLockedBatch(ctx context.Context, keys []string, use lockedFunc) error {
	lock, err := v.table.lock(ctx, keys)
	if err != nil {
		return err
	}
	defer lock.release()
	served, err := v.servedUnderLock(lock)
	if err == nil {
		return use(lock, served)
	}
	readerTooSlow := lock.ctx.Err() != nil || errors.Is(err, errReaderBehind)
	if readerTooSlow && ctx.Err() == nil {
		return errLockExpired
	}
	return err
}

// servedUnderLock returns the reader's rates for the locked keys, once it has every write from before the lock.
func (v *Verifier) servedUnderLock(lock *keyLock) (rates, error) {
	token, err := currentToken(lock.ctx, lock.tx)
	if err != nil {
		return nil, err
	}
	return v.reader.someRates(lock.ctx, token, lock.keys)
}
