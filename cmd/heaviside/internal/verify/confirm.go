package verify

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"heaviside/internal/retry"
)

// maxLockedKeys is the most keys that are locked at once.
const maxLockedKeys = 2000

// errLockExpired means that a lock reached [maxLockTime] before the work under it was done.
var errLockExpired = errors.New("the copy did not catch up while the keys were locked")

// confirm is the second pass. It adds the suspects that differ, and those that could not be checked, to the report.
func (v *Verifier) confirm(ctx context.Context, suspects []*suspect, report *Report) error {
	lockable, undecided := v.splitLockable(suspects)
	remaining, err := v.withLockedKeys(ctx, lockable, func(lock *keyLock) error {
		// A table that is not InnoDB has no row locks, so its rows may have changed all the same.
		again, err := v.readLocked(lock.ctx, lock.tx, lock.keys)
		if !lock.release() {
			return errLockExpired
		}
		if err != nil {
			return err
		}
		for _, s := range lock.keys {
			s.table = lock.values[s.key]
			// A row that has gone since the scan may also be one that its key does not lead back to.
			isMissed := s.table == nil && s.storedKey != nil
			switch {
			case hashValue(s.table) == hashValue(s.copy):
			case isMissed || !bytes.Equal(s.table, again[s.key]):
				undecided = append(undecided, s)
			default:
				report.add(s)
			}
		}
		return nil
	})
	for _, s := range slices.Concat(undecided, remaining) {
		report.Undecided = append(report.Undecided, s.key)
	}
	return err
}

// splitLockable separates the suspects whose rows can be named in SQL from the others. It sorts the former, so that a batch locks neighbours.
func (v *Verifier) splitLockable(suspects []*suspect) (lockable, others []*suspect) {
	hidesKey := v.source.hidesKey(v.table.shape)
	for _, s := range suspects {
		isHashOnly := hidesKey && s.storedKey == nil
		if isHashOnly || len(s.tuples(v.table.shape)) == 0 {
			others = append(others, s)
		} else {
			lockable = append(lockable, s)
		}
	}
	slices.SortFunc(lockable, func(a, b *suspect) int { return strings.Compare(a.key, b.key) })
	return lockable, others
}

// lockedRun is one call of [Verifier.withLockedKeys].
type lockedRun struct {
	*Verifier
	// byKey has all the run's suspects, since a read for one batch may pass the records of another.
	byKey map[string]*suspect
	use   func(*keyLock) error
}

// withLockedKeys locks the suspects in batches, and calls use for each batch. By then each suspect's
// copy field has the value that the copy had after it had every write from before the lock.
//
// A batch that cannot be locked, or whose lock expires, is split and tried again. If no batch
// succeeds for the length of the timeout, it gives up and returns the suspects that remain.
func (v *Verifier) withLockedKeys(ctx context.Context, suspects []*suspect, use func(*keyLock) error) (remaining []*suspect, err error) {
	run := lockedRun{Verifier: v, byKey: map[string]*suspect{}, use: use}
	for _, s := range suspects {
		run.byKey[s.key] = s
	}
	queue := slices.Collect(slices.Chunk(suspects, maxLockedKeys))
	lastSuccess := time.Now()
	for len(queue) > 0 && time.Since(lastSuccess) < v.cfg.Timeout {
		batch := queue[0]
		queue = queue[1:]
		err := run.lockBatch(ctx, batch)
		switch {
		case err == nil:
			lastSuccess = time.Now()
		case errors.Is(err, errCannotLock) && len(batch) > 1:
			queue = append(queue, batch[:len(batch)/2], batch[len(batch)/2:])
		case errors.Is(err, errCannotLock):
			queue = append(queue, batch)
		case errors.Is(err, errLockExpired):
			// For a large batch all of a reader's rates are fetched, which may take too long where fetching a few keys does not.
			queue = slices.AppendSeq(queue, slices.Chunk(batch, min(maxSingleFetches, (len(batch)+1)/2)))
			retry.Sleep(ctx, maxLockTime) // lets the blocked writers proceed
			// Take no more locks if the copy has stalled.
			if _, err := v.waitForCopy(ctx); err != nil {
				return nil, err
			}
		default:
			return nil, err
		}
	}
	return slices.Concat(queue...), nil
}

func (r *lockedRun) lockBatch(ctx context.Context, batch []*suspect) error {
	lock, err := r.lock(ctx, batch)
	if err != nil {
		return err
	}
	defer lock.release()
	err = r.readCopy(lock)
	if err == nil {
		return r.use(lock)
	}
	copyTooSlow := lock.ctx.Err() != nil || errors.Is(err, errBehind)
	if copyTooSlow && ctx.Err() == nil {
		return errLockExpired
	}
	return err
}

// readCopy updates the suspects from the copy, once that has every write from before the lock.
func (r *lockedRun) readCopy(lock *keyLock) error {
	token, err := currentToken(lock.ctx, lock.tx)
	if err != nil {
		return err
	}
	keys := make([]string, len(lock.keys))
	for i, s := range lock.keys {
		keys[i] = s.key
	}
	return r.copy.read(lock.ctx, token, keys, func(key, value []byte) {
		if s := r.byKey[string(key)]; s != nil {
			s.copy = bytes.Clone(value)
		}
	})
}
