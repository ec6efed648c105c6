package broker

import (
	"encoding/binary"
	"fmt"
	"path/filepath"
)

// firstCommitFile is what the first release keeps in place of commitFile.
const firstCommitFile = "last-commit"

// firstCommit is the state of things just before the first release last ended a transaction.
// kfake ends a commit with a line in producersFile, and only then answers anyone.
// So if that file is unchanged, nobody saw the commit, and it can be taken back.
type firstCommit struct {
	Producer, UnixMilli int64
	Groups, Producers   fileState
}

// readTornFirstCommit returns the commit that was under way when the first release crashed, or nil.
func readTornFirstCommit(dir string) (*firstCommit, error) {
	record, err := readOptional(filepath.Join(dir, firstCommitFile))
	if err != nil || len(record) == 0 {
		return nil, err
	}
	var c firstCommit
	if _, err := binary.Decode(record, binary.BigEndian, &c); err != nil {
		return nil, fmt.Errorf("%s: %w", firstCommitFile, err)
	}
	now, err := stateOf(filepath.Join(dir, producersFile))
	if err != nil || now != c.Producers {
		return nil, err
	}
	return &c, nil
}

// undo takes the torn commit's marker off p, and its offsets off the groups.
// A request that kfake refused looks torn too, but has left no marker.
func (c *firstCommit) undo(dir string, p *partition) error {
	if c == nil || len(p.segments) == 0 {
		return nil
	}
	s := p.segments[len(p.segments)-1]
	n := len(s.batches) - 1
	if n < 0 || !s.batches[n].isCommit() || s.batches[n].ProducerID != c.Producer || s.batches[n].MaxTimestamp < c.UnixMilli {
		return nil
	}
	s.batches, s.changed = s.batches[:n], true
	return shorten(filepath.Join(dir, groupsFile), c.Groups.Size)
}
