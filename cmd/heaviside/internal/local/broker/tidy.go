package broker

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// tidy ends what the last run left unfinished, and drops what is no longer needed.
// A crash or a failed write at any point leaves files that the next call puts right.
func tidy(dir string, now time.Time) error {
	if err := create(dir); err != nil {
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
	if err := tidyPartitions(dir, topics, now); err != nil {
		return err
	}
	for _, name := range []string{
		firstCommitFile,
		// This file would bring back open transactions, and group members to wait for.
		"session_state.json",
		// A producer that outlived the broker must not be told that its aborted
		// transaction committed. Once it is forgotten, it is refused.
		producersFile,
	} {
		if err := remove(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return compactGroups(dir)
}

// create makes an empty data folder if there is none. kfake would, but it goes on after a failed write.
func create(dir string) error {
	meta, err := stateOf(filepath.Join(dir, metaFile))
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
		return remove(path)
	})
}

func tidyPartitions(dir string, topics []topic, now time.Time) error {
	torn, err := readTornFirstCommit(dir)
	if err != nil {
		return err
	}
	for _, topic := range topics {
		for i := range topic.Partitions {
			p, err := readPartition(dir, topic.Name, i)
			if err != nil {
				return err
			}
			if err := torn.undo(dir, p); err != nil {
				return err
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
