package broker

import (
	"fmt"
	"os"
	"sort"
)

// indexInterval is the number of bytes of an archive's file for which its index has one entry.
const indexInterval = 64 << 10

// indexEntry says at which position of a file the batch with a first offset begins.
type indexEntry struct{ offset, position int64 }

// eachBatch calls use with each batch of a file. The file was complete when it was listed, so any damage is an error.
func (a *archive) eachBatch(file archiveFile, use func(*batch) error) error {
	data, err := os.ReadFile(a.path(file))
	if err != nil {
		return err
	}
	var position int64
	for b := range batchesIn(data) {
		position += int64(b.size())
		if err := use(b); err != nil {
			return err
		}
	}
	if position != file.Size {
		return fmt.Errorf("%s is damaged at byte %d", a.path(file), position)
	}
	return nil
}

// fetch returns whole batches from the one that has offset on, or else from the next. It returns about maxBytes,
// but at least one batch. If the archive has no such batch, it returns none. The manifest is the one that applied.
func (a *archive) fetch(offset int64, maxBytes int) ([]byte, manifest, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	files := a.manifest.Files
	i := sort.Search(len(files), func(i int) bool { return files[i].End > offset })
	if i == len(files) || offset < a.manifest.Start {
		return nil, a.manifest, nil
	}
	data, err := a.readAround(files[i], offset, maxBytes)
	if err != nil {
		return nil, a.manifest, err
	}
	var from, to int
	for b := range batchesIn(data) {
		if b.end() <= offset {
			from += b.size()
		} else if to > from && to+b.size()-from > maxBytes {
			break
		}
		to += b.size()
	}
	if to == from {
		return nil, a.manifest, fmt.Errorf("%s is damaged at offset %d", a.path(files[i]), offset)
	}
	return data[from:to], a.manifest, nil
}

// readAround returns whole batches of a file, which start at or before offset and go on for at least size bytes after it.
func (a *archive) readAround(file archiveFile, offset int64, size int) ([]byte, error) {
	index, err := a.indexOf(file)
	if err != nil {
		return nil, err
	}
	next := max(sort.Search(len(index), func(i int) bool { return index[i].offset > offset }), 1)
	from, to := index[next-1].position, file.Size
	for _, entry := range index[next:] {
		if entry.position > index[next].position+int64(max(size, 0)) {
			to = entry.position
			break
		}
	}
	opened, err := os.Open(a.path(file))
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	data := make([]byte, to-from)
	_, err = opened.ReadAt(data, from)
	return data, err
}

// indexOf builds a file's index at its first use, so that a start does not have to read the archive.
func (a *archive) indexOf(file archiveFile) ([]indexEntry, error) {
	if index, isBuilt := a.indexes[file.ID]; isBuilt {
		return index, nil
	}
	var index []indexEntry
	var position int64
	err := a.eachBatch(file, func(b *batch) error {
		if len(index) == 0 || position-index[len(index)-1].position >= indexInterval {
			index = append(index, indexEntry{offset: b.FirstOffset, position: position})
		}
		position += int64(b.size())
		return nil
	})
	if err != nil {
		return nil, err
	}
	a.indexes[file.ID] = index
	return index, nil
}

// timeSearch looks for a partition's first record that is as recent as a time. It is shown the batches in their order.
type timeSearch struct {
	// millis is the time. Records below startOffset have been deleted, and do not count.
	millis, startOffset int64

	found             bool
	offset, timestamp int64
}

func (s *timeSearch) observe(b *batch) error {
	if s.found || b.MaxTimestamp < s.millis {
		return nil
	}
	records, err := b.records()
	for _, record := range records {
		s.offset, s.timestamp = b.offsetOf(&record), b.timestampOf(&record)
		s.found = s.offset >= s.startOffset && s.timestamp >= s.millis
		if s.found {
			break
		}
	}
	return err
}

// search shows s the archive's batches until it has found its record, and returns the offset at which the archive ends.
func (a *archive) search(s *timeSearch) (end int64, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	s.startOffset = a.manifest.Start
	for _, file := range a.manifest.Files {
		if s.found || file.Newest < s.millis {
			continue
		}
		if err := a.eachBatch(file, s.observe); err != nil {
			return 0, err
		}
	}
	return a.manifest.End, nil
}
