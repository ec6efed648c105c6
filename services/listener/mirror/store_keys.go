package mirror

import "hash/maphash"

// This file leads from a key to its row in a [store], and gives out the rows.

var hashSeed = maphash.MakeSeed()

func hashOf(key []byte) uint32 { return uint32(maphash.Bytes(hashSeed, key)) }

func (s *store) find(hash uint32, key []byte) rowID {
	id := s.byHash[hash]
	for id != 0 {
		c, r := s.locate(id)
		if string(c.key(r)) == string(key) {
			break
		}
		id = r.next
	}
	return id
}

// add returns a new row, which has no bytes yet.
func (s *store) add(hash uint32) rowID {
	id := s.takeID()
	if s.byHash == nil {
		s.byHash = map[uint32]rowID{}
	}
	_, r := s.locate(id)
	*r = storedRow{next: s.byHash[hash], isUsed: true}
	s.byHash[hash] = id
	s.count++
	return id
}

func (s *store) takeID() rowID {
	if last := len(s.freeIDs) - 1; last >= 0 {
		id := s.freeIDs[last]
		s.freeIDs = s.freeIDs[:last]
		return id
	}
	s.highestID++
	if int(s.highestID/chunkRows) == len(s.chunks) {
		// The next rows are likely to be of the usual size.
		usualBytes := s.bytes / max(s.count, 1) * chunkRows
		s.chunks = append(s.chunks, &chunk{data: make([]byte, 0, usualBytes+usualBytes/16)})
	}
	return s.highestID
}

// unlink takes a row out of the list of those that have its hash.
func (s *store) unlink(hash uint32, id, next rowID) {
	first := s.byHash[hash]
	switch {
	case first != id:
		_, before := s.locate(first)
		for before.next != id {
			_, before = s.locate(before.next)
		}
		before.next = next
	case next != 0:
		s.byHash[hash] = next
	default:
		delete(s.byHash, hash)
	}
}
