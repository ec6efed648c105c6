package live

import (
	"fmt"

	"heaviside/binlog/row"
	"heaviside/cache/internal/decode"
	"heaviside/cache/internal/feed"
	"heaviside/cache/internal/store"
	"heaviside/internal/retry"
)

// writer decodes rows, and writes them to a map and its indexes. Readers see none of that before commit.
type writer[K comparable, V any] struct {
	owner   *Map[K, V]
	decoder *decode.Decoder[K, V]
	rows    *store.Editor[K, V]
	indexes []indexWriter[K, V]
	changes changeLog[K, V]

	// key, newKey and value are what the decoder fills. As local variables they would be allocated for each row.
	key, newKey K
	value       V
}

func (w *writer[K, V]) check(shape *row.Table) error {
	if err := w.decoder.Check(shape); err != nil {
		return w.tableError(err)
	}
	return nil
}

func (w *writer[K, V]) reads(shape *row.Table, column int) bool {
	return w.decoder.Reads(shape, column)
}

func (w *writer[K, V]) reset() {
	w.decoder.Reset()
	w.rows = store.NewEditor[K, V]()
	for _, index := range w.indexes {
		index.Reset()
	}
	w.changes.reset()
}

func (w *writer[K, V]) applyImage(shape *row.Table, before, after *row.Image) error {
	identifying := before
	if before == nil {
		identifying = after
	}
	w.key = *new(K)
	if err := w.decoder.ImageKey(shape, identifying, &w.key); err != nil {
		return w.tableError(err)
	}
	if after == nil {
		w.delete(w.key)
		return nil
	}
	w.newKey = w.key
	w.value = *new(V)
	if before != nil {
		if err := w.beginUpdate(shape, after); err != nil {
			return err
		}
	}
	if err := w.decoder.Image(shape, after, &w.value); err != nil {
		return w.rowError(w.newKey, err)
	}
	if w.newKey != w.key {
		w.delete(w.key)
	}
	return w.set(w.newKey, &w.value, after.Size())
}

// beginUpdate sets newKey, and starts value from the old row if the image lacks some columns.
func (w *writer[K, V]) beginUpdate(shape *row.Table, after *row.Image) error {
	if err := w.decoder.ImageKey(shape, after, &w.newKey); err != nil {
		return w.rowError(w.key, err)
	}
	if hasEveryColumn(shape, after) {
		return nil
	}
	old, ok := w.rows.Get(w.key)
	if !ok {
		return fmt.Errorf("table %s, key %v: %w", w.owner.table.name, w.key, feed.ErrMissingRow)
	}
	w.value = old
	return nil
}

func hasEveryColumn(shape *row.Table, img *row.Image) bool {
	for i := range shape.Columns {
		if !img.Has(i) {
			return false
		}
	}
	return true
}

func (w *writer[K, V]) applyJSON(keyText, value []byte) error {
	if value == nil {
		if key, ok := w.decoder.DeletedKey(keyText); ok {
			w.delete(key)
		}
		return nil
	}
	key, err := w.decoder.RecordKey(keyText, value)
	if err != nil {
		return w.tableError(err)
	}
	if err := w.decoder.Record(value, &w.value); err != nil {
		return w.rowError(string(keyText), err)
	}
	return w.set(key, &w.value, len(keyText)+len(value))
}

func (w *writer[K, V]) unmatchedFields() []string { return w.decoder.Unmatched() }

func (w *writer[K, V]) set(key K, value *V, sourceBytes int) error {
	if w.rows.Len() == store.MaxKeys {
		return w.tableError(fmt.Errorf("it has %d rows, which is the most that a map holds", store.MaxKeys))
	}
	if len(w.indexes) > 0 {
		old, existed := w.rows.Get(key)
		for _, index := range w.indexes {
			if existed {
				index.Update(key, old, *value)
			} else {
				index.Insert(key, *value)
			}
		}
	}
	w.rows.Set(key, *value, sourceBytes)
	w.changes.add(key)
	return nil
}

func (w *writer[K, V]) delete(key K) {
	old, existed := w.rows.Get(key)
	if !existed {
		return
	}
	for _, index := range w.indexes {
		index.Delete(key, old)
	}
	w.rows.Delete(key)
	w.changes.add(key)
}

func (w *writer[K, V]) commit(states []any) {
	next := &state[K, V]{rows: w.rows.View()}
	for _, index := range w.indexes {
		next.indexes = append(next.indexes, index.View(next.rows))
	}
	states[w.owner.slot] = next
	w.changes.commit()
}

func (w *writer[K, V]) setShortCut(snapshot *Snapshot) {
	if snapshot == nil {
		w.owner.current.Store(nil)
	} else {
		w.owner.current.Store(w.owner.In(snapshot))
	}
}

func (w *writer[K, V]) notify(previous, next *Snapshot) {
	var old *View[K, V]
	if previous != nil {
		old = w.owner.In(previous)
	}
	w.changes.announce(old, w.owner.In(next))
}

func (w *writer[K, V]) tableError(cause error) error {
	return retry.Stopf("table %s: %w", w.owner.table.name, cause)
}

func (w *writer[K, V]) rowError(key any, cause error) error {
	return retry.Stopf("table %s, key %v: %w", w.owner.table.name, key, cause)
}
