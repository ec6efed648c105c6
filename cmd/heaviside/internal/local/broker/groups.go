package broker

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
)

// groupDeletedType is the type of the entry that this package adds to groupsFile when a group is deleted. kfake ignores it.
const groupDeletedType = "group-deleted"

// groupKey holds the fields that identify an entry of groupsFile. A later entry replaces an earlier one that has the same key.
type groupKey struct {
	Type      string `json:"type"`
	Group     string `json:"g"`
	Topic     string `json:"t,omitempty"`
	Partition int32  `json:"p,omitempty"`
	Instance  string `json:"instance,omitempty"`
}

// readCompactedGroups reads olderGroupsFile and groupsFile, and returns one log that has only the latest entry for each key,
// in their original order. It drops an incomplete entry at the end, which would hide all that kfake appends after it.
func readCompactedGroups(dir string) ([]byte, error) {
	var entries [][]byte
	latestByKey := map[groupKey]int{} // Each value is an index into entries.
	for _, name := range []string{olderGroupsFile, groupsFile} {
		log, err := readFileIfExists(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		for data, rest := readEntry(log); data != nil; data, rest = readEntry(rest) {
			var key groupKey
			if err := json.Unmarshal(data, &key); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			switch key.Type {
			case "delete": // The deletion of an offset replaces its commit.
				key.Type = "commit"
			case "meta848": // A group has one metadata entry, whether or not it uses the protocol of KIP-848.
				key.Type = "meta"
			case groupDeletedType:
				maps.DeleteFunc(latestByKey, func(other groupKey, _ int) bool { return other.Group == key.Group })
			}
			latestByKey[key] = len(entries)
			entries = append(entries, data)
		}
	}
	var compacted []byte
	for _, i := range slices.Sorted(maps.Values(latestByKey)) {
		compacted = appendEntry(compacted, entries[i])
	}
	return compacted, nil
}

// readGroupOffsets returns the offset that each group has committed on a partition.
func readGroupOffsets(dir, topic string, partition int32) ([]int64, error) {
	log, err := readCompactedGroups(dir)
	if err != nil {
		return nil, err
	}
	var offsets []int64
	for data, rest := readEntry(log); data != nil; data, rest = readEntry(rest) {
		var entry struct {
			groupKey
			Offset int64 `json:"o"`
		}
		if err := json.Unmarshal(data, &entry); err != nil {
			return nil, fmt.Errorf("%s: %w", groupsFile, err)
		}
		if entry.Type == "commit" && entry.Topic == topic && entry.Partition == partition {
			offsets = append(offsets, entry.Offset)
		}
	}
	return offsets, nil
}

// compactGroupsAtStart leaves all the groups' state in groupsFile, which is the only one of the two files that kfake reads.
func compactGroupsAtStart(dir string) error {
	log, err := readCompactedGroups(dir)
	if err != nil {
		return err
	}
	if err := replaceFile(filepath.Join(dir, groupsFile), log); err != nil {
		return err
	}
	return removeFile(filepath.Join(dir, olderGroupsFile))
}

// compactGroupsWhileRunning moves all the groups' state to olderGroupsFile.
// kfake has groupsFile open, so that file can be emptied but not replaced.
func compactGroupsWhileRunning(dir string) error {
	log, err := readCompactedGroups(dir)
	if err != nil {
		return err
	}
	if err := replaceFile(filepath.Join(dir, olderGroupsFile), log); err != nil {
		return err
	}
	return truncateFile(filepath.Join(dir, groupsFile), 0)
}
