package broker

import (
	"iter"
	"os"
	"path/filepath"
	"time"
)

// segment is one of kfake's segments, read into memory so that it can be repaired before kfake starts.
type segment struct {
	base    int64
	batches []*batch
	// dataChanged is true if the data file differs from batches, so both files must be written again.
	dataChanged bool
	// indexStale is true if the index file does not describe batches.
	indexStale bool
}

// readSegment reads a segment up to its first incomplete or damaged batch, which a crash or a full disk can leave.
func readSegment(dir string, base int64) (*segment, error) {
	data, err := os.ReadFile(segmentPath(dir, base, dataExtension))
	if err != nil {
		return nil, err
	}
	index, err := readFileIfExists(segmentPath(dir, base, indexExtension))
	if err != nil {
		return nil, err
	}
	s := &segment{base: base}
	size := 0
	for b := range batchesIn(data) {
		s.batches = append(s.batches, b)
		size += b.size()
	}
	// Saving drops any bytes that are left over, and removes a segment that is empty.
	s.dataChanged = size < len(data) || len(s.batches) == 0
	s.indexStale = !indexMatches(index, s.batches)
	return s, nil
}

// batchesIn iterates over the batches in data, up to the first that is incomplete or damaged.
func batchesIn(data []byte) iter.Seq[*batch] {
	return func(yield func(*batch) bool) {
		for b, rest := readBatch(data); b != nil; b, rest = readBatch(rest) {
			if !yield(b) {
				return
			}
		}
	}
}

// repairSegments drops incomplete writes from the partition in dir, undoes the unfinished commit if that is not nil,
// and aborts the open transactions. It holds one segment in memory at a time.
func repairSegments(dir string, unfinished *unfinishedCommit, now time.Time) error {
	// The summary may be out of date. Without it, kfake reads the batches themselves.
	if err := removeFile(filepath.Join(dir, summaryFile)); err != nil {
		return err
	}
	bases, err := segmentBases(dir)
	if err != nil {
		return err
	}
	transactions := newTransactions()
	for i, base := range bases {
		s, err := readSegment(dir, base)
		if err != nil {
			return err
		}
		isLast := i == len(bases)-1
		if isLast && unfinished != nil {
			if err := unfinished.undo(s); err != nil {
				return err
			}
		}
		for _, b := range s.batches {
			transactions.observe(b)
		}
		if isLast {
			markers := transactions.abortMarkers(now)
			s.batches = append(s.batches, markers...)
			s.dataChanged = s.dataChanged || len(markers) > 0
		}
		if err := s.save(dir); err != nil {
			return err
		}
		if isLast && !s.dataChanged {
			// If the last run was killed, its last batches may be only in the page cache. Clients are about to see them.
			return syncPath(segmentPath(dir, base, dataExtension))
		}
	}
	return nil
}

func (s *segment) save(dir string) error {
	if !s.dataChanged && !s.indexStale {
		return nil
	}
	if len(s.batches) == 0 {
		return removeSegment(dir, s.base)
	}
	// The index is removed first and written last, so that a crash cannot leave one that describes other batches.
	indexPath := segmentPath(dir, s.base, indexExtension)
	if err := removeFile(indexPath); err != nil {
		return err
	}
	if s.dataChanged {
		var data []byte
		for _, b := range s.batches {
			data = b.AppendTo(data)
		}
		if err := replaceFile(segmentPath(dir, s.base, dataExtension), data); err != nil {
			return err
		}
	}
	return replaceFile(indexPath, encodeIndex(s.batches))
}

func removeSegment(dir string, base int64) error {
	if err := removeFile(segmentPath(dir, base, indexExtension)); err != nil {
		return err
	}
	return removeFile(segmentPath(dir, base, dataExtension))
}
