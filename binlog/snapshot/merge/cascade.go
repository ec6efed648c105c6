package merge

import (
	"slices"
	"sort"

	"heaviside/binlog"
	"heaviside/binlog/row"
)

// Cascade is what a foreign key has done to every row that has certain values: it has deleted them, or given them other values.
// The binlog has no change for any of those rows.
//
// A merger cannot follow a cascade that changes the columns by which it identifies a row.
type Cascade struct {
	// columns are those of the foreign key, and where is the text of their values in the rows that are affected.
	columns []string
	where   string
	// set is nil for a delete. setText is the text of its values, in the form of where.
	set     *row.Overlay
	setText string

	// at locates the cascade's transaction, and number counts the cascades that a merger has seen.
	at     binlog.Point
	number int
}

// emptyCascadeBytes is about the size of a Cascade and its entry in a log.
const emptyCascadeBytes = 256

// NewCascade copies a cascade. The image where has only the foreign key's columns. set has those that change, and is nil for a delete.
func NewCascade(table *row.Table, where, set *row.Image) (*Cascade, error) {
	cascade := new(Cascade)
	for i := range table.Columns {
		if where.Has(i) {
			cascade.columns = append(cascade.columns, table.Columns[i].Name)
		}
	}
	values := identifier{names: cascade.columns}
	text, err := values.identify(table, where, nil)
	cascade.where = string(text)
	if err != nil || set == nil {
		return cascade, err
	}
	cascade.set = new(row.Overlay)
	cascade.set.Add(set)
	text, err = values.identify(table, set, where)
	cascade.setText = string(text)
	return cascade, err
}

// Bytes returns about how much memory the cascade takes.
func (c *Cascade) Bytes() int {
	if c.set == nil {
		return emptyCascadeBytes + len(c.where)
	}
	return emptyCascadeBytes + len(c.where) + len(c.setText) + c.set.Bytes()
}

// cascadeLog has the cascades that a read may lack, and applies them to its rows. The zero value is empty.
type cascadeLog struct {
	// all is in the order of the stream. keys has the same cascades, by their columns and values.
	all   []*Cascade
	keys  []*keyCascades
	bytes int
	// seen counts the cascades that were added, forgotten or not.
	seen int
	// partialAt locates the latest update that was logged without some of its columns.
	partialAt binlog.Point
}

// keyCascades are the cascades through one foreign key.
type keyCascades struct {
	values  identifier
	byWhere map[string][]*Cascade
}

func (l *cascadeLog) add(at binlog.Point, cascade *Cascade) {
	l.seen++
	cascade.at = at
	cascade.number = l.seen
	l.all = append(l.all, cascade)
	l.bytes += cascade.Bytes()
	key := l.keyOf(cascade)
	key.byWhere[cascade.where] = append(key.byWhere[cascade.where], cascade)
}

func (l *cascadeLog) keyOf(cascade *Cascade) *keyCascades {
	for _, key := range l.keys {
		if slices.Equal(key.values.names, cascade.columns) {
			return key
		}
	}
	key := &keyCascades{values: identifier{names: cascade.columns}, byWhere: map[string][]*Cascade{}}
	l.keys = append(l.keys, key)
	return key
}

// forget drops the cascades before a point.
func (l *cascadeLog) forget(before binlog.Point) {
	count := firstFrom(l.all, before)
	for _, cascade := range l.all[:count] {
		key := l.keyOf(cascade)
		key.byWhere[cascade.where] = key.byWhere[cascade.where][1:]
		if len(key.byWhere[cascade.where]) == 0 {
			delete(key.byWhere, cascade.where)
		}
		l.bytes -= cascade.Bytes()
	}
	l.all = slices.Delete(l.all, 0, count)
}

// firstFrom returns the index of the first cascade that is not before a point.
func firstFrom(cascades []*Cascade, point binlog.Point) int {
	return sort.Search(len(cascades), func(i int) bool { return cascades[i].at.Compare(point) >= 0 })
}

