package broker

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// recoverData prepares the data folder for kfake, and returns the archives. It undoes an unfinished commit, aborts open
// transactions, drops incomplete writes, and archives the full segments, so that kfake reads only one for each partition.
// If it is interrupted at any point, by a crash or a failed write, the next call completes the work.
func recoverData(dir string, now time.Time) (*archives, error) {
	if err := createDataDir(dir); err != nil {
		return nil, err
	}
	topics, err := readTopics(dir)
	if err != nil {
		return nil, err
	}
	if err := repairFiles(dir, topics, now); err != nil {
		return nil, err
	}
	archives, err := openArchives(dir, topics)
	if err != nil {
		return nil, err
	}
	for _, topic := range topics {
		for index := range int32(topic.Partitions) {
			a := archives.get(partitionKey{topic: topic.id(), index: index})
			if err := archiveAtStart(a, topic.partitionPath(dir, index), now); err != nil {
				return nil, err
			}
		}
	}
	return archives, nil
}

// archiveAtStart moves the full segments in dir to the archive. It removes each one
// as soon as it is there, because a folder from an earlier release can have very many.
func archiveAtStart(a *archive, dir string, now time.Time) error {
	removeArchived := func() error {
		archived, _, err := splitSegments(dir, a.state().End)
		for i := 0; i < len(archived) && err == nil; i++ {
			err = removeSegment(dir, archived[i])
		}
		return err
	}
	if err := removeArchived(); err != nil {
		return err
	}
	return a.takeSegments(context.Background(), dir, now, archiverHooks{settle: func() error { return nil }, taken: removeArchived})
}

func repairFiles(dir string, topics []topic, now time.Time) error {
	if err := removeTemporaryFiles(dir); err != nil {
		return err
	}
	if err := undoOpenCommit(dir); err != nil {
		return err
	}
	if err := repairPartitions(dir, topics, now); err != nil {
		return err
	}
	if err := barEarlierReleases(dir); err != nil {
		return err
	}
	obsolete := []string{
		// From this file kfake would restore the transactions just aborted, and group members that it would wait for.
		sessionFile,
		// A producer that outlived the broker must not be told that its aborted transaction has committed.
		// Without this file kfake does not know the producer, and refuses its requests.
		producersFile,
	}
	for _, name := range obsolete {
		if err := removeFile(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return compactGroupsAtStart(dir)
}

// createDataDir creates an empty data folder if there is none. kfake can do that too, but would continue after a failed write.
func createDataDir(dir string) error {
	meta, err := statFile(filepath.Join(dir, metaFile))
	if err != nil || meta.Size > 0 {
		return err
	}
	if err := os.MkdirAll(filepath.Join(dir, partitionsDir), 0o700); err != nil {
		return err
	}
	if err := syncPath(filepath.Dir(dir)); err != nil {
		return err
	}
	return replaceFile(filepath.Join(dir, metaFile), fmt.Appendf(nil, `{"version":%d,"cluster_id":"kfake"}`, formatVersion))
}

func removeTemporaryFiles(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.HasSuffix(path, tempSuffix) {
			return err
		}
		return removeFile(path)
	})
}

func repairPartitions(dir string, topics []topic, now time.Time) error {
	unfinished, err := readUnfinishedLegacyCommit(dir)
	if err != nil {
		return err
	}
	for _, topic := range topics {
		for index := range int32(topic.Partitions) {
			if err := repairSegments(topic.partitionPath(dir, index), unfinished, now); err != nil {
				return err
			}
		}
	}
	return nil
}
