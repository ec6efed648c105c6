package mirror

import (
	"bytes"
	"errors"
	"hash/maphash"
	"slices"

	"heaviside/internal/changes"
	"heaviside/internal/rowlog"
)

// applyCascade deletes or updates the rows that a cascading foreign key has changed. It returns errUnfinished after as many
// as one Kafka transaction may have. Those rows then match no more, so the next call with the same message goes on with the rest.
func (m *rowMapper) applyCascade(message *changes.Message, rows *store) error {
	if err := m.readImages(message); err != nil {
		return err
	}
	isUpdate := message.Type == changes.CascadeUpdate
	where := m.data
	if isUpdate {
		where = m.old
	}
	index := m.indexOn(where)
	if index == nil {
		// The pass over a large table could outlast the open Kafka transaction, so that is committed first.
		m.isIndexDue = !m.isIndexDue && rows.count > maxRecords
		if m.isIndexDue {
			return errUnfinished
		}
		index = m.addIndex(where, rows)
	}
	wanted := bytes.Clone(index.valuesOf(where))
	if len(wanted) == 0 {
		return errors.New("the cascade names no value to look for")
	}
	if isUpdate && !changesAny(m.data, m.old) {
		return nil
	}

	startBytes := len(rows.unsaved)
	var next rowID // A write takes its row out of the list, so the link is read before it.
	for id := index.first[hashValues(wanted)]; id != 0; id = next {
		if len(rows.written) >= maxRecords || len(rows.unsaved)-startBytes >= maxBytes {
			return errUnfinished
		}
		next = index.links[id].next
		key, value := rows.row(id)
		m.row.load(value)
		if !bytes.Equal(index.valuesOf(m.row.columns), wanted) {
			continue // Only its hash is the same.
		}
		m.oldKey = append(m.oldKey[:0], key...)
		if !isUpdate {
			rows.Set(m.oldKey, nil)
		} else if err := m.updateRow(id, rows); err != nil {
			return err
		}
	}
	return nil
}

// changesAny reports whether data has another value for a column of old. Both are sorted.
func changesAny(data, old []changes.Member) bool {
	return slices.ContainsFunc(old, func(column changes.Member) bool {
		value := valueOf(data, column.Name)
		return value != nil && !bytes.Equal(changes.AppendValue(nil, value), changes.AppendValue(nil, column.Value))
	})
}

// updateRow sets m.data in m.row, which may change its primary key. id is that row's.
func (m *rowMapper) updateRow(id rowID, rows *store) (err error) {
	if len(m.keyColumns) == 0 {
		return errors.New("the table's primary key is not known yet")
	}
	m.row.overlay(m.data, nil, nil)
	m.key, err = m.appendKey(m.key[:0], m.row.columns, nil)
	switch {
	case !rows.isFresh(id) && err != nil:
		return nil // The row is from before DDL that changed the key, and the running snapshot replaces it.
	case !rows.isFresh(id):
		m.store(staleRows{rows})
		return nil
	case err == nil:
		m.store(rows)
	}
	return err
}

// staleRows writes the rows that the running snapshot has not sent. A cascade does not prove that the table still has
// such a row, so the row stays stale, and never takes the place of one that the snapshot has sent.
type staleRows struct{ *store }

func (s staleRows) Set(key, value []byte) {
	if id := s.find(hashOf(key), key); id != 0 && s.isFresh(id) && len(s.Get(key)) > 0 {
		return
	}
	s.write(rowlog.Pending, key, value)
}

// indexOn returns the index on the named columns, or nil if there is none yet.
func (m *rowMapper) indexOn(columns []changes.Member) *rowIndex {
	for _, index := range m.indexes {
		if slices.EqualFunc(index.columns, columns, func(a []byte, b changes.Member) bool { return bytes.Equal(a, b.Name) }) {
			return index
		}
	}
	return nil
}

// addIndex builds an index on the named columns, in one pass over the rows.
func (m *rowMapper) addIndex(columns []changes.Member, rows *store) *rowIndex {
	index := &rowIndex{first: map[uint32]rowID{}}
	for _, column := range columns {
		index.columns = append(index.columns, bytes.Clone(column.Name))
	}
	var row partialRow
	for id := range rows.all() {
		_, value := rows.row(id)
		row.load(value)
		index.update(id, row.columns)
	}
	m.indexes = append(m.indexes, index)
	rows.onWrite = func(id rowID, value []byte) {
		row.load(value)
		for _, index := range m.indexes {
			index.update(id, row.columns)
		}
	}
	return index
}

// rowIndex finds the rows that have given values in some columns. The rows whose values have one hash form a doubly linked list.
type rowIndex struct {
	columns [][]byte
	first   map[uint32]rowID
	// links is indexed by row.
	links  []indexLink
	values []byte
}

type indexLink struct {
	previous, next rowID
	// hash is 0 for a row that is not in the index.
	hash uint32
}

func hashValues(values []byte) uint32 { return max(uint32(maphash.Bytes(hashSeed, values)), 1) }

// valuesOf returns a sorted row's values of the index's columns, until the next call.
// It returns nothing if one is NULL, since such a row refers to no parent.
func (x *rowIndex) valuesOf(row []changes.Member) []byte {
	x.values = x.values[:0]
	for _, column := range x.columns {
		value := valueOf(row, column)
		if value == nil || string(value) == "null" {
			return nil
		}
		x.values = append(changes.AppendValue(x.values, value), ',')
	}
	return x.values
}

// update puts a row in the list for its new values.
func (x *rowIndex) update(id rowID, row []changes.Member) {
	for int(id) >= len(x.links) {
		x.links = append(x.links, indexLink{})
	}
	var hash uint32
	if values := x.valuesOf(row); len(values) > 0 {
		hash = hashValues(values)
	}
	if hash == x.links[id].hash {
		return
	}
	x.remove(id)
	if hash != 0 {
		next := x.first[hash]
		x.links[id] = indexLink{next: next, hash: hash}
		x.links[next].previous = id // links[0] belongs to no row, and takes such writes.
		x.first[hash] = id
	}
}

func (x *rowIndex) remove(id rowID) {
	link := x.links[id]
	if link.hash == 0 {
		return
	}
	x.links[id] = indexLink{}
	x.links[link.next].previous = link.previous
	switch {
	case link.previous != 0:
		x.links[link.previous].next = link.next
	case link.next != 0:
		x.first[link.hash] = link.next
	default:
		delete(x.first, link.hash)
	}
}
