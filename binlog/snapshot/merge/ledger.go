package merge

import (
	"hash/maphash"
	"slices"
	"strings"

	"heaviside/binlog/row"
)

const (
	// maxCountsOfAllLedgers keeps the ledgers of all tables at about 40 MiB. Beyond it, each may keep minCountsToSpill.
	maxCountsOfAllLedgers = 1_000_000
	minCountsToSpill      = 2048
)

// Ledgers makes ledgers that share a limit on their memory. One goroutine uses them all.
type Ledgers struct {
	SpillDir string
	inMemory int
}

// Ledger counts the rows of a table that a consumer already has, so that a snapshot can leave them out.
// Rows are known by a hash of their key or, with no key, of all their values.
//
// It outlasts any one read of the table. Show it every change, except while a [Ledger.NewScan] does that.
type Ledger struct {
	changed, selected identifier
	hasKey            bool
	seed              maphash.Seed
	held              *counter

	// owner.inMemory includes inMemory, which is the size that held's map had when it was last looked at.
	owner    *Ledgers
	inMemory int
}

// New returns an empty ledger. key names the columns that identify a row, and is empty if none do.
// The computed columns then play no part, since their values can depend on the time or on the session that reads them.
func (l *Ledgers) New(table *row.Table, key, computed []string) *Ledger {
	names := key
	if len(key) == 0 {
		for _, column := range table.Columns {
			if !column.Hidden && !slices.Contains(computed, column.Name) {
				names = append(names, column.Name)
			}
		}
	}
	return &Ledger{
		changed: identifier{names: names}, selected: identifier{names: names}, hasKey: len(key) > 0,
		seed: maphash.MakeSeed(), held: newCounter(l.SpillDir, maxCountsInMemory), owner: l,
	}
}

// Close deletes the temporary files.
func (l *Ledger) Close() {
	l.held.close()
	l.owner.inMemory -= l.inMemory
}

// IsEmpty is true only if the consumer has no row.
func (l *Ledger) IsEmpty() bool { return l.held.isEmpty() }

// HasKey reports whether the ledger knows rows by a key, which has exactly these columns.
func (l *Ledger) HasKey(key []string) bool {
	return l.hasKey && slices.EqualFunc(l.selected.names, key, strings.EqualFold)
}

// CanScan reports whether the ledger can tell the rows of a scan, whose table has this key and these virtual columns.
func (l *Ledger) CanScan(table *row.Table, key, virtual []string) bool {
	if l.hasKey {
		return l.HasKey(key)
	}
	return !slices.ContainsFunc(l.selected.names, func(name string) bool {
		return table.ColumnIndex(name) < 0 || slices.Contains(virtual, name)
	})
}

// Observe takes a change. before is nil for an insert, and after for a delete. After an error, the ledger is of no use.
//
// If sendBefore is true, the caller must send before as a row of the snapshot, and then the change. That is so only for a
// table with no key, whose consumer counts rows. A row with a key is left to the snapshot, which sends it as it is by then.
func (l *Ledger) Observe(table *row.Table, before, after *row.Image) (sendBefore bool, err error) {
	if before == nil {
		return false, l.add(table, after, nil)
	}
	old, err := l.hash(&l.changed, table, before, nil)
	if err != nil {
		return false, err
	}
	if after != nil && l.hasKey {
		if current, err := l.hash(&l.changed, table, after, before); err != nil || current == old {
			return false, err
		}
	}
	count, err := l.held.count(old)
	if err == nil && count > 0 {
		err = l.count(old, -1)
	}
	if err != nil {
		return false, err
	}
	sendBefore = count <= 0 && !l.hasKey
	// If a row that was never sent gets a new key, and is logged without some columns, only the snapshot has those.
	if after == nil || (count <= 0 && l.hasKey && !isWhole(table, after)) {
		return sendBefore, nil
	}
	return sendBefore, l.add(table, after, before)
}

func (l *Ledger) add(table *row.Table, image, unchanged *row.Image) error {
	hash, isKnown, err := l.hashOfNew(table, image, unchanged)
	if !isKnown {
		return err
	}
	return l.count(hash, 1)
}

// count changes a row's count, within the memory that all ledgers share.
func (l *Ledger) count(hash uint64, delta int32) error {
	err := l.held.add(hash, delta)
	if err == nil && l.owner.inMemory >= maxCountsOfAllLedgers && len(l.held.recent) >= minCountsToSpill {
		err = l.held.spill()
	}
	size := len(l.held.recent)
	if size == 0 && l.inMemory > 1 {
		l.held.recent = map[uint64]int32{} // the map has been spilled, and would keep its size
	}
	l.owner.inMemory += size - l.inMemory
	l.inMemory = size
	return err
}

// Unsent returns those rows of a table with a key that the consumer lacks. They must be as they are at the stream's position.
func (l *Ledger) Unsent(table *row.Table, rows Rows) Rows {
	if l.IsEmpty() {
		return rows
	}
	return func(use func(*row.Image) error) error {
		return rows(func(image *row.Image) error {
			hash, err := l.hash(&l.selected, table, image, nil)
			if err != nil {
				return err
			}
			if count, err := l.held.count(hash); err != nil || count > 0 {
				return err
			}
			return use(image)
		})
	}
}

// hashOfNew is hash for the row that a change adds.
func (l *Ledger) hashOfNew(table *row.Table, image, unchanged *row.Image) (hash uint64, isKnown bool, err error) {
	if !l.hasKey && unchanged == nil && !isWhole(table, image) {
		// Under binlog_row_image=MINIMAL, an insert lacks the columns that took their defaults, so it cannot be told from other rows.
		return 0, false, nil
	}
	hash, err = l.hash(&l.changed, table, image, unchanged)
	return hash, err == nil, err
}

func (l *Ledger) hash(id *identifier, table *row.Table, image, unchanged *row.Image) (uint64, error) {
	text, err := id.identify(table, image, unchanged)
	return maphash.Bytes(l.seed, text), err
}
