package mirror

import (
	"fmt"
	"iter"
	"math"

	"heaviside/internal/rowlog"
)

// rowID numbers a row in a [store]. Zero means no row.
type rowID uint32

// store holds a table in memory, once. Each row has its latest value, and the flags [rowlog.Pending] and [rowlog.Fresh].
// A deleted row stays, with no value, for as long as it is pending.
//
// Every change is an entry of package rowlog. A store that replays those entries ends up the same.
type store struct {
	chunks []*chunk
	// highestID is the last that has been given out, and freeIDs are those that can be used again.
	highestID rowID
	freeIDs   []rowID
	// slots leads from a key to its row. See store_keys.go.
	slots []slot
	// snapshots counts those that have begun, and wraps around. See [store.generation].
	snapshots uint16
	// count and bytes are those of all the rows.
	count, bytes int

	// pending lists the pending rows, in the order of their first writes. It may also have rows that are not pending.
	pending      []rowID
	pendingCount int
	// written lists the rows of the calls to Set since the caller last emptied it.
	written []rowID

	// unsaved has the entries that are not on the state topic yet.
	unsaved []byte
	// onWrite, if set, is told each row's new value.
	onWrite func(id rowID, value []byte)
}

// Get implements [Rows].
func (s *store) Get(key []byte) []byte {
	id := s.find(hashOf(key), key)
	if id == 0 {
		return nil
	}
	_, value := s.row(id)
	return value
}

// Set implements [Rows].
func (s *store) Set(key, value []byte) { s.write(rowlog.Write, key, value) }

// write is Set for a row that gets the given flags.
func (s *store) write(flags rowlog.Op, key, value []byte) {
	s.unsaved = rowlog.Append(s.unsaved, flags, key, value)
	s.written = append(s.written, s.put(key, value, flags))
}

// record makes a change that is not a write, and adds it to the unsaved entries.
func (s *store) record(op rowlog.Op, key []byte) {
	s.unsaved = rowlog.Append(s.unsaved, op, key, nil)
	_ = s.replay(op, key, nil) // The op is known.
}

// replay makes the change that an entry describes.
func (s *store) replay(op rowlog.Op, key, value []byte) error {
	switch op {
	case rowlog.Row, rowlog.Pending, rowlog.Fresh, rowlog.Write:
		s.put(key, value, op)
	case rowlog.PublishedKey:
		s.markPublished(s.find(hashOf(key), key))
	case rowlog.PublishedAll:
		for _, id := range s.pending {
			s.markPublished(id)
		}
		s.pending = emptied(s.pending)
	case rowlog.BeginSnapshot:
		s.beginGeneration()
	case rowlog.DeleteStale:
		for id, r := range s.all() {
			if r.generation != s.generation() {
				key, _ := s.row(id)
				s.setValue(id, key, nil, rowlog.Write)
			}
		}
	case rowlog.Republish:
		for id, r := range s.all() {
			s.markPending(id, r)
		}
	default:
		return fmt.Errorf("%w: an entry is of the unknown kind %d", rowlog.ErrDamaged, op)
	}
	return nil
}

// generation marks the rows that are fresh. It is never 0.
func (s *store) generation() uint16 { return s.snapshots + 1 }

// beginGeneration makes every row stale. It looks at the rows only when the numbers run out.
func (s *store) beginGeneration() {
	s.snapshots++
	if s.snapshots == math.MaxUint16 {
		s.snapshots = 0
		for _, r := range s.all() {
			r.generation = 0
		}
	}
}

// flagsOf returns the Op with which a copy stores a row.
func (s *store) flagsOf(r *storedRow) rowlog.Op {
	flags := rowlog.Row
	if r.isPending {
		flags |= rowlog.Pending
	}
	if r.generation == s.generation() {
		flags |= rowlog.Fresh
	}
	return flags
}

// emptied keeps a buffer for reuse, unless one large transaction has made it large.
func emptied[T any](buffer []T) []T {
	if cap(buffer) > 64<<10 {
		return nil
	}
	return buffer[:0]
}

func (s *store) locate(id rowID) (*chunk, *storedRow) {
	c := s.chunks[id/chunkRows]
	return c, &c.rows[id%chunkRows]
}

// row returns a row's key and value, which are valid until the next change.
func (s *store) row(id rowID) (key, value []byte) {
	c, r := s.locate(id)
	return c.key(r), c.value(r)
}

func (s *store) isPending(id rowID) bool {
	_, r := s.locate(id)
	return r.isPending
}

func (s *store) isFresh(id rowID) bool {
	_, r := s.locate(id)
	return r.generation == s.generation()
}

func (s *store) all() iter.Seq2[rowID, *storedRow] {
	return func(yield func(rowID, *storedRow) bool) {
		for id := rowID(1); id <= s.highestID; id++ {
			if _, r := s.locate(id); r.isUsed && !yield(id, r) {
				return
			}
		}
	}
}

func (s *store) put(key, value []byte, flags rowlog.Op) rowID {
	hash := hashOf(key)
	id := s.find(hash, key)
	if id == 0 {
		id = s.add(hash)
	}
	s.setValue(id, key, value, flags)
	return id
}

func (s *store) setValue(id rowID, key, value []byte, flags rowlog.Op) {
	c, r := s.locate(id)
	s.bytes += len(key) + len(value) - r.size()
	c.set(r, key, value)
	r.generation = 0
	if flags&rowlog.Fresh != 0 {
		r.generation = s.generation()
	}
	if flags&rowlog.Pending != 0 {
		s.markPending(id, r)
	}
	if s.onWrite != nil {
		s.onWrite(id, value)
	}
}

func (s *store) markPending(id rowID, r *storedRow) {
	if !r.isPending {
		r.isPending = true
		s.pending = append(s.pending, id)
		s.pendingCount++
	}
}

// markPublished ends a row's pending state, and removes the row if it has no value.
func (s *store) markPublished(id rowID) {
	if id == 0 || !s.isPending(id) {
		return
	}
	c, r := s.locate(id)
	r.isPending = false
	s.pendingCount--
	if r.valueLen > 0 {
		return
	}
	s.removeSlot(hashOf(c.key(r)), id)
	s.count--
	s.bytes -= r.size()
	c.clear(r)
	s.freeIDs = append(s.freeIDs, id)
}
