package broker

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

type topicID = [16]byte

// partitionKey names a partition by its topic's id, so that a topic which is created again starts with no archive.
type partitionKey struct {
	topic topicID
	index int32
}

func (k partitionKey) folderName() string { return fmt.Sprintf("%x-%d", k.topic, k.index) }

// archives holds the archive of each partition. It is safe for concurrent use.
type archives struct {
	dataDir string

	mu    sync.Mutex
	byKey map[partitionKey]*archive
}

// openArchives opens the archives of the given topics, and removes those of deleted ones.
func openArchives(dataDir string, topics []topic) (*archives, error) {
	all := &archives{dataDir: dataDir, byKey: map[partitionKey]*archive{}}
	inUse := map[string]bool{}
	for _, topic := range topics {
		for index := range int32(topic.Partitions) {
			key := partitionKey{topic: topic.id(), index: index}
			a, err := openArchive(dataDir, key)
			if err != nil {
				return nil, err
			}
			all.byKey[key] = a
			inUse[key.folderName()] = true
		}
	}
	entries, err := os.ReadDir(filepath.Join(dataDir, archivesDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if inUse[entry.Name()] {
			continue
		}
		if err := os.RemoveAll(filepath.Join(dataDir, archivesDir, entry.Name())); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// get returns a partition's archive, or nil if nothing has asked for one.
func (all *archives) get(key partitionKey) *archive {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.byKey[key]
}

func (all *archives) getOrAdd(key partitionKey) *archive {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byKey[key] == nil {
		all.byKey[key] = newArchive(all.dataDir, key)
	}
	return all.byKey[key]
}

func (all *archives) keys() []partitionKey {
	all.mu.Lock()
	defer all.mu.Unlock()
	return slices.Collect(maps.Keys(all.byKey))
}

// remove deletes the archive of a partition whose topic has been deleted.
func (all *archives) remove(key partitionKey) error {
	all.mu.Lock()
	a := all.byKey[key]
	delete(all.byKey, key)
	all.mu.Unlock()

	a.mu.Lock()
	defer a.mu.Unlock()
	a.manifest = manifest{} // A request may still hold the archive.
	return os.RemoveAll(a.dir)
}
