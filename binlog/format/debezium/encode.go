package debezium

import (
	"cmp"

	"heaviside/binlog/format"
	"heaviside/binlog/format/debezium/coltype"
	"heaviside/binlog/format/debezium/connect"
	"heaviside/binlog/row"
)

// encoder writes the messages of one shape of a table.
type encoder struct {
	format *Format
	table  *row.Table
	// collection is the table's name in transaction metadata.
	collection string
	keyColumns []int
	// skips says, for each change from the binlog, whether skipped.operations drops it.
	skips [format.Delete + 1]bool

	// before is planned at the first update or delete.
	before, after side
	plans         [kindCount]*compiledRecord
}

// The messages that each kind of change gives.
var (
	ofSnapshotRow = []kind{read}
	ofInsert      = []kind{created}
	ofUpdate      = []kind{updated}
	ofDelete      = []kind{deleted, tombstone}
	ofTruncate    = []kind{truncated}
	ofKeyChange   = []kind{oldKeyDeleted, oldKeyTombstone, newKeyCreated}
)

// Encode implements [format.Encoder].
func (e *encoder) Encode(change *format.Change, emit format.Emit) error {
	if change.Before != nil && e.before.value == nil {
		if err := e.planSide(&e.before); err != nil {
			return err
		}
	}
	fromSnapshot := change.Op == format.SnapshotRow
	e.before.set(change.Before, change.KeyBefore, fromSnapshot)
	e.after.set(change.After, change.KeyAfter, fromSnapshot)
	kinds, err := e.kindsOf(change)
	if len(kinds) == 0 || err != nil {
		return err
	}

	f := e.format
	f.source.describe(change)
	f.out.reset()
	isCounted := f.opts.transactions && change.Op.FromBinlog()
	var events int64
	for _, k := range kinds {
		if opOfKind[k] != "" {
			f.clock.tick()
			f.out.millis = f.clock.millis.Int
			events++
		} else if !f.opts.tombstones {
			continue
		}
		if isCounted {
			f.transaction.number(e.collection, events)
		}
		planned, err := e.planOf(k)
		if err == nil {
			err = f.write(planned)
		}
		if err != nil {
			return err
		}
	}
	// A change that fails may be passed again, so it counts only once it has been emitted.
	err = f.out.emit(emit)
	if isCounted && err == nil {
		f.transaction.count(e.collection, events)
	}
	return err
}

func (s *side) set(image, keyImage *row.Image, fromSnapshot bool) {
	s.valueRow = coltype.Row{Image: image, FromSnapshot: fromSnapshot}
	s.keyRow = coltype.Row{Image: cmp.Or(keyImage, image), FromSnapshot: fromSnapshot}
}

func (e *encoder) kindsOf(change *format.Change) ([]kind, error) {
	if change.Op.FromBinlog() && e.skips[change.Op] {
		return nil, nil
	}
	switch change.Op {
	case format.Insert:
		return ofInsert, nil
	case format.Update:
		return e.kindsOfUpdate()
	case format.Delete:
		return ofDelete, nil
	case format.SnapshotRow:
		return ofSnapshotRow, nil
	case format.Truncate:
		return ofTruncate, nil
	default:
		return nil, nil
	}
}

func (e *encoder) kindsOfUpdate() ([]kind, error) {
	keyIsSame, err := e.keyIsSame()
	switch {
	case err != nil:
		return nil, err
	case !keyIsSame:
		return ofKeyChange, nil
	case !e.format.opts.skipsUnchanged:
		return ofUpdate, nil
	}
	rowIsSame, err := sameColumns(e.before.value, e.after.value)
	if rowIsSame || err != nil {
		return nil, err
	}
	return ofUpdate, nil
}

func (e *encoder) keyIsSame() (bool, error) {
	for _, i := range e.keyColumns {
		if !e.before.keyRow.Image.SameRaw(e.after.keyRow.Image, i) {
			// Other bytes can still give the same key, as when a mode drops a time's microseconds.
			return sameColumns(e.before.key, e.after.key)
		}
	}
	return true, nil
}

// sameColumns reports whether two structs of the same columns have equal values now.
func sameColumns(before, after *connect.Node) (bool, error) {
	for i := range before.Fields {
		old, err := before.Fields[i].Reader()()
		if err != nil {
			return false, err
		}
		current, err := after.Fields[i].Reader()()
		if err != nil || !old.Equal(*current) {
			return false, err
		}
	}
	return true, nil
}
