package broker

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"path/filepath"
	"slices"
)

const (
	// groupsFile is kfake's log of consumer groups and their offsets.
	groupsFile = "groups.log"
	// olderGroupsFile holds what was moved out of groupsFile while the broker ran.
	olderGroupsFile = "groups.older"
	// groupDeleted is a type of entry that is ours, and that kfake ignores.
	groupDeleted = "group-deleted"

	entryHeaderSize = 8
)

// appendEntry frames data as kfake's logs do: a length, a checksum, the format's version and the data.
func appendEntry(log, data []byte) []byte {
	body := append(binary.LittleEndian.AppendUint16(nil, formatVersion), data...)
	log = binary.LittleEndian.AppendUint32(log, uint32(len(body)))
	log = binary.LittleEndian.AppendUint32(log, crc32.Checksum(body, castagnoli))
	return append(log, body...)
}

// readEntry returns nil unless log starts with a whole, undamaged entry.
func readEntry(log []byte) (data, rest []byte) {
	if len(log) < entryHeaderSize {
		return nil, log
	}
	size, rest := int(binary.LittleEndian.Uint32(log)), log[entryHeaderSize:]
	if size < 2 || size > len(rest) || crc32.Checksum(rest[:size], castagnoli) != binary.LittleEndian.Uint32(log[4:]) {
		return nil, log
	}
	return rest[2:size], rest[size:]
}

// groupKey is what an entry of groupsFile is about. A later entry replaces an earlier one with the same key.
type groupKey struct {
	Type      string `json:"type"`
	Group     string `json:"g"`
	Topic     string `json:"t,omitempty"`
	Partition int32  `json:"p,omitempty"`
	Instance  string `json:"instance,omitempty"`
}

// latestGroups returns a log with the latest entry for each key, in their order. It leaves out
// a half-written entry at the end, which would hide all that kfake appends after it.
func latestGroups(dir string) ([]byte, error) {
	var entries [][]byte
	latest := map[groupKey]int{}
	for _, name := range []string{olderGroupsFile, groupsFile} {
		log, err := readOptional(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		for data, rest := readEntry(log); data != nil; data, rest = readEntry(rest) {
			var key groupKey
			if err := json.Unmarshal(data, &key); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			switch key.Type {
			case "delete":
				key.Type = "commit"
			case "meta848":
				key.Type = "meta"
			case groupDeleted:
				maps.DeleteFunc(latest, func(other groupKey, _ int) bool { return other.Group == key.Group })
			}
			latest[key] = len(entries)
			entries = append(entries, data)
		}
	}
	var log []byte
	for _, i := range slices.Sorted(maps.Values(latest)) {
		log = appendEntry(log, entries[i])
	}
	return log, nil
}

// compactGroups is for a start. It leaves all that kfake must read in groupsFile.
func compactGroups(dir string) error {
	log, err := latestGroups(dir)
	if err != nil {
		return err
	}
	if err := replaceFile(filepath.Join(dir, groupsFile), log); err != nil {
		return err
	}
	return remove(filepath.Join(dir, olderGroupsFile))
}

// compactOpenGroups is for a running broker. kfake has groupsFile open, so that cannot be replaced, only emptied.
func compactOpenGroups(dir string) error {
	log, err := latestGroups(dir)
	if err != nil {
		return err
	}
	if err := replaceFile(filepath.Join(dir, olderGroupsFile), log); err != nil {
		return err
	}
	return shorten(filepath.Join(dir, groupsFile), 0)
}
