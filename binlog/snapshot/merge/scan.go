package merge

import (
	"errors"
	"slices"

	"heaviside/binlog"
	"heaviside/binlog/row"
)

var (
	errMovedPartialRow = errors.New("a row that is not sent yet has changed its key, and was logged without its other columns")
	errTooManyChanges  = errors.New("too many of the table's rows changed before its scan could begin")
	errTooManyCascades = errors.New("too many cascades changed the table during its scan")
)

// maxScanCascadeBytes bounds the memory for cascades, which a scan keeps until its end. It is enough for about 500,000.
const maxScanCascadeBytes = 128 << 20

// maxEarlySteps keeps the steps that wait for [Scan.Begin] at about 40 MiB.
const maxEarlySteps = 500_000

// Scan merges the pages of a full scan. One goroutine uses it.
//
// It follows what a consumer holds who empties its copy at the snapshot's start marker, and then adds and removes one
// row for each message. Rows are known by a hash of their key or, with no key, of all their values, so equal rows are
// counted. The consumer is never told to remove a row that it lacks, and ends up with each row as often as the table has it.
//
// Make a Scan at the start marker, and show it every change from then on. Call [Scan.Begin] before the first page.
type Scan struct {
	// ledger counts the rows that the consumer has. ownsLedger is set if it ends with the scan.
	ledger     *Ledger
	ownsLedger bool
	// hasKey says that no two rows are equal.
	hasKey bool
	// unwanted counts the rows that the scan has yet to return, but that the stream has already dealt with.
	unwanted *counter
	// patches has the changes to rows that could not be sent first, because the binlog has only some of their columns.
	patches  map[uint64]updates
	cascades cascadeLog

	// early has the steps from before Begin. Their effect depends on whether the scan includes them, which is not yet known.
	early []step
	// The scan is known to include the changes before includedBefore, so their steps need not wait.
	includedBefore binlog.Point
	begun          bool

	// uncertain has the rows of a table with no key that changed between the scan's two points.
	uncertain  map[uint64]bool
	miscounted bool
}

// step is one half of a change: the old row's going, or the new row's coming.
type step struct {
	at   binlog.Point
	row  uint64
	kind stepKind
}

func (s step) isBetween(from, until binlog.Point) bool {
	return s.at.Compare(from) >= 0 && s.at.Compare(until) < 0
}

type stepKind uint8

const (
	added stepKind = iota
	// removedHeld is the removal of a row that the consumer had, and removedUnsent of one that it lacked.
	removedHeld
	removedUnsent
)

// NewScan returns a merger for a consumer that has none of a table's rows. [Ledgers.New] explains key and virtual.
//
// The merger keeps 12 bytes for each row in temporary files in spillDir, until [Scan.Close].
func NewScan(table *row.Table, key, virtual []string, spillDir string) *Scan {
	ledgers := &Ledgers{SpillDir: spillDir}
	s := ledgers.New(table, key, virtual).NewScan(len(key) > 0)
	s.ownsLedger = true
	return s
}

// NewScan returns a merger that leaves out the ledger's rows, and keeps the ledger up to date until [Scan.Close].
// The scan must include every change that the ledger has been shown. hasKey says that no two rows are equal.
func (l *Ledger) NewScan(hasKey bool) *Scan {
	return &Scan{ledger: l, hasKey: hasKey, unwanted: l.held.clone(), patches: map[uint64]updates{}, uncertain: map[uint64]bool{}}
}

// Close deletes the temporary files.
func (s *Scan) Close() {
	s.unwanted.close()
	if s.ownsLedger {
		s.ledger.Close()
	}
}

// Observe takes a change of the transaction that starts at the given point. before is nil for an insert, and after for a delete.
// If sendBefore is true, the caller must send before as a row of the snapshot, and then the change.
// After an error, the snapshot must start again.
func (s *Scan) Observe(at binlog.Point, table *row.Table, before, after *row.Image) (sendBefore bool, err error) {
	if before == nil {
		return false, s.add(at, table, after, nil)
	}
	old, err := s.ledger.hash(&s.ledger.changed, table, before, nil)
	if err != nil {
		return false, err
	}
	count, err := s.ledger.held.count(old)
	if err != nil {
		return false, err
	}
	switch {
	case count > 0:
		err = errors.Join(s.note(step{at, old, removedHeld}), s.ledger.held.add(old, -1))
	case isWhole(table, before):
		err = s.note(step{at, old, removedUnsent})
		sendBefore = true
	case after == nil:
		err = s.note(step{at, old, removedUnsent})
	default:
		return false, s.patch(at, old, table, before, after)
	}
	if err != nil || after == nil {
		return sendBefore, err
	}
	return sendBefore, s.add(at, table, after, before)
}

func (s *Scan) add(at binlog.Point, table *row.Table, image, unchanged *row.Image) error {
	hash, isKnown, err := s.ledger.hashOfNew(table, image, unchanged)
	if !isKnown {
		return err
	}
	return errors.Join(s.note(step{at, hash, added}), s.ledger.held.add(hash, 1))
}

