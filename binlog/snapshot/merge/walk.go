package merge

import (
	"heaviside/binlog"
	"heaviside/binlog/row"
)

// maxPatchBytes bounds the memory of a [Walk]. Beyond it, the chunks that are on their way are read again instead.
const maxPatchBytes = 32 << 20

// Rows calls use with each row of a chunk. It is the type of a chunk's method Each.
type Rows func(use func(*row.Image) error) error

// Walk merges the chunks of an index walk. One goroutine uses it.
type Walk struct {
	changed, selected identifier
	// since is the point from which every change is in patches.
	since   binlog.Point
	patches map[string]*patch
	bytes   int

	cascades cascadeLog
}

// patch is what has lately happened to the row with one key.
type patch struct {
	// at locates the row's latest change.
	at binlog.Point
	// gone is set once the row has been deleted, or given another key. A later row with this key has come by the stream.
	gone    bool
	updates updates
}

// emptyPatchBytes is about the size of a patch and its entry in the map.
const emptyPatchBytes = 192

// NewWalk returns a merger for a table with the given key columns. It must be shown every change from the point since.
func NewWalk(key []string, since binlog.Point) *Walk {
	return &Walk{changed: identifier{names: key}, selected: identifier{names: key}, since: since, patches: map[string]*patch{}}
}

// Since returns the earliest At of a chunk that can be merged. A chunk from before that point must be read again.
func (w *Walk) Since() binlog.Point { return w.since }

// Observe takes a change of the transaction that starts at the given point. before is nil for an insert, and after for a delete.
func (w *Walk) Observe(at binlog.Point, table *row.Table, before, after *row.Image) {
	// An inserted row needs no patch: a chunk either lacks it, or has it as it was inserted. But an earlier cascade must not be applied to it.
	if (before == nil && !w.hasCascades()) || at.Compare(w.since) < 0 {
		return
	}
	if err := w.record(at, table, before, after); err != nil || w.isFull() {
		w.forgetThrough(at)
	}
}

// ObserveCascade takes a cascade of the transaction that starts at the given point.
func (w *Walk) ObserveCascade(at binlog.Point, cascade *Cascade) {
	if at.Compare(w.since) < 0 {
		return
	}
	w.cascades.add(at, cascade)
	if w.isFull() {
		w.forgetThrough(at)
	}
}

// CanMerge reports whether a chunk with these points can be brought up to date. If not, it must be read again.
// The stream must be past newest.
func (w *Walk) CanMerge(at, newest binlog.Point) bool {
	return at.Compare(w.since) >= 0 && !w.cascades.ambiguous(at, newest)
}

func (w *Walk) hasCascades() bool { return len(w.cascades.all) > 0 }

func (w *Walk) isFull() bool { return w.bytes+w.cascades.bytes > maxPatchBytes }

// forgetThrough gives up every chunk that may lack the transaction that starts at the given point.
func (w *Walk) forgetThrough(at binlog.Point) {
	at.Offset++ // the next point between transactions is the end of this one
	w.Forget(at)
}

func (w *Walk) record(at binlog.Point, table *row.Table, before, after *row.Image) error {
	if before == nil {
		key, err := w.changed.identify(table, after, nil)
		if err == nil {
			w.touch(key, at).gone = true
		}
		return err
	}
	key, err := w.changed.identify(table, before, nil)
	if err != nil {
		return err
	}
	old := w.touch(key, at)
	if after == nil {
		old.gone = true
		return nil
	}
	key, err = w.changed.identify(table, after, before)
	if err != nil {
		return err
	}
	current := w.touch(key, at)
	if current != old {
		old.gone = true
		// A chunk may have an earlier row with the new key, which a cascade has deleted.
		current.gone = current.gone || w.hasCascades()
	}
	if !current.gone {
		w.bytes += w.cascades.addUpdate(&current.updates, at, table, after)
	}
	return nil
}

// touch returns the patch of a key, which has just changed.
func (w *Walk) touch(key []byte, at binlog.Point) *patch {
	found := w.patches[string(key)]
	if found == nil {
		found = new(patch)
		w.patches[string(key)] = found
		w.bytes += emptyPatchBytes + len(key)
	}
	found.at = at
	return found
}

// Forget drops the changes before a point, because every chunk that is still to come includes them.
func (w *Walk) Forget(before binlog.Point) {
	if before.Compare(w.since) <= 0 {
		return
	}
	w.since = before
	w.cascades.forget(before)
	for key, old := range w.patches {
		if old.at.Compare(before) < 0 {
			delete(w.patches, key)
			w.bytes -= emptyPatchBytes + len(key) + old.updates.bytes()
		}
	}
}

// Current returns a chunk's rows as they are at the stream's position, which must be past the chunk's Newest point.
// at is the chunk's other point.
func (w *Walk) Current(table *row.Table, at binlog.Point, rows Rows) Rows {
	if len(w.patches) == 0 && !w.hasCascades() {
		return rows
	}
	return func(use func(*row.Image) error) error {
		return rows(func(image *row.Image) error {
			key, err := w.selected.identify(table, image, nil)
			if err != nil {
				return err
			}
			var own updates
			if found := w.patches[string(key)]; found != nil {
				if found.gone {
					return nil
				}
				own = found.updates
			}
			if exists, err := w.cascades.replay(table, image, at, own); !exists {
				return err
			}
			return use(image)
		})
	}
}
