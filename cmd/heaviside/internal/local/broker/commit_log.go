package broker

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

// commitLog makes a transaction's commit atomic, by keeping an undo record in commitFile.
//
// To commit, kfake appends a marker to each of the transaction's partitions, and the transaction's offsets
// to groupsFile. A crash or a failed write can interrupt those appends. So a commit takes these steps:
//
//  1. [commitLog.begin] records where each of those files ends, and syncs that record.
//  2. kfake appends to the files, and the [journal] syncs them.
//  3. [commitLog.finish] erases the record. Only after this can any client see the commit.
//
// If the record is still there at the next start, [undoOpenCommit] truncates the files to where they ended.
type commitLog struct {
	dir  string
	file *os.File
	// inCommit is true between begin and finish.
	inCommit bool
}

// undoRecord holds where the files ended just before a commit. It is stored as JSON.
type undoRecord struct {
	GroupsSize int64
	// Partitions is keyed by [partitionDir].
	Partitions map[string]partitionEnd
}

// partitionEnd is the base offset of a partition's last segment, and the size of that segment's data file.
// It is zero if the partition has no segment.
type partitionEnd struct{ Base, Size int64 }

func readPartitionEnd(dir string) (partitionEnd, error) {
	bases, err := segmentBases(dir)
	if err != nil || len(bases) == 0 {
		return partitionEnd{}, err
	}
	lastBase := bases[len(bases)-1]
	state, err := statFile(segmentPath(dir, lastBase, dataExtension))
	return partitionEnd{Base: lastBase, Size: state.Size}, err
}

// truncatePartition removes all that was appended to the partition in dir after it ended at end.
func truncatePartition(dir string, end partitionEnd) error {
	bases, err := segmentBases(dir)
	if err != nil {
		return err
	}
	for _, base := range bases {
		if base < end.Base {
			continue
		}
		var size int64
		if base == end.Base {
			size = end.Size
		}
		if err := truncateFile(segmentPath(dir, base, dataExtension), size); err != nil {
			return err
		}
	}
	return nil
}

// openCommitLog starts an empty commit log. Call [undoOpenCommit] first.
func openCommitLog(dir string) (*commitLog, error) {
	path := filepath.Join(dir, commitFile)
	if err := replaceFile(path, nil); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	return &commitLog{dir: dir, file: file}, nil
}

// begin writes the undo record for a commit that may append to the given partitions.
func (l *commitLog) begin(partitions partitionSet) error {
	groups, err := statFile(filepath.Join(l.dir, groupsFile))
	if err != nil {
		return err
	}
	record := undoRecord{GroupsSize: groups.Size, Partitions: map[string]partitionEnd{}}
	for name := range partitions {
		end, err := readPartitionEnd(filepath.Join(l.dir, name))
		if err != nil {
			return err
		}
		record.Partitions[name] = end
	}
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	l.inCommit = true
	return l.overwrite(appendEntry(nil, data))
}

// finish makes the commit in progress final, if there is one. Its markers and offsets must have been synced.
func (l *commitLog) finish() error {
	if !l.inCommit {
		return nil
	}
	l.inCommit = false
	// An entry whose header is all zeros is invalid, so this erases the undo record.
	return l.overwrite(make([]byte, entryHeaderSize))
}

func (l *commitLog) overwrite(data []byte) error {
	if _, err := l.file.WriteAt(data, 0); err != nil {
		return err
	}
	return l.file.Sync()
}

// undoOpenCommit removes all that an unfinished commit has appended. Its transaction is then open again.
func undoOpenCommit(dir string) error {
	path := filepath.Join(dir, commitFile)
	content, err := readFileIfExists(path)
	if err != nil {
		return err
	}
	data, _ := readEntry(content)
	if data == nil {
		// Either the last commit finished, or its undo record is incomplete, in which case kfake had not begun the commit.
		return nil
	}
	var record undoRecord
	if err := json.Unmarshal(data, &record); err != nil {
		return fmt.Errorf("%s: %w", commitFile, err)
	}
	for name, end := range record.Partitions {
		if err := truncatePartition(filepath.Join(dir, name), end); err != nil {
			return err
		}
	}
	if err := truncateFile(filepath.Join(dir, groupsFile), record.GroupsSize); err != nil {
		return err
	}
	return removeFile(path)
}