// patch keeps an update until the scan comes to its row.
func (s *Scan) patch(at binlog.Point, old uint64, table *row.Table, before, after *row.Image) error {
	current, err := s.ledger.hash(&s.ledger.changed, table, after, before)
	if err != nil {
		return err
	}
	if current != old {
		return errMovedPartialRow
	}
	own := s.patches[old]
	s.cascades.addUpdate(&own, at, table, after)
	s.patches[old] = own
	return nil
}

// ObserveCascade takes a cascade of the transaction that starts at the given point. After an error, the snapshot must start again.
func (s *Scan) ObserveCascade(at binlog.Point, cascade *Cascade) error {
	s.cascades.add(at, cascade)
	s.cascades.forget(s.includedBefore)
	if s.cascades.bytes > maxScanCascadeBytes {
		return errTooManyCascades
	}
	return nil
}

// CanMerge reports whether the cascades allow a scan with these points to be brought up to date. The stream must be past newest.
func (s *Scan) CanMerge(at, newest binlog.Point) bool { return !s.cascades.ambiguous(at, newest) }

// note works out what a step means for the scan, or keeps the step until that can be told.
func (s *Scan) note(change step) error {
	switch {
	case s.begun || change.at.Compare(s.includedBefore) < 0:
		return s.resolve(change, s.includedBefore, s.includedBefore)
	case len(s.early) >= maxEarlySteps:
		return errTooManyChanges
	default:
		s.early = append(s.early, change)
		return nil
	}
}

// resolve counts the row of a step as unwanted, if a scan that has it must leave it out. The points are those of [Scan.Begin].
func (s *Scan) resolve(change step, at, newest binlog.Point) error {
	included := change.at.Compare(at) < 0
	mayBeIncluded := change.at.Compare(newest) < 0
	switch {
	case change.kind == added && mayBeIncluded, change.kind == removedUnsent && !included:
		return s.unwanted.add(change.row, 1)
	case change.kind == removedHeld && included:
		return s.unwanted.add(change.row, -1)
	default:
		return nil
	}
}

// Expect says that the scan will include every change before at. A stream that is far behind then needs no memory to get there.
func (s *Scan) Expect(at binlog.Point) { s.includedBefore = at }

// Ambiguous reports whether a scan with these points could count equal rows wrongly. That is so if the table has no key,
// and has changed between the two points, since the scan may or may not include that change. Another attempt may do better.
func (s *Scan) Ambiguous(at, newest binlog.Point) bool {
	return !s.hasKey && slices.ContainsFunc(s.early, func(change step) bool { return change.isBetween(at, newest) })
}

// Miscounted reports whether an ambiguous scan has come upon equal rows whose number it cannot tell. It must then start again.
func (s *Scan) Miscounted() bool { return s.miscounted }

// Begin says that the scan includes every change before at, and none after newest. The stream must be past newest.
//
// For a change between the two, it assumes that the scan has the row that the change adds or removes. If the scan lacks
// that row, there is nothing to leave out. So the assumption does harm only if the table has another row that is equal.
// See [Scan.Miscounted].
func (s *Scan) Begin(at, newest binlog.Point) error {
	for _, change := range s.early {
		if !s.hasKey && change.isBetween(at, newest) {
			s.uncertain[change.row] = true
		}
		if err := s.resolve(change, at, newest); err != nil {
			return err
		}
	}
	s.early = nil
	s.includedBefore = at
	s.begun = true
	return nil
}

// Current returns those of a page's rows that the consumer still needs, as they are at the stream's position.
func (s *Scan) Current(table *row.Table, rows Rows) Rows { return s.current(table, rows, nil) }

// Preview returns a function that is like [Scan.Current], but takes no row as sent. It is valid until the merger's next other call.
func (s *Scan) Preview() func(*row.Table, Rows) Rows {
	leftOut := map[uint64]int32{}
	return func(table *row.Table, rows Rows) Rows { return s.current(table, rows, leftOut) }
}

// current is for both. leftOut counts the unwanted rows that a preview has come to, and is nil otherwise.
func (s *Scan) current(table *row.Table, rows Rows, leftOut map[uint64]int32) Rows {
	isPreview := leftOut != nil
	return func(use func(*row.Image) error) error {
		return rows(func(image *row.Image) error {
			hash, err := s.ledger.hash(&s.ledger.selected, table, image, nil)
			if err != nil {
				return err
			}
			unwanted, err := s.unwanted.count(hash)
			if err != nil {
				return err
			}
			if unwanted > leftOut[hash] {
				if isPreview {
					leftOut[hash]++
					return nil
				}
				return s.unwanted.add(hash, -1)
			}
			if s.uncertain[hash] {
				s.miscounted = true
			}
			own := s.patches[hash]
			if !isPreview {
				delete(s.patches, hash)
			}
			if exists, err := s.cascades.replay(table, image, s.includedBefore, own); !exists {
				return err
			}
			if isPreview {
				return use(image)
			}
			if err := s.ledger.held.add(hash, 1); err != nil {
				return err
			}
			return use(image)
		})
	}
}

// isWhole reports whether the image has every column that a message would.
func isWhole(table *row.Table, image *row.Image) bool {
	for i := range table.Columns {
		if !table.Columns[i].Hidden && !image.Has(i) {
			return false
		}
	}
	return true
}
