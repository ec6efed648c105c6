package broker

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const (
	formatVersion  = 1
	indexEntrySize = 15

	metaFile      = "meta.json"
	topicsFile    = "topics.json"
	producersFile = "pids.log"
	partitionsDir = "partitions"
)

type topic struct {
	Name       string
	ID         []byte
	Partitions int
	Configs    map[string]string
}

func readTopics(dir string) ([]topic, error) {
	text, err := os.ReadFile(filepath.Join(dir, topicsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var file struct {
		Version int
		Topics  []topic
	}
	if err := json.Unmarshal(text, &file); err != nil {
		return nil, fmt.Errorf("topics.json: %w", err)
	}
	if file.Version != formatVersion {
		return nil, fmt.Errorf("the data has format %d, and this build reads format %d", file.Version, formatVersion)
	}
	return file.Topics, nil
}

// partition is a folder of segments, oldest first.
type partition struct {
	dir      string
	segments []*segment
}

// segment is two files named for a base offset: BASE.dat holds batches in
// Kafka's wire format, and BASE.idx one entry for each.
type segment struct {
	base    int64
	batches []*batch
	// changed and staleIndex tell which of the two files must be written again.
	changed, staleIndex bool
}

// partitionDir is a partition's folder, relative to the broker's.
func partitionDir(topic string, index int32) string {
	return filepath.Join(partitionsDir, fmt.Sprintf("%s-%d", url.PathEscape(topic), index))
}

// segmentBases lists the base offsets in a partition's folder, lowest first.
func segmentBases(dir string) ([]int64, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var bases []int64
	for _, entry := range entries {
		if base, err := strconv.ParseInt(strings.TrimSuffix(entry.Name(), ".dat"), 10, 64); err == nil {
			bases = append(bases, base)
		}
	}
	slices.Sort(bases)
	return bases, nil
}

func segmentPath(dir string, base int64, extension string) string {
	return filepath.Join(dir, strconv.FormatInt(base, 10)+extension)
}

func readPartition(dir, topic string, index int) (*partition, error) {
	p := &partition{dir: filepath.Join(dir, partitionDir(topic, int32(index)))}
	bases, err := segmentBases(p.dir)
	if err != nil {
		return nil, err
	}
	for _, base := range bases {
		s := &segment{base: base}
		data, err := os.ReadFile(p.path(s, ".dat"))
		if err != nil {
			return nil, err
		}
		for b, rest := readBatch(data); b != nil; b, rest = readBatch(data) {
			s.batches, data = append(s.batches, b), rest
		}
		index, err := readOptional(p.path(s, ".idx"))
		if err != nil {
			return nil, err
		}
		// A crash or a full disk can cut a batch short.
		s.changed = len(data) > 0 || len(s.batches) == 0
		s.staleIndex = !s.matches(index)
		p.segments = append(p.segments, s)
	}
	return p, nil
}

// matches reports whether index describes the batches. An index is not synced, so any part of it can be lost.
func (s *segment) matches(index []byte) bool {
	if len(index) != len(s.batches)*indexEntrySize {
		return false
	}
	for i, b := range s.batches {
		entry := index[i*indexEntrySize:][:indexEntrySize]
		if entry[0] != formatVersion || entry[1] != indexChecksum(entry) || (entry[indexEntrySize-1] == 1) != b.inTransaction() {
			return false
		}
	}
	return true
}

func (p *partition) path(s *segment, extension string) string {
	return segmentPath(p.dir, s.base, extension)
}

// batches yields every batch, oldest first.
func (p *partition) batches(yield func(*batch) bool) {
	for _, s := range p.segments {
		for _, b := range s.batches {
			if !yield(b) {
				return
			}
		}
	}
}

// save goes from old to new, so that no marker is dropped before its records are.
func (p *partition) save() error {
	// Without its summary of the partition, kfake reads the batches themselves.
	if err := remove(filepath.Join(p.dir, "snapshot.json")); err != nil {
		return err
	}
	for i, s := range p.segments {
		if err := p.saveSegment(s); err != nil {
			return err
		}
		// A run that was killed may have left batches that it had not synced.
		if i == len(p.segments)-1 && !s.changed {
			return syncPath(p.path(s, ".dat"))
		}
	}
	return nil
}

func (p *partition) saveSegment(s *segment) error {
	if !s.changed && !s.staleIndex {
		return nil
	}
	// The index goes first and comes back last, so that it never describes other batches.
	if err := remove(p.path(s, ".idx")); err != nil {
		return err
	}
	if len(s.batches) == 0 {
		return remove(p.path(s, ".dat"))
	}
	var data, index []byte
	if s.changed {
		for _, b := range s.batches {
			data = b.AppendTo(data)
		}
		if err := replaceFile(p.path(s, ".dat"), data); err != nil {
			return err
		}
	}
	for _, b := range s.batches {
		index = append(index, indexEntry(b)...)
	}
	return replaceFile(p.path(s, ".idx"), index)
}

// indexEntry is a version, a checksum, the leader epoch, eight bytes that kfake does not read, and a flag.
func indexEntry(b *batch) []byte {
	entry := make([]byte, indexEntrySize)
	binary.LittleEndian.PutUint32(entry[2:], uint32(max(b.PartitionLeaderEpoch, 0)))
	if b.inTransaction() {
		entry[indexEntrySize-1] = 1
	}
	entry[0], entry[1] = formatVersion, indexChecksum(entry)
	return entry
}

func indexChecksum(entry []byte) byte { return byte(crc32.Checksum(entry[2:], castagnoli)) }
