package broker

import (
	"encoding/binary"
	"fmt"
	"path/filepath"
)

// legacyCommit is the undo record that Heaviside's first release wrote before it ended a transaction.
// It is read so that a data folder can be upgraded even if that release crashed during a commit.
// The fields are stored in this order, as big-endian integers.
type legacyCommit struct {
	ProducerID int64
	UnixMilli  int64
	// Groups and Producers are the states of groupsFile and producersFile before the commit.
	Groups    fileState
	Producers fileState
}

// barText is the content of legacyCommitFile in a folder that this release has opened. It is too short to be a [legacyCommit].
const barText = "needs a later Heaviside\n"

// barEarlierReleases makes the first release refuse the folder, since it would ignore commitFile, olderGroupsFile and the archives.
// The bar replaces that release's undo record, so the record must have been applied.
func barEarlierReleases(dir string) error {
	path := filepath.Join(dir, legacyCommitFile)
	content, err := readFileIfExists(path)
	if err != nil || string(content) == barText {
		return err
	}
	return replaceFile(path, []byte(barText))
}

// unfinishedCommit is a [legacyCommit] that has to be undone in a data folder.
type unfinishedCommit struct {
	legacyCommit
	dir string
}

// readUnfinishedLegacyCommit returns the commit that was in progress when the first release crashed, or nil.
//
// kfake's last step in a commit is to append to producersFile, and only then does it respond to any client.
// So if that file is unchanged, no client has seen the commit, and it can be undone.
func readUnfinishedLegacyCommit(dir string) (*unfinishedCommit, error) {
	content, err := readFileIfExists(filepath.Join(dir, legacyCommitFile))
	if err != nil || len(content) == 0 || string(content) == barText {
		return nil, err
	}
	var commit legacyCommit
	if _, err := binary.Decode(content, binary.BigEndian, &commit); err != nil {
		return nil, fmt.Errorf("%s: %w", legacyCommitFile, err)
	}
	producers, err := statFile(filepath.Join(dir, producersFile))
	if err != nil || producers != commit.Producers {
		return nil, err
	}
	return &unfinishedCommit{legacyCommit: commit, dir: dir}, nil
}

// undo removes the commit's marker from the end of a partition, and the commit's offsets from groupsFile.
// It does nothing if there is no such marker. A commit that kfake refused also looks unfinished, but has left no marker.
func (c *unfinishedCommit) undo(lastSegment *segment) error {
	count := len(lastSegment.batches)
	if count == 0 {
		return nil
	}
	last := lastSegment.batches[count-1]
	isThisCommit := last.isCommitMarker() && last.ProducerID == c.ProducerID && last.MaxTimestamp >= c.UnixMilli
	if !isThisCommit {
		return nil
	}
	lastSegment.batches = lastSegment.batches[:count-1]
	lastSegment.dataChanged = true
	return truncateFile(filepath.Join(c.dir, groupsFile), c.Groups.Size)
}
