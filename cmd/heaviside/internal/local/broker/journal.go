package broker

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// stateLogLimit is the size at which groupsFile is compacted and producersFile is emptied.
// Both grow with every commit. It is a variable so that tests can lower it.
var stateLogLimit int64 = 256 << 10

// partitionSet is a set of partitions, each named by its [partitionDir].
type partitionSet map[string]bool

// journal makes each request's writes durable, and each commit atomic.
//
// kfake does not report which files it writes, so the journal works that out from the request.
// The caller must call prepare before kfake serves a request, and sync afterwards.
type journal struct {
	dir     string
	commits *commitLog
	// dirty holds the partitions to which the last request may have appended.
	dirty partitionSet
	// partitionsByTransactionalID holds every partition that each transactional id has used since the broker started.
	// The markers that end one of its transactions can go to any of them.
	partitionsByTransactionalID map[string]partitionSet
	// lastSynced holds, by path, the state that each file had when it was last synced.
	lastSynced     map[string]os.FileInfo
	topicNamesByID map[string]string
}

func openJournal(dir string) (*journal, error) {
	commits, err := openCommitLog(dir)
	if err != nil {
		return nil, err
	}
	return &journal{
		dir:                         filepath.Clean(dir),
		commits:                     commits,
		dirty:                       partitionSet{},
		partitionsByTransactionalID: map[string]partitionSet{},
		lastSynced:                  map[string]os.FileInfo{},
		topicNamesByID:              map[string]string{},
	}, nil
}

func (j *journal) close() error { return j.commits.file.Close() }

// prepare notes the partitions to which a request may append. For a commit, it also writes the undo record.
func (j *journal) prepare(request kmsg.Request) error {
	if err := j.limitStateLogs(); err != nil {
		return err
	}
	switch request := request.(type) {
	case *kmsg.ProduceRequest:
		return j.prepareProduce(request)
	case *kmsg.AddPartitionsToTxnRequest:
		for _, topic := range request.Topics {
			for _, index := range topic.Partitions {
				j.partitionsOf(request.TransactionalID)[partitionDir(topic.Topic, index)] = true
			}
		}
	case *kmsg.InitProducerIDRequest:
		// This request aborts the id's open transaction, which appends markers.
		if request.TransactionalID != nil {
			maps.Copy(j.dirty, j.partitionsByTransactionalID[*request.TransactionalID])
		}
	case *kmsg.EndTxnRequest:
		maps.Copy(j.dirty, j.partitionsByTransactionalID[request.TransactionalID])
		// An abort needs no undo record, because the next start completes one that was interrupted.
		if request.Commit {
			return j.commits.begin(j.dirty)
		}
	case *kmsg.DeleteTopicsRequest:
		// If the topic is created again, it will have new files at the old paths.
		clear(j.lastSynced)
	}
	return nil
}

func (j *journal) prepareProduce(request *kmsg.ProduceRequest) error {
	for _, topic := range request.Topics {
		name, err := j.topicName(topic)
		if err != nil {
			return err
		}
		for _, partition := range topic.Partitions {
			j.dirty[partitionDir(name, partition.Partition)] = true
		}
	}
	// Under KIP-890 a write adds its partition to the transaction, with no AddPartitionsToTxn.
	if request.TransactionID != nil {
		maps.Copy(j.partitionsOf(*request.TransactionID), j.dirty)
	}
	return nil
}

// partitionsOf returns the set of partitions that a transactional id has used, which the caller may add to.
func (j *journal) partitionsOf(transactionalID string) partitionSet {
	if j.partitionsByTransactionalID[transactionalID] == nil {
		j.partitionsByTransactionalID[transactionalID] = partitionSet{}
	}
	return j.partitionsByTransactionalID[transactionalID]
}

// topicName returns the name of a topic that a request gives by name or by id.
// It returns "" for an unknown id, for which kfake writes nothing.
func (j *journal) topicName(requested kmsg.ProduceRequestTopic) (string, error) {
	if requested.Topic != "" {
		return requested.Topic, nil
	}
	id := string(requested.TopicID[:])
	if _, known := j.topicNamesByID[id]; !known {
		topics, err := readTopics(j.dir)
		if err != nil {
			return "", err
		}
		for _, topic := range topics {
			j.topicNamesByID[string(topic.ID)] = topic.Name
		}
	}
	return j.topicNamesByID[id], nil
}

// limitStateLogs shrinks groupsFile or producersFile if it is over stateLogLimit.
func (j *journal) limitStateLogs() error {
	groupsPath := filepath.Join(j.dir, groupsFile)
	if groups, known := j.lastSynced[groupsPath]; known && groups.Size() > stateLogLimit {
		delete(j.lastSynced, groupsPath)
		return compactGroupsWhileRunning(j.dir)
	}
	// producersFile can simply be emptied. It is never read, because each start removes it.
	producersPath := filepath.Join(j.dir, producersFile)
	producers, err := statFile(producersPath)
	if err != nil || producers.Size <= stateLogLimit {
		return err
	}
	return os.Truncate(producersPath, 0)
}

// sync makes the last request's writes durable. If the request was a commit, sync then makes it final.
func (j *journal) sync() error {
	for name := range j.dirty {
		if err := j.syncPartition(filepath.Join(j.dir, name)); err != nil {
			return err
		}
	}
	clear(j.dirty)
	for _, name := range []string{groupsFile, topicsFile} {
		if err := j.syncIfChanged(filepath.Join(j.dir, name)); err != nil {
			return err
		}
	}
	return j.commits.finish()
}

// syncPartition syncs a partition's last two segments, because a request can fill one segment and start another.
func (j *journal) syncPartition(dir string) error {
	bases, err := segmentBases(dir)
	if err != nil {
		return err
	}
	for _, base := range bases[max(len(bases)-2, 0):] {
		if err := j.syncIfChanged(segmentPath(dir, base, dataExtension)); err != nil {
			return err
		}
	}
	return nil
}

// syncIfChanged syncs a file that is new, has been replaced, or has changed size since it was last synced.
func (j *journal) syncIfChanged(path string) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	previous, known := j.lastSynced[path]
	isNew := !known || !os.SameFile(previous, info)
	if !isNew && info.Size() == previous.Size() {
		return nil
	}
	if err := syncPath(path); err != nil {
		return err
	}
	if isNew {
		if err := j.syncParents(path); err != nil {
			return err
		}
	}
	j.lastSynced[path] = info
	return nil
}

// syncParents syncs each folder from a file's own up to the data folder. Until then, a crash can lose a new file's name.
func (j *journal) syncParents(path string) error {
	for path != j.dir {
		path = filepath.Dir(path)
		if err := syncPath(path); err != nil {
			return err
		}
	}
	return nil
}

// recordGroupDeleted appends an entry to groupsFile that makes the next compaction drop a group's earlier entries.
func (j *journal) recordGroupDeleted(group string) error {
	data, err := json.Marshal(groupKey{Type: groupDeletedType, Group: group})
	if err != nil {
		return err
	}
	return writeFile(filepath.Join(j.dir, groupsFile), os.O_APPEND, appendEntry(nil, data))
}
