package broker

import (
	"os"
	"path/filepath"
	"time"
)

// partition is the whole of one partition, read into memory so that it can be repaired and cleaned before kfake starts.
type partition struct {
	dir string
	// segments are ordered from oldest to newest.
	segments []*segment
}

type segment struct {
	base    int64
	batches []*batch
	// dataChanged is true if the data file differs from batches, so both files must be written again.
	dataChanged bool
	// indexStale is true if the index file does not describe batches.
	indexStale bool
}

func readPartition(dataDir, topic string, index int) (*partition, error) {
	p := &partition{dir: filepath.Join(dataDir, partitionDir(topic, int32(index)))}
	bases, err := segmentBases(p.dir)
	if err != nil {
		return nil, err
	}
	for _, base := range bases {
		s, err := readSegment(p.dir, base)
		if err != nil {
			return nil, err
		}
		p.segments = append(p.segments, s)
	}
	return p, nil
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
	for {
		b, rest := readBatch(data)
		if b == nil {
			break
		}
		s.batches = append(s.batches, b)
		data = rest
	}
	// Saving drops any bytes that are left over, and removes a segment that is empty.
	s.dataChanged = len(data) > 0 || len(s.batches) == 0
	s.indexStale = !indexMatches(index, s.batches)
	return s, nil
}

// batches is an iterator over the partition's batches, from oldest to newest.
func (p *partition) batches(yield func(*batch) bool) {
	for _, s := range p.segments {
		for _, b := range s.batches {
			if !yield(b) {
				return
			}
		}
	}
}

// abortOpenTransactions appends an abort marker for each transaction that has no marker. It also sets [batch.aborted] on every batch.
func (p *partition) abortOpenTransactions(now time.Time) {
	openByProducer := map[int64][]*batch{}
	var endOffset int64
	for b := range p.batches {
		endOffset = b.FirstOffset + int64(b.LastOffsetDelta) + 1
		switch {
		case b.isMarker():
			for _, member := range openByProducer[b.ProducerID] {
				member.aborted = !b.isCommitMarker()
			}
			delete(openByProducer, b.ProducerID)
		case b.inTransaction():
			b.aborted = true // This stands unless a commit marker follows.
			openByProducer[b.ProducerID] = append(openByProducer[b.ProducerID], b)
		}
	}
	for _, members := range openByProducer {
		last := p.segments[len(p.segments)-1]
		last.batches = append(last.batches, newAbortMarker(members[len(members)-1], endOffset, now))
		last.dataChanged = true
		endOffset++
	}
}

// save writes the segments that have changed. It goes from oldest to newest, so that a
// crash cannot leave a transaction's records on disk after its marker has been removed.
func (p *partition) save() error {
	// The summary may be out of date. Without it, kfake reads the batches themselves.
	if err := removeFile(filepath.Join(p.dir, summaryFile)); err != nil {
		return err
	}
	for _, s := range p.segments {
		if err := s.save(p.dir); err != nil {
			return err
		}
	}
	if len(p.segments) == 0 {
		return nil
	}
	// If the last run was killed, its last batches may be only in the page cache. Clients are about to see them.
	if last := p.segments[len(p.segments)-1]; !last.dataChanged {
		return syncPath(segmentPath(p.dir, last.base, dataExtension))
	}
	return nil
}

func (s *segment) save(dir string) error {
	if !s.dataChanged && !s.indexStale {
		return nil
	}
	dataPath := segmentPath(dir, s.base, dataExtension)
	indexPath := segmentPath(dir, s.base, indexExtension)
	// The index is removed first and written last, so that a crash cannot leave one that describes other batches.
	if err := removeFile(indexPath); err != nil {
		return err
	}
	if len(s.batches) == 0 {
		return removeFile(dataPath)
	}
	if s.dataChanged {
		var data []byte
		for _, b := range s.batches {
			data = b.AppendTo(data)
		}
		if err := replaceFile(dataPath, data); err != nil {
			return err
		}
	}
	return replaceFile(indexPath, encodeIndex(s.batches))
}
