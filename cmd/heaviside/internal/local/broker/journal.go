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

// stateLogLimit is the size at which groupsFile and producersFile are cut back. Both grow with every commit.
var stateLogLimit int64 = 256 << 10

// set holds partitions' folders.
type set map[string]bool

// journal makes what a request wrote durable, and a commit atomic.
// Its caller calls prepare before kfake serves a request, and sync afterwards.
type journal struct {
	dir     string
	commits *commitLog
	// written is the partitions that the last request may have appended to.
	written set
	// used has the partitions that each transactional id has written to in this run.
	used map[string]set
	// synced has the state of each file when it was last synced.
	synced     map[string]os.FileInfo
	topicNames map[string]string // by id
}

func openJournal(dir string) (*journal, error) {
	commits, err := openCommitLog(dir)
	return &journal{
		dir: filepath.Clean(dir), commits: commits,
		written: set{}, used: map[string]set{}, synced: map[string]os.FileInfo{}, topicNames: map[string]string{},
	}, err
}

func (j *journal) close() error { return j.commits.file.Close() }

func (j *journal) prepare(request kmsg.Request) error {
	if err := j.limitStateLogs(); err != nil {
		return err
	}
	switch r := request.(type) {
	case *kmsg.ProduceRequest:
		return j.prepareProduce(r)
	case *kmsg.AddPartitionsToTxnRequest:
		for _, topic := range r.Topics {
			for _, index := range topic.Partitions {
				j.usedBy(r.TransactionalID)[partitionDir(topic.Topic, index)] = true
			}
		}
	case *kmsg.InitProducerIDRequest: // it aborts an open transaction
		if r.TransactionalID != nil {
			maps.Copy(j.written, j.used[*r.TransactionalID])
		}
	case *kmsg.EndTxnRequest:
		maps.Copy(j.written, j.used[r.TransactionalID])
		if r.Commit {
			return j.commits.begin(j.written)
		}
	case *kmsg.DeleteTopicsRequest: // a topic that is created again has new files under the old names
		clear(j.synced)
	}
	return nil
}

func (j *journal) prepareProduce(request *kmsg.ProduceRequest) error {
	for _, topic := range request.Topics {
		name, err := j.topicName(topic)
		if err != nil {
			return err
		}
		for _, p := range topic.Partitions {
			j.written[partitionDir(name, p.Partition)] = true
		}
	}
	if request.TransactionID != nil {
		maps.Copy(j.usedBy(*request.TransactionID), j.written)
	}
	return nil
}

func (j *journal) usedBy(transactionalID string) set {
	if j.used[transactionalID] == nil {
		j.used[transactionalID] = set{}
	}
	return j.used[transactionalID]
}

// topicName is empty for an unknown id, which kfake refuses.
func (j *journal) topicName(requested kmsg.ProduceRequestTopic) (string, error) {
	if requested.Topic != "" {
		return requested.Topic, nil
	}
	id := string(requested.TopicID[:])
	if _, known := j.topicNames[id]; !known {
		topics, err := readTopics(j.dir)
		if err != nil {
			return "", err
		}
		for _, t := range topics {
			j.topicNames[string(t.ID)] = t.Name
		}
	}
	return j.topicNames[id], nil
}

func (j *journal) limitStateLogs() error {
	groups, known := j.synced[filepath.Join(j.dir, groupsFile)]
	if known && groups.Size() > stateLogLimit {
		delete(j.synced, filepath.Join(j.dir, groupsFile))
		return compactOpenGroups(j.dir)
	}
	// Nothing reads this file, since each start removes it.
	path := filepath.Join(j.dir, producersFile)
	producers, err := stateOf(path)
	if err != nil || producers.Size <= stateLogLimit {
		return err
	}
	return os.Truncate(path, 0)
}

func (j *journal) sync() error {
	for name := range j.written {
		if err := j.syncPartition(filepath.Join(j.dir, name)); err != nil {
			return err
		}
	}
	clear(j.written)
	for _, name := range []string{groupsFile, topicsFile} {
		if err := j.syncIfChanged(filepath.Join(j.dir, name)); err != nil {
			return err
		}
	}
	return j.commits.finish()
}

// syncPartition syncs the last two segments, since a request can start a new one.
func (j *journal) syncPartition(dir string) error {
	bases, err := segmentBases(dir)
	if err != nil {
		return err
	}
	for _, base := range bases[max(len(bases)-2, 0):] {
		if err := j.syncIfChanged(segmentPath(dir, base, ".dat")); err != nil {
			return err
		}
	}
	return nil
}

// syncIfChanged syncs a file that has grown or was replaced, and the folders that lead to a new one.
func (j *journal) syncIfChanged(path string) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	before, known := j.synced[path]
	isNew := !known || !os.SameFile(before, info)
	if !isNew && info.Size() == before.Size() {
		return nil
	}
	if err := syncPath(path); err != nil {
		return err
	}
	for folder := filepath.Dir(path); isNew; folder = filepath.Dir(folder) {
		if err := syncPath(folder); err != nil {
			return err
		}
		isNew = folder != j.dir
	}
	j.synced[path] = info
	return nil
}

// forgetGroup records that a group was deleted.
func (j *journal) forgetGroup(group string) error {
	data, err := json.Marshal(groupKey{Type: groupDeleted, Group: group})
	if err != nil {
		return err
	}
	return writeFile(filepath.Join(j.dir, groupsFile), os.O_APPEND, appendEntry(nil, data))
}
