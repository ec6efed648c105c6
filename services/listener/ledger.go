package listener

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"heaviside/internal/marks"
	"heaviside/internal/progress"
	"heaviside/internal/topics"

	"heaviside/cache"
	"heaviside/internal/kafka"
	"heaviside/internal/loop"
	"heaviside/internal/retry"
)

// The keys of a partition's stored state.
const (
	metaKey = "meta"
	// valuePrefix, before a key, has its value as it stands on the output topic.
	valuePrefix = "value/"
	// heldPrefix, before a key, has "ROUND VALUE" for a write that is held back.
	heldPrefix = "held/"
)

const ledgerVersion = 1

// ledger holds back the writes of a transaction or a snapshot until it ends,
// and then emits them together. So the output topic only ever moves from one
// state of the table to another, in one Kafka transaction.
type ledger struct {
	task           *loop.Task[string]
	mapping        mapping
	topic, topicID string
	meta, saved    meta

	held map[string]heldWrite
	// order lists the held keys as they came; unsaved lists those written since the last save.
	order, unsaved []string
}

type meta struct {
	Version int `json:"version"`
	// Latest is the last change seen.
	Latest marks.Mark `json:"latest"`
	// Snapshot is the one under way, if any. Round counts the snapshots begun.
	Snapshot marks.Mark `json:"snapshot"`
	Round    uint64     `json:"round"`
	// Whole says that a whole snapshot has come, with no gap since.
	Whole bool `json:"whole"`
	// TopicID is that of the output topic which has the values.
	TopicID string `json:"topic_id"`
}

type heldWrite struct {
	round uint64
	value string
}

// openLedger reads a partition's state. If the output topic is not the one
// that it was written to, it emits every value again.
func openLedger(t *loop.Task[string], mapping mapping, topic, topicID string) (*ledger, error) {
	l := &ledger{task: t, mapping: mapping, topic: topic, topicID: topicID, held: map[string]heldWrite{}}
	text, used := t.Get(metaKey)
	if !used {
		return l, nil
	}
	if err := json.Unmarshal([]byte(text), &l.meta); err != nil || l.meta.Version != ledgerVersion {
		return nil, retry.Stopf("the listener's state is not of format %d: %.200q", ledgerVersion, text)
	}
	l.saved = l.meta
	for name, text := range t.All() {
		if key, ok := strings.CutPrefix(name, heldPrefix); ok {
			number, value, _ := strings.Cut(text, " ")
			round, err := strconv.ParseUint(number, 10, 64)
			if err != nil {
				return nil, retry.Stopf("the listener's state for %q cannot be read: %w", name, err)
			}
			l.held[key], l.order = heldWrite{round, value}, append(l.order, key)
		}
	}
	slices.Sort(l.order)
	if l.meta.TopicID != topicID {
		l.emit(l.published())
		l.setWhole(l.meta.Whole)
	}
	return l, nil
}

// published lists the values on the output topic, by key.
func (l *ledger) published() (all []write) {
	for name, value := range l.task.All() {
		if key, ok := strings.CutPrefix(name, valuePrefix); ok {
			all = append(all, write{key, value})
		}
	}
	slices.SortFunc(all, func(a, b write) int { return strings.Compare(a.key, b.key) })
	return all
}

func (l *ledger) handle(m message) error {
	mark := m.mark
	if mark.Repeats(l.meta.Latest) {
		return nil
	}
	l.meta.Version, l.meta.TopicID = ledgerVersion, l.topicID
	if m.Type == "bootstrap-start" || m.Type == "bootstrap-complete" {
		l.handleMarker(m)
		return nil
	}
	writes, err := l.mapping(m, l.current)
	if mark.Epoch == 0 { // from Maxwell itself, which does not say where a table's changes end
		l.emit(writes)
		writes = slices.DeleteFunc(writes, func(w write) bool { _, held := l.held[w.key]; return !held })
	}
	for _, w := range writes {
		l.hold(w)
	}
	if mark.Epoch != 0 && mark.Snapshot == 0 {
		if l.meta.Latest = mark; l.meta.Snapshot.Epoch != mark.Epoch {
			l.meta.Snapshot = marks.Mark{} // its tailer was reset, and will never finish it
		}
		if mark.End && l.meta.Snapshot.Snapshot == 0 {
			l.release()
		}
	}
	return err
}

