package broker

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// recoverData prepares the data folder for kfake. It undoes an unfinished commit, aborts open transactions,
// drops incomplete writes, and applies each topic's cleanup policy.
// If it is interrupted at any point, by a crash or a failed write, the next call completes the work.
func recoverData(dir string, now time.Time) error {
	if err := createDataDir(dir); err != nil {
		return err
	}
	topics, err := readTopics(dir)
	if err != nil {
		return err
	}
	if err := removeTemporaryFiles(dir); err != nil {
		return err
	}
	if err := undoOpenCommit(dir); err != nil {
		return err
	}
	if err := recoverPartitions(dir, topics, now); err != nil {
		return err
	}
	obsolete := []string{
		legacyCommitFile,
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

func recoverPartitions(dir string, topics []topic, now time.Time) error {
	unfinished, err := readUnfinishedLegacyCommit(dir)
	if err != nil {
		return err
	}
	for _, topic := range topics {
		for i := range topic.Partitions {
			p, err := readPartition(dir, topic.Name, i)
			if err != nil {
				return err
			}
			if unfinished != nil {
				if err := unfinished.undo(dir, p); err != nil {
					return err
				}
			}
			p.abortOpenTransactions(now)
			if err := p.clean(topic.Configs, now); err != nil {
				return err
			}
			if err := p.save(); err != nil {
				return err
			}
		}
	}
	return nil
}
