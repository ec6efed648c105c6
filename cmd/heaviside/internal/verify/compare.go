package verify

import (
	"bytes"
	"context"

	"heaviside/binlog/row"
)

// maxListed is the most differences whose keys and values are kept for the report. The others are only counted.
// Busy keys do not count against it.
const maxListed = 1000

// comparison is the state of the first pass.
type comparison struct {
	*Verifier
	report *Report
	// suspects has the keys that are not known to be equal. At first that is every key of the copy.
	suspects map[keyHash]hashPair
	// busy has the suspects for which the copy has got a record since it was first read.
	busy map[keyHash]bool
	// details has the text of some suspects.
	details map[keyHash]*suspect
}

// hashPair has the latest hashes of a key's value on both sides.
type hashPair struct{ table, copy valueHash }

// suspect is a key that seems to differ. A nil value is absent.
type suspect struct {
	key string
	// storedKey is the key with the row's values as MySQL has them. It is nil if the table had no such row.
	storedKey   []byte
	table, copy []byte
}

func (v *Verifier) compareOnce(ctx context.Context) (*Report, error) {
	shape, err := v.source.open(ctx)
	if err != nil {
		return nil, err
	}
	v.table.shape = shape
	c := &comparison{
		Verifier: v, report: &Report{words: v.words, extras: map[keyHash]bool{}},
		suspects: map[keyHash]hashPair{}, busy: map[keyHash]bool{}, details: map[keyHash]*suspect{},
	}
	for _, step := range []func(context.Context) error{c.loadCopy, c.scanTable} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	for _, step := range []func(context.Context) error{c.followCopy, c.scanTableAgain, c.followCopy, c.fetchDetails, c.decide} {
		if len(c.suspects) == 0 {
			break
		}
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return c.report, nil
}

// loadCopy makes each of the copy's keys a suspect.
func (c *comparison) loadCopy(ctx context.Context) (err error) {
	c.report.status, err = c.waitForCopy(ctx)
	if err != nil {
		return err
	}
	c.copy.rewind()
	return c.copy.read(ctx, "", nil, func(key, value []byte) {
		c.update(hashKey(key), hashPair{copy: hashValue(value)})
	})
}

// update stores a key's hashes, or clears the key if they are equal.
func (c *comparison) update(key keyHash, pair hashPair) {
	if pair.table == pair.copy {
		delete(c.suspects, key)
	} else {
		c.suspects[key] = pair
	}
}

// eachRecord scans the table, and calls use with each row that belongs in the copy.
func (c *comparison) eachRecord(ctx context.Context, use func(key, value []byte, image *row.Image) error) error {
	return c.source.scan(ctx, func(shape *row.Table, image *row.Image) error {
		c.table.shape = shape
		key, value, err := c.source.record(ctx, shape, image)
		if err != nil || value == nil {
			return err
		}
		return use(key, value, image)
	})
}

// scanTable clears the keys that are equal, and adds those that the copy lacks.
func (c *comparison) scanTable(ctx context.Context) error {
	return c.eachRecord(ctx, func(key, value []byte, _ *row.Image) error {
		c.report.Rows++
		hash := hashKey(key)
		c.update(hash, hashPair{table: hashValue(value), copy: c.suspects[hash].copy})
		return nil
	})
}

// followCopy reads the copy's changes up to the present, and clears each suspect that passes through the table's value.
func (c *comparison) followCopy(ctx context.Context) error {
	if _, err := c.waitForCopy(ctx); err != nil {
		return err
	}
	return c.copy.read(ctx, "", nil, func(key, value []byte) {
		hash := hashKey(key)
		pair, isSuspect := c.suspects[hash]
		if !isSuspect {
			return
		}
		pair.copy = hashValue(value)
		c.update(hash, pair)
		if pair.copy != pair.table {
			c.busy[hash] = true
		}
	})
}

// scanTableAgain takes the suspects' values from a second scan, and keeps their details.
func (c *comparison) scanTableAgain(ctx context.Context) error {
	for hash, pair := range c.suspects {
		c.suspects[hash] = hashPair{table: absent, copy: pair.copy}
	}
	err := c.eachRecord(ctx, func(key, value []byte, image *row.Image) (err error) {
		hash := hashKey(key)
		pair, isSuspect := c.suspects[hash]
		if !isSuspect {
			return nil
		}
		pair.table = hashValue(value)
		c.update(hash, pair)
		if pair.table == pair.copy || !c.wantsDetails(hash) {
			return nil
		}
		details := &suspect{key: string(key), table: bytes.Clone(value)}
		details.storedKey, err = new(keyWriter).key(c.table.shape, image)
		c.details[hash] = details
		return err
	})
	// This clears the keys that both sides lack.
	for hash, pair := range c.suspects {
		c.update(hash, pair)
	}
	return err
}

func (c *comparison) isBusy(key keyHash) bool { return c.busy[key] || !c.copy.showsEveryWrite() }

func (c *comparison) wantsDetails(key keyHash) bool {
	return c.isBusy(key) || len(c.details) < maxListed
}

// fetchDetails reads the whole copy again, for the suspects' values and for the keys that only the copy has.
func (c *comparison) fetchDetails(ctx context.Context) error {
	for hash := range c.details {
		if _, isSuspect := c.suspects[hash]; !isSuspect {
			delete(c.details, hash)
		}
	}
	c.copy.rewind()
	return c.copy.read(ctx, "", nil, func(key, value []byte) {
		hash := hashKey(key)
		pair, isSuspect := c.suspects[hash]
		if isSuspect && pair.table == absent && c.details[hash] == nil && c.wantsDetails(hash) {
			c.details[hash] = &suspect{key: string(key)}
		}
		if details := c.details[hash]; details != nil {
			details.copy = bytes.Clone(value)
		}
	})
}

// decide puts each suspect into the report, or hands it to the second pass if it is busy.
func (c *comparison) decide(ctx context.Context) error {
	var busy []*suspect
	for hash, pair := range c.suspects {
		details := c.details[hash]
		switch {
		case details == nil && c.isBusy(hash):
			c.report.unlistedUndecided++
		case details == nil:
			c.report.addUnlisted(hash, pair)
		case c.isBusy(hash) || hashValue(details.copy) != pair.copy:
			busy = append(busy, details)
		default:
			c.report.add(details)
		}
	}
	err := c.confirm(ctx, busy, c.report)
	c.report.sort()
	return err
}