// ambiguous reports whether it matters which of the cascades between a read's two points the read includes.
//
// Mostly it does not. A row that a cascade has changed no longer has the old values, so applying the cascade again
// does nothing. The exception is a later cascade that gives those values to other rows, as when keys are swapped.
func (l *cascadeLog) ambiguous(at, newest binlog.Point) bool {
	matched := map[*keyCascades]map[string]bool{}
	for _, cascade := range l.all[firstFrom(l.all, at):firstFrom(l.all, newest)] {
		own := l.keyOf(cascade)
		if cascade.set != nil {
			// A partial update can leave a row with some of the key's columns from before the cascade, and others from after it.
			mayMixColumns := len(cascade.columns) > 1 && l.partialAt.Compare(at) >= 0
			if mayMixColumns || matched[own][cascade.setText] || sharesColumn(own, matched) {
				return true
			}
		}
		if matched[own] == nil {
			matched[own] = map[string]bool{}
		}
		matched[own][cascade.where] = true
	}
	return false
}

// sharesColumn reports whether another of the foreign keys has one of this key's columns.
func sharesColumn(key *keyCascades, keys map[*keyCascades]map[string]bool) bool {
	isOwnColumn := func(name string) bool { return slices.Contains(key.values.names, name) }
	for other := range keys {
		if other != key && slices.ContainsFunc(other.values.names, isOwnColumn) {
			return true
		}
	}
	return false
}

// updates has the values that a row's own updates have given it, in the order of the stream.
// Updates with no cascade between them share an element.
type updates []update

type update struct {
	at binlog.Point
	// afterCascade is the number of the last cascade before the update.
	afterCascade int
	values       row.Overlay
}

// addUpdate adds the after image of an update to a row's updates, and returns by how many bytes they have grown.
func (l *cascadeLog) addUpdate(own *updates, at binlog.Point, table *row.Table, after *row.Image) (grownBy int) {
	if !isWhole(table, after) {
		l.partialAt = at
	}
	if len(*own) == 0 || (*own)[len(*own)-1].afterCascade != l.seen {
		*own = append(*own, update{afterCascade: l.seen})
	}
	latest := &(*own)[len(*own)-1]
	bytesBefore := latest.values.Bytes()
	latest.at = at
	latest.values.Add(after)
	return latest.values.Bytes() - bytesBefore
}

func (u updates) bytes() (total int) {
	for i := range u {
		total += u[i].values.Bytes()
	}
	return total
}

// replay brings a row up to date, which was read with every change before the point at. It applies the
// row's own updates and the cascades that match it, in their order, and reports whether the row still exists.
func (l *cascadeLog) replay(table *row.Table, image *row.Image, at binlog.Point, own updates) (exists bool, err error) {
	applied := l.seen
	if first := firstFrom(l.all, at); first < len(l.all) {
		applied = l.all[first].number - 1
	}
	for len(own) > 0 && own[0].at.Compare(at) < 0 {
		own = own[1:]
	}
	for {
		next, err := l.nextMatch(table, image, applied)
		switch {
		case err != nil:
			return false, err
		case len(own) > 0 && (next == nil || own[0].afterCascade < next.number):
			own[0].values.ApplyTo(image)
			applied = own[0].afterCascade
			own = own[1:]
		case next == nil:
			return true, nil
		case next.set != nil:
			next.set.ApplyTo(image)
			applied = next.number
		case len(own) == 0:
			return false, nil
		default:
			// The row is updated after this delete. So it matches only because it was read with values from that update.
			applied = next.number
		}
	}
}

// nextMatch returns the first cascade after the one with the given number that affects the row, or nil.
func (l *cascadeLog) nextMatch(table *row.Table, image *row.Image, after int) (next *Cascade, err error) {
	if after == l.seen {
		return nil, nil
	}
	for _, key := range l.keys {
		text, err := key.values.identify(table, image, nil)
		if err != nil {
			return nil, err
		}
		matches := key.byWhere[string(text)]
		i := sort.Search(len(matches), func(i int) bool { return matches[i].number > after })
		if i < len(matches) && (next == nil || matches[i].number < next.number) {
			next = matches[i]
		}
	}
	return next, nil
}
