package broker

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// formatVersion is the version of kfake's file format that this package understands.
const formatVersion = 1

// kfake keeps these files in the data folder.
const (
	// metaFile has the format's version and the cluster's id.
	metaFile = "meta.json"
	// topicsFile lists the topics and their settings.
	topicsFile = "topics.json"
	// groupsFile is a log of the consumer groups and their offsets.
	groupsFile = "groups.log"
	// producersFile is a log of the producer ids and their transactions.
	producersFile = "pids.log"
	// sessionFile has the open transactions and the groups' members.
	sessionFile = "session_state.json"
	// partitionsDir has a folder for each partition: see [partitionDir].
	partitionsDir = "partitions"
)

// kfake keeps these files in a partition's folder.
const (
	// A segment is two files that are named for its base offset. The data file holds
	// batches in Kafka's wire format, and the index file has one entry for each batch.
	dataExtension  = ".dat"
	indexExtension = ".idx"
	// summaryFile holds the partition's state, so that kfake does not have to read the segments when it starts.
	summaryFile = "snapshot.json"
)

// This package adds these files to the data folder. kfake ignores them.
const (
	// commitFile has the undo record of the commit in progress: see [commitLog].
	commitFile = "open-commit"
	// legacyCommitFile is what the first release wrote instead of commitFile: see [legacyCommit] and [barEarlierReleases].
	legacyCommitFile = "last-commit"
	// olderGroupsFile has the entries that were moved out of groupsFile while the broker ran.
	olderGroupsFile = "groups.older"
	// archivesDir has a folder for each [archive], with its manifestFile and the files that that lists.
	archivesDir      = "archives"
	manifestFile     = "manifest.json"
	archiveExtension = ".log"
)

// topic is one topic in topicsFile.
type topic struct {
	Name       string
	ID         []byte
	Partitions int
	Configs    map[string]string
}

func (t topic) id() (id topicID) {
	copy(id[:], t.ID)
	return id
}

// partitionPath returns the folder in which kfake keeps one of the topic's partitions.
func (t topic) partitionPath(dataDir string, index int32) string {
	return filepath.Join(dataDir, partitionDir(t.Name, index))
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
		return nil, fmt.Errorf("%s: %w", topicsFile, err)
	}
	if file.Version != formatVersion {
		return nil, fmt.Errorf("the data has format %d, and this build reads format %d", file.Version, formatVersion)
	}
	return file.Topics, nil
}

// partitionDir returns a partition's folder, relative to the data folder.
func partitionDir(topic string, index int32) string {
	return filepath.Join(partitionsDir, fmt.Sprintf("%s-%d", url.PathEscape(topic), index))
}

// segmentBases returns the base offsets of the segments in a partition's folder, in ascending order.
func segmentBases(dir string) ([]int64, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var bases []int64
	for _, entry := range entries {
		if base, err := strconv.ParseInt(strings.TrimSuffix(entry.Name(), dataExtension), 10, 64); err == nil {
			bases = append(bases, base)
		}
	}
	slices.Sort(bases)
	return bases, nil
}

func segmentPath(dir string, base int64, extension string) string {
	return filepath.Join(dir, strconv.FormatInt(base, 10)+extension)
}
