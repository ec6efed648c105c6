// Package progress has the reports in which the tailer and a mirror say how far they have
// followed MySQL, and the tokens with which a client waits for its own write.
package progress

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"heaviside/binlog"
	"heaviside/internal/kafka"
	"heaviside/internal/retry"
)

// TailerKeySuffix, after a client id, is the key of that tailer's progress.
const TailerKeySuffix = "/progress"

// The two keys of a mirror's progress topic.
const (
	// ListenerKey has the latest report.
	ListenerKey = "progress"
	// ContentKey has a report with only TopicID and Snapshot, written together
	// with the rates. It says whether a whole snapshot has reached that topic.
	ContentKey = "content"
)

// Version is the format of the progress reports.
const Version = 1

// SnapshotState says whether a table's rows are all on the topic.
type SnapshotState string

// The states of a table.
const (
	// NoSnapshot is a table that is not named in --snapshot: rows older than the stream are missing.
	NoSnapshot       SnapshotState = ""
	SnapshotRunning  SnapshotState = "running"
	SnapshotComplete SnapshotState = "complete"
)

// Report says how far the source has been followed. A report is only ever
// made of what is already committed, so one from an instance that has since
// been replaced is still true.
type Report struct {
	Version  int    `json:"version"`
	ClientID string `json:"client_id,omitempty"`
	// Every change before Position, and every one committed before Time, is covered.
	// Time is in Unix milliseconds. Both are zero when the feed is not ours.
	Position binlog.Point `json:"position"`
	Time     int64        `json:"time"`
}

// TailerReport names the offsets that cover a position.
type TailerReport struct {
	Report
	// Snapshots has the state of tables, by "database.table".
	Snapshots map[string]SnapshotState `json:"snapshots,omitempty"`
	// Offsets has, by topic and partition, an offset below which all those changes lie.
	Offsets map[string][]int64 `json:"offsets"`
}

// NextReport reads a record of the position topic. It returns the report that
// it holds if that is from the tailer which feeds a topic with a table, and
// otherwise nil. latest is the last report that it returned, if any.
func NextReport(r kafka.Record, topic string, table binlog.TableName, latest *TailerReport) (*TailerReport, error) {
	if _, kind, _ := strings.Cut(string(r.Key), "/"); "/"+kind != TailerKeySuffix || r.Value == nil {
		return nil, nil
	}
	p, err := Decode[TailerReport](r.Value)
	if err != nil {
		return nil, fmt.Errorf("offset %d of %s: %w", r.Offset, r.Topic, err)
	}
	// Of several tailers on one topic, the one that snapshots the table is the one.
	snapshots := func(p *TailerReport) bool { return p.Snapshots[table.String()] != NoSnapshot }
	if _, feeds := p.Offsets[topic]; feeds && (latest == nil || latest.ClientID == p.ClientID || snapshots(&p) || !snapshots(latest)) {
		return &p, nil
	}
	return nil, nil
}

// ListenerReport names the offset of the currency topic that covers a position.
type ListenerReport struct {
	Report
	Snapshot SnapshotState `json:"snapshot"`
	// TopicID is the currency topic's. Offset means nothing on a topic that was created again.
	TopicID string `json:"topic_id"`
	Offset  int64  `json:"offset"`
}

// Age returns how stale a state that holds this progress may be, and false if that is unknown.
func (p Report) Age() (time.Duration, bool) {
	return max(time.Since(time.UnixMilli(p.Time)), 0), p.Time != 0
}

func (p Report) version() int { return p.Version }

// Decode reads a report.
func Decode[P interface{ version() int }](value []byte) (report P, err error) {
	if err := json.Unmarshal(value, &report); err != nil {
		return report, retry.Stopf("a progress report cannot be read: %w", err)
	}
	if report.version() > Version {
		return report, retry.Stopf("a progress report has format %d, from a newer Heaviside: upgrade this service", report.version())
	}
	return report, nil
}
