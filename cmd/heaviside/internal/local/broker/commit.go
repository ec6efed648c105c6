package broker

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// To commit, kfake appends a marker to each of the transaction's partitions,
// and its offsets to groupsFile. Until all of that is synced nobody sees the
// commit, and commitFile says where those files ended before it. So a commit
// that a crash or a failed write interrupts can be taken back.
const commitFile = "open-commit"

// commit is the state of things just before a transaction was committed.
type commit struct {
	GroupsSize int64
	// Partitions is by folder.
	Partitions map[string]partitionEnd
}

// partitionEnd is the last segment of a partition. It is zero if there is none.
type partitionEnd struct{ Base, Size int64 }

func endOf(dir string) (partitionEnd, error) {
	bases, err := segmentBases(dir)
	if err != nil || len(bases) == 0 {
		return partitionEnd{}, err
	}
	last := bases[len(bases)-1]
	state, err := stateOf(segmentPath(dir, last, ".dat"))
	return partitionEnd{last, state.Size}, err
}

// commitLog keeps the commit that is under way on disk.
type commitLog struct {
	dir  string
	file *os.File
	open bool
}

func openCommitLog(dir string) (*commitLog, error) {
	path := filepath.Join(dir, commitFile)
	if err := replaceFile(path, nil); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	return &commitLog{dir: dir, file: file}, err
}

func (l *commitLog) begin(partitions set) error {
	groups, err := stateOf(filepath.Join(l.dir, groupsFile))
	if err != nil {
		return err
	}
	c := commit{groups.Size, map[string]partitionEnd{}}
	for name := range partitions {
		if c.Partitions[name], err = endOf(filepath.Join(l.dir, name)); err != nil {
			return err
		}
	}
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	l.open = true
	return l.write(appendEntry(nil, data))
}

// finish makes the commit final. Its markers and offsets must have been synced.
func (l *commitLog) finish() error {
	if !l.open {
		return nil
	}
	l.open = false
	return l.write(make([]byte, entryHeaderSize))
}

func (l *commitLog) write(record []byte) error {
	if _, err := l.file.WriteAt(record, 0); err != nil {
		return err
	}
	return l.file.Sync()
}

// undoOpenCommit cuts off what an unfinished commit appended, which leaves its transaction open.
func undoOpenCommit(dir string) error {
	path := filepath.Join(dir, commitFile)
	record, err := readOptional(path)
	data, _ := readEntry(record)
	if err != nil || data == nil { // kfake does not begin before the entry is whole
		return err
	}
	var c commit
	if err := json.Unmarshal(data, &c); err != nil {
		return fmt.Errorf("%s: %w", commitFile, err)
	}
	for name, end := range c.Partitions {
		if err := end.restore(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	if err := shorten(filepath.Join(dir, groupsFile), c.GroupsSize); err != nil {
		return err
	}
	return remove(path)
}

func (end partitionEnd) restore(dir string) error {
	bases, err := segmentBases(dir)
	for _, base := range bases {
		switch {
		case base == end.Base:
			err = shorten(segmentPath(dir, base, ".dat"), end.Size)
		case base > end.Base:
			err = shorten(segmentPath(dir, base, ".dat"), 0)
		}
		if err != nil {
			break
		}
	}
	return err
}

// abortOpenTransactions gives every transaction without a marker an abort
// marker, and notes on each batch whether its transaction was aborted.
func (p *partition) abortOpenTransactions(now time.Time) {
	open := map[int64][]*batch{}
	var end int64
	for b := range p.batches {
		end = b.FirstOffset + int64(b.LastOffsetDelta) + 1
		switch {
		case b.isMarker():
			for _, member := range open[b.ProducerID] {
				member.aborted = !b.isCommit()
			}
			delete(open, b.ProducerID)
		case b.inTransaction():
			b.aborted = true // until a marker says otherwise
			open[b.ProducerID] = append(open[b.ProducerID], b)
		}
	}
	for _, members := range open {
		last := p.segments[len(p.segments)-1]
		last.batches, last.changed = append(last.batches, abortMarker(members[len(members)-1], end, now)), true
		end++
	}
}
