package mirror

import "hash/maphash"

// This file leads from a key to its row in a [store], and gives out the rows.
//
// The index is a hash table with linear probing. A Go map from hashes to rows would miss the CPU's cache three times for each
// look-up, and not once. That is a tenth of all the work for a row.

// slot is an entry of the index. It is empty if id is 0.
type slot struct {
	hash uint32
	id   rowID
}

var hashSeed = maphash.MakeSeed()

func hashOf(key []byte) uint32 { return uint32(maphash.Bytes(hashSeed, key)) }

// wrap returns the slot for a hash, or for a position past the last slot. The number of slots is a power of two.
func (s *store) wrap(position uint32) uint32 { return position & uint32(len(s.slots)-1) }

func (s *store) find(hash uint32, key []byte) rowID {
	if s.count == 0 {
		return 0
	}
	for i := s.wrap(hash); s.slots[i].id != 0; i = s.wrap(i + 1) {
		if s.slots[i].hash != hash {
			continue
		}
		if c, r := s.locate(s.slots[i].id); string(c.key(r)) == string(key) {
			return s.slots[i].id
		}
	}
	return 0
}

// add returns a new row, which has no bytes yet.
func (s *store) add(hash uint32) rowID {
	if s.count >= len(s.slots)/4*3 {
		s.growSlots()
	}
	id := s.takeID()
	_, r := s.locate(id)
	*r = storedRow{isUsed: true}
	s.addSlot(slot{hash: hash, id: id})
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

func (s *store) growSlots() {
	old := s.slots
	s.slots = make([]slot, max(2*len(old), 8))
	for _, entry := range old {
		if entry.id != 0 {
			s.addSlot(entry)
		}
	}
}

func (s *store) addSlot(entry slot) {
	i := s.wrap(entry.hash)
	for s.slots[i].id != 0 {
		i = s.wrap(i + 1)
	}
	s.slots[i] = entry
}

// removeSlot takes a row out of the index. A search ends at an empty slot, so the entries that follow are added again.
func (s *store) removeSlot(hash uint32, id rowID) {
	i := s.wrap(hash)
	for s.slots[i].id != id {
		i = s.wrap(i + 1)
	}
	s.slots[i] = slot{}
	for i = s.wrap(i + 1); s.slots[i].id != 0; i = s.wrap(i + 1) {
		entry := s.slots[i]
		s.slots[i] = slot{}
		s.addSlot(entry)
	}
}
