package direct

import (
	"heaviside/binlog"
	"heaviside/binlog/row"
)

// loadWindow is the stretch of the binlog whose changes a load may or may not include. Without a lock, MySQL does not
// say exactly where in the binlog a consistent read lies. The window is a few round trips long there, and empty on MariaDB.
//
// Every change in the window is applied. Applying one twice does no lasting harm, since the later ones follow it.
// The exception is a move: an update that changes the key, and lacks some columns. It copies those from whichever row has the old
// key in the map. That is the right row unless a key is freed and taken again within the window, and a move does one of the two.
type loadWindow struct {
	// The load includes every change before at, and none after newest.
	at, newest binlog.Point
	// freed has the keys that rows have given up within the window. The value is true if a move did that.
	freed map[string]bool
}

// contains reports whether the load may already include the transaction that starts at a point, which is not before at.
func (w *loadWindow) contains(tx binlog.Point) bool { return tx.Compare(w.newest) < 0 }

// admit takes a change within the window, and reports whether it can be applied without knowing if the load includes it.
func (w *loadWindow) admit(shape *row.Table, before, after *row.Image) (bool, error) {
	oldKey, err := keyText(shape, before, nil)
	if err != nil {
		return false, err
	}
	newKey, err := keyText(shape, after, before)
	if err != nil {
		return false, err
	}
	isPartial := before != nil && after != nil && !hasEveryColumn(shape, after)
	return w.admitKeys(oldKey, newKey, isPartial), nil
}

// admitKeys is admit for a row's keys before and after the change. Either is "" if the row does not exist then.
func (w *loadWindow) admitKeys(oldKey, newKey string, isPartialUpdate bool) bool {
	if oldKey == newKey {
		return true
	}
	if freedByMove, wasFreed := w.freed[newKey]; wasFreed && (freedByMove || isPartialUpdate) {
		return false
	}
	if oldKey != "" {
		if w.freed == nil {
			w.freed = map[string]bool{}
		}
		w.freed[oldKey] = isPartialUpdate
	}
	return true
}

// keyText spells the primary key of a row, or returns "" for a nil image. A column that image lacks is taken from unchanged.
func keyText(shape *row.Table, image, unchanged *row.Image) (string, error) {
	if image == nil {
		return "", nil
	}
	var text []byte
	for _, i := range shape.PrimaryKey {
		source := image
		if !image.Has(i) && unchanged != nil {
			source = unchanged
		}
		value, err := source.AppendJSON(text, i)
		if err != nil {
			return "", err
		}
		text = append(value, ',')
	}
	return string(text), nil
}
