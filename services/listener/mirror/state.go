package mirror

import (
	"encoding/json"
	"time"

	"heaviside/internal/kafka"
	"heaviside/internal/marks"
	"heaviside/internal/retry"
	"heaviside/internal/rowlog"
	"heaviside/internal/topics"
)

// A table's state is on partition 0 of its state topic: the blocks of a [rowlog.Log], and a [metadata] record.
// Every Kafka transaction that writes a block ends with the metadata, so a start finds that near the topic's end.

const (
	metadataKey = "meta"
	// stateVersion is the version of the state topic's format. migrate.go reads version 1.
	stateVersion = 2
)

// metadata is the part of a table's state that does not belong to any one row. It is stored as JSON.
type metadata struct {
	// Version is 0 until the table has had a message. Nothing is stored until then.
	Version int `json:"version"`
	// Group is the consumer group whose offsets say which messages the state includes.
	Group string `json:"group"`
	// From has, by partition, an offset below which the state includes every message. That matters while the group
	// reads older messages for another table. InputID is Kafka's id for the topic of those offsets.
	From    map[int32]int64 `json:"from,omitempty"`
	InputID string          `json:"input_id,omitempty"`
	// Key names the primary key's columns, in lower case.
	Key []string `json:"key,omitempty"`
	// KeyProblem is why the latest row had no usable key. HasReportedKey is set once a dead letter has said so.
	KeyProblem     string `json:"key_problem,omitempty"`
	HasReportedKey bool   `json:"key_reported,omitempty"`

	// Latest has the mark of the latest change on each partition. Snapshot is that of the running snapshot.
	Latest   []marks.Mark `json:"marks"`
	Snapshot marks.Mark   `json:"snapshot,omitzero"`
	// MissingStarts counts the partitions that have yet to give their copy of that snapshot's start.
	MissingStarts int `json:"missing_starts,omitempty"`
	// Complete is set if a whole snapshot has ended, and no message has been lost since.
	Complete bool `json:"whole"`

	// Order and Partition are those of the latest message. Scattered is set while messages come in no known order.
	// Stray is the latest snapshot of which a row came while it was not running. See order.go.
	Order     uint64     `json:"order,omitempty"`
	Partition int32      `json:"partition"`
	Scattered bool       `json:"scattered,omitempty"`
	Stray     marks.Mark `json:"stray,omitzero"`

	// TopicID is Kafka's id for the output topic that has the published rows.
	TopicID string `json:"topic_id"`
	// Refilling is set while that topic is new, and waits for the rows that an earlier one had.
	Refilling bool `json:"refilling,omitempty"`
	// Publishing is set while the pending rows are due, and a part of them may be on that topic.
	Publishing bool `json:"publishing,omitempty"`

	Log      rowlog.Log `json:"log"`
	LogBytes int        `json:"log_bytes"`
	// Copy is what caches have been told of Log, or nil. Commits counts the Kafka transactions since the latest announcement.
	Copy    *rowlog.Copy `json:"copy,omitempty"`
	Commits int64        `json:"commits"`
	// Garbage lists the logs whose blocks must be deleted. HasOldKeys says the same of the keys of version 1.
	Garbage    []rowlog.Log `json:"garbage,omitempty"`
	HasOldKeys bool         `json:"old_keys,omitempty"`
}

func (m *metadata) hasState() bool { return m.Version != 0 }

func (m *metadata) latestOn(partition int32) *marks.Mark {
	for int(partition) >= len(m.Latest) {
		m.Latest = append(m.Latest, marks.Mark{})
	}
	return &m.Latest[partition]
}

// newLog returns a log that will start at the state topic's present end.
func newLog(end int64) rowlog.Log { return rowlog.Log{ID: time.Now().UnixMicro(), Offset: end} }

func decodeMetadata(topic string, text []byte) (metadata, error) {
	var meta metadata
	if err := json.Unmarshal(text, &meta); err != nil || meta.Version < 1 {
		return meta, retry.Stopf("the state in %s cannot be read: %.200q", topic, text)
	}
	if meta.Version > stateVersion {
		return meta, retry.Stopf("the state in %s has format %d, from a newer Heaviside: upgrade this service", topic, meta.Version)
	}
	return meta, nil
}

// resume is called once the state is restored. It makes due what a crash, or the loss of the output topic, has left undone.
func (t *table) resume() {
	t.rows.keyColumns = t.meta.Key
	isTopicNew := t.meta.hasState() && t.meta.TopicID != t.outputID
	t.meta.TopicID = t.outputID
	if t.meta.Publishing || (isTopicNew && t.store.pendingCount == 0) {
		t.due = allDue
	}
	if isTopicNew {
		t.store.record(rowlog.Republish, nil)
		t.meta.Refilling = true
		t.meta.Copy = nil
	}
	t.isContentDue = t.meta.hasState() // The progress topic may be new too.
}

// sendBlocks sends the first of entries as a log's next blocks, and returns the rest. Unless isFinal is set, it sends only full blocks.
func (t *table) sendBlocks(send sendFunc, log *rowlog.Log, entries []byte, isFinal bool) ([]byte, error) {
	unsent := entries
	for len(unsent) >= rowlog.BlockBytes || (isFinal && len(unsent) > 0) {
		block := unsent[:min(len(unsent), rowlog.BlockBytes)]
		if err := send(&kafka.Record{Topic: topics.StateOf(t.output), Key: log.Key(log.Blocks), Value: block}); err != nil {
			return nil, err
		}
		log.Blocks++
		unsent = unsent[len(block):]
	}
	return append(entries[:0], unsent...), nil
}

// saveEntries sends the store's unsaved entries. It is called often, so that they take little memory.
func (t *table) saveEntries(send sendFunc, isFinal bool) error {
	unsent, err := t.sendBlocks(send, &t.meta.Log, t.store.unsaved, isFinal)
	t.meta.LogBytes += len(t.store.unsaved) - len(unsent)
	t.store.unsaved = unsent
	return err
}

// save sends the rest of the state, just before a commit.
func (t *table) save(send sendFunc) error {
	if err := t.saveEntries(send, true); err != nil {
		return err
	}
	t.store.unsaved = emptied(t.store.unsaved)
	t.meta.Key = t.rows.keyColumns
	t.meta.Publishing = t.due == allDue
	t.meta.Commits++
	return send(&kafka.Record{Topic: topics.StateOf(t.output), Key: []byte(metadataKey), Value: mustJSON(&t.meta)})
}