func (l *ledger) handleMarker(m message) {
	id := marks.Mark{Epoch: m.mark.Epoch, Snapshot: m.mark.Snapshot}
	switch {
	case id.Snapshot == 0: // Maxwell does not say whether its bootstrap was whole
	case m.Type == "bootstrap-start":
		l.meta.Snapshot = id
		l.meta.Round++
	default:
		if m.mark.End && l.meta.Snapshot == id {
			l.sweep()
			l.setWhole(true)
		}
		l.meta.Snapshot = marks.Mark{}
		l.release()
	}
}

// sweep deletes the keys that were neither in the snapshot nor written since its start.
func (l *ledger) sweep() {
	keys := slices.Clone(l.order)
	for _, w := range l.published() {
		keys = append(keys, w.key)
	}
	for _, key := range keys {
		if l.held[key].round != l.meta.Round {
			l.hold(write{key: key})
		}
	}
}

func (l *ledger) current(key string) string {
	if w, ok := l.held[key]; ok {
		return w.value
	}
	value, _ := l.task.Get(valuePrefix + key)
	return value
}

func (l *ledger) hold(w write) {
	if _, ok := l.held[w.key]; !ok {
		l.order = append(l.order, w.key)
	}
	l.held[w.key], l.unsaved = heldWrite{l.meta.Round, w.value}, append(l.unsaved, w.key)
}

func (l *ledger) release() {
	writes := make([]write, len(l.order))
	for i, key := range l.order {
		writes[i] = write{key, l.held[key].value}
		delete(l.held, key)
		l.task.Delete(heldPrefix + key)
	}
	l.order, l.unsaved = l.order[:0], l.unsaved[:0]
	l.emit(writes)
}

var (
	moreHeader = []kafka.Header{{Key: cache.GroupHeader, Value: []byte(cache.More)}}
	lastHeader = []kafka.Header{{Key: cache.GroupHeader, Value: []byte(cache.Last)}}
)

// emit sends writes to the output topic as one change.
func (l *ledger) emit(writes []write) {
	for i, w := range writes {
		r := kafka.Record{Topic: l.topic, Key: []byte(w.key), Headers: moreHeader}
		if i == len(writes)-1 {
			r.Headers = lastHeader
		}
		if w.value == "" {
			l.task.Delete(valuePrefix + w.key)
		} else {
			l.task.Set(valuePrefix+w.key, w.value)
		}
		if w.value != "" && !strings.HasPrefix(w.value, withheldPrefix) {
			r.Value = []byte(w.value)
		}
		l.task.Emit(r)
	}
}

// setWhole tells the readers whether the topic has all of the table.
func (l *ledger) setWhole(whole bool) {
	l.meta.Whole, l.meta.TopicID = whole, l.topicID
	report := progress.ListenerReport{Report: progress.Report{Version: progress.Version}, TopicID: l.topicID}
	if whole {
		report.Snapshot = progress.SnapshotComplete
	}
	l.task.Emit(kafka.Record{Topic: topics.ProgressOf(l.topic), Key: []byte(progress.ContentKey), Value: mustJSON(report)})
}

// noteGap is called when messages were lost before they were read. They may have closed what is held.
func (l *ledger) noteGap() {
	if l.meta.Version != 0 {
		l.meta.Snapshot = marks.Mark{}
		l.release()
		l.setWhole(false)
	}
}

// save hands the loop what is still held, and the rest of the state, to commit.
func (l *ledger) save() {
	for _, key := range l.unsaved {
		w := l.held[key]
		l.task.Set(heldPrefix+key, fmt.Sprintf("%d %s", w.round, w.value))
	}
	if l.unsaved = l.unsaved[:0]; l.meta != l.saved {
		l.saved = l.meta
		l.task.Set(metaKey, string(mustJSON(l.meta)))
	}
}

// mustJSON is for numbers, strings and JSON that has already been read, which cannot fail.
func mustJSON(v any) []byte {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return text
}
