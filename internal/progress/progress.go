// Package progress defines the reports in which services say how far they have
// followed MySQL's binlog.
//
// The reports form a chain:
//
//  1. The tailer writes a [TailerReport] to the position topic. It names a binlog point before which
//     all changes are committed. Each table's snapshot state is in a [TableReport], written only when it changes.
//  2. A consumer of the change topic reads those reports with a [Follower], which adds the change topic's
//     end offsets. Once the consumer has processed those offsets, it has every change before that point.
//  3. A mirror then writes a [MirrorReport], which names the same point and an offset
//     of its output topic. A reader that has passed that offset has those changes too.
package progress

import (
	"encoding/json"
	"time"

	"heaviside/binlog"
	"heaviside/internal/retry"
)

// TailerKeySuffix follows a tailer's client id in the key of its report on the position topic.
const TailerKeySuffix = "/progress"

// TableKeyInfix stands between a tailer's client id and "database.table" in the key of a [TableReport].
const TableKeyInfix = TailerKeySuffix + "/"

// The keys that readers take from a mirror's progress topic. The value of each is a [MirrorReport].
const (
	// MirrorKey holds the mirror's latest report.
	MirrorKey = "progress"
	// ContentKey holds a report with only TopicID and Snapshot, which says whether a
	// complete snapshot has reached the output topic. The mirror writes it in the
	// same Kafka transaction as the output records, or just after the last of them
	// if the table is spread over partitions.
	ContentKey = "content"
)

// Version is the version of the reports' JSON format.
const Version = 1

// SnapshotState says whether all of a table's rows have been sent.
type SnapshotState string

// The states of a table's snapshot.
const (
	// NoSnapshot means that a copy may lack rows, or have some that are gone: no
	// option takes the table, or its last snapshot was cancelled or is out of date.
	NoSnapshot SnapshotState = ""
	// SnapshotRunning means that the table's rows are being sent.
	SnapshotRunning SnapshotState = "running"
	// SnapshotComplete means that all of the table's rows have been sent.
	SnapshotComplete SnapshotState = "complete"
)

// Report is the part that all reports share: how far the binlog has been followed.
// A report describes only what is already committed to Kafka, so it stays true
// even if the instance that wrote it has since been replaced.
type Report struct {
	Version int `json:"version"`
	// ClientID identifies the tailer.
	ClientID string `json:"client_id,omitempty"`
	// The report covers every change before Position, and every change that was
	// committed before Time, which is in Unix milliseconds. Both are zero if Maxwell
	// writes the change topic, because Maxwell sends no reports.
	Position binlog.Point `json:"position"`
	Time     int64        `json:"time"`
}

// Age returns how stale the data that the report covers may be. It returns false if that is unknown.
func (r Report) Age() (time.Duration, bool) {
	return max(time.Since(time.UnixMilli(r.Time)), 0), r.Time != 0
}

func (r Report) version() int { return r.Version }

// TailerReport ties a binlog point to offsets of the topics that the tailer writes.
//
// On the position topic it has no Snapshots and no Offsets, so its size does not depend on the number of tables.
// A [Follower] fills those in, for its own table and topic. Earlier releases wrote them, and no Topic or Since.
type TailerReport struct {
	Report
	// Topic is the topic that gets the rows of all tables, or the template that names a topic for each.
	Topic string `json:"topic,omitempty"`
	// Format names the messages' format. Earlier releases wrote none, and had only Maxwell's.
	Format string `json:"format,omitempty"`
	// Since is the offset of the position topic at which the tailer's session began. A session
	// writes a [TableReport] for each of its tables before its first report, so those below Since are void.
	Since int64 `json:"since,omitempty"`

	// Snapshots has the state of each table's snapshot, by "database.table".
	Snapshots map[string]SnapshotState `json:"snapshots,omitempty"`
	// Offsets has, by topic and partition, an offset below which all the covered changes lie.
	Offsets map[string][]int64 `json:"offsets,omitempty"`
}

// TableReport is what a tailer says of one table that has a snapshot. It describes only what is already committed.
type TableReport struct {
	Version  int           `json:"version"`
	Snapshot SnapshotState `json:"snapshot"`
	// Topic gets the table's rows.
	Topic string `json:"topic"`
}

func (r TableReport) version() int { return r.Version }

// MirrorReport ties a binlog point to an offset of a mirror's output topic.
type MirrorReport struct {
	Report
	// Snapshot is the state of the mirrored table's snapshot.
	Snapshot SnapshotState `json:"snapshot"`
	// TopicID is Kafka's id for the output topic. It changes if the topic is deleted
	// and created again, and Offset means nothing on the new topic.
	TopicID string `json:"topic_id"`
	// Offset is an offset of the output topic below which all the covered changes lie.
	Offset int64 `json:"offset"`
}

// Decode reads a [TailerReport], a [TableReport] or a [MirrorReport]. Its errors are permanent.
func Decode[R interface{ version() int }](value []byte) (R, error) {
	var report R
	if err := json.Unmarshal(value, &report); err != nil {
		return report, retry.Stopf("a progress report cannot be read: %w", err)
	}
	if report.version() > Version {
		return report, retry.Stopf("a progress report has format %d, from a newer Heaviside: upgrade this service", report.version())
	}
	return report, nil
}
