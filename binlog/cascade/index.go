package cascade

import (
	"bytes"
	"context"
	"errors"
	"math"
	"slices"
)

// index holds a record for each of a table's rows, and finds them by identity or by foreign key.
// It has no pointer for each row, so the garbage collector does not look into it.
type index struct {
	table *table
	// data has the records end to end. It is only appended to or replaced, so a record that was returned stays valid.
	data []byte
	// garbage counts the bytes of data that belong to removed rows.
	garbage int
	// offsets says where in data the record of each slot starts.
	offsets []uint32
	free    []slot
	// chains has a hash table for the identity, and one for each key.
	chains  []chain
	weights []byte
}

const identityChain, firstKeyChain = 0, 1

// slot is the number of a row in an index.
type slot uint32

const noSlot slot = 0

var errIndexFull = errors.New("the table's keys take more than 4 GiB")

func newIndex(t *table) *index {
	x := &index{table: t, offsets: make([]uint32, 1), chains: make([]chain, firstKeyChain+len(t.keys))}
	for i := range x.chains {
		x.chains[i] = newChain()
	}
	return x
}

func (x *index) len() int { return len(x.offsets) - 1 - len(x.free) }

func (x *index) record(s slot) record {
	all := record(x.data[x.offsets[s]:])
	rest := all
	for range x.table.kept {
		_, rest = rest.cut()
	}
	return all[:len(all)-len(rest)]
}

func (x *index) identityHash(r record) uint32 {
	var hash uint64
	for _, column := range x.table.identity {
		hash = mix(hash, r.at(column))
	}
	return linkedHash(hash)
}

// find returns the row that has r's identity, or noSlot.
func (x *index) find(r record) slot {
	for s := range x.chains[identityChain].slots(x.identityHash(r)) {
		if !x.record(s).isChangedBy(r, x.table.identity) {
			return s
		}
	}
	return noSlot
}

// appendMatches appends the rows that refer, by a key, to the same parent as r does.
func (x *index) appendMatches(ctx context.Context, dst []slot, k *key, r record) ([]slot, error) {
	hash, err := k.hash(ctx, r, &x.weights)
	if err != nil {
		return nil, err
	}
	for s := range x.chains[k.chain].slots(hash) {
		matches, err := k.matches(ctx, x.record(s), r)
		if err != nil {
			return nil, err
		}
		if matches {
			dst = append(dst, s)
		}
	}
	return dst, nil
}

// put adds a whole record, in place of any that has the same identity.
func (x *index) put(ctx context.Context, r record) error {
	if s := x.find(r); s != noSlot {
		if bytes.Equal(x.record(s), r) {
			return nil
		}
		x.remove(s)
	}
	return x.add(ctx, r)
}

// add adds a whole record whose identity is new.
func (x *index) add(ctx context.Context, r record) error {
	if x.garbage > len(x.data)/2+len(x.offsets) {
		x.compact()
	}
	if uint64(len(x.data)) > math.MaxUint32 {
		return errIndexFull
	}
	s := x.newSlot()
	x.offsets[s] = uint32(len(x.data))
	x.data = append(x.data, r...)
	x.chains[identityChain].link(s, x.identityHash(r))
	for _, k := range x.table.keys {
		hash, err := k.hash(ctx, r, &x.weights)
		if err != nil {
			return err
		}
		x.chains[k.chain].link(s, hash)
	}
	return nil
}

// addAll is add for many records. It asks the server about their collated keys in batches.
func (x *index) addAll(ctx context.Context, records []record) error {
	for batch := range slices.Chunk(records, textsPerQuery) {
		for _, k := range x.table.keys {
			if err := k.prepare(ctx, batch); err != nil {
				return err
			}
		}
		for _, r := range batch {
			if err := x.add(ctx, r); err != nil {
				return err
			}
		}
	}
	return nil
}

func (x *index) newSlot() slot {
	if last := len(x.free) - 1; last >= 0 {
		s := x.free[last]
		x.free = x.free[:last]
		return s
	}
	x.offsets = append(x.offsets, 0)
	for i := range x.chains {
		x.chains[i].addSlot()
	}
	return slot(len(x.offsets) - 1)
}

func (x *index) remove(s slot) {
	x.garbage += len(x.record(s))
	for i := range x.chains {
		x.chains[i].unlink(s)
	}
	x.free = append(x.free, s)
}

// compact replaces data by a copy that has no garbage.
func (x *index) compact() {
	data := make([]byte, 0, len(x.data)-x.garbage)
	for s, link := range x.chains[identityChain].links {
		if link.hash != unlinked {
			r := x.record(slot(s))
			x.offsets[s] = uint32(len(data))
			data = append(data, r...)
		}
	}
	x.data, x.garbage = data, 0
}
