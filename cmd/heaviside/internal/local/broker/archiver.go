package broker

import (
	"context"
	"os"
	"time"
)

// splitSegments divides the segments in dir into those that an archive which ends at archiveEnd has taken, and the others.
func splitSegments(dir string, archiveEnd int64) (archived, others []int64, err error) {
	bases, err := segmentBases(dir)
	count := 0
	for count+1 < len(bases) && bases[count+1] <= archiveEnd {
		count++
	}
	return bases[:count], bases[count:], err
}

// eachBatchOfSegment calls use with each complete batch of a segment, to which kfake may be appending.
func eachBatchOfSegment(dir string, base int64, use func(*batch) error) error {
	data, err := os.ReadFile(segmentPath(dir, base, dataExtension))
	if err != nil {
		return err
	}
	for b := range batchesIn(data) {
		if err := use(b); err != nil {
			return err
		}
	}
	return nil
}

// archiverHooks are the steps of [archive.takeSegments] that depend on whether kfake is running.
type archiverHooks struct {
	// settle makes final every commit whose marker has been written, since a crash could still undo that commit.
	settle func() error
	// taken is called after each segment that the archive has taken, and sees to that segment's removal.
	taken func() error
}

// takeSegments copies the committed records of the full segments in dir to the archive.
//
// It stops at a segment that has a record of an open transaction. kfake always keeps a batch that every consumer can
// read, which gives the partition its end offset after a restart, and moves a consumer past whatever the archive has dropped.
func (a *archive) takeSegments(ctx context.Context, dir string, now time.Time, hooks archiverHooks) error {
	_, bases, err := splitSegments(dir, a.state().End)
	if err != nil || len(bases) < 2 {
		return err
	}
	transactions, firstOffsets, err := surveySegments(dir, bases)
	if err != nil {
		return err
	}
	if err := hooks.settle(); err != nil {
		return err
	}
	var builder fileBuilder
	for i := 0; i+1 < len(firstOffsets) && firstOffsets[i+1] < transactions.firstUndecided() && ctx.Err() == nil; i++ {
		// kfake aborts a transaction that has timed out between requests, so the journal may not have synced the next segment.
		if err := syncPath(segmentPath(dir, bases[i+1], dataExtension)); err != nil {
			return err
		}
		if err := syncPath(dir); err != nil {
			return err
		}
		if err := builder.addCommitted(dir, bases[i], transactions, now); err != nil {
			return err
		}
		files, err := builder.store(a)
		if err != nil {
			return err
		}
		err = a.update(func(m *manifest) {
			if m.End == 0 {
				m.Start = max(m.Start, firstOffsets[i])
			}
			m.End = firstOffsets[i+1]
			m.Files = append(m.Files, files...)
		})
		if err != nil {
			return err
		}
		if err := hooks.taken(); err != nil {
			return err
		}
	}
	return nil
}

// surveySegments returns the transactions in some segments, and the offset of each one's first batch.
// It stops at a segment that is still empty.
func surveySegments(dir string, bases []int64) (transactions *transactions, firstOffsets []int64, err error) {
	transactions = newTransactions()
	for i, base := range bases {
		err := eachBatchOfSegment(dir, base, func(b *batch) error {
			if len(firstOffsets) == i {
				firstOffsets = append(firstOffsets, b.FirstOffset)
			}
			transactions.observe(b)
			return nil
		})
		if err != nil || len(firstOffsets) == i {
			return transactions, firstOffsets, err
		}
	}
	return transactions, firstOffsets, nil
}

// addCommitted adds a segment's committed batches, in a form that needs no marker.
func (f *fileBuilder) addCommitted(dir string, base int64, transactions *transactions, now time.Time) error {
	err := eachBatchOfSegment(dir, base, func(b *batch) error {
		if !b.isMarker() && !transactions.isAborted(b) {
			b.leaveTransaction()
			f.add(b)
		}
		return nil
	})
	if f.file.Newest == 0 {
		f.file.Newest = now.UnixMilli() // No record has a timestamp.
	}
	return err
}
